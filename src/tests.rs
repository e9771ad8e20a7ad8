//! What holds for every request and command of a full build.

use crisol_messages::{CallerRole, ErrorCode, Fault, JobOptions, Question, Result};
use crisol_service::Caller;
use crisol_service::requests::endpoints;

use crate::engines::registry;

fn parse(name: &str, body: &str) -> Result<(Question, JobOptions)> {
    endpoints(&registry()).iter().find(|it| it.of.name == name).unwrap().parse(body.as_bytes())
}

#[test]
fn a_request_survives_being_sent_again() {
    let bodies = [
        (
            "search",
            r#"{"dataset": "boe", "pattern": "a", "and": "b", "not": ["c", "d"], "in": "title",
                "ignore_case": true, "fixed_strings": true, "word_regexp": true, "no_index": true,
                "ignore_accents": true, "only_matching": true, "from": 2015, "to": "2016-02",
                "added_since": "2020-01-01T10:00:00.123456Z", "with": "rank,url", "timeout": 1.5}"#,
        ),
        ("search", r#"{"dataset": "boe", "pattern": "", "all": true, "by": "year"}"#),
        (
            "report",
            r#"{"dataset": "b", "report": "signatures", "minister": "x", "all_acts": true}"#,
        ),
        ("verify", r#"{"dataset": "boe", "drop_damaged": true, "limit": 3}"#),
        ("days", r#"{"dataset": "boe", "period": "2015..2016-02", "ids": true}"#),
        (
            "cluster_rows",
            r#"{"dataset": "t", "method": "ssae", "columns": ["a"], "as": "c", "priority": -2}"#,
        ),
        ("status", ""),
        (
            "within",
            r#"{"dataset": "t", "at": [1, 2.5], "radius": "3mi", "where": "a", "limit": 2}"#,
        ),
        ("detect", r#"{"dataset": "logs", "rules": "a", "level": "high", "by": "rule"}"#),
        ("alerts", r#"{"dataset": null}"#),
        ("sql", r#"{"query": "select 1", "memory": "1GiB", "limit": 1}"#),
        (
            "stream_add",
            r#"{"name": "a", "query": "q", "static": "s", "lateness": 1.5, "buffer": "2MB"}"#,
        ),
    ];
    for (name, body) in bodies {
        let (question, options) = parse(name, body).unwrap();
        let sent = question.encode(&options).unwrap();
        let (again, options_again) = parse(name, str::from_utf8(&sent).unwrap()).unwrap();
        assert_eq!(format!("{again:?}"), format!("{question:?}"));
        // A default limit is sent as if it had been given.
        let limit = options.limit.and(options_again.limit);
        assert_eq!(JobOptions { limit, ..options_again }, options);
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let nested = format!(r#"{{"dataset": "boe", "pattern": "a", "and": {}}}"#, "[".repeat(100_000));
    let cases = [
        (r#"{"dataset": "boe", "patern": "a"}"#, "unknown field `patern`"),
        (r#"{"dataset": "boe"}"#, "missing field `pattern`"),
        (r#"{"dataset": "boe", "pattern": "a", "limit": -1}"#, "limit: invalid value"),
        (r#"{"dataset": "/etc", "pattern": "a"}"#, "`/etc` is not a dataset name"),
        (r#"{"dataset": "boe", "pattern": "a", "to": "2015-13"}"#, "to: `2015-13` is not a date"),
        (r#"{"dataset": "boe", "pattern": "a", "timeout": 0}"#, "timeout: `0` is not"),
        (r#"{"dataset": "boe", "pattern": "a", "all": true, "limit": 1}"#, "both"),
        (r#"{"dataset": "boe", "pattern": "a"} x"#, "trailing"),
        (r#"["boe", "a"]"#, "not a JSON object"),
        (&nested, "recursion limit"),
        (&" ".repeat((256 << 10) + 1), "256 KiB"),
    ];
    for (body, cause) in cases {
        let error = parse("search", body).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
        assert_eq!(error.code.fault(), Fault::User);
    }
}

#[test]
fn no_request_can_name_a_path() {
    for (name, body) in [
        ("export", r#"{"dataset": "boe", "folder": "/tmp"}"#),
        ("search", r#"{"dataset": {"Path": {"path": "/etc"}}, "pattern": "a"}"#),
        ("ingest", r#"{"dataset": "boe", "upload": {"paths": ["/etc"], "reading": {}}}"#),
        ("detect", r#"{"dataset": "logs", "rule_paths": ["/etc"]}"#),
        ("sql", r#"{"query": "select 1", "files": [["a", "/etc"]]}"#),
    ] {
        assert_eq!(parse(name, body).unwrap_err().code, ErrorCode::BadRequest, "{name}");
    }
}

#[test]
fn a_reader_can_neither_write_nor_go_first() {
    let reader = Caller { name: "a reader".to_owned(), role: CallerRole::Reader };
    let (drop, mut options) = parse("drop", r#"{"dataset": "boe", "yes": true}"#).unwrap();
    assert_eq!(reader.authorize(&drop, &mut options).unwrap_err().code, ErrorCode::Denied);
    assert_eq!(Caller::owner().authorize(&drop, &mut options), Ok(None));

    let (list, mut options) = parse("datasets", r#"{"priority": 5}"#).unwrap();
    let warning = reader.authorize(&list, &mut options).unwrap().unwrap();
    assert_eq!((warning.code.as_str(), options.priority), ("priority_lowered", 0));
}

#[test]
fn every_command_is_well_defined_and_shows_an_example() {
    let program = crate::program().definition();
    program.clone().debug_assert();
    for command in program.get_subcommands() {
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let name = command.get_name();
        assert!(examples.contains(&format!("crisol {name}")), "{name}");
    }
}
