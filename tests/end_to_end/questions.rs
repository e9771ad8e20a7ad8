//! `search` and `report` on the samples.

use serde_json::json;

use crate::harness::{Workspace, cells, essence, in_repository, warning_codes};

#[test]
pub fn search_flags_choose_documents() {
    let workspace = Workspace::with_examples();
    let folder = in_repository("examples/gazette");
    let cases: [(&[&str], &[&str]); 17] = [
        (&["Real Decreto.* indult.*"], &["A-2030-101", "A-2030-140", "A-2031-88"]),
        (&["^Real Decreto.* indult.*"], &["A-2030-101", "A-2031-88"]),
        // The same day: ids sort as text.
        (&["faros", "--to", "2031-01"], &["A-2031-10", "A-2031-9"]),
        (&["MÁLAGA"], &[]),
        (&["MÁLAGA", "-i"], &["A-2031-9"]),
        (&["avila", "-i", "--ignore-accents"], &["A-2031-88"]),
        (&["mar", "-w"], &["A-2031-10"]),
        (&["Roca & Luna, S.L.", "-F"], &["B-2031-77"]),
        (&["Artículo 1"], &["A-2031-9"]),
        (&[r"FELIPE R\.\nEl Ministro"], &["A-2031-9"]),
        (&["indulta", "--and", "Vega", "--not", "^Corrección"], &["A-2030-101"]),
        (&["faro", "--and", "Gaviota", "--and", "euros"], &["A-2031-9"]),
        (&["&amp;", "--in", "xml"], &["B-2031-77"]),
        (&["^Subvenciones$", "--in", "Subjects"], &["A-2031-9"]),
        (&["indult", "--from", "2031"], &["A-2031-88"]),
        (&["indult", "--from", "2030-04-02", "--to", "2030-04-02"], &["A-2030-140"]),
        (&["", "--from", "2040"], &[]),
    ];
    for (arguments, ids) in cases {
        let answer = workspace.ask(&[&["search", arguments[0], "boe"], &arguments[1..]].concat());
        assert_eq!(
            cells(&answer, &["id"]),
            Vec::from_iter(ids.iter().map(|id| format!("BOE-{id}"))),
            "{arguments:?}"
        );
        let in_place = workspace.ask(
            &[&["search", arguments[0], folder.to_str().unwrap(), "--server="], &arguments[1..]]
                .concat(),
        );
        assert_eq!(essence(&in_place), essence(&answer));
    }
    assert_eq!(workspace.ask(&["search", "x", "boe", "--to", "2030"])["searched"], 3);
    let pasted = workspace.ask(&["search", "Artículo\u{a0}1", "boe"]);
    assert_eq!(cells(&pasted, &["match"]), ["Artículo 1"]);
}

#[test]
pub fn an_answer_has_the_documented_form() {
    let answer = Workspace::with_examples().ask(&["search", "gruesa", "boe", "--no-cache"]);
    let row = json!({
        "id": "BOE-A-2031-10",
        "date": "2031-01-15",
        "title": "Orden FYC/3/2031, de 13 de enero, por la que se fija el horario de visita de los faros.",
        "match": "gruesa",
        "context": "Los faros podrán visitarse de martes a domingo, salvo con mar gruesa.",
        "url": "https://www.boe.es/diario_boe/txt.php?id=BOE-A-2031-10",
    });
    assert_eq!(answer["rows"], json!([row]));
    assert_eq!(answer["columns"][1], json!({"name": "date", "type": "date"}));
    assert_eq!(
        json!(["searched", "total", "next", "warnings"].map(|key| &answer[key])),
        json!([8, 1, null, []])
    );
    assert_eq!(
        json!(["tasks", "groups", "cached"].map(|key| &answer["stats"][key])),
        json!([1, 1, false])
    );
    assert!(answer["stats"]["elapsed_ms"].is_f64() && answer["job"].as_str().unwrap().len() == 26);
}

#[test]
pub fn only_matching_gives_every_match_with_its_groups() {
    let workspace = Workspace::with_examples();
    let amounts = ["search", "-o", r"(?P<euros>[\d.]+),(?P<cents>5\d)?\d* euros", "boe"];
    assert_eq!(
        cells(&workspace.ask(&amounts), &["id", "euros", "cents"]),
        ["BOE-A-2031-9|12.500|null", "BOE-B-2031-77|48.200|50", "BOE-B-2031-77|1.799|50"]
    );
    assert_eq!(
        cells(&workspace.ask(&[&amounts[..], &["--by", "cents"]].concat()), &["cents", "count"]),
        ["50|2", "null|1"]
    );
    workspace.run(&["search", "-o", "(?P<date>x)", "boe"]).exits(2).says("rename the group");
}

#[test]
pub fn counts_come_largest_first_or_in_time() {
    let workspace = Workspace::with_examples();
    let count_by = |column: &str| {
        cells(&workspace.ask(&["search", "e", "boe", "--by", column]), &[column, "count"])
    };
    assert_eq!(count_by("year"), ["2030|3", "2031|5"]);
    assert_eq!(
        count_by("month"),
        [
            "2030-03|1",
            "2030-04|1",
            "2030-05|0",
            "2030-06|0",
            "2030-07|0",
            "2030-08|0",
            "2030-09|0",
            "2030-10|1",
            "2030-11|0",
            "2030-12|0",
            "2031-01|2",
            "2031-02|1",
            "2031-03|2"
        ]
    );
    assert_eq!(count_by("section"), ["3|4", "1|2", "2|1", "5|1"]);
    assert_eq!(count_by("subjects"), ["null|6", "Faros|2", "Subvenciones|1"]);
    let cut = workspace.ask(&["search", "e", "boe", "--by", "section", "--limit", "1"]);
    assert_eq!(
        (cells(&cut, &["count"]), &cut["total"], &cut["truncated"]),
        (vec!["4".to_owned()], &json!(4), &json!(true))
    );
}

#[test]
pub fn added_since_finds_only_what_came_later() {
    let workspace = Workspace::new();
    workspace.write_document("in", 1, "20300101", "Ana Vega");
    workspace.write_document("in", 2, "20300101", "Ana Vega");
    workspace.ingest(&["in"]);
    workspace.write_document("in", 2, "20300101", "Ana Vega Soto");
    workspace.write_document("in", 3, "20290101", "Ana Vega");
    assert_eq!(workspace.ingest(&["in"]), [1, 1, 1]);
    let second_time =
        cells(&workspace.ask(&["search", "Soto", "boe", "--with", "added_at"]), &["added_at"])
            .remove(0);
    let since = |instant| {
        cells(&workspace.ask(&["search", "Vega", "boe", "--added-since", instant]), &["title"])
    };
    assert_eq!(since(&second_time), ["Acto 3", "Acto 2"]);
    workspace.run(&["compact", "boe"]).exits(0);
    assert_eq!(since(&second_time), ["Acto 3", "Acto 2"]);
    assert_eq!((since("1h").len(), since("2999").len()), (3, 0));
}

#[test]
pub fn reports_list_what_an_analyst_needs() {
    let workspace = Workspace::with_examples();
    let report = |arguments: &[&str], columns: &[&str]| {
        cells(
            &workspace.ask(&[&["report", arguments[0], "boe"], &arguments[1..]].concat()),
            columns,
        )
    };
    assert_eq!(
        report(&["pardons"], &["person", "court", "offences"]),
        [
            "Ana Vega Soto|Audiencia Provincial de Soria, Sección Primera|un delito de estafa",
            "Luis Mora Gil|Juzgado de lo Penal número 2 de Ávila|un delito de contrabando",
        ]
    );
    assert_eq!(report(&["nationality"], &["date", "person"]), ["2030-10-16|Omar Ilescu"]);
    assert_eq!(report(&["faults"], &["id", "images", "section"]), ["BOE-A-2031-9|1|1"]);
    assert_eq!(
        report(&["signatures", "--by", "minister"], &["minister", "count"]),
        ["AMELIA QUIRÓS VALDERAS|3", "TOMÁS IBÁÑEZ ROLDÁN|1"]
    );
    assert_eq!(
        report(&["signatures", "--minister", "ibanez"], &["id", "monarch", "office"]),
        ["BOE-A-2031-9|FELIPE|Ministro de Faros y Caminos"]
    );
    assert_eq!(
        report(
            &["signatures", "--minister", "Ibáñez", "--all-acts", "--by", "minister"],
            &["count"]
        ),
        ["2"]
    );
    assert_eq!(
        report(
            &["signatures", "--all-acts", "--from", "2031-03"],
            &["office", "minister", "delegated", "signer"]
        ),
        ["Ministro de Faros y Caminos||true|Iván Rus Peña"]
    );
    let ranking = workspace.ask(&["report", "signatures", "boe", "--all-acts", "--by", "minister"]);
    assert_eq!(warning_codes(&ranking), ["delegated_acts"]);
    assert_eq!(report(&["pardons", "--to", "2029"], &["id"]), [""; 0]);
}

#[test]
pub fn a_long_answer_comes_whole_and_in_order_from_overlapping_segments() {
    let workspace = Workspace::new();
    for number in 0..30 {
        let words: Vec<String> = (0..700).map(|word| format!("p{word}")).collect();
        workspace.write_document(
            &format!("in{}", number % 3),
            100 + number,
            &format!("203001{:02}", number / 2 + 1),
            &words.join(" "),
        );
    }
    ["in0", "in1", "in2"]
        .iter()
        .for_each(|folder| assert_eq!(workspace.ingest(&[folder]), [10, 0, 0]));
    let expected: Vec<String> = (100..130)
        .flat_map(|number| (0..700).map(move |word| format!("BOE-A-2030-{number}|p{word}")))
        .collect();
    for (limit, rows) in [("--all", 21_000), ("--limit=9000", 9000), ("--groups=2", 100)] {
        let answer = workspace.ask(&["search", "-o", r"p\d+", "boe", limit]);
        assert!(cells(&answer, &["id", "match"]) == expected[..rows], "{limit}");
        assert_eq!(answer["total"], 21_000);
    }
}
