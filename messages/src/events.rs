//! What the engine for event logs shares with the nodes that publish its alerts.

use std::num::NonZeroU32;

use crate::Column;
use crate::ColumnType::{self, Text};

/// The events of one task, unless a watch is told otherwise.
pub const BATCH_EVENTS: NonZeroU32 = NonZeroU32::new(20_000).unwrap();

/// How the name of a list starts if it holds alerts that are stored and yet to be published. The
/// names sort oldest first. A turn's answer has a fact of this name, with how its own lists' start.
pub const UNPUBLISHED: &str = "unpublished";

/// Of those lists, which are a stored format. `message` is the JSON that listeners get.
pub fn unpublished_columns() -> Vec<Column> {
    Column::list(&[("id", Text), ("level", Text), ("message", Text)])
}

/// What an alert has of its rule, beside its title and author. An earlier segment lacks these columns.
pub const RULE_COLUMNS: [(&str, ColumnType); 5] = [
    ("tactics", ColumnType::List),
    ("techniques", ColumnType::List),
    ("tags", ColumnType::List),
    ("description", ColumnType::Text),
    ("matched", ColumnType::Object),
];

/// The columns that every listed alert has. Any that were asked for follow.
pub const ALERT_COLUMNS: [&str; 16] = [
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
    "matched",
    "tactics",
    "techniques",
    "tags",
    "description",
];
