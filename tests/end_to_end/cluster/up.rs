//! `crisol up`.

use std::fs;
use std::net::TcpStream;

use rustix::process::Signal;

use super::rig::{Process, free_port, nats_server, wait_until};
use crate::harness::{Workspace, cells, in_repository};

/// Stops it gently even if the test fails, or its children would live on.
struct Up(Option<Process>);

impl Drop for Up {
    fn drop(&mut self) {
        if let Some(up) = self.0.take() {
            up.signal(Signal::TERM);
            up.wait();
        }
    }
}

#[test]
fn it_starts_a_cluster_that_keeps_its_data_and_stops_whole() {
    let (mut workspace, port) = (Workspace::new(), free_port());
    let (url, port_text, server) =
        (format!("nats://127.0.0.1:{port}"), port.to_string(), nats_server());
    let arguments =
        ["up", "--nodes", "6", "--port", &port_text, "--nats-server", server.to_str().unwrap()];
    workspace.server = Some(url.clone());
    for (run, counts) in [[8, 0, 0], [0, 0, 8]].into_iter().enumerate() {
        let log = workspace.path(&format!("up{run}.log"));
        let mut up = Up(Some(Process::logging_to(&log, &mut workspace.command(&arguments))));
        wait_until("it prints its address", || fs::read_to_string(&log).unwrap().contains(&url));
        assert_eq!(
            cells(&workspace.ask(&["status"]), &["group"]),
            ["g0", "g0", "g0", "g0", "g1", "g1"]
        );
        assert_eq!(
            workspace.ingest(&[in_repository("examples/gazette").to_str().unwrap()]),
            counts
        );
        workspace.run(&arguments).exits(3).says("running on");

        let up = up.0.take().unwrap();
        up.signal(Signal::INT);
        up.wait().exits(0);
        assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
        for node in 0..6 {
            let log = fs::read_to_string(workspace.path(&format!("data/cluster/node{node}.log")));
            assert!(log.unwrap().contains("node has stopped"));
        }
    }
}

#[test]
fn without_a_server_it_says_how_to_get_one() {
    Workspace::new()
        .run(&["up", "--nats-server", "./none"])
        .exits(3)
        .says("apt install nats-server");
}
