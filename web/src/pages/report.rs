//! A report, as a table with a chart.

use askama::Template;
use axum::Extension;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect};
use crisol_messages::{Result, Row, Value};
use serde_json::{Value as Json, json};

use super::form::{Outcome, cell, merged, page_limit, page_rows, period_fields, scoped};
use crate::export;
use crate::failure::{Answered, Cause, Failure};
use crate::language::{fill, value_shown_as};
use crate::views::{
    Bar, BarChart, Coverage, Frame, Link, Notices, Pager, TRANSLATED, Table, active_filters,
    downloads, reports_of, toggled,
};
use crate::visit::{Visit, Visiting};

/// Each report with the columns that it can be charted and filtered by. The first is charted at first.
const REPORTS: [(&str, &[&str]); 7] = [
    ("appointments", &["department", "action", "person", "post", "year"]),
    ("awards", &["winner", "buyer", "winner_nif", "procedure", "doubt", "department", "year"]),
    ("references", &["kind", "direction", "target", "relation", "year"]),
    ("pardons", &["year", "court", "offences", "person"]),
    ("nationality", &["year", "person"]),
    ("signatures", &["minister", "office", "monarch", "president", "year"]),
    ("faults", &["department", "section", "year"]),
];
const BARS_MAX: usize = 10;
/// The link of the id leads there too.
const HIDDEN: [&str; 1] = ["url"];

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage<'a> {
    frame: Frame,
    heading: String,
    reports: Vec<Link>,
    period: [String; 2],
    /// Each column's name, its label, and whether it is charted.
    columns: Vec<(&'static str, String, bool)>,
    /// Set for the report that has this field.
    changes: Option<String>,
    kept: Vec<(String, String)>,
    filters: Vec<(Link, String)>,
    outcome: &'a Outcome<Results>,
}

struct Results {
    heading: String,
    coverage: Coverage,
    notices: Notices,
    chart: Option<BarChart>,
    has_sums: bool,
    table: Table,
    pager: Option<Pager>,
    downloads: Vec<Link>,
}

pub(crate) async fn page(
    Extension(visit): Visiting,
    Path((dataset, name)): Path<(String, String)>,
) -> Answered {
    let (t, address) = (visit.texts, &visit.address);
    let (_, columns) =
        REPORTS.into_iter().find(|(known, _)| *known == name).ok_or(Failure::of(Cause::NoPage))?;
    // The form's two fields become one more filter.
    if let Some((column, value)) = address.get("column").zip(address.get("value")) {
        let value = value_shown_as(value).filter(|_| TRANSLATED.contains(&column)).unwrap_or(value);
        let to = address
            .clone()
            .without(&["column", "value"])
            .plus("filter", format!("{column}={value}"));
        return Ok(Redirect::to(&to.to_string()).into_response());
    }
    let described = visit.describe(&dataset, None).await?;
    let body = scoped(&visit, &dataset, json!({"report": name, "changes": address.get("changes")}));
    if export::is_wanted(&visit) {
        return export::send(&visit, &format!("{dataset}-{name}"), visit.question("report", body)?)
            .await;
    }
    let offered = reports_of(&described.0);
    let is_of_boe = described.0.fact("gazette") == Some(&crisol_gazettes::DEFAULT.name().into());
    let is_filled = |column: &&str| {
        name != "signatures" || *column == "year" || (*column == "president") != is_of_boe
    };
    let columns = Vec::from_iter(columns.iter().copied().filter(is_filled));
    let by = columns
        .iter()
        .copied()
        .find(|column| address.get("by") == Some(column))
        .unwrap_or(columns[0]);
    let outcome = Outcome::of(&visit, results(&visit, &dataset, body, by).await.map(Some))?;
    let link = |(report, _): (&str, _)| {
        Link::new(t.term(report), visit.home().join(&dataset).join("report").join(report))
            .current_if(report == name)
    };
    outcome.render(&ReportPage {
        frame: Frame::of_dataset(&visit, &t.term(&name), &described.0, "report"),
        heading: t.term(&name),
        reports: REPORTS
            .into_iter()
            .filter(|(report, _)| offered.iter().any(|it| it == report))
            .map(link)
            .collect(),
        period: period_fields(&visit),
        columns: columns.iter().map(|&column| (column, t.term(column), column == by)).collect(),
        changes: (name == "references").then(|| address.text("changes")),
        kept: address.pairs(&["filter"]),
        filters: active_filters(&visit),
        outcome: &outcome,
    })
}

async fn results(visit: &Visit, dataset: &str, body: Json, by: &str) -> Result<Results> {
    let t = visit.texts;
    let listed = async {
        let asked =
            visit.question("report", merged(body.clone(), json!({"limit": page_limit(visit)})))?;
        page_rows(visit, visit.reply(asked).await?).await
    };
    // Years come in order, so they are all shown.
    let counts = visit.ask(
        "report",
        merged(body.clone(), json!({"by": by, "limit": (by != "year").then_some(BARS_MAX)})),
    );
    let ((answer, rows), (counted, counts)) = tokio::try_join!(listed, counts)?;
    let has_sums = counted.slot("amount").is_some();
    let bar = |row: &Row| {
        // A winner's other spellings have only its tax number in common.
        let Link { text, to, .. } = toggled(visit, by, cell(&counted, row, by));
        let number = Some(cell(&counted, row, "winner_nif"))
            .filter(|nif| by == "winner" && nif.as_text().is_some_and(|it| !it.contains('*')));
        let to = number.map_or(to, |nif| toggled(visit, "winner_nif", nif).to);
        Bar::new(t, text, cell(&counted, row, if has_sums { "amount" } else { "count" }), Some(to))
    };
    let measure = if has_sums { t.term("amount") } else { t.rows.to_owned() };
    let mut caption = fill(t.chart_of, &[&measure, &t.term(by).to_lowercase()]);
    if counted.total > counts.len() as u64 {
        caption = fill(t.largest_of, &[&caption, &counts.len(), &t.number(counted.total)]);
    }
    let link = |column: &str, value: &Value, _: &Row| {
        ["id", "target", "changed_by"]
            .contains(&column)
            .then(|| visit.home().join(dataset).join("doc").join(&value.to_string()).to_string())
    };
    let heading = if answer.total == 0 {
        t.no_rows.to_owned()
    } else {
        t.counted(answer.total, t.one_row, t.many_rows)
    };
    Ok(Results {
        coverage: Coverage::of(visit, dataset, &answer).await?,
        notices: Notices::beside_coverage(visit, &answer),
        chart: BarChart::new(caption, counts.iter().filter_map(bar).collect()),
        has_sums,
        table: Table::translated(t, &heading, (&answer, &rows), &HIDDEN, link),
        pager: Pager::by_number(visit, answer.total, rows.len()),
        downloads: downloads(visit),
        heading,
    })
}
