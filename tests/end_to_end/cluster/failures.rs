//! Each row of the table of failures in `docs/cluster.md`, during a search and an ingest at once.

use rustix::process::Signal;
use serde_json::json;

use super::rig::{Cluster, Process, wait_until};
use crate::harness::{Workspace, cells};

const COORDINATOR: &str = "--roles coordinator,fusioner --group head";
const WORKERS: [&str; 4] = ["w0", "w1", "w2", "w3"];
const LIST: [&str; 6] = ["search", "", "boe", "--all", "--with", "text"];

/// Two groups with a node for each role, so that the one that is hit has a known part.
struct Lab {
    cluster: Cluster,
    workspace: Workspace,
    documents: Vec<String>,
}

impl Lab {
    fn new(servers: usize) -> Self {
        let mut cluster = Cluster::with_servers(servers);
        cluster.failpoints = "task=sleep(3000)";
        let mut nodes = vec![format!("c0 {COORDINATOR}")];
        for group in 0..2 {
            nodes.push(format!("s{group} --roles splitter --group {group}"));
            nodes.push(format!("f{group} --roles fusioner --group {group}"));
            let workers = &WORKERS[2 * group..][..2];
            nodes.extend(
                workers
                    .iter()
                    .map(|name| format!("{name} --roles worker --cores 2 --group {group}")),
            );
        }
        cluster.start_nodes(&nodes);
        let workspace = Workspace::at(&cluster);
        let documents = workspace.write_bulk("in");
        assert_eq!(workspace.ingest(&["in"]), [16, 0, 0]);
        Self { cluster, workspace, documents }
    }

    fn start_jobs(&self, dataset: &str) -> [Process; 2] {
        let ingest = Process::of(&self.workspace, &["ingest", dataset, "in"]);
        self.workspace.wait_for_jobs(1);
        let search = Process::of(&self.workspace, &LIST);
        self.workspace.wait_for_jobs(2);
        [search, ingest]
    }

    fn survives(&mut self, dataset: &str, fault: impl FnOnce(&mut Cluster)) {
        let [mut search, mut ingest] = self.start_jobs(dataset);
        assert!(search.is_running() && ingest.is_running());
        fault(&mut self.cluster);
        assert_eq!(cells(&search.wait().exits(0).json(), &["id", "text"]), self.documents);
        assert_eq!(
            ingest.wait().exits(0).json(),
            json!({"added": 16, "replaced": 0, "unchanged": 0, "refused": []})
        );
        let stored = self.workspace.ask(&["search", "", dataset, "--with", "text"]);
        assert_eq!(cells(&stored, &["id", "text"]), self.documents);
    }
}

#[test]
fn a_worker_is_killed() {
    let mut lab = Lab::new(1);
    lab.survives("more", |cluster| cluster.kill(&["w1"]));
    assert!(
        ["goes out again", "is copied"].iter().any(|sign| lab.cluster.log("s0").contains(sign))
    );
}

#[test]
fn a_worker_is_frozen_and_thaws_when_its_work_is_done() {
    let mut lab = Lab::new(1);
    lab.survives("more", |cluster| cluster.signal("w2", Signal::STOP));
    lab.cluster.signal("w2", Signal::CONT);
    wait_until("it is back", || lab.workspace.ask(&["status"])["total"] == 9);
    assert_eq!(lab.workspace.ask(&["verify", "more"])["searched"], 16);
}

#[test]
fn a_fusioner_and_a_splitter_are_killed() {
    let mut lab = Lab::new(1);
    lab.survives("more", |cluster| cluster.kill(&["f0", "s1"]));
    assert_eq!(lab.cluster.who_logged("share goes out again"), ["c0"]);
}

#[test]
fn a_whole_group_is_killed() {
    let mut lab = Lab::new(1);
    lab.survives("more", |cluster| cluster.kill(&["s1", "f1", "w2", "w3"]));
    assert_eq!(lab.cluster.who_logged("share goes out again"), ["c0"]);
}

#[test]
fn the_coordinator_is_killed() {
    let mut lab = Lab::new(1);
    lab.survives("more", |cluster| {
        cluster.kill(&["c0"]);
        cluster.start_nodes(&[format!("c1 {COORDINATOR}")]);
    });
}

#[test]
fn a_frozen_coordinator_thaws_and_does_not_write_twice() {
    let mut lab = Lab::new(1);
    lab.survives("more", |cluster| {
        cluster.signal("c0", Signal::STOP);
        cluster.start_nodes(&[format!("c1 {COORDINATOR}")]);
    });
    lab.workspace.run(&["drop", "more", "--yes"]).exits(0);
    lab.cluster.signal("c0", Signal::CONT);
    wait_until("it is back", || lab.workspace.ask(&["status"])["total"] == 10);
    lab.workspace.wait_for_jobs(0);
    assert_eq!(cells(&lab.workspace.ask(&["datasets"]), &["name", "rows"]), ["boe|16"]);
}

/// NATS gives most tries to the frozen ones, so some of the questions need more than eight.
#[test]
fn one_live_coordinator_among_frozen_ones_answers_every_question() {
    let mut cluster = Cluster::with_servers(1);
    let frozen = ["c0", "c1", "c2"];
    let nodes = frozen.map(|name| format!("{name} --roles coordinator --group head"));
    cluster.start_nodes(&[&nodes[..], &["all --group 0".to_owned()]].concat());
    let workspace = Workspace::at(&cluster);
    frozen.iter().for_each(|name| cluster.signal(name, Signal::STOP));
    let questions = Vec::from_iter((0..30).map(|_| Process::of(&workspace, &["datasets"])));
    for question in questions {
        question.wait().exits(0);
    }
}

#[test]
fn nats_is_killed_and_restarted() {
    let mut lab = Lab::new(1);
    lab.survives("more", |cluster| {
        cluster.kill(&["nats0"]);
        std::thread::sleep(std::time::Duration::from_secs(4));
        cluster.start_server(0);
    });
    assert_eq!(lab.workspace.ask(&["status"])["total"], 9);
    assert_eq!(lab.workspace.ask(&["verify", "boe"])["warnings"], json!([]));
}

#[test]
fn each_of_three_servers_is_killed_in_turn() {
    let mut lab = Lab::new(3);
    for server in 0..3 {
        lab.survives(&format!("more{server}"), |cluster| cluster.kill(&[&format!("nats{server}")]));
        // Nothing had to come from a node's copy.
        assert_eq!(lab.workspace.ask(&["verify", "boe"])["warnings"], json!([]));
        lab.cluster.start_server(server);
        if !lab.cluster.catches_up(server) {
            eprintln!(
                "skipped the other servers: with nats{server} behind, no quorum would be left"
            );
            break;
        }
    }
    assert_eq!(lab.workspace.ask(&["verify", "more0"])["warnings"], json!([]));
}

#[test]
fn with_no_worker_left_the_jobs_fail_and_nothing_is_written() {
    let mut lab = Lab::new(1);
    let jobs = lab.start_jobs("more");
    lab.cluster.kill(&WORKERS);
    for job in jobs {
        assert_eq!(
            job.wait().exits(3).says("no live worker").json()["error"]["code"],
            "unavailable"
        );
    }
    lab.workspace.run(&LIST).exits(3).says("no live worker");
    assert_eq!(cells(&lab.workspace.ask(&["datasets"]), &["name"]), ["boe"]);
    lab.cluster.kill(&["c0"]);
    lab.workspace.run(&LIST).exits(3).says("no live coordinator");
    lab.cluster.kill(&["nats0"]);
    lab.workspace.run(&LIST).exits(3).says("cannot connect");
}

#[test]
fn nodes_drain_and_join_while_jobs_run() {
    let mut lab = Lab::new(1);
    lab.survives("more", |cluster| {
        let leaving = ["w0", "c0"].map(|name| cluster.take(name));
        leaving.iter().for_each(|node| node.signal(Signal::TERM));
        cluster.start_nodes(&["late --group 0"]);
        leaving.into_iter().for_each(|node| _ = node.wait().exits(0));
    });
    assert_eq!(lab.cluster.who_logged("goes out again"), [""; 0]);
    assert_eq!(lab.cluster.log("c0").matches("job has ended").count(), 3, "it ended its own jobs");
}
