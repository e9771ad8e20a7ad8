//! The n-gram index of a segment's `text`: for each 4-gram, each word of three letters and each
//! length of a run of digits, the blocks that hold it.
//!
//! A block is whole lines of one document, about 4 KB of them. Nearly every pattern matches within
//! a line, so all that it requires must be in one block, and blocks need no overlap.

mod block_map;
mod build;
mod grams;
mod lookup;
mod plan;
mod postings;

use crisol_messages::Result;
use crisol_store::{DatasetKind, Segment, SegmentInfo, SideIndex};

pub(crate) use self::block_map::BlockMap;
pub(crate) use self::build::TEXT;
pub(crate) use self::grams::GAP;
pub(crate) use self::lookup::{Candidates, Lookup, ManyLines};
pub(crate) use self::plan::{LineNeed, Requirement};

pub struct NgramIndex;

impl SideIndex for NgramIndex {
    fn name(&self) -> &'static str {
        "ngrams"
    }

    /// Raise it on any change to the folding, the hash, the layout or the postings.
    fn version(&self) -> u32 {
        4
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Documents
    }

    /// The block map, if about half of the source is text.
    fn head_bytes(&self, segment: &SegmentInfo) -> u64 {
        segment.rows * 16 + segment.source_bytes / 600
    }

    fn build(&self, segment: &Segment) -> Result<Vec<u8>> {
        build::build(segment)
    }
}
