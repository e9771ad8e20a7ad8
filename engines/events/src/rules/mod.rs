//! Sigma rules, from their files to conditions that the matcher can run.

mod brackets;
mod check;
mod condition;
mod detection;
mod files;
mod logs;
mod names;
mod parse;
mod pcre;
mod regexes;
mod set;
mod values;

use std::sync::Arc;

use crisol_messages::events::Level;

pub(crate) use self::check::{Check, Place, Test};
pub(crate) use self::condition::Condition;
pub use self::files::{RULE_EXTENSIONS, read_rule_files};
pub(crate) use self::files::{into_files, pack};
use self::logs::Heading;
pub(crate) use self::logs::{LogSource, channel_of_provider};
pub use self::logs::{is_named_after, is_named_after_a_known_log};
pub(crate) use self::set::RuleSet;

/// What an alert says of its rule.
#[derive(Clone)]
pub(crate) struct Label {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) level: Level,
    pub(crate) author: Option<String>,
}

/// A rule about single events.
pub(crate) struct Detection {
    pub(crate) label: Label,
    /// None for a rule that sees every event.
    pub(crate) sources: Vec<LogSource>,
    heading: Heading,
    pub(crate) condition: Condition<Arc<Test>>,
    /// In a watch, its file's name, if that is the name of a log.
    pub(crate) paired_with: Option<String>,
    /// False if it only feeds correlations.
    pub(crate) alerts: bool,
    pub(crate) feeds: Vec<Feed>,
}

/// The fields that a correlation reads from a detection's events.
pub(crate) struct Feed {
    pub(crate) correlation: usize,
    pub(crate) group_by: Vec<String>,
    pub(crate) counted: Vec<String>,
}

pub(crate) struct Correlation {
    pub(crate) label: Label,
    pub(crate) group_by: Vec<String>,
    /// Distinct values are counted, and not events.
    pub(crate) counts_values: bool,
    pub(crate) span_micros: i64,
    pub(crate) threshold: u64,
}
