//! The events that correlations count.

use std::collections::HashSet;

use crisol_messages::{Error, Result, Row, Value};

use super::{ID, TIME, event_of};
use crate::fields::fold;
use crate::rules::{Correlation, CorrelationType, Feed};

/// An event that a correlation counts, as the alert that it gives if it is the one to fire.
pub(crate) struct Counted {
    pub(crate) alert: Row,
    pub(crate) group: String,
    pub(crate) value: Option<String>,
    /// See [`Feed::part`].
    pub(crate) part: Option<String>,
}

impl Counted {
    /// `values` are those of the group, and then those that are counted. `None` if it has none to count.
    pub(crate) fn new(
        rule: &Correlation,
        feed: &Feed,
        values: &[&str],
        alert: impl FnOnce(Option<String>) -> Row,
    ) -> Option<Self> {
        let (group, counted) = values.split_at(rule.group_by.len());
        // A watch stores these keys.
        let key = |values: &[&str]| {
            let folded = values.iter().map(|value| (!value.is_empty()).then(|| fold(value)));
            format!("{:?}", Vec::from_iter(folded))
        };
        if counted.contains(&"") {
            return None;
        }
        let named = rule.group_by.iter().zip(group).map(|(name, value)| format!("{name}={value}"));
        let shown = (!group.is_empty()).then(|| Vec::from_iter(named).join(", "));
        Some(Self {
            alert: alert(shown),
            group: key(group),
            value: (rule.kind == CorrelationType::ValueCount).then(|| key(counted)),
            part: feed.part.clone(),
        })
    }

    /// Such rows sort as their alerts do.
    pub(crate) fn into_row(mut self) -> Row {
        self.alert.extend([self.group.into(), self.value.into(), self.part.into()]);
        self.alert
    }

    pub(crate) fn from_row(mut row: Row) -> Result<Self> {
        let mut pop = || match row.pop() {
            Some(Value::Text(text)) => Some(text),
            _ => None,
        };
        let [part, value, group] = [pop(), pop(), pop()];
        let group = group.ok_or_else(|| Error::internal("a count has no group"))?;
        Ok(Self { alert: row, group, value, part })
    }

    pub(crate) fn micros(&self) -> i64 {
        self.alert[TIME].as_instant().map_or(0, |time| time.as_microsecond())
    }

    /// What makes it the same as another copy.
    pub(crate) fn identity(&self) -> (Value, Option<String>) {
        (self.alert[ID].clone(), self.part.clone())
    }

    /// Whether it counts only if an inner correlation fires on it.
    pub(crate) fn is_of_inner(&self, rule: &Correlation) -> bool {
        self.part.as_ref().is_some_and(|part| rule.inner.contains(part))
    }
}

/// The alerts of inner correlations, by their ids.
#[derive(Default)]
pub(crate) struct InnerAlerts(HashSet<String>);

impl InnerAlerts {
    pub(crate) fn note(&mut self, rule: &Correlation, alert: &Row) {
        if rule.is_inner {
            self.0.insert(alert[ID].to_string());
        }
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Whether the rule by which an event came has fired on it.
    pub(crate) fn has(&self, event: &Counted) -> bool {
        let id = |part| format!("{}/{part}", event_of(&event.alert));
        event.part.as_ref().is_some_and(|part| self.0.contains(&id(part)))
    }
}
