//! The manual's examples give the output that it shows.

use std::fs;
use std::path::Path;

use crate::harness::{BINARY, Ran, Workspace, in_repository};

/// Runs each `$ command` of a page's `console` blocks, in order.
fn follow(page: &str) {
    let workspace = Workspace::new();
    workspace.copy_in(&in_repository("examples"), "examples");
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let text = fs::read_to_string(in_repository(page)).unwrap();
    let blocks = text.split("```console").skip(1).map(|block| block.split("\n```").next().unwrap());
    let steps: Vec<&str> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(!steps.is_empty());
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        // That script builds the program, and then runs it.
        let command = command.strip_prefix("scripts/").unwrap_or(command);
        let ran = Ran::from(
            workspace
                .program("bash")
                .args(["-o", "pipefail", "-c", command])
                .env("PATH", &path)
                .output()
                .unwrap(),
        );
        assert_eq!(ran.exits(0).out.trim_end(), shown.trim_end(), "{command}");
    }
}

#[test]
fn the_readme_is_true() {
    follow("README.md");
}

#[test]
fn the_page_on_the_gazette_is_true() {
    follow("docs/gazette.md");
}

#[test]
fn the_page_on_other_sources_is_true() {
    follow("docs/sources.md");
}

#[test]
fn the_page_on_following_is_true() {
    follow("docs/follow.md");
}

#[test]
fn the_page_on_event_logs_is_true() {
    follow("docs/events.md");
}

#[test]
fn the_page_on_streams_is_true() {
    follow("docs/streams.md");
}

#[test]
fn the_page_on_tables_is_true() {
    follow("docs/tables.md");
}

#[test]
fn the_page_on_points_is_true() {
    follow("docs/points.md");
}
