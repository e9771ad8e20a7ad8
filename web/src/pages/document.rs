//! Reading a document.

use std::time::Duration;

use askama::Template;
use axum::Extension;
use axum::extract::Path;
use crisol_core::Stop;
use crisol_gazettes::Gazette;
use crisol_messages::{Answer, Error, ErrorCode, Period, Row, Section, Value};
use crisol_search::Marker;
use crisol_service::Reply;
use serde_json::json;

use super::document_body::{Block, Body, Text};
use super::original;
use super::search::SEARCH_KEYS;
use crate::export;
use crate::failure::Answered;
use crate::language::{Texts, fill};
use crate::views::{Frame, Link, downloads, label, render};
use crate::visit::{Visit, Visiting};

const FACTS: [&str; 16] = [
    "id",
    "date",
    "section",
    "department",
    "rank",
    "celex",
    "docket",
    "rin",
    "cfr_parts",
    "president",
    "signed_on",
    "enacted_on",
    "in_force_on",
    "repealed_on",
    "annulled_on",
    "subjects",
];
/// A shorter document has no table of contents, and a longer one lists only its upper headings.
const CONTENTS: std::ops::Range<usize> = 6..400;
const CONTENTS_CHARS_MAX: usize = 90;
const MARKING_TIME_MAX: Duration = Duration::from_secs(10);

#[derive(Template)]
#[template(path = "document.html")]
struct DocumentPage {
    frame: Frame,
    language: String,
    title: Text,
    blocks: Vec<Block>,
    /// How many there are, in words.
    matches: Option<String>,
    results: Option<String>,
    is_withheld: bool,
    scanned: Option<String>,
    facts: Vec<(String, String)>,
    originals: Vec<Link>,
    /// Each heading's number, level and text.
    contents: Vec<(usize, i64, String)>,
    /// By direction.
    related: Vec<(&'static str, Vec<Related>)>,
    citation: String,
    credit: Vec<String>,
    downloads: Vec<Link>,
}

struct Related {
    kind: String,
    act: String,
    to: Option<String>,
    note: String,
}

/// Tells the thread that marks the matches to stop, once nobody waits for it.
struct StopOnDrop(Stop);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.set();
    }
}

pub(crate) async fn page(
    Extension(visit): Visiting,
    Path((dataset, id)): Path<(String, String)>,
) -> Answered {
    let described = visit.describe(&dataset, None).await?;
    let body = json!({"dataset": dataset, "id": id, "blocks": visit.address.get("format") != Some("json")});
    let asked = visit.question("show", body)?;
    if export::is_wanted(&visit) {
        return export::send(&visit, &id, asked).await;
    }
    let reply = visit.reply(asked).await?;
    let stop = StopOnDrop(Stop::default());
    let marking = stop.0.clone();
    let rendering = tokio::task::spawn_blocking(move || {
        fill_page(&visit, &dataset, &described.0, reply, marking)
    });
    let too_slow = |_| {
        Error::new(ErrorCode::Timeout, "the pattern takes too long to mark")
            .hint("open the document without it")
    };
    tokio::time::timeout(MARKING_TIME_MAX, rendering)
        .await
        .map_err(too_slow)?
        .map_err(Error::internal)?
}

fn fill_page(
    visit: &Visit,
    dataset: &str,
    described: &Answer,
    Reply { answer, rows, .. }: Reply,
    stop: Stop,
) -> Answered {
    let (t, address) = (visit.texts, &visit.address);
    let document = answer.section("document").and_then(|it| Some((it, it.rows.first()?)));
    let (document, row) = document.ok_or_else(|| Error::internal("the answer has no document"))?;
    let text = |column: &str| document.cell(row, column).to_string();
    let mark = if address.get("regex").is_some() { Marker::of_pattern } else { Marker::of_words };
    let marker =
        address.get("q").map(|query| mark(query, address.get("exact").is_some())).transpose()?;
    let mut body = Body::new(marker, stop);
    let title = Some(text("title")).filter(|title| !title.is_empty()).unwrap_or(text("id"));
    let marked_title = body.text(title.clone())?;
    for row in rows {
        body.add(row.map_err(|cause| cause.downcast().unwrap_or_else(Error::internal))?)?;
    }
    let mut originals = Vec::from(
        [(t.official_page, "url"), ("PDF", "pdf")]
            .map(|(name, column)| Link::new(name, text(column))),
    );
    originals.retain(|link| link.to.starts_with("https://") || link.to.starts_with("http://"));
    if text("format") == "pdf" {
        originals.push(Link::new(
            "PDF",
            original::address(visit, dataset, &text("id"), &address.text("page")),
        ));
    }
    let results = visit
        .dataset_page(address.get("in").unwrap_or(dataset))
        .with_keys_of(address, &SEARCH_KEYS);
    let updated = text("updated")
        .get(..8)
        .and_then(Period::day)
        .map(|day| fill(t.last_updated, &[&t.long_date(day)]));
    let is_credited = |it: &&&dyn Gazette| answer.fact("credit") == Some(&it.credit().into());
    let usual = crisol_gazettes::ALL.iter().find(is_credited).map_or(t.code, |it| it.language());
    let scanned = Some(text("scanned_pages")).filter(|pages| !pages.is_empty());
    render(&DocumentPage {
        frame: Frame::of_dataset(visit, &format!("{title:.100}"), described, "doc"),
        language: document.cell(row, "language").as_text().unwrap_or(usual).to_owned(),
        scanned: scanned.map(|pages| fill(t.scanned_pages, &[&pages])),
        title: marked_title,
        matches: (body.matches > 0)
            .then(|| t.counted(body.matches as u64, t.one_match, t.many_matches)),
        results: SEARCH_KEYS
            .iter()
            .any(|key| address.get(key).is_some())
            .then(|| results.to_string()),
        is_withheld: *document.cell(row, "withheld") == Value::Boolean(true),
        facts: facts(t, document, row),
        originals,
        contents: contents(body.headings),
        blocks: body.blocks,
        related: answer
            .section("related")
            .map(|it| related(visit, dataset, it))
            .unwrap_or_default(),
        citation: citation(t, document, row),
        credit: answer.fact("credit").map(Value::to_string).into_iter().chain(updated).collect(),
        downloads: downloads(visit),
    })
}

fn facts(t: &Texts, document: &Section, row: &Row) -> Vec<(String, String)> {
    let fact = |column: &str| {
        let name = if column == "date" { t.published.to_owned() } else { t.term(column) };
        let value = match document.cell(row, column) {
            Value::Date(date) => t.long_date(*date),
            Value::Text(code) if column == "section" => label(t, column, code),
            other => other.to_string(),
        };
        (!value.is_empty()).then_some((name, value))
    };
    FACTS.into_iter().filter_map(fact).collect()
}

fn contents(headings: Vec<(i64, String)>) -> Vec<(usize, i64, String)> {
    let count = |deepest: &i64| headings.iter().filter(|(level, _)| level <= deepest).count();
    let Some(deepest) = (1..=6).rev().find(|deepest| CONTENTS.contains(&count(deepest))) else {
        return Vec::new();
    };
    let listed = (1..).zip(headings).filter(|(_, (level, _))| *level <= deepest);
    listed
        .map(|(number, (level, text))| (number, level, format!("{text:.CONTENTS_CHARS_MAX$}")))
        .collect()
}

fn related(visit: &Visit, dataset: &str, links: &Section) -> Vec<(&'static str, Vec<Related>)> {
    let t = visit.texts;
    let link = |row: &Row| {
        let [kind, target, name, relation, note] =
            ["kind", "target", "target_name", "relation", "note"]
                .map(|it| links.cell(row, it).to_string());
        let extent =
            if *links.cell(row, "in_part") == Value::Boolean(true) { t.in_part } else { "" };
        Related {
            kind: format!("{} {extent}", t.term(&kind)),
            to: (!target.is_empty())
                .then(|| visit.home().join(dataset).join("doc").join(&target).to_string()),
            act: if name.is_empty() { target } else { name },
            note: format!("{relation} {note}"),
        }
    };
    let of = |(direction, heading)| {
        let rows = links
            .rows
            .iter()
            .filter(|row| links.cell(row, "direction").as_text() == Some(direction));
        Some((heading, Vec::from_iter(rows.map(link)))).filter(|(_, links)| !links.is_empty())
    };
    [("later", t.later_acts), ("earlier", t.earlier_acts)].into_iter().filter_map(of).collect()
}

fn citation(t: &Texts, document: &Section, row: &Row) -> String {
    let [title, gazette, issue, first, last, id, url] =
        ["title", "gazette", "issue", "first_page", "last_page", "id", "url"]
            .map(|it| document.cell(row, it).to_string());
    let pages = if first == last || last.is_empty() { first } else { format!("{first}–{last}") };
    let labelled = |label: &str, value: String| {
        if value.is_empty() { value } else { format!("{label} {value}") }
    };
    let date =
        document.cell(row, "date").as_date().map(|date| t.long_date(date)).unwrap_or_default();
    let place =
        [gazette, labelled(t.issue_number, issue), date, labelled(t.page_numbers, pages), id];
    let place = Vec::from_iter(place.into_iter().filter(|part| !part.is_empty())).join(", ");
    format!("{}. {place}. {url}", title.trim_end_matches('.')).trim_end().to_owned()
}
