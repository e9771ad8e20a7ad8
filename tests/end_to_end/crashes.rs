//! A write that stops at any point loses nothing, and running it again completes it.

use std::process::Stdio;

use crate::harness::{BINARY, Ran, Workspace};

/// A dataset, and files in `new` that add one document to it and replace another. Gives its
/// contents before and after.
fn prepared() -> (Workspace, [Vec<String>; 2]) {
    let workspace = Workspace::new();
    (1..=2).for_each(|number| workspace.write_document("old", number, "20300101", "viejo"));
    (2..=3).for_each(|number| workspace.write_document("new", number, "20300101", "nuevo"));
    workspace.ingest(&["old"]);
    let rows = |texts: &[&str]| {
        (1..).zip(texts).map(|(n, text)| format!("BOE-A-2030-{n}|Acto {n}\n{text}")).collect()
    };
    (workspace, [rows(&["viejo", "viejo"]), rows(&["viejo", "nuevo", "nuevo"])])
}

/// Injects a fault on each side of each durable write in turn, until the ingest gets through.
/// `late_faults` is how many of them come after the swap and still stop the ingest.
fn at_every_write(fault: &str, late_faults: u32, check_failure: impl Fn(Ran)) {
    let mut outcomes = [0, 0];
    for writes_before in 0.. {
        let (workspace, states) = prepared();
        let mut ingest = workspace.command(&["ingest", "boe", "new"]);
        let ran = Ran::from(
            ingest
                .env("FAILPOINTS", format!("durable-write={writes_before}*off->return({fault})"))
                .output()
                .unwrap(),
        );
        if ran.code == Some(0) {
            break;
        }
        check_failure(ran);
        let contents = workspace.contents();
        let state = states.iter().position(|state| *state == contents);
        outcomes[state.unwrap_or_else(|| panic!("after {writes_before} writes: {contents:?}"))] +=
            1;
        workspace.run(&["verify", "boe"]).exits(0);

        workspace.ingest(&["new"]);
        assert_eq!(workspace.contents(), states[1]);
        assert_eq!(
            workspace.files("data").len(),
            10,
            "nothing is left over: {:?}",
            workspace.files("data")
        );
    }
    assert!(
        outcomes[0] >= 10 && outcomes[1] == late_faults,
        "faults before and after the swap: {outcomes:?}"
    );
}

#[test]
fn a_crash_at_any_write_leaves_the_old_dataset_or_the_new() {
    // The commit's time is closed in a write of its own, whose failure is no error.
    at_every_write("crash", 3, |ran| assert_eq!(ran.code, None, "{}", ran.err));
}

#[test]
fn a_full_disk_at_any_write_is_named_and_loses_nothing() {
    at_every_write("full", 1, |ran| _ = ran.exits(3).says("free some space"));
}

#[test]
fn a_write_that_the_system_refuses_leaves_nothing_behind() {
    let (workspace, [before, _]) = prepared();
    let files = workspace.files("data");
    let mut limited = workspace.program("bash");
    limited.args(["-c", "ulimit -f 4; exec \"$0\" ingest boe new", BINARY]);
    Ran::from(limited.output().unwrap()).exits(3).says("cannot write");
    assert_eq!((workspace.contents(), workspace.files("data")), (before, files));
}

#[test]
fn writers_and_readers_at_once_lose_and_double_nothing() {
    let workspace = Workspace::new();
    workspace.write_document("first", 0, "20300101", "de todos");
    workspace.ingest(&["first"]);
    let writers = 6;
    for writer in 1..=writers {
        let folder = format!("in{writer}");
        workspace.write_document(&folder, 0, "20300101", &format!("de {writer}"));
        workspace.write_document(&folder, 100, "20300101", "igual");
        workspace.write_document(&folder, writer, "20300101", "propio");
    }
    let start = |writer| {
        let mut ingest =
            workspace.command(&["ingest", "boe", &format!("in{writer}"), "--format", "json"]);
        // Holding each write up makes them all start from the same manifest.
        ingest
            .env("FAILPOINTS", "durable-write=1*sleep(300)")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut running: Vec<_> = (1..=writers).map(start).collect();
    while running.iter_mut().any(|writer| writer.try_wait().unwrap().is_none()) {
        assert_eq!(workspace.ask(&["search", "^de ", "boe"])["total"], 1);
    }
    let summaries: Vec<_> = running
        .into_iter()
        .map(|writer| Ran::from(writer.wait_with_output().unwrap()).exits(0).json())
        .collect();
    let total = |count: &str| {
        summaries.iter().map(|summary| summary[count].as_u64().unwrap() as usize).sum::<usize>()
    };
    assert_eq!(["added", "replaced", "unchanged"].map(total), [writers + 1, writers, writers - 1]);
    assert_eq!(workspace.contents().len(), writers + 2);
    workspace.run(&["verify", "boe"]).exits(0);
}
