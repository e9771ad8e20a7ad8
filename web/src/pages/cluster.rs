//! The nodes, and the jobs that are running or have just ended.

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::response::{IntoResponse, Redirect};
use crisol_messages::ColumnType::{Float, Integer, Text};
use crisol_messages::{Answer, CallerRole, Column, ErrorCode, Row, Value};
use serde_json::json;

use super::form::cell;
use crate::address::Address;
use crate::console::EndedJob;
use crate::failure::Answered;
use crate::views::{Frame, Notices, Table, render};
use crate::visit::Visiting;

const JOB_COLUMNS: [&str; 8] =
    ["caller", "kind", "dataset", "activity", "percent", "elapsed_ms", "core_ms", "coordinator"];

#[derive(Template)]
#[template(path = "cluster.html")]
struct ClusterPage {
    frame: Frame,
    nodes: Option<(Table, Notices)>,
    headers: [String; JOB_COLUMNS.len()],
    /// For an administrator: each job's id and cells.
    running: Option<Vec<(String, [String; JOB_COLUMNS.len()])>>,
    ended: Table,
}

fn ended_row(EndedJob { kind, dataset, stats }: EndedJob) -> Row {
    let usage = serde_json::to_value(stats.usage).unwrap_or_default();
    let rounded = |key: &str, scale: f64| {
        usage[key].as_f64().map(|figure| (figure * scale).round() as u64).into()
    };
    let elapsed = Value::from((stats.elapsed_ms * 10.0).round() / 10.0);
    vec![
        kind.into(),
        dataset.into(),
        elapsed,
        rounded("cores", 1.0),
        rounded("efficiency", 1.0),
        rounded("inefficiency", 100.0),
    ]
}

pub(crate) async fn page(Extension(visit): Visiting) -> Answered {
    let t = visit.texts;
    visit.require(CallerRole::Reader)?;
    let mut nodes = None;
    if visit.console.settings.is_cluster {
        let (answer, rows) = visit.ask("status", json!({})).await?;
        let table = Table::translated(
            t,
            t.nodes,
            (&answer, &rows),
            &["protocol", "outdated"],
            |_, _, _| None,
        );
        nodes = Some((table, Notices::of(&visit, &answer)));
    }
    // The console's own login to a cluster may be an analyst's.
    let running = match visit.ask("jobs", json!({})).await {
        Err(error) if error.code == ErrorCode::Denied => None,
        jobs => Some(jobs?),
    };
    let running = running.map(|(answer, rows)| {
        let job = |row: &Row| {
            (
                cell(&answer, row, "job").to_string(),
                JOB_COLUMNS.map(|it| t.value(cell(&answer, row, it), true)),
            )
        };
        rows.iter().map(job).collect()
    });
    let columns = [
        ("job", Text),
        ("dataset", Text),
        ("elapsed_ms", Float),
        ("cores", Integer),
        ("efficiency", Integer),
        ("inefficiency", Integer),
    ];
    let ended = Vec::from_iter(visit.console.ended_jobs().into_iter().map(ended_row));
    let ended = Table::translated(
        t,
        t.ended_jobs,
        (&Answer::table(Column::list(&columns), Vec::new()), &ended),
        &[],
        |_, _, _| None,
    );
    render(&ClusterPage {
        frame: Frame::new(&visit, t.jobs),
        nodes,
        headers: JOB_COLUMNS.map(|it| t.term(it)),
        running,
        ended,
    })
}

pub(crate) async fn cancel(Extension(visit): Visiting, body: Bytes) -> Answered {
    let job = Address::default().with_query(&body).text("job");
    match visit.ask("cancel", json!({"job": job})).await {
        // A job that has just ended needs no more.
        Err(error) if error.code != ErrorCode::UnknownJob => Err(error.into()),
        _ => Ok(Redirect::to(visit.address.path()).into_response()),
    }
}
