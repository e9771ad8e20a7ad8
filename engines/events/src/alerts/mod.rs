//! Alerts: their rows, and the question that lists the stored ones.

mod collector;
mod counted;
mod counting;
mod output;
mod stored;
mod summary;
mod window;

use std::sync::LazyLock;

use crisol_messages::ColumnType::Text;
use crisol_messages::events::RULE_COLUMNS;
use crisol_messages::{Column, Row, Value};

pub(crate) use self::collector::AlertCollector;
pub(crate) use self::counted::{Counted, InnerAlerts};
pub(crate) use self::counting::{Entry, correlate};
pub(crate) use self::output::AlertOutput;
pub use self::stored::{AlertReader, AlertsEngine};
use crate::event;
use crate::rules::Label;

/// How every alert's row starts. The first four put alerts in order, and tell them apart.
const FIRST: [&str; 17] = [
    "time",
    "record_id",
    "rule_id",
    "id",
    "rule",
    "level",
    "author",
    "group",
    "tactics",
    "techniques",
    "tags",
    "description",
    "matched",
    "computer",
    "channel",
    "event_id",
    "source",
];
pub(crate) const TIME: usize = 0;
pub(crate) const RECORD_ID: usize = 1;
pub(crate) const RULE_ID: usize = 2;
pub(crate) const ID: usize = 3;
pub(crate) const RULE: usize = 4;
pub(crate) const LEVEL: usize = 5;
pub(crate) const AUTHOR: usize = 6;
pub(crate) const MATCHED: usize = 12;
pub(crate) const COMPUTER: usize = 13;
pub(crate) const SOURCE: usize = 16;

/// Of a dataset of alerts, which is a stored format: those of the event, and of its rule.
pub(crate) static COLUMNS: LazyLock<Vec<Column>> = LazyLock::new(|| {
    let typed = [&event::COLUMNS[..], &Column::list(&RULE_COLUMNS)].concat();
    let known = |name: &str| typed.iter().find(|column| column.name == name).cloned();
    let first = FIRST.map(|name| known(name).unwrap_or_else(|| Column::new(name, Text)));
    let is_other = |column: &&Column| !column.is_hidden() && !FIRST.contains(&column.name.as_str());
    first.into_iter().chain(event::COLUMNS.iter().filter(is_other).cloned()).collect()
});

pub(crate) fn is_of_rule(slot: usize) -> bool {
    slot == RULE_ID || (RULE..=MATCHED).contains(&slot)
}

/// The `id` of an alert's event, which its own starts with.
pub(crate) fn event_of(alert: &[Value]) -> &str {
    alert[ID].as_text().and_then(|id| id.split('/').next()).unwrap_or_default()
}

/// An alert, from its event's values for the slots that are not its rule's.
pub(crate) fn row(event: &[Value], label: &Label, matched: &Value, group: Option<String>) -> Row {
    let ([time, record_id, id], rest) = match event.split_first_chunk() {
        Some(parts) => parts,
        None => return Row::new(),
    };
    let mut row = Row::with_capacity(event.len() + FIRST.len());
    row.extend([time.clone(), record_id.clone(), label.id.as_str().into()]);
    row.push([id.as_text().unwrap_or_default(), "/", &label.id].concat().into());
    row.extend([
        label.title.as_str().into(),
        label.level.name().into(),
        label.author.clone().into(),
        group.into(),
        label.tags.tactics.clone().into(),
        label.tags.techniques.clone().into(),
        label.tags.all.clone().into(),
        label.description.clone().into(),
        matched.clone(),
    ]);
    row.extend_from_slice(rest);
    row
}
