//! What a release stored opens, whole, in every later one.
//!
//! Each folder in `tests/stored/folder` is the samples of its day, as ingested by the first version to write
//! that format. Never make one again: add a folder for a new format.

use std::fs;

use crate::harness::{Workspace, cells, in_repository, warning_codes};

pub fn check_contents(workspace: &Workspace) {
    assert_eq!(
        cells(&workspace.ask(&["search", "-i", "málaga", "boe"]), &["id", "date"]),
        ["BOE-A-2031-9|2031-01-15"]
    );
    assert_eq!(
        cells(&workspace.ask(&["report", "pardons", "boe", "--from", "2031"]), &["person"]),
        ["Luis Mora Gil"]
    );
    assert_eq!(
        cells(&workspace.ask(&["search", "", "boe", "--by", "year"]), &["count"]),
        ["3", "5"]
    );
    assert_eq!(workspace.ask(&["describe", "boe"])["sources"].as_array().unwrap().len(), 1);
    workspace.run(&["verify", "boe"]).exits(0);
}

#[test]
fn every_stored_format_opens_and_takes_new_documents() {
    let formats: Vec<_> =
        fs::read_dir(in_repository("tests/stored/folder")).unwrap().flatten().collect();
    assert!(!formats.is_empty());
    for format in formats {
        let workspace = Workspace::new();
        workspace.copy_in(&format.path(), "data/datasets/boe");
        check_contents(&workspace);
        workspace.run(&["export", "boe", "out"]).exits(0);
        workspace.write_document("out", 1, "20300101", "nuevo");
        assert_eq!(workspace.ingest(&["out"]), [1, 0, 8]);
    }
}

#[test]
fn a_segment_of_an_earlier_reader_is_derived_again() {
    let workspace = Workspace::with_examples();
    let path = workspace.path("data/datasets/boe/manifest.json");
    let mut manifest: serde_json::Value =
        serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    // As if that reader had also misread every date.
    manifest["segments"][0]["reader"] = 0.into();
    manifest["segments"][0]["keys"]["date"] =
        serde_json::json!({"min": "1900-01-01", "max": "1900-01-01"});
    manifest.as_object_mut().unwrap().remove("checksum");
    manifest.sort_all_objects();
    manifest["checksum"] = blake3::hash(manifest.to_string().as_bytes()).to_string().into();
    fs::write(&path, manifest.to_string()).unwrap();

    check_contents(&workspace);
    assert_eq!(warning_codes(&workspace.ask(&["search", "faro", "boe"])), ["reader_outdated"]);
    workspace.run(&["compact", "boe"]).exits(0);
    check_contents(&workspace);
    assert_eq!(warning_codes(&workspace.ask(&["search", "faro", "boe"])), [""; 0]);
    assert_eq!(workspace.ask(&["describe", "boe"])["from"], "2030-03-13");
}
