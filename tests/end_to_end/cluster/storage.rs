//! Where a cluster's segments are, and what becomes of them.

use std::fs;
use std::path::{Path, PathBuf};

use super::rig::{Cluster, wait_until};
use crate::harness::{Workspace, cells, in_repository};
use crate::stored_formats::check_contents;

const OBJECTS: &str = "nats0/jetstream/$G/streams/OBJ_crisol-data";

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

fn copies(cluster: &Cluster, node: &str) -> Vec<PathBuf> {
    let mut files = files_below(&cluster.folder.path().join(node).join("copies/0/boe/segments"));
    files.retain(|file| file.extension().is_some_and(|extension| extension == "parquet"));
    files
}

#[test]
fn a_new_group_fetches_its_share_unasked_and_a_drop_takes_every_copy() {
    let mut cluster = Cluster::with_servers(1);
    cluster.start_nodes(&["a --group a --cores 8"]);
    let workspace = Workspace::at(&cluster);
    let documents = workspace.write_bulk("in");
    workspace.ingest(&["in"]);
    cluster.start_nodes(&["b --group b --cores 8 --roles worker"]);
    wait_until("it has half", || copies(&cluster, "b").len() == 4);
    assert_eq!((workspace.contents(), copies(&cluster, "b").len()), (documents, 4));

    let described = workspace.ask(&["describe", "boe"]);
    let held = files_below(&cluster.folder.path().join("a/copies/0/boe"));
    let held =
        held.iter().filter(|file| file.extension().is_some_and(|extension| extension != "json"));
    let held_bytes: u64 = held.map(|file| file.metadata().unwrap().len()).sum();
    assert_eq!(described["bytes"], held_bytes);

    workspace.run(&["drop", "boe", "--yes"]).exits(0);
    assert_eq!(workspace.ask(&["datasets"])["total"], 0);
    wait_until("the copies are gone", || {
        ["a", "b"].iter().all(|node| copies(&cluster, node).is_empty())
    });
}

#[test]
fn a_damaged_copy_is_fetched_again_and_a_lost_object_store_is_restored() {
    let mut cluster = Cluster::of(1);
    let workspace = Workspace::at(&cluster);
    workspace.ingest(&[in_repository("examples/gazette").to_str().unwrap()]);
    let (documents, copy) = (workspace.contents(), copies(&cluster, "n0").remove(0));
    let sound = fs::read(&copy).unwrap();
    fs::write(&copy, vec![0; sound.len()]).unwrap();
    assert_eq!(workspace.ask(&["search", "<documento", "boe", "--in", "xml"])["total"], 8);
    assert!(fs::read(&copy).unwrap() == sound);

    cluster.kill(&["nats0", "n0"]);
    fs::remove_dir_all(cluster.folder.path().join(OBJECTS)).unwrap();
    cluster.start_server(0);
    cluster.start_nodes(&["empty"]);
    workspace.run(&["search", "faro", "boe"]).exits(3).says("crisol verify boe");
    cluster.kill(&["empty"]);
    cluster.start_nodes(&["n0"]);
    wait_until("it is restored", || cluster.log("n0").matches("restored a file").count() >= 3);
    cluster.kill(&["n0"]);
    cluster.start_nodes(&["empty"]);
    assert_eq!(workspace.contents(), documents);
    assert_eq!(cells(&workspace.ask(&["verify", "boe"]), &["status"]), ["ok", "ok"]);
}

/// Each folder in `tests/stored/cluster` is the store of a NATS 2.9 server that holds the samples of
/// its day, as the first version of that format wrote them. Never make one again.
#[test]
fn every_stored_format_opens_and_takes_new_documents() {
    let formats =
        Vec::from_iter(fs::read_dir(in_repository("tests/stored/cluster")).unwrap().flatten());
    assert!(!formats.is_empty());
    for format in formats {
        let mut cluster = Cluster::on_store(1, |store| {
            for file in files_below(&format.path()) {
                let copy = store
                    .join("jetstream/$G/streams")
                    .join(file.strip_prefix(format.path()).unwrap());
                fs::create_dir_all(copy.parent().unwrap()).unwrap();
                fs::copy(file, copy).unwrap();
            }
        });
        cluster.start_nodes(&["n0"]);
        let workspace = Workspace::at(&cluster);
        check_contents(&workspace);
        workspace.run(&["export", "boe", "out"]).exits(0);
        workspace.write_document("out", 1, "20300101", "nuevo");
        assert_eq!(workspace.ingest(&["out"]), [1, 0, 8]);
    }
}
