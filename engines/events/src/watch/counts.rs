//! The events that correlations have counted, which a watch keeps from turn to turn. The list is a
//! stored format.

use std::collections::{BTreeMap, HashSet};

use crisol_messages::ColumnType::{Boolean, Text};
use crisol_messages::{Column, Result, Row, Value};
use crisol_store::{Dataset, Manifest, lists};

use crate::alerts::{COLUMNS, Counted, Entry, ID, InnerAlerts, MATCHED, RULE_ID, correlate};
use crate::rules::Correlation;

const LIST: &str = "counted";
/// For each correlation, beside those within its timespan of its latest. A file that comes late, or
/// again, is counted exactly while the events around its own are among them.
const RECENT_EVENTS: usize = 20_000;

fn columns() -> Vec<Column> {
    let own = [
        ("group_key", Text),
        ("value_key", Text),
        ("part", Text),
        ("is_spent", Boolean),
        ("is_waiting", Boolean),
    ];
    [&COLUMNS[..], &Column::list(&own)].concat()
}

struct Kept {
    event: Counted,
    /// A firing has used it up.
    is_spent: bool,
    /// It counts once an inner correlation fires on it, which a late file can still bring about.
    is_waiting: bool,
}

/// By rule, in the order that they came.
pub(super) struct Counts {
    by_rule: BTreeMap<Value, Vec<Kept>>,
    has_changed: bool,
}

impl Counts {
    pub(super) fn read(dataset: &Dataset) -> Result<Self> {
        let mut by_rule = BTreeMap::<_, Vec<_>>::new();
        for mut row in lists::read(dataset, LIST, &columns())? {
            let is_waiting = row.pop() == Some(Value::Boolean(true));
            let is_spent = row.pop() == Some(Value::Boolean(true));
            let events = by_rule.entry(row[RULE_ID].clone()).or_default();
            events.push(Kept { event: Counted::from_row(row)?, is_spent, is_waiting });
        }
        Ok(Self { by_rule, has_changed: false })
    }

    /// Counts new events together with the earlier ones, and gives the alerts.
    pub(super) fn add(
        &mut self,
        rule: &Correlation,
        new: impl Iterator<Item = Result<Counted>>,
        inner: &InnerAlerts,
    ) -> Result<Vec<Row>> {
        let events = self.by_rule.entry(rule.label.id.as_str().into()).or_default();
        // The rule may have been another when they were kept.
        events.retain(|kept| match &kept.event.part {
            Some(part) => rule.parts.contains(part),
            None => !rule.kind.is_temporal(),
        });
        let known = HashSet::<_>::from_iter(events.iter().map(|kept| kept.event.identity()));
        let mut has_new_events = false;
        for event in new {
            let event = event?;
            if !known.contains(&event.identity()) {
                events.push(Kept { is_spent: false, is_waiting: event.is_of_inner(rule), event });
                has_new_events = true;
            }
        }
        for kept in events.iter_mut().filter(|kept| kept.is_waiting && inner.has(&kept.event)) {
            kept.is_waiting = false;
            has_new_events = true;
        }
        if !has_new_events {
            return Ok(Vec::new());
        }
        self.has_changed = true;

        let counts = |kept: &Kept| !kept.is_waiting && (!kept.is_spent || rule.ceiling.is_some());
        let mut order = Vec::from_iter((0..events.len()).filter(|&place| counts(&events[place])));
        order.sort_by_key(|&place| &events[place].event.alert[..=ID]);
        let entries = order.into_iter().map(|number| {
            let Kept { event, is_spent, .. } = &events[number];
            Ok(Entry { number, event, is_spent: *is_spent })
        });
        let mut spent = Vec::new();
        let mut alerts = Vec::new();
        correlate(rule, entries, &mut |firing| {
            spent.extend(firing.spent);
            alerts.extend(firing.alert);
            Ok(())
        })?;
        spent.into_iter().for_each(|place| events[place].is_spent = true);

        let latest = events.iter().map(|kept| kept.event.micros()).max().unwrap_or_default();
        let text = COLUMNS.iter().position(|column| column.name == "text").unwrap_or_default();
        let mut left = events.len();
        events.retain_mut(|Kept { event, .. }| {
            // The list is written on every turn, so it holds no event's own fields.
            (event.alert[text], event.alert[MATCHED]) = ("".into(), Value::Null);
            left -= 1;
            left < RECENT_EVENTS || latest.saturating_sub(event.micros()) <= rule.span_micros
        });
        Ok(alerts)
    }

    pub(super) fn stage(self, dataset: &Dataset, manifest: &mut Manifest) -> Result<()> {
        if !self.has_changed {
            return Ok(());
        }
        let row = |Kept { event, is_spent, is_waiting }| {
            [event.into_row(), vec![Value::Boolean(is_spent), Value::Boolean(is_waiting)]].concat()
        };
        let rows = Vec::from_iter(self.by_rule.into_values().flatten().map(row));
        lists::stage(dataset, manifest, LIST, &columns(), &rows)
    }
}
