//! Correlations: counting each group's events in a window that slides.

use std::collections::{HashMap, VecDeque};

use crisol_messages::{Error, Result, Row, Value};

use super::{ID, TIME};
use crate::fields::fold;
use crate::rules::Correlation;

/// Groups whose windows have run out are dropped once there are twice as many as after the last time.
const GROUPS_UNSWEPT: usize = 1024;

/// An event that a correlation counts, as the alert that it gives if it is the one to fire.
pub(crate) struct Counted {
    pub(crate) alert: Row,
    pub(crate) group: String,
    pub(crate) value: Option<String>,
}

impl Counted {
    /// `values` are those of the group, and then those that are counted. `None` if it has none to count.
    pub(crate) fn new(
        rule: &Correlation,
        values: &[Option<String>],
        alert: impl FnOnce(Option<String>) -> Row,
    ) -> Option<Self> {
        let (group, counted) = values.split_at(rule.group_by.len());
        let key = |values: &[Option<String>]| {
            format!("{:?}", Vec::from_iter(values.iter().map(|it| it.as_deref().map(fold))))
        };
        if counted.iter().any(Option::is_none) {
            return None;
        }
        let named = rule
            .group_by
            .iter()
            .zip(group)
            .map(|(name, value)| format!("{name}={}", value.as_deref().unwrap_or("")));
        let shown = (!group.is_empty()).then(|| Vec::from_iter(named).join(", "));
        Some(Self {
            alert: alert(shown),
            group: key(group),
            value: rule.counts_values.then(|| key(counted)),
        })
    }

    /// Such rows sort as their alerts do.
    pub(crate) fn into_row(mut self) -> Row {
        self.alert.extend([self.group.into(), self.value.into()]);
        self.alert
    }

    pub(crate) fn from_row(mut row: Row) -> Result<Self> {
        let (value, group) = (row.pop(), row.pop());
        let Some(Value::Text(group)) = group else {
            return Err(Error::internal("a count has no group"));
        };
        Ok(Self {
            alert: row,
            group,
            value: value.and_then(|value| value.as_text().map(str::to_owned)),
        })
    }

    pub(crate) fn micros(&self) -> i64 {
        self.alert[TIME].as_instant().map_or(0, |time| time.as_microsecond())
    }
}

#[derive(Default)]
struct Window {
    /// Each event's time, counted value and id.
    events: VecDeque<(i64, Option<String>, Value)>,
    values: HashMap<Option<String>, u64>,
}

/// Of one correlation.
pub(crate) struct Windows<'a> {
    rule: &'a Correlation,
    groups: HashMap<String, Window>,
    groups_max: usize,
}

impl<'a> Windows<'a> {
    pub(crate) fn new(rule: &'a Correlation) -> Self {
        Self { rule, groups: HashMap::new(), groups_max: GROUPS_UNSWEPT }
    }

    /// Takes events in order of time. If this one fires, it gives the ids of those that it counted,
    /// and the group's count starts again.
    pub(crate) fn add(&mut self, event: &Counted) -> Option<Vec<Value>> {
        let (now, rule) = (event.micros(), self.rule);
        let has_run_out = |time: i64| now.saturating_sub(time) > rule.span_micros;
        if self.groups.len() >= self.groups_max {
            self.groups.retain(|_, window| {
                window.events.back().is_some_and(|(time, ..)| !has_run_out(*time))
            });
            self.groups_max = GROUPS_UNSWEPT.max(2 * self.groups.len());
        }
        let window = self.groups.entry(event.group.clone()).or_default();
        while let Some((_, value, _)) = window.events.pop_front_if(|(time, ..)| has_run_out(*time))
        {
            match window.values.get_mut(&value) {
                Some(count @ 2..) => *count -= 1,
                _ => _ = window.values.remove(&value),
            }
        }
        window.events.push_back((now, event.value.clone(), event.alert[ID].clone()));
        *window.values.entry(event.value.clone()).or_default() += 1;
        let count = if rule.counts_values { window.values.len() } else { window.events.len() };
        (count as u64 >= rule.threshold)
            .then(|| std::mem::take(window).events.into_iter().map(|(.., id)| id).collect())
    }
}
