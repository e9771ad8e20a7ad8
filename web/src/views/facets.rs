//! Counts that narrow a page when they are clicked.

use askama::Template;
use crisol_messages::{Row, Value};

use super::chart::within;
use super::link::Link;
use crate::language::{Texts, fill};
use crate::visit::Visit;

/// The others are folded away.
const OPEN_VALUES_MAX: usize = 8;
const VALUES_MAX: usize = 60;

#[derive(Template)]
#[template(path = "parts/facet.html")]
pub(crate) struct Facet {
    t: &'static Texts,
    title: String,
    /// Each with its count.
    first: Vec<(Link, String)>,
    others: Vec<(Link, String)>,
}

/// A column's value, for a person.
pub(crate) fn label(t: &Texts, column: &str, value: &str) -> String {
    match column {
        _ if value.is_empty() => t.none.to_owned(),
        "section" => crisol_gazettes::ALL
            .iter()
            .find_map(|gazette| gazette.section_name(value))
            .map_or(value.to_owned(), |name| format!("{value} · {name}")),
        "action" | "quality" | "doubt" | "direction" | "kind" | "level" => t.term(value),
        _ => value.to_owned(),
    }
}

/// The page with a filter, or without it if it has it.
pub(crate) fn toggled(visit: &Visit, column: &str, value: &Value) -> Link {
    let (text, address) = (value.to_string(), visit.address.clone().at_first_page());
    let label = label(visit.texts, column, &text);
    if let Some(period) = text.parse().ok().filter(|_| ["year", "month"].contains(&column)) {
        return Link::new(label, within(visit, period));
    }
    let filter = format!("{column}={text}");
    let is_set = visit.address.all("filter").any(|set| set == filter);
    let to = if is_set {
        address.without_value("filter", &filter)
    } else {
        address.plus("filter", filter)
    };
    Link::new(label, to).current_if(is_set)
}

impl Facet {
    /// Takes rows that start with a value and its count.
    pub(crate) fn of<'a>(
        visit: &Visit,
        column: &str,
        rows: impl Iterator<Item = &'a Row>,
    ) -> Option<Self> {
        let t = visit.texts;
        let counted = rows.filter(|row| row[1] != Value::Integer(0)).take(VALUES_MAX);
        let mut first =
            Vec::from_iter(counted.map(|row| (toggled(visit, column, &row[0]), t.number(&row[1]))));
        let others = first.split_off(first.len().min(OPEN_VALUES_MAX));
        (!first.is_empty()).then(|| Self { t, title: t.term(column), first, others })
    }
}

/// A link that removes each filter and the period, with its label for a screen reader.
pub(crate) fn active_filters(visit: &Visit) -> Vec<(Link, String)> {
    let (t, address) = (visit.texts, visit.address.clone().at_first_page());
    let filters = visit.address.all("filter").map(|filter| {
        let (column, value) = filter.split_once('=').unwrap_or((filter, ""));
        Link::new(
            format!("{}: {}", t.term(column), label(t, column, value)),
            address.clone().without_value("filter", filter),
        )
    });
    let ends = [("from", t.from), ("to", t.to)].into_iter().filter_map(|(key, word)| {
        let typed = visit.address.get(key)?;
        let day = typed.parse().map_or(typed.to_owned(), |day| t.date(day));
        Some(Link::new(format!("{word}: {day}"), address.clone().without(&[key])))
    });
    let labelled = |link: Link| {
        let label = fill(t.remove_filter, &[&link.text]);
        (link, label)
    };
    ends.chain(filters).map(labelled).collect()
}
