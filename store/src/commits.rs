//! What a commit stamps on the rows that it adds: its number, and its [time](CommitTime).
//!
//! Neither is known when the rows are written, so the manifest holds both for a new segment. They go
//! into the rows when the segment is next written again. The number is given at the swap itself, so
//! a write that is redone after a conflict cannot keep a stale one.

use crisol_messages::{Error, Result};
use jiff::{SignedDuration, Timestamp};

use crate::{CommitTime, KeyRange, Keys, Manifest, SegmentInfo, in_microseconds};

/// The hidden column with each document's commit. It is read only if a segment has several commits.
pub const COMMIT: &str = "_commit";
/// Stands for the number in the keys of a segment whose rows no commit has added yet.
pub const UNCOMMITTED: u64 = u64::MAX;

impl Keys {
    /// The numbers of the commits that added the rows. Rows stored without one count as commit 0.
    pub fn commit_range(&self) -> KeyRange<u64> {
        self.commits.clone().unwrap_or(KeyRange { min: 0, max: 0 })
    }

    /// No row's `added_at`, as it is read, lies outside it.
    pub fn added_range(&self) -> Option<KeyRange<Timestamp>> {
        let committed = KeyRange::of(self.commit.map(CommitTime::added_at));
        KeyRange::around(self.added_at.clone(), committed)
    }
}

impl Manifest {
    /// Gives the manifest and its new segments the number after `previous`.
    pub(crate) fn numbered_after(mut self, previous: u64) -> Result<Self> {
        self.commit = previous.saturating_add(1);
        let ranges = self.segments.iter_mut().filter_map(|segment| segment.keys.commits.as_mut());
        for range in ranges.filter(|range| range.max == UNCOMMITTED) {
            if range.min != UNCOMMITTED {
                return Err(Error::internal("a segment mixes new rows with committed ones"));
            }
            *range = KeyRange { min: self.commit, max: self.commit };
        }
        Ok(self)
    }

    /// Says that the rows which a job wrote with `started_at` are added by this commit.
    pub fn add_rows_of(&mut self, started_at: Timestamp) {
        let started_at = in_microseconds(started_at);
        for keys in self.segments.iter_mut().map(|segment| &mut segment.keys) {
            // A segment with a time is an earlier commit's. To mark one that has no row of this
            // job changes none of its rows.
            let may_hold = |at: &KeyRange<Timestamp>| (at.min..=at.max).contains(&started_at);
            if keys.commit.is_none() && keys.added_at.as_ref().is_some_and(may_hold) {
                keys.commit = Some(CommitTime { started_at, ended_at: None });
            }
        }
    }

    /// The first instant after all that it has on record of when rows were added. It rests on no
    /// clock, so rows whose time is still open can count as added after it.
    pub fn after_all_added(&self) -> Timestamp {
        let instants = self.segments.iter().flat_map(|SegmentInfo { keys, .. }| {
            [keys.added_at.as_ref().map(|at| at.max), keys.commit.and_then(|it| it.ended_at)]
        });
        let last = instants.flatten().max().unwrap_or_default();
        last.checked_add(SignedDuration::from_micros(1)).unwrap_or(last)
    }

    /// For a manifest that has been published. `None` if it has no open time.
    pub(crate) fn with_times_closed(mut self) -> Option<Self> {
        let now = in_microseconds(Timestamp::now());
        let times = self.segments.iter_mut().filter_map(|segment| segment.keys.commit.as_mut());
        let mut has_changed = false;
        for time in times.filter(|time| time.ended_at.is_none()) {
            time.ended_at = Some(now);
            has_changed = true;
        }
        has_changed.then_some(self)
    }
}
