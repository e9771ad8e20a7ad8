//! Groups, versions and settings.

use rustix::process::Signal;

use super::rig::{Cluster, wait_until};
use crate::harness::{Workspace, cells, warning_codes};

fn groups(workspace: &Workspace) -> Vec<String> {
    cells(&workspace.ask(&["status"]), &["group"])
}

#[test]
fn nodes_form_groups_of_four_and_keep_or_refill_their_seats() {
    let mut cluster = Cluster::of(9);
    let workspace = Workspace::at(&cluster);
    assert_eq!(
        groups(&workspace),
        [["g0"; 4], ["g1"; 4]].concat().into_iter().chain(["g2"]).collect::<Vec<_>>()
    );
    let seated = cells(&workspace.ask(&["status"]), &["name", "group"]);
    let [first, second] = [0, 1].map(|row| &seated[row][..2]);

    cluster.kill(&[first]);
    cluster.start_nodes(&[first]);
    wait_until("it is back in its seat", || {
        cells(&workspace.ask(&["status"]), &["name", "group"]) == seated
    });

    let leaving = cluster.take(second);
    leaving.signal(Signal::TERM);
    leaving.wait().exits(0);
    cluster.start_nodes(&["new"]);
    assert!(cells(&workspace.ask(&["status"]), &["name", "group"]).contains(&"new|g0".to_owned()));
}

#[test]
fn nodes_of_two_protocols_share_the_data_and_never_a_job() {
    let mut cluster = Cluster::of(2);
    let workspace = Workspace::at(&cluster);
    let documents = workspace.write_bulk("in");
    workspace.ingest(&["in"]);
    cluster.start_nodes(&[
        "next0 --protocol 99",
        "next1 --protocol 99",
        "lone --protocol 98 --roles coordinator",
    ]);
    let status = workspace.ask(&["status"]);
    assert_eq!(warning_codes(&status), ["mixed_protocols"]);
    let mut seated = cells(&status, &["group", "protocol"]);
    seated.dedup();
    assert_eq!(seated.len(), 3, "{seated:?}");

    for _ in 0..12 {
        let answer = workspace.ask(&["search", "texto", "boe"]);
        let took_part = cluster.who_logged(answer["job"].as_str().unwrap());
        assert!(took_part == ["n0", "n1"] || took_part == ["next0", "next1"], "{took_part:?}");
        assert_eq!(answer["total"], 16);
    }
    cluster.kill(&["n0", "n1"]);
    assert_eq!(workspace.contents(), documents);
}

#[test]
fn a_node_that_missed_an_upgrade_shows_and_works_only_if_it_must() {
    let mut cluster = Cluster::of(0);
    cluster.start_nodes(&["new0 --rollout 2", "new1 --rollout 2"]);
    let workspace = Workspace::at(&cluster);
    let documents = workspace.write_bulk("in");
    workspace.ingest(&["in"]);
    cluster.start_nodes(&["old0 --rollout 1", "old1 --rollout 1 --protocol 98"]);
    let status = workspace.ask(&["status"]);
    assert_eq!(warning_codes(&status), ["mixed_protocols", "outdated_nodes"]);
    let mut outdated = cells(&status, &["name", "outdated"]);
    outdated.sort();
    assert_eq!(outdated, ["new0|false", "new1|false", "old0|true", "old1|true"]);

    for _ in 0..12 {
        let answer = workspace.ask(&["search", "texto", "boe"]);
        let took_part = cluster.who_logged(answer["job"].as_str().unwrap());
        assert!(took_part.iter().all(|name| name.starts_with("new")), "{took_part:?}");
        assert_eq!(answer["total"], 16);
    }
    cluster.kill(&["new0", "new1"]);
    assert_eq!(workspace.contents(), documents);
}

#[test]
fn settings_come_from_options_then_variables_then_the_file() {
    let workspace = Workspace::new();
    let config = "\u{feff}server = ['nats://ana:s3cret@127.0.0.1:1', '127.0.0.1:2']\r\nname = 'file'\r\ngroup = 7\r\n\
                  roles = 'Worker, fusioner'\r\ncores = 3\r\npage_cache = '1GiB'\r\n";
    workspace.write("etc/node.toml", config);
    let mut check =
        workspace.command(&["node", "--config", "etc/node.toml", "--check", "--cores", "5"]);
    check.env("CRISOL_CORES", "4").env("CRISOL_NAME", "variable");
    let out = crate::harness::Ran::from(check.output().unwrap()).exits(0).out;
    let words = out.split_whitespace().collect::<Vec<_>>().join(" ");
    let expected = "server 127.0.0.1:1, 127.0.0.1:2 login user and password tls if the server asks for it \
        name variable group 7 roles worker, fusioner cores 5";
    assert!(
        words.contains(expected) && words.contains("1.0 GiB") && !words.contains("s3cret"),
        "{words}"
    );

    for (config, cause) in [
        ("server = 'h'\ncroes = 2", "line 2: unknown field `croes`"),
        ("server = 'h'\nroles = ['cook']", "`cook` is not a role"),
        ("server = 'h'\ncores = 0", "`cores` cannot be 0"),
        ("server = 'h'\ngroup = 'a.>'", "`group` cannot be"),
        ("server = 'h'\ncreds = 'missing.creds'", "etc/missing.creds"),
        ("server = 'http://ana:s3cret@h'", "not a list of NATS addresses"),
        ("password = s3cret", "line 1"),
        ("password = ['s3cret']", "expected a string"),
        ("", "needs the address"),
    ] {
        workspace.write("etc/node.toml", config);
        let ran =
            workspace.run(&["node", "--config", "etc/node.toml", "--check"]).exits(2).says(cause);
        assert!(!ran.err.contains("s3cret"), "{}", ran.err);
    }
}
