//! Sigma rules, from their files to conditions that the matcher can run.

mod audit;
mod brackets;
mod check;
mod condition;
mod correlation;
mod detection;
mod documents;
mod files;
mod filter;
mod formula;
mod keys;
mod links;
mod logs;
mod names;
mod parse;
mod pcre;
mod regexes;
mod set;
mod tags;
mod top;
mod values;

use std::sync::Arc;

pub(crate) use self::audit::{Renamed, Respelling};
pub(crate) use self::check::{Check, Place, Test};
pub(crate) use self::condition::Condition;
pub(crate) use self::files::into_files;
pub use self::files::{RULE_EXTENSIONS, pack, read_rule_files};
use self::logs::Heading;
pub(crate) use self::logs::{LogSource, channel_of_provider};
pub use self::logs::{is_named_after, is_named_after_a_known_log};
pub(crate) use self::set::{Pairing, RuleSet};
use self::tags::Tags;
use crate::level::Level;

/// What an alert says of its rule.
#[derive(Clone, Default)]
pub(crate) struct Label {
    pub(crate) id: String,
    /// What stored alerts may have for it: the first release passed over an id that is a number.
    pub(crate) former_id: Option<String>,
    pub(crate) title: String,
    pub(crate) level: Level,
    is_level_unknown: bool,
    pub(crate) author: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) tags: Tags,
}

impl Label {
    fn reaches(&self, level: Level) -> bool {
        self.is_level_unknown || self.level >= level
    }
}

/// A rule about single events.
pub(crate) struct Detection {
    pub(crate) label: Label,
    /// None for a rule that sees every event.
    pub(crate) sources: Vec<LogSource>,
    heading: Heading,
    pub(crate) condition: Condition<Arc<Test>>,
    /// In a watch, its file's name, if that bears on which events it sees. See [`Pairing`].
    pub(crate) paired_with: Option<String>,
    pub(crate) alerts: Alerts,
    pub(crate) feeds: Vec<Feed>,
}

/// Which of a detection's events are alerts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Alerts {
    Always,
    /// Those that lack a field that one of its correlations needs.
    IfUncounted,
    Never,
}

/// The fields that a correlation reads from a detection's events.
pub(crate) struct Feed {
    pub(crate) correlation: usize,
    /// Which of [`Correlation::parts`] the events come by, if that matters.
    pub(crate) part: Option<String>,
    pub(crate) group_by: Vec<String>,
    pub(crate) counted: Vec<String>,
}

pub(crate) struct Correlation {
    pub(crate) label: Label,
    pub(crate) kind: CorrelationType,
    /// The ids of its rules, as it lists them.
    pub(crate) parts: Vec<String>,
    /// Those of them that are correlations.
    pub(crate) inner: Vec<String>,
    pub(crate) group_by: Vec<String>,
    pub(crate) span_micros: i64,
    /// The count at which it fires.
    pub(crate) threshold: u64,
    /// It does not fire within a window that counts more.
    pub(crate) ceiling: Option<u64>,
    /// Which of `parts` must have matched, if a count does not say it.
    pub(crate) formula: Option<Condition<usize>>,
    /// False if it only feeds others.
    pub(crate) alerts: bool,
    /// Another correlation counts it.
    pub(crate) is_inner: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CorrelationType {
    EventCount,
    ValueCount,
    Temporal,
    TemporalOrdered,
}

impl CorrelationType {
    /// It counts how many of its rules have matched.
    pub(crate) fn is_temporal(self) -> bool {
        matches!(self, Self::Temporal | Self::TemporalOrdered)
    }
}
