//! Continuous queries. A cluster stores [`Definition`] and [`Checkpoint`] as JSON: add keys, never
//! rename one.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Answer, Error, Result};

pub const ENGINES_MAX: u32 = 64;
pub const BACKGROUND_BYTES_MAX: usize = 64 << 20;
pub const MEMORY_BYTES_DEFAULT: u64 = 512 << 20;
const NAME_BYTES_MAX: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition {
    pub query: String,
    /// The static data, in Turtle.
    pub background: Option<String>,
    pub lateness_ms: u64,
    /// Otherwise as many as there are cores.
    pub engines: Option<u32>,
    /// The most that open windows may hold.
    pub memory_bytes: Option<u64>,
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-".contains(character)
}

/// The name of a query or of a stream is one word of a subject.
pub fn check_name(name: &str) -> Result<()> {
    if (1..=NAME_BYTES_MAX).contains(&name.len()) && name.chars().all(is_name_character) {
        return Ok(());
    }
    Err(Error::bad_request(format!("`{name}` cannot name a query or a stream"))
        .hint(format!("use up to {NAME_BYTES_MAX} ASCII letters, digits, `_` and `-`")))
}

/// All that another node needs to go on with a query. Times are milliseconds since the epoch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    /// Windows that end later are evaluated anew, from the inputs.
    pub resume_after: Option<i64>,
    /// The end of the last window that came out.
    pub reported: Option<i64>,
    /// Windows that start earlier outgrew their room.
    pub lost_before: Option<i64>,
    pub inputs: Vec<Position>,
    pub counts: StreamCounts,
    /// Why the latest message or event was skipped, or the latest window failed.
    pub trouble: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    /// The first message that is still needed.
    pub resume: u64,
    /// As it was before that message.
    pub clock: Clock,
    /// The first message that the counts leave out.
    pub uncounted: u64,
    /// The first event that still waits to be taken or set aside: its message, and its place there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<(u64, usize)>,
}

/// How far an input has got in event time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Clock {
    pub latest: Option<i64>,
    /// When that time arrived, unless it was read from a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrived: Option<i64>,
    /// Windows up to here were closed by an end of the input.
    pub flushed: Option<i64>,
    /// No event has come since that end.
    pub is_ended: bool,
    /// Its last event brought a time of its own, and did not take that of its arrival.
    pub is_stamped: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StreamCounts {
    pub events: u64,
    /// Events that missed a window.
    pub late: u64,
    pub malformed: u64,
    /// Triples outside any event.
    pub unstamped: u64,
    /// Messages that were deleted from an input before they were read.
    pub missing: u64,
    pub windows: u64,
    pub failed_windows: u64,
    /// Long runs of empty windows that were cut short.
    pub gaps: u64,
    /// Events that were set aside, being dated far ahead of those around them.
    #[serde(skip_serializing_if = "is_zero")]
    pub future: u64,
    /// Times that an input was found full, and so may have dropped plain publishes.
    #[serde(skip_serializing_if = "is_zero")]
    pub overflows: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// What a query gives when a window closes. All its rows are inline.
pub struct WindowResult {
    pub start: Timestamp,
    pub end: Timestamp,
    pub answer: Answer,
}
