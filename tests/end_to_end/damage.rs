//! Damage is never silent.

use std::fs;
use std::path::Path;

use crate::harness::{Workspace, cells, essence, warning_codes};

const SEARCH: [&str; 3] = ["search", "Real Decreto.* indult", "boe"];

fn flip_everywhere(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    bytes.iter_mut().step_by(1000).for_each(|byte| *byte ^= 0x10);
    fs::write(path, bytes).unwrap();
}

fn cut_in_half(path: &Path) {
    let bytes = fs::read(path).unwrap();
    fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
}

const HARMS: [fn(&Path); 3] = [flip_everywhere, cut_in_half, |path| fs::remove_file(path).unwrap()];

#[test]
fn a_damaged_index_is_rebuilt_and_the_answer_is_the_same() {
    let workspace = Workspace::with_examples();
    // The added column makes it read the segment to its end.
    let search = [&SEARCH[..], &["--with", "issue"]].concat();
    let sound = workspace.ask(&search);
    for extension in ["ngrams", "sums"] {
        let path = workspace.stored("indexes", extension).remove(0);
        let bytes = fs::read(&path).unwrap();
        for (harm, question) in
            HARMS.into_iter().flat_map(|harm| [(harm, &search[..]), (harm, &["verify", "boe"])])
        {
            harm(&path);
            let answer = workspace.ask(question);
            assert_eq!(warning_codes(&answer), ["index_rebuilt"], "{extension} {question:?}");
            assert!(question[0] == "verify" || essence(&answer) == essence(&sound));
            assert!(fs::read(&path).unwrap() == bytes);
        }
    }
}

#[test]
fn a_list_is_the_same_with_its_headings_sound_damaged_or_missing() {
    let workspace = Workspace::with_examples();
    workspace.write("in/long.txt", "título \"largo\" ".repeat(1000));
    workspace.write("in/short.txt", "un \"título\" \\ corto");
    workspace.ingest(&["in"]);
    workspace.run(&["compact", "boe"]).exits(0);
    let path = workspace.stored("indexes", "headings").remove(0);
    for question in [["search", "corto|Decreto", "boe"], ["search", "", "boe"]] {
        let (sound, bytes) = (workspace.ask(&question), fs::read(&path).unwrap());
        for harm in HARMS {
            harm(&path);
            let answer = workspace.ask(&question);
            assert_eq!(essence(&answer), essence(&sound));
            assert_eq!(warning_codes(&answer), ["index_rebuilt"]);
        }
        workspace.run(&["verify", "boe"]).exits(0);
        assert!(fs::read(&path).unwrap() == bytes);
    }
}

#[test]
fn an_index_that_cannot_be_saved_still_gives_the_answer() {
    let workspace = Workspace::with_examples();
    let sound = workspace.ask(&SEARCH);
    fs::remove_dir_all(workspace.path("data/datasets/boe/indexes")).unwrap();
    workspace.write("data/datasets/boe/indexes", "a file in the way");
    let answer = workspace.ask(&SEARCH);
    assert_eq!(essence(&answer), essence(&sound));
    assert!(warning_codes(&answer).contains(&"index_not_saved"));
}

#[test]
fn a_damaged_segment_is_named_and_the_rest_can_be_saved() {
    for harm in HARMS {
        let workspace = Workspace::new();
        workspace.write_document("a", 1, "20300101", "Real Decreto de indulto");
        workspace.write_document("b", 2, "20310101", "Real Decreto de indulto");
        workspace.ingest(&["a"]);
        let segment = workspace.stored("segments", "parquet").remove(0);
        let name = segment.file_name().unwrap().to_str().unwrap();
        workspace.ingest(&["b"]);
        harm(&segment);

        for question in [&SEARCH[..], &["report", "pardons", "boe"], &["ingest", "boe", "a"]] {
            let failed = workspace.run_json(question).exits(3).says(name).json();
            assert!(failed["error"]["code"] == "damaged" && failed.get("rows").is_none());
        }
        let verdicts = workspace.run_json(&["verify", "boe"]).exits(3).says(name).json();
        assert_eq!(
            cells(&verdicts, &["status"]).iter().filter(|status| *status == "ok").count(),
            2
        );
        workspace.run(&["export", "boe", "out"]).exits(3).says(name).says("only 1 of 2");
        assert_eq!(workspace.files("out"), [Path::new("2031/BOE-A-2030-2.xml")]);

        workspace.run(&["verify", "boe", "--drop-damaged"]).exits(0).says(name);
        assert_eq!(workspace.ingest(&["a", "b"]), [1, 0, 1]);
        assert_eq!(workspace.ask(&SEARCH)["total"], 2);
    }
}

#[test]
fn a_damaged_manifest_is_named_and_nothing_is_deleted() {
    let workspace = Workspace::with_examples();
    cut_in_half(&workspace.path("data/datasets/boe/manifest.json"));
    workspace.write_document("in", 1, "20300101", "x");
    let files = workspace.files("data");
    for question in [&SEARCH[..], &["ingest", "boe", "in"], &["verify", "boe", "--drop-damaged"]] {
        workspace.run(question).exits(3).says("manifest.json is damaged");
    }
    assert_eq!(warning_codes(&workspace.ask(&["datasets"])), ["unreadable_dataset"]);
    assert_eq!(workspace.files("data"), files);
    workspace.run(&["drop", "boe", "--yes"]).exits(0);
    assert_eq!(workspace.files("data").len(), 0);
}
