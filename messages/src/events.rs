//! What the engine for event logs shares with the nodes that publish its alerts.

use std::num::NonZeroU32;

use crate::Column;
use crate::ColumnType::Text;

/// The events of one task, unless a watch is told otherwise.
pub const BATCH_EVENTS: NonZeroU32 = NonZeroU32::new(20_000).unwrap();

/// How the name of a list starts if it holds alerts that are stored and yet to be published. The
/// names sort oldest first. A turn's answer has a fact of this name, with how its own lists' start.
pub const UNPUBLISHED: &str = "unpublished";

/// Of those lists, which are a stored format. `message` is the JSON that listeners get.
pub fn unpublished_columns() -> Vec<Column> {
    Column::list(&[("id", Text), ("level", Text), ("message", Text)])
}
