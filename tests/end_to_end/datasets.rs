//! Storing, replacing, compacting, describing, exporting and dropping.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::harness::{Workspace, cells, warning_codes};

#[test]
pub fn a_known_id_replaces_its_document_or_is_unchanged() {
    let workspace = Workspace::new();
    (1..=3).for_each(|number| workspace.write_document("in", number, "20300101", "viejo"));
    assert_eq!(
        workspace.run_json(&["ingest", "boe", "in"]).json(),
        json!({"added": 3, "replaced": 0, "unchanged": 0, "refused": []})
    );
    let files = workspace.files("data");
    assert_eq!(workspace.ingest(&["in"]), [0, 0, 3]);
    assert_eq!(workspace.files("data"), files);

    workspace.write_document("in", 2, "20310505", "nuevo");
    assert_eq!(workspace.ingest(&["in"]), [0, 1, 2]);
    assert_eq!(
        workspace.contents(),
        ["BOE-A-2030-1|Acto 1\nviejo", "BOE-A-2030-3|Acto 3\nviejo", "BOE-A-2030-2|Acto 2\nnuevo"]
    );
    if workspace.server.is_none() {
        assert_eq!(
            workspace.stored("segments", "parquet").len(),
            2,
            "the replaced one is collected"
        );
    }
}

#[test]
pub fn of_files_with_one_id_the_last_stays_whichever_task_reads_them() {
    // The padding puts the two copies in different tasks.
    for padding in [0, 4_300_000] {
        let workspace = Workspace::new();
        workspace.write_document("a", 1, "20300101", "primero");
        workspace.write_document("a", 2, "20300101", &"x".repeat(padding));
        workspace.write_document("b", 1, "20300101", "último");
        let summary = workspace.ask(&["ingest", "boe", "a", "b", "--cores", "4"]);
        assert_eq!(
            (&summary["added"], warning_codes(&summary)),
            (&json!(2), vec!["duplicate_ids"])
        );
        for _ in 0..2 {
            assert_eq!(
                cells(&workspace.ask(&["search", "primero|último", "boe"]), &["match"]),
                ["último"]
            );
            assert_eq!(workspace.ingest(&["a", "b", "--cores", "4"]), [0, 1, 2]);
        }
        workspace
            .run(&["ingest", "twice", "a/BOE-A-2030-2.xml", "a/BOE-A-2030-2.xml", "--cores", "4"])
            .exits(0);
        assert_eq!(workspace.ask(&["search", "Acto", "twice"])["total"], 1);
    }
}

#[test]
pub fn daily_additions_are_compacted() {
    let workspace = Workspace::new();
    for day in 1..=20 {
        workspace.write_document(&format!("day{day}"), day, &format!("203001{day:02}"), "texto");
        assert_eq!(workspace.ingest(&[&format!("day{day}")]), [1, 0, 0]);
        assert!(workspace.ask(&["describe", "boe"])["segments"].as_array().unwrap().len() <= 4);
    }
    let before = workspace.contents();
    assert_eq!(before.len(), 20);
    assert_eq!(cells(&workspace.ask(&["compact", "boe"]), &["segments_after"]), ["1"]);
    assert_eq!(workspace.contents(), before);
    if workspace.server.is_none() {
        assert_eq!(
            workspace.files("data").len(),
            6,
            "a manifest, a list, a segment and three side files"
        );
    }
}

#[test]
pub fn files_of_every_kind_are_found_and_come_back_byte_for_byte() {
    let workspace = Workspace::new();
    let latin = b"<?xml version='1.0' encoding='ISO-8859-1'?>\r\n<documento><metadatos><identificador>BOE-A-1970-1</identificador>\
                  <fecha_publicacion>19700102</fecha_publicacion><titulo>A\xf1o</titulo></metadatos><texto/></documento>";
    let mut gzipped = GzEncoder::new(Vec::new(), Compression::fast());
    gzipped.write_all(latin).unwrap();
    workspace.write("in/VIEJO.XML.GZ", gzipped.finish().unwrap());
    workspace.write("in/actas/mayo.md", "\u{feff}# Año de actas\r\n");
    workspace.write("in/vacío.txt", "");
    workspace.write("in/.hidden/a.txt", "Año");
    workspace.write("in/foto.png", "Año");
    let summary = workspace.ask(&["ingest", "boe", "in"]);
    assert_eq!((&summary["added"], warning_codes(&summary)), (&json!(3), vec!["files_skipped"]));
    assert_eq!(
        cells(&workspace.ask(&["search", "Año", "boe"]), &["id", "date"]),
        ["BOE-A-1970-1|1970-01-02", "actas/mayo.md|null"]
    );
    assert_eq!(workspace.ask(&["search", "Año", "boe", "--in", "xml"])["total"], 2);
    assert_eq!(workspace.ask(&["search", "Año", "boe", "--from", "1900"])["searched"], 1);

    workspace.run(&["export", "boe", "out"]).exits(0);
    assert_eq!(workspace.files("out").len(), 3);
    assert_eq!(fs::read(workspace.path("out/1970/BOE-A-1970-1.xml")).unwrap(), latin);
    assert_eq!(
        fs::read_to_string(workspace.path("out/actas/mayo.md")).unwrap(),
        "\u{feff}# Año de actas\r\n"
    );
    assert_eq!(workspace.ingest(&["out"]), [0, 0, 3]);
}

#[test]
fn a_dataset_is_listed_described_and_dropped() {
    let workspace = Workspace::with_examples();
    let listed = workspace.ask(&["datasets"]);
    assert_eq!(cells(&listed, &["name", "kind", "rows"]), ["boe|documents|8"]);
    let stored =
        workspace.files("data").into_iter().filter(|file| !file.ends_with("manifest.json"));
    assert_eq!(
        listed["rows"][0]["bytes"],
        stored.map(|file| workspace.path("data").join(file).metadata().unwrap().len()).sum::<u64>()
    );

    let described = workspace.ask(&["describe", "boe"]);
    let columns = cells(&described, &["name", "type"]);
    for column in ["id|text", "date|date", "added_at|instant", "subjects|list", "xml|text"] {
        assert!(columns.iter().any(|found| found == column), "{column}");
    }
    assert_eq!(
        json!([described["from"], described["to"], described["segments"][0]["rows"]]),
        json!(["2030-03-13", "2031-03-22", 8])
    );
    assert!(described["sources"][0]["source"].as_str().unwrap().ends_with("examples/gazette"));

    workspace.run(&["drop", "boe"]).exits(2).says("--yes");
    assert_eq!(cells(&workspace.ask(&["verify", "boe"]), &["status"]), ["ok", "ok"]);
    workspace.run(&["drop", "boe", "--yes"]).exits(0);
    assert!(!workspace.path("data/datasets/boe").exists());
    assert_eq!(workspace.ask(&["datasets"])["total"], 0);
}

#[test]
fn a_dataset_goes_before_a_folder_of_its_name() {
    let workspace = Workspace::with_examples();
    workspace.write_document("boe", 1, "20300101", "x");
    workspace.write_document("other", 1, "20300101", "x");
    let searched = ["boe", "./boe", "other"]
        .map(|source| workspace.ask(&["search", "x", source])["searched"].clone());
    assert_eq!(searched, [8, 1, 1]);
    assert_eq!(workspace.ask(&["datasets"])["total"], 1, "searching in place stores nothing");
}
