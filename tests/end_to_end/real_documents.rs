//! Published documents against an independent reference.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Workspace, cells, essence, in_repository};

struct Real {
    workspace: Workspace,
    documents: PathBuf,
    expected: Value,
}

fn real() -> Real {
    let data = in_repository("../shared/data/boe");
    assert!(data.is_dir(), "{} is missing", data.display());
    let (workspace, documents) = (Workspace::new(), data.join("documents"));
    let expected: Value =
        serde_json::from_slice(&fs::read(data.join("expected.json")).unwrap()).unwrap();
    // Five cores make five segments, whatever the machine.
    let counts = workspace.ingest(&[documents.to_str().unwrap(), "--cores", "5"]);
    assert_eq!(counts, [expected["documents"].as_u64().unwrap(), 0, 0]);
    Real { workspace, documents, expected }
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect()
}

#[test]
#[ignore = "needs ../shared/data, with which `scripts/test` runs it"]
pub fn searches_give_the_expected_documents_however_they_run() {
    let Real { workspace, documents, expected } = real();
    for (number, search) in expected["searches"].as_array().unwrap().iter().enumerate() {
        let ask = |source: &str, more: &[&str]| {
            let search = [
                &["search", search["pattern"].as_str().unwrap(), source],
                &strings(&search["flags"])[..],
                more,
            ];
            workspace.ask(&search.concat())
        };
        let indexed = ask("boe", &["--all"]);
        let ids = cells(&indexed, &["id"]);
        assert_eq!(
            BTreeSet::from_iter(ids.iter().map(String::as_str)),
            BTreeSet::from_iter(strings(&search["ids"])),
            "{search}"
        );
        assert_eq!(
            (&indexed["searched"], &indexed["total"]),
            (&expected["documents"], &json!(ids.len()))
        );
        assert!(cells(&indexed, &["date", "id"]).windows(2).all(|pair| pair[0] < pair[1]));

        assert_eq!(
            essence(&ask("boe", &["--all", "--no-index", "--groups", "3"])),
            essence(&indexed)
        );
        let first = ask("boe", &["--limit", "5", "--cores", "1"]);
        assert_eq!(
            (&first["total"], cells(&first, &["id"])),
            (&indexed["total"], ids[..ids.len().min(5)].to_vec())
        );
        // Reading in place parses everything, which is slow in a test build.
        if number % 14 == 0 {
            assert_eq!(
                essence(&ask(documents.to_str().unwrap(), &["--all", "--server="])),
                essence(&indexed)
            );
        }
    }

    let stats = &workspace.ask(&["search", "Real Decreto.* indult.*", "boe"])["stats"];
    assert!(stats["candidates"].as_u64().unwrap() < 20, "{stats}");
    assert!(stats["bytes_decoded"].as_u64().unwrap() < 300_000, "{stats}");
}

#[test]
#[ignore = "needs ../shared/data, with which `scripts/test` runs it"]
pub fn reports_give_the_expected_rows_and_export_gives_the_same_bytes() {
    let Real { workspace, documents, expected } = real();
    for (report, rows) in expected["reports"].as_object().unwrap() {
        let columns: Vec<&str> = rows[0].as_object().unwrap().keys().map(String::as_str).collect();
        let answer = workspace.ask(&["report", report, "boe"]);
        let [found, wanted] = [&answer, &json!({"rows": rows})]
            .map(|answer| BTreeSet::from_iter(cells(answer, &columns)));
        assert_eq!(found, wanted, "{report}");
        assert_eq!(answer["total"], wanted.len());
        assert_eq!(
            essence(&workspace.ask(&["report", report, "boe", "--groups", "4"])),
            essence(&answer)
        );
    }
    for row in
        workspace.ask(&["report", "pardons", "boe", "--with", "text"])["rows"].as_array().unwrap()
    {
        for part in ["court", "offences"]
            .into_iter()
            .flat_map(|column| row[column].as_str().unwrap().split("; "))
        {
            assert!(
                !part.is_empty()
                    && part.len() < 120
                    && row["text"].as_str().unwrap().contains(part),
                "{part}"
            );
        }
    }
    // Everything in the real metadata has a column of its own.
    assert_eq!(workspace.ask(&["search", ".", "boe", "--in", "other_fields"])["total"], 0);

    workspace.run(&["export", "boe", "out"]).exits(0);
    let exported = workspace.files("out");
    assert_eq!(exported.len(), expected["documents"]);
    for file in exported {
        let original = fs::read(documents.join(file.file_name().unwrap())).unwrap();
        assert!(
            fs::read(workspace.path("out").join(&file)).unwrap() == original,
            "{}",
            file.display()
        );
    }
}
