//! What a watch keeps beside its alerts, in the same commit. Both lists are a stored format.

use std::collections::{BTreeMap, HashSet};

use crisol_core::lists;
use crisol_messages::ColumnType::{Boolean, Instant, Integer, Text};
use crisol_messages::{Column, Result, Row, Value};
use crisol_store::{Dataset, Manifest};

use crate::alerts::{COLUMNS, Counted, ID, RULE_ID, Windows};
use crate::rules::Correlation;

const FILES: &str = "checked";
const COUNTS: &str = "counted";
/// For each correlation, beside those within its timespan of its latest. A file that comes late, or
/// again, is counted exactly while the events around its own are among them.
const RECENT_EVENTS: usize = 20_000;

pub(crate) fn file_columns() -> Vec<Column> {
    Column::list(&[
        ("file", Text),
        ("bytes", Integer),
        ("modified", Instant),
        ("events", Integer),
        ("alerts", Integer),
        ("checked_at", Instant),
    ])
}

/// In order of name.
pub(crate) fn files(dataset: &Dataset) -> Result<Vec<Row>> {
    lists::read(dataset, FILES, &file_columns())
}

pub(super) fn stage_files(
    dataset: &Dataset,
    manifest: &mut Manifest,
    checked: &[Row],
    gone: &[String],
) -> Result<()> {
    let mut by_name =
        BTreeMap::from_iter(files(dataset)?.into_iter().map(|row| (row[0].clone(), row)));
    gone.iter().for_each(|file| _ = by_name.remove(&file.as_str().into()));
    by_name.extend(checked.iter().map(|row| (row[0].clone(), row.clone())));
    lists::stage(dataset, manifest, FILES, &file_columns(), &Vec::from_iter(by_name.into_values()))
}

/// The events that correlations have counted, by rule, in the order that they came. Each has
/// whether an alert has used it up.
pub(super) struct Counts {
    by_rule: BTreeMap<Value, Vec<(Counted, bool)>>,
    has_changed: bool,
}

fn count_columns() -> Vec<Column> {
    [
        &COLUMNS[..],
        &Column::list(&[("group_key", Text), ("value_key", Text), ("is_spent", Boolean)]),
    ]
    .concat()
}

impl Counts {
    pub(super) fn read(dataset: &Dataset) -> Result<Self> {
        let mut by_rule = BTreeMap::<_, Vec<_>>::new();
        for mut row in lists::read(dataset, COUNTS, &count_columns())? {
            let is_spent = row.pop() == Some(Value::Boolean(true));
            by_rule
                .entry(row[RULE_ID].clone())
                .or_default()
                .push((Counted::from_row(row)?, is_spent));
        }
        Ok(Self { by_rule, has_changed: false })
    }

    /// Counts new events together with the earlier ones, and gives the alerts.
    pub(super) fn add(
        &mut self,
        rule: &Correlation,
        new: impl Iterator<Item = Result<Counted>>,
    ) -> Result<Vec<Row>> {
        let events = self.by_rule.entry(rule.label.id.as_str().into()).or_default();
        let known: HashSet<Value> =
            events.iter().map(|(event, _)| event.alert[ID].clone()).collect();
        for event in new {
            events.extend(
                Some(event?).filter(|it| !known.contains(&it.alert[ID])).map(|it| (it, false)),
            );
        }
        if events.len() == known.len() {
            return Ok(Vec::new());
        }
        self.has_changed = true;

        let mut unspent =
            Vec::from_iter(events.iter().filter(|(_, is_spent)| !is_spent).map(|(event, _)| event));
        unspent.sort_by(|a, b| a.alert[..=ID].cmp(&b.alert[..=ID]));
        let (mut windows, mut spent, mut alerts) = (Windows::new(rule), HashSet::new(), Vec::new());
        for event in unspent {
            if let Some(counted) = windows.add(event) {
                spent.extend(counted);
                alerts.push(event.alert.clone());
            }
        }

        let latest = events.iter().map(|(event, _)| event.micros()).max().unwrap_or_default();
        let text = COLUMNS.iter().position(|column| column.name == "text").unwrap_or_default();
        let mut left = events.len();
        events.retain_mut(|(event, is_spent)| {
            *is_spent |= spent.contains(&event.alert[ID]);
            // The list is written on every turn, so it holds no event's own fields.
            event.alert[text] = "".into();
            left -= 1;
            left < RECENT_EVENTS || latest.saturating_sub(event.micros()) <= rule.span_micros
        });
        Ok(alerts)
    }

    pub(super) fn stage(self, dataset: &Dataset, manifest: &mut Manifest) -> Result<()> {
        if !self.has_changed {
            return Ok(());
        }
        let row = |(event, is_spent): (Counted, bool)| {
            [event.into_row(), vec![Value::Boolean(is_spent)]].concat()
        };
        let rows = Vec::from_iter(self.by_rule.into_values().flatten().map(row));
        lists::stage(dataset, manifest, COUNTS, &count_columns(), &rows)
    }
}
