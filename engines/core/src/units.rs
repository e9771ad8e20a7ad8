//! Units of work on stored segments.

use crisol_messages::Payload;
use crisol_messages::work::Unit;
use crisol_store::{Dataset, SegmentInfo};
use serde::Serialize;

/// A unit that reads some segments. It goes to the group that the first one goes to.
pub fn unit_over<'a, W: Serialize + Send + Sync + 'static>(
    segments: impl IntoIterator<Item = &'a SegmentInfo>,
    work: W,
) -> Unit {
    let mut segments = segments.into_iter().peekable();
    Unit {
        key: segments.peek().map_or(0, |first| first.key()),
        bytes: segments.map(|segment| segment.source_bytes).sum(),
        work: Payload::new(work),
    }
}

/// One unit for each segment, earliest first.
pub fn segment_units<W: Serialize + Send + Sync + 'static>(
    dataset: &Dataset,
    work: impl Fn(SegmentInfo) -> W,
) -> Vec<Unit> {
    let mut segments: Vec<&SegmentInfo> = dataset.segments().iter().collect();
    segments.sort_by_key(|segment| segment.keys.date.as_ref().map(|dates| dates.min));
    segments.into_iter().map(|segment| unit_over([segment], work(segment.clone()))).collect()
}
