//! Writing SQL, with the schema beside it.

use askama::Template;
use axum::Extension;
use crisol_messages::{Answer, CallerRole, Error, Result, Row};
use serde_json::json;

use super::form::{Outcome, cell};
use crate::export;
use crate::failure::Answered;
use crate::language::fill;
use crate::views::{Bar, BarChart, Frame, Link, Marked, Notices, Table, downloads};
use crate::visit::{Visit, Visiting};

const ROWS_MAX: u64 = 200;
const BARS_MAX: usize = 40;
const DATASETS_MAX: usize = 50;

#[derive(Template)]
#[template(path = "sql.html")]
struct SqlPage<'a> {
    frame: Frame,
    query: String,
    /// The line that an error is about.
    fault: Option<Marked>,
    /// Each dataset with the names and types of its columns, and whether it is unfolded.
    schema: Vec<(String, Vec<[String; 2]>, bool)>,
    outcome: &'a Outcome<Results>,
}

struct Results {
    heading: String,
    cut: Option<String>,
    notices: Notices,
    chart: Option<BarChart>,
    table: Table,
    downloads: Vec<Link>,
}

pub(crate) async fn page(Extension(visit): Visiting) -> Answered {
    visit.require(CallerRole::Reader)?;
    show(&visit, Frame::new(&visit, "SQL"), visit.address.text("q")).await
}

pub(super) async fn of_table(visit: &Visit, dataset: &str, described: &Answer) -> Answered {
    // A dataset's name has no quote.
    let query =
        visit.address.get("q").map_or(format!("select * from \"{dataset}\""), str::to_owned);
    show(visit, Frame::of_dataset(visit, "SQL", described, ""), query).await
}

async fn show(visit: &Visit, frame: Frame, query: String) -> Answered {
    if export::is_wanted(visit) {
        return export::send(visit, "query", visit.question("sql", json!({"query": query}))?).await;
    }
    let results =
        if query.trim().is_empty() { Ok(None) } else { results(visit, &query).await.map(Some) };
    let fault = results.as_ref().err().and_then(|error| fault_in(&query, error));
    let outcome = Outcome::of(visit, results)?;
    let (datasets, rows) = visit.ask("datasets", json!({"limit": DATASETS_MAX})).await?;
    let mut schema = Vec::new();
    for name in rows.iter().map(|row| cell(&datasets, row, "name").to_string()) {
        if let Ok(described) = visit.describe(&name, None).await {
            let columns = described
                .1
                .iter()
                .map(|row| ["name", "type"].map(|it| cell(&described.0, row, it).to_string()));
            let is_open = rows.len() == 1 || query.contains(&name);
            schema.push((name, columns.collect(), is_open));
        }
    }
    outcome.render(&SqlPage { frame, query, fault, schema, outcome: &outcome })
}

async fn results(visit: &Visit, query: &str) -> Result<Results> {
    let t = visit.texts;
    let (answer, rows) = visit.ask("sql", json!({"query": query, "limit": ROWS_MAX})).await?;
    let heading = if answer.total == 0 {
        t.no_rows.to_owned()
    } else {
        t.counted(answer.total, t.one_row, t.many_rows)
    };
    Ok(Results {
        cut: (answer.total > ROWS_MAX).then(|| fill(t.first_rows, &[&ROWS_MAX])),
        notices: Notices::of(visit, &answer),
        chart: chart(visit, &answer, &rows),
        table: Table::plain(t, &heading, &answer, &rows),
        downloads: downloads(visit),
        heading,
    })
}

/// For a few rows that look like a summary: the last number of each, by its first column.
fn chart(visit: &Visit, answer: &Answer, rows: &[Row]) -> Option<BarChart> {
    const COLUMNS_MAX: usize = 4;
    let t = visit.texts;
    let number = answer
        .columns
        .iter()
        .rposition(|column| column.kind.is_number())
        .filter(|&place| place > 0)?;
    let bar = |row: &Row| {
        Bar::new(
            t,
            format!("{:.80}", t.value(&row[answer.slots[0]], false)),
            &row[answer.slots[number]],
            None,
        )
    };
    let caption = fill(t.chart_of, &[&answer.columns[number].name, &answer.columns[0].name]);
    let is_summary = (2..=BARS_MAX).contains(&rows.len()) && answer.columns.len() <= COLUMNS_MAX;
    is_summary.then(|| BarChart::new(caption, rows.iter().filter_map(bar).collect()))?
}

/// The parser gives a line and a column. Later errors quote the name that is at fault.
fn fault_in(query: &str, error: &Error) -> Option<Marked> {
    let message = &error.message;
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let by_position = || {
        let (line, column) = message.rsplit_once("Line: ")?.1.split_once(", Column: ")?;
        let column: usize = column.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        let line = query.lines().nth(line.parse::<usize>().ok()?.checked_sub(1)?)?;
        let (start, first) = line.char_indices().nth(column.checked_sub(1)?)?;
        let word = line[start..].find(|c| !is_word(c)).unwrap_or(line.len() - start);
        Some((line, start..start + word.max(first.len_utf8())))
    };
    let at_end = || {
        let line = query.trim_end().lines().last().filter(|_| message.contains("found: EOF"))?;
        Some((line, line.rfind(' ').map_or(0, |space| space + 1)..line.len()))
    };
    let by_name = || {
        let name = message.split('`').nth(1)?.trim_matches('"').to_ascii_lowercase();
        query.lines().find_map(|line| {
            let lower = line.to_ascii_lowercase();
            let is_whole = |&at: &usize| {
                !lower[..at].ends_with(is_word) && !lower[at + name.len()..].starts_with(is_word)
            };
            lower
                .match_indices(&name)
                .map(|(at, _)| at)
                .find(is_whole)
                .map(|at| (line, at..at + name.len()))
        })
    };
    let (line, place) = by_position().or_else(at_end).or_else(by_name)?;
    let pieces =
        [(&line[..place.start], false), (&line[place.clone()], true), (&line[place.end..], false)];
    Some(Marked(pieces.map(|(text, is_fault)| (text.to_owned(), is_fault)).into()))
}
