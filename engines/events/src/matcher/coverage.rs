//! Which logs had a rule for them, so that "no alerts" is never taken for "nothing happened".

use std::collections::{BTreeMap, BTreeSet};

use crisol_messages::Warning;
use serde::{Deserialize, Serialize};

use crate::alerts::AlertCollector;

const CHANNELS_NAMED_MAX: usize = 5;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Coverage {
    /// For each channel, whether any of its events is of some rule's log source.
    channels: BTreeMap<String, bool>,
    /// In a watch, the files that have such an event.
    files: BTreeSet<String>,
}

impl Coverage {
    pub(super) fn note(&mut self, channel: Option<&str>, file: Option<&str>, has_rule: bool) {
        if let Some(channel) = channel {
            *self.channels.entry(channel.to_owned()).or_default() |= has_rule;
        }
        self.files.extend(file.filter(|_| has_rule).map(str::to_owned));
    }

    pub(crate) fn fuse(&mut self, other: Self) {
        for (channel, has_rule) in other.channels {
            *self.channels.entry(channel).or_default() |= has_rule;
        }
        self.files.extend(other.files);
    }

    pub(crate) fn has_rule_for(&self, file: &str) -> bool {
        self.files.contains(file)
    }

    /// If there are no alerts, names the logs that no rule was for.
    pub(crate) fn explain(&self, collector: &mut AlertCollector) {
        let bare = self.channels.iter().filter(|(_, has_rule)| !**has_rule);
        let bare = Vec::from_iter(bare.map(|(channel, _)| channel.as_str()));
        if bare.is_empty() || !collector.is_empty() || collector.tally.counter("rules_run") == 0 {
            return;
        }
        let (named, others) = bare.split_at(bare.len().min(CHANNELS_NAMED_MAX));
        let mut message = format!("no rule was for the events of {}", named.join(", "));
        if !others.is_empty() {
            message += &format!(" and {} more log(s)", others.len());
        }
        message += ", so they were not checked: see each rule's `logsource`";
        collector.tally.warnings.insert(Warning::new("no_rule_for_log", message));
    }
}
