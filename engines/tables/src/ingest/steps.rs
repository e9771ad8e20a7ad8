//! What the workers are told: the step of each round, and the work of its tasks.

use std::ops::Range;

use crisol_fusion::Parcel;
use crisol_ingest::TableOptions;
use crisol_messages::work::Unit;
use crisol_messages::{Payload, Reading, Warning};
use crisol_store::SegmentInfo;
use serde::{Deserialize, Serialize};

use super::typing::ColumnRules;
use crate::files::{Format, Part};
use crate::model::Sample;
use crate::request::Method;
use crate::schema::TableSchema;
use crate::stretches::Stretch;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Step {
    Read(ReadStep),
    Rewrite(Rewrite),
    Sample(Clustering, Sample),
    Train(Training),
    /// With the report and its schema, and the commit that waits for it.
    Skipping(Parcel, Parcel),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ReadStep {
    pub(super) reading: Reading,
    pub(super) options: TableOptions,
    /// What the files are expected to join.
    pub(super) schema: TableSchema,
    /// There are enough rows to be tiled, if they have points or clusters.
    pub(super) is_large: bool,
    /// Of `NewFiles`.
    pub(super) new_files: Parcel,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Piece {
    pub(super) format: Format,
    pub(super) part: Part,
    pub(super) first_row: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Rewrite {
    pub(super) schema: TableSchema,
    pub(super) reading: Reading,
    pub(super) is_draft: bool,
    pub(super) is_in_row_order: bool,
    /// In place of the stored one.
    pub(super) new_model: Option<Parcel>,
    /// Of a `TableUpdate`.
    pub(super) update: Parcel,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum RewriteTask {
    Read(Piece, ColumnRules),
    /// A stored segment, without the rows whose `_row` is in these ranges.
    Reshape(Box<SegmentInfo>, Vec<Range<i64>>),
    Merge(Vec<SegmentInfo>),
    Tile(Stretch),
}

impl RewriteTask {
    pub(super) fn into_unit(self) -> Unit {
        let (key, bytes) = match &self {
            Self::Read(piece, _) => (piece.first_row as u64, piece.part.bytes),
            Self::Reshape(segment, _) => (segment.key(), segment.source_bytes),
            Self::Merge(small) => (small[0].key(), small.iter().map(|it| it.source_bytes).sum()),
            Self::Tile(Stretch { drafts, .. }) => {
                let bytes = |(draft, rows): &(SegmentInfo, Range<u32>)| {
                    draft.source_bytes / draft.rows * rows.len() as u64
                };
                (drafts[0].0.key() ^ u64::from(drafts[0].1.start), drafts.iter().map(bytes).sum())
            }
        };
        Unit { key, bytes, work: Payload::new(self) }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Clustering {
    pub(super) method: Method,
    pub(super) seed: u64,
    /// With the new column's name.
    pub(super) schema: TableSchema,
    pub(super) warnings: Vec<Warning>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Training {
    pub(super) clustering: Clustering,
    pub(super) sample: Parcel,
    pub(super) examples: Parcel,
}
