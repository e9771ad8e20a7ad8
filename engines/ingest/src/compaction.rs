//! Which small segments to merge.
//!
//! Segments are merged with others of their own size, four or more at a time. A year of daily
//! additions then rewrites each row about twice, and leaves a handful of small segments.

use crisol_messages::ColumnType::Integer;
use crisol_messages::{Answer, Column};
use crisol_store::{Manifest, SegmentInfo};

/// The input that makes one segment: a scan of it is a task of some tens of milliseconds.
pub const SEGMENT_SOURCE_BYTES: u64 = 48 << 20;
const SMALL_BYTES: u64 = SEGMENT_SOURCE_BYTES / 2;
/// A merge takes no more once it is this large, so it ends below 1¼ of a full segment.
const FULL_BYTES: u64 = SEGMENT_SOURCE_BYTES * 3 / 4;
const FAN_IN: usize = 4;
/// Everything smaller than this tier belongs to it.
const LAST_TIER: u32 = 3;

/// Groups of two or more segments, each to become one.
pub fn merges<'a>(
    segments: impl Iterator<Item = &'a SegmentInfo>,
    merge_all: bool,
) -> Vec<Vec<&'a SegmentInfo>> {
    let tier = |segment: &SegmentInfo| {
        let steps_down = (SMALL_BYTES / segment.source_bytes.max(1)).ilog(FAN_IN as u64);
        if merge_all { 0 } else { steps_down.min(LAST_TIER) }
    };
    let mut small: Vec<&SegmentInfo> =
        segments.filter(|segment| segment.source_bytes < SMALL_BYTES).collect();
    // Neighbours in time go together, so that a period still rules segments out.
    small.sort_by_key(|segment| (tier(segment), segment.keys.date.as_ref().map(|dates| dates.min)));

    let mut merges = Vec::new();
    for peers in
        small.chunk_by(|a, b| tier(a) == tier(b)).filter(|peers| merge_all || peers.len() >= FAN_IN)
    {
        let (mut merge, mut bytes) = (Vec::new(), 0);
        for &segment in peers {
            merge.push(segment);
            bytes += segment.source_bytes;
            if bytes >= FULL_BYTES {
                merges.push(std::mem::take(&mut merge));
                bytes = 0;
            }
        }
        merges.push(merge);
    }
    merges.retain(|merge| merge.len() > 1);
    merges
}

/// What `compact` answers.
pub fn answer(before: &[SegmentInfo], after: &Manifest) -> Answer {
    let columns = Column::list(&[("segments_before", Integer), ("segments_after", Integer)]);
    let row = vec![before.len().into(), after.segments.len().into()];
    Answer { searched: after.rows(), ..Answer::table(columns, vec![row]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn segment(name: usize, source_bytes: u64) -> SegmentInfo {
        SegmentInfo {
            file: name.to_string(),
            bytes: 0,
            rows: 1,
            source_bytes,
            reader: 1,
            keys: Default::default(),
        }
    }

    #[test]
    fn ten_years_of_days_stay_in_few_segments_at_little_cost() {
        let (mut segments, mut added, mut rewritten) = (Vec::new(), 0, 0);
        for day in 0..3130 {
            let planned: Vec<Vec<SegmentInfo>> = merges(segments.iter(), false)
                .into_iter()
                .map(|merge| merge.into_iter().cloned().collect())
                .collect();
            for merge in planned {
                let bytes = merge.iter().map(|segment| segment.source_bytes).sum();
                assert!(bytes <= SEGMENT_SOURCE_BYTES * 5 / 4);
                segments.retain(|segment| !merge.contains(segment));
                segments.push(SegmentInfo { source_bytes: bytes, ..merge[0].clone() });
                rewritten += bytes;
            }
            let bytes = 100_000 + (day as u64 * 7919 % 64) * 100_000;
            segments.push(segment(day, bytes));
            added += bytes;
            assert!(
                segments.iter().filter(|segment| segment.source_bytes < SMALL_BYTES).count() <= 14
            );
        }
        assert!(
            segments.len() as u64 <= added / SEGMENT_SOURCE_BYTES * 3 / 2,
            "{}",
            segments.len()
        );
        assert!(rewritten <= added * 3, "{rewritten} for {added}");
    }

    #[test]
    fn compact_merges_whatever_is_small() {
        let segments = [segment(0, 10), segment(1, SMALL_BYTES - 1), segment(2, SMALL_BYTES)];
        assert!(merges(segments.iter(), false).is_empty());
        assert_eq!(merges(segments.iter(), true), [[&segments[0], &segments[1]]]);
    }
}
