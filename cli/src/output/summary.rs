//! What is said below an answer's rows.

use crisol_formats::notes::{count, cut_notice};
use crisol_messages::schedule::{Estimator, Forecast};
use crisol_messages::{Answer, DatasetKind, RowKind, Value};

use super::alerts;
use super::text::{counted, grouped};

pub(super) fn lines(answer: &Answer, row_kind: RowKind, shown: u64) -> Vec<String> {
    let parts =
        Vec::from_iter(found(answer, row_kind).into_iter().chain(cut_notice(answer, shown)));
    let next = answer.fact("cursor").and_then(Value::as_text);
    let next = next.map(|cursor| format!("for the next page, add --after {cursor}"));
    (!parts.is_empty()).then(|| parts.join(", ")).into_iter().chain(next).collect()
}

fn found(answer: &Answer, row_kind: RowKind) -> Option<String> {
    let hits = answer.stats.counters.get("hits").copied().unwrap_or(answer.total);
    let items = answer.kind.items();
    let documents = counted(answer.searched, items.trim_end_matches('s'), items);
    match row_kind {
        RowKind::Hits | RowKind::Documents => Some(format!("{} of {documents}", grouped(hits))),
        RowKind::Entries => Some(format!("{} in {documents}", counted(hits, "entry", "entries"))),
        RowKind::Names if count(answer, "names_without_hit") > 0 => {
            Some(names_found(answer, &documents) + " (--missing lists them)")
        }
        RowKind::Names | RowKind::MissingNames => Some(names_found(answer, &documents)),
        RowKind::Matches => Some(format!("{} in {documents}", counted(hits, "match", "matches"))),
        RowKind::Alerts if answer.kind == DatasetKind::Events => Some(alerts::found(hits, answer)),
        RowKind::Alerts => Some(format!("{} of {documents}", grouped(hits))),
        RowKind::Datasets if answer.total == 0 => {
            Some("no datasets yet; `crisol crawl` or `crisol ingest` makes one".to_owned())
        }
        RowKind::Jobs if answer.total == 0 => Some("no job is running".to_owned()),
        RowKind::Queries if answer.total == 0 => {
            Some("no continuous queries; `crisol stream add` makes one".to_owned())
        }
        RowKind::Searches if answer.total == 0 => {
            Some("no standing searches; `crisol follow add` makes one".to_owned())
        }
        RowKind::Found => Some(format!("{} so far", counted(answer.total, "match", "matches"))),
        RowKind::Rows if answer.total == 0 => Some("no rows".to_owned()),
        // A query that starts with EXPLAIN has a plan for its rows, and has not run.
        RowKind::Plan | RowKind::Rows if answer.stats.run_ms.is_none() => {
            answer.stats.forecast.map(prediction)
        }
        RowKind::Clusters => skipping(answer),
        RowKind::Rows
        | RowKind::Plan
        | RowKind::Blocks
        | RowKind::Datasets
        | RowKind::Jobs
        | RowKind::Queries
        | RowKind::Searches
        | RowKind::NewAlerts
        | RowKind::Other => None,
    }
}

fn names_found(answer: &Answer, documents: &str) -> String {
    let (names, missing) = (count(answer, "names"), count(answer, "names_without_hit"));
    let names_found =
        format!("{} of {}", grouped(names - missing), counted(names, "name", "names"));
    format!("found {names_found} in {documents}; {} had no hit", grouped(missing))
}

fn prediction(forecast: Forecast) -> String {
    let source = match forecast.by {
        Estimator::Size => "from the size of its data",
        Estimator::Network => "by the network",
    };
    format!("predicted time: {} ms, {source}", grouped(forecast.ms().ceil() as u64))
}

fn skipping(answer: &Answer) -> Option<String> {
    let percent = |name| match answer.fact(name)? {
        Value::Float(share) => Some(share.get() * 100.0),
        _ => None,
    };
    let (before, after) = (percent("skipped_before")?, percent("skipped_after")?);
    Some(match answer.fact("row_groups")?.as_integer()? {
        ..=1 => "the table fits in one row group, so filters skip none".to_owned(),
        groups => format!(
            "sample filters on the clustered columns skip {after:.0}% of {} row groups; before, they skipped {before:.0}%",
            grouped(groups as u64)
        ),
    })
}
