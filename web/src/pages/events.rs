//! Alerts or events, narrowed by their counts, down to one event.

use askama::Template;
use axum::Extension;
use axum::extract::Path;
use crisol_messages::{Answer, DatasetKind, Error, ErrorCode, Result, Row, Value};
use futures_util::future::try_join_all;
use serde_json::{Value as Json, json};

use super::form::{Outcome, cell, merged, page_limit, page_rows, period_fields, scoped};
use crate::export;
use crate::failure::Answered;
use crate::views::{
    Facet, Frame, Link, Notices, PAGE_ROWS, Pager, Table, active_filters, downloads, render,
};
use crate::visit::{Visit, Visiting};

const FACET_VALUES_MAX: usize = 60;
const LEVELS: [&str; 5] = ["critical", "high", "medium", "low", "informational"];

#[derive(Template)]
#[template(path = "events.html")]
struct EventsPage<'a> {
    frame: Frame,
    query: String,
    /// The fields to show, as typed.
    with: String,
    period: [String; 2],
    kept: Vec<(String, String)>,
    filters: Vec<(Link, String)>,
    outcome: &'a Outcome<Results>,
}

struct Results {
    heading: String,
    notices: Notices,
    facets: Vec<Facet>,
    table: Table,
    pager: Option<Pager>,
    downloads: Vec<Link>,
}

#[derive(Template)]
#[template(path = "event.html")]
struct EventPage {
    frame: Frame,
    heading: String,
    facts: Vec<(String, String)>,
    fields: String,
    around: Option<String>,
    downloads: Vec<Link>,
}

fn counted_columns(kind: DatasetKind) -> [&'static str; 3] {
    if kind == DatasetKind::Alerts {
        ["level", "rule", "computer"]
    } else {
        ["channel", "event_id", "computer"]
    }
}

pub(super) async fn page(visit: &Visit, dataset: &str, described: &Answer) -> Answered {
    let words =
        json!({"pattern": visit.address.text("q"), "fixed_strings": true, "ignore_case": true});
    let body = scoped(visit, dataset, words);
    if export::is_wanted(visit) {
        let fields = visit.address.get("with").unwrap_or("text");
        let with = [&counted_columns(described.kind)[..], &[fields]].concat();
        return export::send(
            visit,
            dataset,
            visit.question(
                "search",
                merged(body, json!({"all": true, "sort": "newest", "with": with})),
            )?,
        )
        .await;
    }
    let outcome =
        Outcome::of(visit, results(visit, dataset, described.kind, body).await.map(Some))?;
    outcome.render(&EventsPage {
        frame: Frame::of_dataset(visit, visit.texts.search, described, ""),
        query: visit.address.text("q"),
        with: visit.address.text("with"),
        period: period_fields(visit),
        kept: visit.address.pairs(&["filter"]),
        filters: active_filters(visit),
        outcome: &outcome,
    })
}

async fn results(visit: &Visit, dataset: &str, kind: DatasetKind, body: Json) -> Result<Results> {
    let t = visit.texts;
    let columns = counted_columns(kind);
    let with = Vec::from_iter(columns.into_iter().chain(visit.address.get("with")));
    let page = json!({"sort": "newest", "limit": PAGE_ROWS, "after": visit.address.get("after"), "with": with});
    let count = |column| {
        visit.ask("search", merged(body.clone(), json!({"by": column, "limit": FACET_VALUES_MAX})))
    };
    let ((answer, rows), counts) = tokio::try_join!(
        visit.ask("search", merged(body.clone(), page)),
        try_join_all(columns.map(count))
    )?;
    let facet = |(column, (_, mut rows)): (&str, (Answer, Vec<Row>))| {
        if column == "level" {
            rows.sort_by_key(|row| LEVELS.iter().position(|level| row[0].as_text() == Some(level)));
        }
        Facet::of(visit, column, rows.iter())
    };
    let link = |column: &str, _: &Value, row: &Row| {
        (column == "time").then(|| event_address(visit, dataset, &answer, row))
    };
    let hidden = ["id", "date", "title", "match", "author", "record_id", "context"];
    let hidden = &hidden[..hidden.len() - usize::from(visit.address.get("q").is_some())];
    let heading = format!("{} {}", t.number(answer.total), t.term(kind.name()));
    Ok(Results {
        notices: Notices::of(visit, &answer),
        facets: columns.into_iter().zip(counts).filter_map(facet).collect(),
        table: Table::translated(t, &heading, (&answer, &rows), hidden, link),
        pager: Pager::by_cursor(visit, &answer, rows.len()),
        downloads: downloads(visit),
        heading,
    })
}

pub(crate) async fn event(
    Extension(visit): Visiting,
    Path((dataset, id)): Path<(String, String)>,
) -> Answered {
    let t = visit.texts;
    let described = visit.describe(&dataset, None).await?;
    let columns =
        Vec::from_iter(described.1.iter().map(|row| cell(&described.0, row, "name").to_string()));
    // An event's id starts with its day, which spares nearly all the segments.
    let day = id.get(..8).and_then(crisol_messages::Period::day);
    let body = json!({"dataset": dataset, "pattern": "", "filter": format!("id={id}"), "with": columns, "from": day, "to": day, "limit": 1});
    if export::is_wanted(&visit) {
        return export::send(&visit, "event", visit.question("search", body)?).await;
    }
    let (answer, rows) = visit.ask("search", body).await?;
    let row = rows.first().ok_or_else(|| {
        Error::new(ErrorCode::UnknownDocument, format!("`{dataset}` has no event `{id:.200}`"))
    })?;
    let fact = |column: &String| {
        let value = t.value(cell(&answer, row, column), false);
        let value = if column == "level" { t.term(&value) } else { value };
        (!value.is_empty() && !["text", "title", "date"].contains(&column.as_str()))
            .then(|| (t.term(column), value))
    };
    let heading = cell(&answer, row, "rule").as_text().unwrap_or(t.event).to_owned();
    render(&EventPage {
        frame: Frame::of_dataset(&visit, &heading, &described.0, "event"),
        facts: columns.iter().filter_map(fact).collect(),
        fields: cell(&answer, row, "text").to_string(),
        around: (described.0.kind == DatasetKind::Events)
            .then(|| around_address(&visit, &dataset, &answer, row))
            .flatten(),
        downloads: downloads(&visit),
        heading,
    })
}

/// The page of the events near an alert or an event.
pub(super) fn around_address(
    visit: &Visit,
    dataset: &str,
    answer: &Answer,
    row: &Row,
) -> Option<String> {
    let page = visit.home().join(dataset).join("around");
    let computer = cell(answer, row, "computer").as_text()?;
    Some(page.with("computer", computer).with("time", cell(answer, row, "time")).to_string())
}

#[derive(Template)]
#[template(path = "around.html")]
struct AroundPage {
    frame: Frame,
    results: Results,
}

pub(crate) async fn around(Extension(visit): Visiting, Path(dataset): Path<String>) -> Answered {
    let t = visit.texts;
    let described = visit.describe(&dataset, None).await?;
    let [computer, time] = ["computer", "time"].map(|key| visit.address.text(key));
    let body = json!({"dataset": dataset, "computer": computer, "time": time, "with": "id,fields"});
    if export::is_wanted(&visit) {
        return export::send(&visit, "events", visit.question("around", body)?).await;
    }
    let asked = visit.question("around", merged(body, json!({"limit": page_limit(&visit)})))?;
    let (answer, rows) = page_rows(&visit, visit.reply(asked).await?).await?;
    let link = |column: &str, _: &Value, row: &Row| {
        (column == "time").then(|| event_address(&visit, &dataset, &answer, row))
    };
    let heading = format!("{computer:.100}, {time:.40}");
    render(&AroundPage {
        frame: Frame::of_dataset(&visit, t.around, &described.0, "around"),
        results: Results {
            notices: Notices::of(&visit, &answer),
            facets: Vec::new(),
            table: Table::translated(t, &heading, (&answer, &rows), &["id"], link),
            pager: Pager::by_number(&visit, answer.total, rows.len()),
            downloads: downloads(&visit),
            heading,
        },
    })
}

fn event_address(visit: &Visit, dataset: &str, answer: &Answer, row: &Row) -> String {
    visit.home().join(dataset).join("event").join(&cell(answer, row, "id").to_string()).to_string()
}
