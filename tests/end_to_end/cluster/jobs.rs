//! Listing, cancelling, limiting and interleaving jobs.

use rustix::process::Signal;

use super::rig::{Cluster, Process};
use crate::harness::{Workspace, cells, essence, in_repository};

const EVERY_TASK_HANGS: &str = "task=sleep(60000)";

/// One node of one core, with `boe` stored.
fn slow_cluster(failpoints: &'static str, options: &str) -> (Cluster, Workspace) {
    let mut cluster = Cluster::of(1);
    let workspace = Workspace::at(&cluster);
    workspace.ingest(&[in_repository("examples/gazette").to_str().unwrap()]);
    cluster.kill(&["n0"]);
    cluster.failpoints = failpoints;
    cluster.start_nodes(&[format!("n0{options}")]);
    (cluster, workspace)
}

#[test]
fn a_job_is_listed_and_ends_by_cancel_ctrl_c_or_deadline() {
    let (_cluster, workspace) = slow_cluster(EVERY_TASK_HANGS, "");
    let search = Process::of(&workspace, &["search", "faro", "boe"]);
    let job = workspace.wait_for_jobs(1).remove(0);
    assert_eq!(
        cells(&workspace.ask(&["jobs"]), &["kind", "dataset", "coordinator"]),
        ["search|boe|n0"]
    );
    workspace.run(&["jobs", "cancel", &job]).exits(0);
    assert_eq!(search.wait().exits(3).json()["error"]["code"], "cancelled");
    workspace.run(&["jobs", "cancel", &job]).exits(2).says("is not running");

    workspace.write_document("in", 1, "20300101", "x");
    let ingest = Process::of(&workspace, &["ingest", "other", "in"]);
    workspace.wait_for_jobs(1);
    ingest.signal(Signal::INT);
    ingest.wait().exits(130).says("cancelled");
    workspace.wait_for_jobs(0);
    assert_eq!(workspace.ask(&["datasets"])["total"], 1);

    let late = workspace.run_json(&["report", "pardons", "boe", "--timeout", "300ms"]).exits(3);
    assert_eq!(late.json()["error"]["code"], "timeout");
    workspace.wait_for_jobs(0);
}

#[test]
fn jobs_past_the_limit_are_refused_and_status_still_answers() {
    let (_cluster, workspace) = slow_cluster(EVERY_TASK_HANGS, " --jobs-max 2");
    let _running = [0, 1].map(|_| Process::of(&workspace, &["search", "faro", "boe"]));
    workspace.wait_for_jobs(2);
    assert_eq!(
        workspace.run_json(&["search", "faro", "boe"]).exits(3).json()["error"]["code"],
        "busy"
    );
    assert_eq!(workspace.ask(&["status"])["total"], 1);
}

#[test]
fn a_short_question_passes_a_long_job_on_a_single_core() {
    let (_cluster, workspace) = slow_cluster("task=1*sleep(60000)", "");
    let mut long = Process::of(&workspace, &["search", "faro", "boe"]);
    workspace.wait_for_jobs(1);
    assert_eq!(workspace.ask(&["report", "pardons", "boe"])["total"], 2);
    assert!(long.is_running());
}

#[test]
fn many_writers_and_readers_at_once_each_get_their_own_answer() {
    let cluster = Cluster::of(8);
    let workspace = Workspace::at(&cluster);
    let mut documents = workspace.write_bulk("in");
    workspace.ingest(&["in"]);
    let answer = workspace.ask(&["search", "texto", "boe"]);
    assert_eq!(answer["stats"]["groups"], 2);
    let job = answer["job"].as_str().unwrap();
    let [groups, top] = ["share is fused", "round is finished"]
        .map(|sign| cluster.who_logged(&format!("{sign} job={job}")));
    assert!(groups.len() == 2 && top.len() == 1 && !groups.contains(&top[0]), "{groups:?} {top:?}");

    let writers = Vec::from_iter((200..206).map(|number| {
        workspace.write_document(&format!("in{number}"), number, "20300101", "nuevo");
        documents.push(format!("BOE-A-2030-{number}|Acto {number}\nnuevo"));
        Process::of(&workspace, &["ingest", "boe", &format!("in{number}")])
    }));
    let readers = Vec::from_iter(
        (100..116)
            .map(|number| Process::of(&workspace, &["search", &format!("Acto {number}"), "boe"])),
    );
    for (number, reader) in (100..).zip(readers) {
        assert_eq!(cells(&reader.wait().exits(0).json(), &["title"]), [format!("Acto {number}")]);
    }
    writers.into_iter().for_each(|writer| assert_eq!(writer.wait().exits(0).json()["added"], 1));
    assert_eq!(workspace.contents(), documents);
}

#[test]
fn rows_and_partials_larger_than_a_message_arrive_whole() {
    let cluster = Cluster::of(2);
    let workspace = Workspace::at(&cluster);
    let words = Vec::from_iter((0..60_000).map(|word| format!("palabra-distinta-{word}")));
    workspace.write("in/a.txt", words.join("\n"));
    workspace.ingest(&["in"]);
    for question in [&["--with", "text"][..], &["-o", "--by", "match"]] {
        let ask = |source: &[&str]| {
            workspace.ask(&[&["search", "pal.*", "--all"], question, source].concat())
        };
        assert!(essence(&ask(&["boe"])) == essence(&ask(&["in", "--server="])), "{question:?}");
    }
}

#[test]
fn a_cluster_is_asked_only_about_datasets() {
    let cluster = Cluster::of(1);
    let workspace = Workspace::at(&cluster);
    workspace.write_document("folder", 1, "20300101", "x");
    workspace.run(&["search", "x", "./folder"]).exits(2).says("only about datasets");
    workspace.run(&["search", "x", "folder"]).exits(2).says("the cluster has no dataset");
    workspace.ingest(&["folder"]);
    workspace.run(&["search", "(", "boe"]).exits(2).says("unclosed group");
    workspace.run(&["status", "--server="]).exits(2).says("--server");
}
