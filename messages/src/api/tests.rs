use super::*;

fn parse(name: &str, body: &str) -> Result<(Request, Terms)> {
    ENDPOINTS.iter().find(|endpoint| endpoint.name() == name).unwrap().parse(body.as_bytes())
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
            "stream_add",
            r#"{"name": "a", "query": "q", "static": "s", "lateness": 1.5, "buffer": "2MB"}"#,
        ),
    ];
    for (name, body) in bodies {
        let (request, terms) = parse(name, body).unwrap();
        let (subject, sent) = request.encode(&terms).unwrap();
        assert!(subject.ends_with(name));
        let (again, terms_again) = parse(name, str::from_utf8(&sent).unwrap()).unwrap();
        assert_eq!(format!("{again:?}"), format!("{request:?}"));
        assert_eq!((terms_again.timeout, terms_again.priority), (terms.timeout, terms.priority));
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
        (&" ".repeat(REQUEST_BYTES_MAX + 1), "256 KiB"),
    ];
    for (body, cause) in cases {
        let error = parse("search", body).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
        assert_eq!(error.code.fault(), crate::Fault::User);
    }
}

#[test]
fn every_subject_that_runs_a_job_is_a_kind() {
    let errands = [
        "status",
        "page",
        "job",
        "jobs",
        "cancel",
        "purge",
        "streams",
        "stream_add",
        "stream_remove",
    ];
    let jobs = ENDPOINTS.iter().map(Endpoint::name).filter(|name| !errands.contains(name));
    assert_eq!(Vec::from_iter(jobs), Question::KINDS);
}
