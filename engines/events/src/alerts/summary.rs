//! What is said of all the alerts of an answer, however few of them it lists.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crisol_fusion::{CountOrder, Counts};
use crisol_messages::ColumnType::{Integer, Text};
use crisol_messages::{Column, Result, Row, Section, Value};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AUTHOR, COMPUTER, LEVEL, RULE, RULE_ID, TIME};
use crate::level::Level;

const COMPUTERS_MAX: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Summary {
    /// By level, rule, id and author.
    by_rule: BTreeMap<[Value; 4], u64>,
    by_computer: Counts,
    /// The times of the first alert and the last.
    span: Option<(Timestamp, Timestamp)>,
}

impl Summary {
    pub(super) fn add(&mut self, alert: &mut Row) -> Result<()> {
        let rule = [LEVEL, RULE, RULE_ID, AUTHOR].map(|slot| std::mem::take(&mut alert[slot]));
        match self.by_rule.get_mut(&rule) {
            Some(count) => *count += 1,
            None => _ = self.by_rule.insert(rule.clone(), 1),
        }
        [alert[LEVEL], alert[RULE], alert[RULE_ID], alert[AUTHOR]] = rule;
        self.widen(alert[TIME].as_instant().map(|time| (time, time)));
        self.by_computer.add(alert[COMPUTER].clone(), 1)
    }

    fn widen(&mut self, span: Option<(Timestamp, Timestamp)>) {
        self.span = self.span.into_iter().chain(span).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    }

    pub(super) fn fuse(&mut self, other: Self) -> Result<()> {
        for (rule, count) in other.by_rule {
            *self.by_rule.entry(rule).or_default() += count;
        }
        self.widen(other.span);
        self.by_computer.fuse(other.by_computer)
    }

    pub(super) fn total(&self) -> u64 {
        self.by_rule.values().sum()
    }

    /// The alerts by level and by computer.
    pub(super) fn take_overview(&mut self) -> [Section; 2] {
        let mut levels = BTreeMap::<_, u64>::new();
        for ([level, ..], count) in &self.by_rule {
            *levels.entry(Reverse(level_of(level))).or_default() += count;
        }
        let levels = levels.into_iter().map(|(it, count)| vec![it.0.name().into(), count.into()]);
        let mut computers = std::mem::take(&mut self.by_computer).finish(CountOrder::LargestFirst);
        computers.truncate(COMPUTERS_MAX);
        [("level", levels.collect()), ("computer", computers)].map(|(name, rows)| {
            let columns = Column::list(&[(name, Text), ("count", Integer)]);
            Section { name: format!("{name}s"), columns, rows }
        })
    }

    /// When the first alert and the last were.
    pub(super) fn ends(&self) -> [(String, Value); 2] {
        let (first, last) = self.span.unzip();
        let ends = [("first_alert", first), ("last_alert", last)];
        ends.map(|(name, time)| (name.to_owned(), time.into()))
    }

    pub(super) fn into_rules(self) -> Section {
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
        Section { name: "rules".to_owned(), columns, rows: rules.into_iter().map(row).collect() }
    }
}

pub(super) fn level_of(value: &Value) -> Level {
    value.as_text().and_then(|name| name.parse().ok()).unwrap_or_default()
}
