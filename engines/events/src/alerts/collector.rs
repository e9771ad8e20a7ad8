//! From alerts to an answer: a list or counts, and the summary by rule.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crisol_fusion::{Blobs, Counts, SortedRows, Tally};
use crisol_messages::ColumnType::{Integer, Text};
use crisol_messages::{Answer, Column, DatasetKind, Listing, Result, Row, Section, Value};
use crisol_survey::{CountBy, find_column};
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use super::{AUTHOR, COLUMNS, FIRST, LEVEL, RULE, RULE_ID, TIME, is_of_rule};
use crate::level::Level;

const SHOWN: [&str; 11] = [
    "time",
    "level",
    "rule",
    "computer",
    "channel",
    "event_id",
    "record_id",
    "group",
    "rule_id",
    "author",
    "source",
];

pub(crate) struct AlertOutput {
    /// What an alert's row holds.
    pub(crate) held: Vec<Column>,
    shown: Vec<usize>,
    by: Option<(CountBy, Column)>,
    limit: Option<u64>,
}

impl AlertOutput {
    pub(crate) fn new(listing: &Listing) -> Result<Self> {
        let mut held = COLUMNS[..FIRST.len()].to_vec();
        let mut slot = |column: &Column| {
            held.iter().position(|it| it == column).unwrap_or_else(|| {
                held.push(column.clone());
                held.len() - 1
            })
        };
        let mut shown = Vec::new();
        for name in SHOWN.into_iter().chain(listing.with.iter().map(String::as_str)) {
            let slot = slot(&COLUMNS[find_column(&COLUMNS, name, "--with")?]);
            shown.extend((!shown.contains(&slot)).then_some(slot));
        }
        let known = [&COLUMNS[..], &Column::list(&[("year", Integer), ("month", Text)])].concat();
        let by = listing.by.as_deref().map(|name| find_column(&known, name, "--by")).transpose()?;
        let by = by.map(|place| match place.checked_sub(COLUMNS.len()) {
            None => (CountBy::Own(slot(&known[place])), known[place].clone()),
            Some(0) => (CountBy::Year, known[place].clone()),
            Some(_) => (CountBy::Month, known[place].clone()),
        });
        Ok(Self { held, shown, by, limit: listing.limit })
    }

    /// With every column of a stored alert.
    pub(crate) fn whole() -> Result<Self> {
        Ok(Self { held: COLUMNS.clone(), ..Self::new(&Listing::default())? })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.held.iter().map(|column| column.name.as_str())
    }

    pub(crate) fn event_names(&self) -> Vec<&str> {
        self.names()
            .enumerate()
            .filter(|(slot, _)| !is_of_rule(*slot))
            .map(|(_, name)| name)
            .collect()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct AlertCollector {
    pub(crate) tally: Tally,
    rows: SortedRows,
    counts: Counts,
    /// By level, rule, id and author.
    by_rule: BTreeMap<[Value; 4], u64>,
}

impl AlertCollector {
    pub(crate) fn new(output: &AlertOutput) -> Self {
        Self { rows: SortedRows::new(output.limit), ..Self::default() }
    }

    pub(crate) fn add(
        &mut self,
        output: &AlertOutput,
        mut alert: Row,
        blobs: &dyn Blobs,
    ) -> Result<()> {
        let rule = [LEVEL, RULE, RULE_ID, AUTHOR].map(|slot| std::mem::take(&mut alert[slot]));
        match self.by_rule.get_mut(&rule) {
            Some(count) => *count += 1,
            None => _ = self.by_rule.insert(rule.clone(), 1),
        }
        [alert[LEVEL], alert[RULE], alert[RULE_ID], alert[AUTHOR]] = rule;
        let Some((by, _)) = &output.by else { return self.rows.push(alert, blobs) };
        let date = alert[TIME].as_instant().map(|time| Offset::UTC.to_datetime(time).date());
        let keys = by.keys(&alert, &[date.map_or(Value::Null, Value::Date)]);
        keys.into_iter().try_for_each(|key| self.counts.add(key, 1))
    }

    pub(crate) fn fuse(&mut self, other: Self, blobs: &dyn Blobs) -> Result<()> {
        self.tally.fuse(other.tally);
        other
            .by_rule
            .into_iter()
            .for_each(|(rule, count)| *self.by_rule.entry(rule).or_default() += count);
        self.counts.fuse(other.counts)?;
        self.rows.fuse(other.rows, blobs)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_rule.is_empty()
    }

    pub(crate) fn finish(mut self, output: &AlertOutput, kind: DatasetKind) -> Answer {
        let total = self.by_rule.values().sum();
        self.tally.count("hits", total);
        let mut answer = match &output.by {
            None => {
                let columns = output.shown.iter().map(|&slot| output.held[slot].clone()).collect();
                Answer {
                    total,
                    columns,
                    slots: output.shown.clone(),
                    rows: self.rows.finish(),
                    ..Answer::default()
                }
            }
            Some((by, column)) => {
                let columns = vec![column.clone(), Column::new("count", Integer)];
                let mut answer =
                    Answer { counted: true, ..Answer::table(columns, by.rows(self.counts)) };
                answer.rows.limit = output.limit;
                answer
            }
        };
        let mut rules = Vec::from_iter(self.by_rule);
        rules.sort_by_key(|([level, ..], count)| Reverse((level_of(level), *count)));
        let row = |([level, rule, id, author], count): ([Value; 4], u64)| {
            vec![level, count.into(), rule, author, id]
        };
        let columns = Column::list(&[
            ("level", Text),
            ("count", Integer),
            ("rule", Text),
            ("author", Text),
            ("rule_id", Text),
        ]);
        answer.sections.push(Section {
            name: "rules".to_owned(),
            columns,
            rows: rules.into_iter().map(row).collect(),
        });
        self.tally.finish(Answer { kind, ..answer })
    }
}

pub(super) fn level_of(value: &Value) -> Level {
    value.as_text().and_then(|name| name.parse().ok()).unwrap_or_default()
}
