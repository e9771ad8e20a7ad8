//! Storing, replacing, compacting, describing, exporting and dropping.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::harness::{Desk, cells, warning_codes};

#[test]
pub fn a_known_id_replaces_its_document_or_is_unchanged() {
    let desk = Desk::new();
    (1..=3).for_each(|number| desk.write_document("in", number, "20300101", "viejo"));
    assert_eq!(
        desk.run_json(&["ingest", "boe", "in"]).json(),
        json!({"added": 3, "replaced": 0, "unchanged": 0, "refused": []})
    );
    let files = desk.files("data");
    assert_eq!(desk.ingest(&["in"]), [0, 0, 3]);
    assert_eq!(desk.files("data"), files);

    desk.write_document("in", 2, "20310505", "nuevo");
    assert_eq!(desk.ingest(&["in"]), [0, 1, 2]);
    assert_eq!(
        desk.contents(),
        ["BOE-A-2030-1|Acto 1\nviejo", "BOE-A-2030-3|Acto 3\nviejo", "BOE-A-2030-2|Acto 2\nnuevo"]
    );
    if desk.server.is_none() {
        assert_eq!(desk.stored("segments", "parquet").len(), 2, "the replaced one is collected");
    }
}

#[test]
pub fn of_files_with_one_id_the_last_stays_whichever_task_reads_them() {
    // The padding puts the two copies in different tasks.
    for padding in [0, 4_300_000] {
        let desk = Desk::new();
        desk.write_document("a", 1, "20300101", "primero");
        desk.write_document("a", 2, "20300101", &"x".repeat(padding));
        desk.write_document("b", 1, "20300101", "último");
        let summary = desk.ask(&["ingest", "boe", "a", "b", "--cores", "4"]);
        assert_eq!(
            (&summary["added"], warning_codes(&summary)),
            (&json!(2), vec!["duplicate_ids"])
        );
        for _ in 0..2 {
            assert_eq!(
                cells(&desk.ask(&["search", "primero|último", "boe"]), &["match"]),
                ["último"]
            );
            assert_eq!(desk.ingest(&["a", "b", "--cores", "4"]), [0, 1, 2]);
        }
        desk.run(&["ingest", "twice", "a/BOE-A-2030-2.xml", "a/BOE-A-2030-2.xml", "--cores", "4"])
            .exits(0);
        assert_eq!(desk.ask(&["search", "Acto", "twice"])["total"], 1);
    }
}

#[test]
pub fn daily_additions_are_compacted() {
    let desk = Desk::new();
    for day in 1..=20 {
        desk.write_document(&format!("day{day}"), day, &format!("203001{day:02}"), "texto");
        assert_eq!(desk.ingest(&[&format!("day{day}")]), [1, 0, 0]);
        assert!(desk.ask(&["describe", "boe"])["segments"].as_array().unwrap().len() <= 4);
    }
    let before = desk.contents();
    assert_eq!(before.len(), 20);
    assert_eq!(cells(&desk.ask(&["compact", "boe"]), &["segments_after"]), ["1"]);
    assert_eq!(desk.contents(), before);
    if desk.server.is_none() {
        assert_eq!(
            desk.files("data").len(),
            6,
            "a manifest, a list, a segment and three side files"
        );
    }
}

#[test]
pub fn files_of_every_kind_are_found_and_come_back_byte_for_byte() {
    let desk = Desk::new();
    let latin = b"<?xml version='1.0' encoding='ISO-8859-1'?>\r\n<documento><metadatos><identificador>BOE-A-1970-1</identificador>\
                  <fecha_publicacion>19700102</fecha_publicacion><titulo>A\xf1o</titulo></metadatos><texto/></documento>";
    let mut gzipped = GzEncoder::new(Vec::new(), Compression::fast());
    gzipped.write_all(latin).unwrap();
    desk.write("in/VIEJO.XML.GZ", gzipped.finish().unwrap());
    desk.write("in/actas/mayo.md", "\u{feff}# Año de actas\r\n");
    desk.write("in/vacío.txt", "");
    desk.write("in/.hidden/a.txt", "Año");
    desk.write("in/foto.png", "Año");
    let summary = desk.ask(&["ingest", "boe", "in"]);
    assert_eq!((&summary["added"], warning_codes(&summary)), (&json!(3), vec!["files_skipped"]));
    assert_eq!(
        cells(&desk.ask(&["search", "Año", "boe"]), &["id", "date"]),
        ["BOE-A-1970-1|1970-01-02", "actas/mayo.md|null"]
    );
    assert_eq!(desk.ask(&["search", "Año", "boe", "--in", "xml"])["total"], 2);
    assert_eq!(desk.ask(&["search", "Año", "boe", "--from", "1900"])["searched"], 1);

    desk.run(&["export", "boe", "out"]).exits(0);
    assert_eq!(desk.files("out").len(), 3);
    assert_eq!(fs::read(desk.path("out/1970/BOE-A-1970-1.xml")).unwrap(), latin);
    assert_eq!(
        fs::read_to_string(desk.path("out/actas/mayo.md")).unwrap(),
        "\u{feff}# Año de actas\r\n"
    );
    assert_eq!(desk.ingest(&["out"]), [0, 0, 3]);
}

#[test]
fn a_dataset_is_listed_described_and_dropped() {
    let desk = Desk::with_examples();
    let listed = desk.ask(&["datasets"]);
    assert_eq!(cells(&listed, &["name", "kind", "rows"]), ["boe|documents|8"]);
    let stored = desk.files("data").into_iter().filter(|file| !file.ends_with("manifest.json"));
    assert_eq!(
        listed["rows"][0]["bytes"],
        stored.map(|file| desk.path("data").join(file).metadata().unwrap().len()).sum::<u64>()
    );

    let described = desk.ask(&["describe", "boe"]);
    let columns = cells(&described, &["name", "type"]);
    for column in ["id|text", "date|date", "added_at|instant", "subjects|list", "xml|text"] {
        assert!(columns.iter().any(|found| found == column), "{column}");
    }
    assert_eq!(
        json!([described["from"], described["to"], described["segments"][0]["rows"]]),
        json!(["2030-03-13", "2031-03-22", 8])
    );
    assert!(described["sources"][0]["source"].as_str().unwrap().ends_with("examples/gazette"));

    desk.run(&["drop", "boe"]).exits(2).says("--yes");
    assert_eq!(cells(&desk.ask(&["verify", "boe"]), &["status"]), ["ok", "ok"]);
    desk.run(&["drop", "boe", "--yes"]).exits(0);
    assert!(!desk.path("data/datasets/boe").exists());
    assert_eq!(desk.ask(&["datasets"])["total"], 0);
}

#[test]
fn a_dataset_goes_before_a_folder_of_its_name() {
    let desk = Desk::with_examples();
    desk.write_document("boe", 1, "20300101", "x");
    desk.write_document("other", 1, "20300101", "x");
    let searched = ["boe", "./boe", "other"]
        .map(|source| desk.ask(&["search", "x", source])["searched"].clone());
    assert_eq!(searched, [8, 1, 1]);
    assert_eq!(desk.ask(&["datasets"])["total"], 1, "searching in place stores nothing");
}
