//! Sharing the curve out among the tasks that cut drafts into tiles.

use std::ops::Range;

use arrow_array::RecordBatch;
use crisol_ingest::compaction::SEGMENT_SOURCE_BYTES;
use crisol_messages::Result;
use crisol_store::SegmentInfo;
use serde::{Deserialize, Serialize};

use crate::segments::Staged;
use crate::tiles::{Arranged, Curve, MILESTONE_ROWS, Rank, TILE_ROWS};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Stretch {
    ranks: Range<Rank>,
    /// Each with the rows that may lie within it.
    pub(crate) drafts: Vec<(SegmentInfo, Range<u32>)>,
}

pub(crate) fn stretches(drafts: &[Staged], cores: usize) -> Vec<Stretch> {
    const TASK_ROWS_MAX: u64 = 4 * TILE_ROWS;
    let rows: u64 = drafts.iter().map(|draft| draft.info.rows).sum();
    let bytes: u64 = drafts.iter().map(|draft| draft.info.source_bytes).sum();
    let count = rows.div_ceil(TASK_ROWS_MAX).max(bytes.div_ceil(2 * SEGMENT_SOURCE_BYTES)) as usize;
    let count =
        count.next_multiple_of(cores.max(1)).min(count.max(rows.div_ceil(TILE_ROWS) as usize));
    let mut milestones =
        Vec::from_iter(drafts.iter().flat_map(|draft| draft.milestones.iter().copied()));
    milestones.sort_unstable();
    let start = |task: usize| {
        milestones.get(milestones.len() * task / count).copied().unwrap_or((u64::MAX, 0))
    };
    let stretch = |task: usize| {
        let ranks = start(task)..start(task + 1);
        let rows_of = |Staged { info, milestones, .. }: &Staged| {
            let first = milestones.partition_point(|rank| *rank <= ranks.start).saturating_sub(1)
                * MILESTONE_ROWS;
            let end = milestones.partition_point(|rank| *rank < ranks.end) * MILESTONE_ROWS;
            (first < end).then(|| (info.clone(), first as u32..end.min(info.rows as usize) as u32))
        };
        Stretch { drafts: drafts.iter().filter_map(rows_of).collect(), ranks }
    };
    (0..count).map(stretch).filter(|stretch| !stretch.drafts.is_empty()).collect()
}

impl Stretch {
    /// From the rows that were read of its drafts.
    pub(crate) fn tiles(&self, batch: &RecordBatch, curve: Curve) -> Result<Vec<Arranged>> {
        let mut ranked = curve.ranked(batch)?;
        ranked.retain(|(rank, _)| self.ranks.contains(rank));
        let tiles = ranked.len().div_ceil(TILE_ROWS as usize).max(1);
        ranked
            .chunks(ranked.len().div_ceil(tiles).max(1))
            .map(|tile| Arranged::pick(batch, tile))
            .collect()
    }
}
