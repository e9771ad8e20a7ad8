//! Links to the other pages of an answer.

use askama::Template;
use crisol_messages::{Answer, Value};

use crate::language::{Texts, fill};
use crate::visit::Visit;

/// For an answer with no cursor, whose earlier rows are asked for and skipped.
pub(crate) const PAGE_ROWS: u64 = 50;
const PAGES_MAX: u64 = 200;

#[derive(Template)]
#[template(path = "parts/pager.html")]
pub(crate) struct Pager {
    t: &'static Texts,
    back: Option<(&'static str, String)>,
    showing: String,
    next: Option<String>,
}

/// From 1.
pub(crate) fn page_of(visit: &Visit) -> u64 {
    visit.address.get("page").and_then(|page| page.parse().ok()).unwrap_or(1).clamp(1, PAGES_MAX)
}

impl Pager {
    /// `None` if there is only one page.
    pub(crate) fn by_cursor(visit: &Visit, answer: &Answer, shown: usize) -> Option<Self> {
        let skipped = answer.fact("skipped").and_then(Value::as_integer).unwrap_or(0) as u64;
        let back = visit
            .address
            .get("after")
            .map(|_| (visit.texts.first_page, visit.address.clone().at_first_page().to_string()));
        let next = answer
            .fact("cursor")
            .and_then(Value::as_text)
            .map(|cursor| visit.address.clone().with("after", cursor).to_string());
        Self::new(visit, back, skipped..skipped + shown as u64, answer.total, next)
    }

    pub(crate) fn by_number(visit: &Visit, total: u64, shown: usize) -> Option<Self> {
        let page = page_of(visit);
        let to = |page: u64| visit.address.clone().with("page", page).to_string();
        let rows = (page - 1) * PAGE_ROWS..(page - 1) * PAGE_ROWS + shown as u64;
        let last = total.div_ceil(PAGE_ROWS).max(1);
        let back = (page > 1).then(|| (visit.texts.previous_page, to((page - 1).min(last))));
        let next = (rows.end < total && page < PAGES_MAX).then(|| to(page + 1));
        Self::new(visit, back, rows, total, next)
    }

    fn new(
        visit: &Visit,
        back: Option<(&'static str, String)>,
        rows: std::ops::Range<u64>,
        total: u64,
        next: Option<String>,
    ) -> Option<Self> {
        let t = visit.texts;
        let [first, last, total] = [rows.start + 1, rows.end, total].map(|it| t.number(it));
        let showing = if rows.is_empty() {
            t.no_rows.to_owned()
        } else {
            fill(t.showing, &[&first, &last, &total])
        };
        (back.is_some() || next.is_some()).then_some(Self { t, back, showing, next })
    }
}
