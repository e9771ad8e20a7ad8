//! Searching documents.

use askama::Template;
use crisol_messages::{Answer, Result, Row};
use serde_json::{Value as Json, json};

use super::form::{Outcome, cell, merged, period_fields, scoped};
use super::{follow, original};
use crate::export;
use crate::failure::Answered;
use crate::language::fill;
use crate::views::{
    Coverage, Facet, Frame, Link, Marked, Notices, Pager, TimeChart, active_filters, downloads,
};
use crate::visit::Visit;

const HITS_PER_PAGE: u64 = 20;
const TITLE_CHARS_MAX: usize = 400;
/// A document's address keeps them, to mark the matches and to lead back to the same results.
pub(super) const SEARCH_KEYS: [&str; 8] =
    ["q", "exact", "regex", "from", "to", "filter", "sort", "after"];

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage<'a> {
    frame: Frame,
    query: String,
    period: [String; 2],
    is_exact: bool,
    is_regex: bool,
    /// What the form must send again.
    kept: Vec<(String, String)>,
    filters: Vec<(Link, String)>,
    outcome: &'a Outcome<Results>,
}

struct Results {
    heading: String,
    coverage: Coverage,
    notices: Notices,
    chart: Option<TimeChart>,
    facets: Vec<Facet>,
    orders: Vec<Link>,
    hits: Vec<Hit>,
    pager: Option<Pager>,
    downloads: Vec<Link>,
    follow: Option<Link>,
}

struct Hit {
    title: Link,
    /// Its date, department and id.
    facts: Vec<String>,
    context: Option<Marked>,
    /// Into its PDF.
    page: Option<Link>,
}

fn is_set(visit: &Visit, key: &str) -> bool {
    visit.address.get(key).is_some()
}

/// A pattern has no relevance.
fn order(visit: &Visit) -> &str {
    visit
        .address
        .get("sort")
        .filter(|sort| *sort != "relevance" || !is_set(visit, "regex"))
        .unwrap_or("newest")
}

fn question(visit: &Visit, dataset: &str) -> (&'static str, Json) {
    let (query, is_exact) = (visit.address.text("q"), is_set(visit, "exact"));
    let (name, keys) = match is_set(visit, "regex") {
        true => (
            "search",
            json!({"pattern": query, "ignore_case": !is_exact, "ignore_accents": !is_exact, "with": "section,department"}),
        ),
        false => ("find", json!({"query": query, "exact": is_exact})),
    };
    (name, merged(scoped(visit, dataset, keys), json!({"sort": order(visit)})))
}

pub(super) async fn page(visit: &Visit, dataset: &str, described: &Answer) -> Answered {
    if export::is_wanted(visit) {
        let (name, body) = question(visit, dataset);
        return export::send(
            visit,
            dataset,
            visit.question(name, merged(body, json!({"all": true})))?,
        )
        .await;
    }
    let outcome = Outcome::of(visit, results(visit, dataset).await.map(Some))?;
    let title = visit.address.get("q").unwrap_or(visit.texts.search);
    outcome.render(&SearchPage {
        frame: Frame::of_dataset(visit, &format!("{title:.80}"), described, ""),
        query: visit.address.text("q"),
        period: period_fields(visit),
        is_exact: is_set(visit, "exact"),
        is_regex: is_set(visit, "regex"),
        kept: visit.address.pairs(&["filter", "sort"]),
        filters: active_filters(visit),
        outcome: &outcome,
    })
}

async fn results(visit: &Visit, dataset: &str) -> Result<Results> {
    let t = visit.texts;
    let (name, body) = question(visit, dataset);
    let page = json!({"facets": true, "limit": HITS_PER_PAGE, "after": visit.address.get("after")});
    let (answer, rows) = visit.ask(name, merged(body, page)).await?;
    let facet = |column: &str| {
        let rows = answer.section(&format!("by_{column}"))?.rows.iter();
        if column == "year" {
            Facet::of(visit, column, rows.rev())
        } else {
            Facet::of(visit, column, rows)
        }
    };
    let orders =
        [("newest", t.newest), ("oldest", t.oldest), ("relevance", t.relevance)].into_iter();
    let orders = orders.filter(|(sort, _)| {
        *sort != "relevance" || (is_set(visit, "q") && !is_set(visit, "regex"))
    });
    let link = |(sort, text)| {
        Link::new(text, visit.address.clone().at_first_page().with("sort", sort))
            .current_if(sort == order(visit))
    };
    Ok(Results {
        heading: if answer.total == 0 {
            t.no_results.to_owned()
        } else {
            t.counted(answer.total, t.one_result, t.results)
        },
        coverage: Coverage::of(visit, dataset, &answer).await?,
        notices: Notices::beside_coverage(visit, &answer),
        chart: TimeChart::of(visit, &answer),
        facets: ["dataset", "year", "section", "department", "rank"]
            .into_iter()
            .filter_map(facet)
            .collect(),
        orders: orders.map(link).collect(),
        hits: rows.iter().map(|row| hit(visit, dataset, &answer, row)).collect(),
        pager: Pager::by_cursor(visit, &answer, rows.len()),
        downloads: downloads(visit),
        follow: follow::link(visit, dataset, t.follow_search),
    })
}

fn hit(visit: &Visit, dataset: &str, answer: &Answer, row: &Row) -> Hit {
    let [id, date, mut title, department] = ["id", "date", "title", "department"]
        .map(|column| visit.texts.value(cell(answer, row, column), false));
    let own = cell(answer, row, "dataset").as_text();
    let page = cell(answer, row, "page").to_string();
    let to = visit.home().join(own.unwrap_or(dataset)).join("doc").join(&id);
    let to = to.with_keys_of(&visit.address, &SEARCH_KEYS).with("page", &page);
    let to = to.with("in", own.map_or("", |_| dataset));
    if let Some((end, _)) = title.char_indices().nth(TITLE_CHARS_MAX) {
        title.replace_range(end.., "…");
    }
    Hit {
        title: Link::new(if title.is_empty() { &id } else { &title }, to),
        page: (!page.is_empty()).then(|| {
            let to = original::address(visit, own.unwrap_or(dataset), &id, &page);
            Link::new(fill(visit.texts.pdf_page, &[&page]), to)
        }),
        facts: [own.unwrap_or_default().to_owned(), date, department, id]
            .into_iter()
            .filter(|fact| !fact.is_empty())
            .collect(),
        context: answer.highlight.map(|highlight| Marked::context(highlight, row)),
    }
}
