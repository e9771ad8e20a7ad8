//! From what a pattern requires to the documents and blocks that may match.

use std::ops::Range;
use std::sync::Arc;

use crisol_messages::{Error, ErrorCode, Result};
use crisol_store::SideFile;
use fixedbitset::FixedBitSet;

use super::block_map::{BlockMap, WORD_BYTES};
use super::plan::{LineNeed, Need, Requirement};
use super::{grams, postings};

/// More grams of one string rule out next to nothing.
const GRAMS_PER_STRING_MAX: usize = 24;

pub(crate) struct Lookup<'a> {
    file: &'a SideFile,
    block_map: Arc<BlockMap>,
    buffer: Vec<u8>,
}

pub(crate) struct Candidates {
    pub(crate) rows: FixedBitSet,
    /// Set if every match lies within one of these blocks.
    blocks: Option<FixedBitSet>,
}

impl Candidates {
    pub(crate) fn has_blocks(&self) -> bool {
        self.blocks.is_some()
    }

    /// The stretches of a document that must be searched, or `None` for all of it.
    pub(crate) fn spans(&self, block_map: &BlockMap, row: usize) -> Option<Vec<Range<usize>>> {
        if !self.rows[row] {
            return Some(Vec::new());
        }
        let blocks = self.blocks.as_ref()?;
        Some(
            block_map
                .blocks_of(row)
                .filter(|&block| blocks[block])
                .map(|block| block_map.span(row, block))
                .collect(),
        )
    }
}

impl<'a> Lookup<'a> {
    pub(crate) fn open(file: &'a SideFile) -> Result<Self> {
        let mut buffer = Vec::new();
        Ok(Self { file, block_map: file.parsed(|| BlockMap::read(file, &mut buffer))?, buffer })
    }

    pub(crate) fn block_map(&self) -> Arc<BlockMap> {
        self.block_map.clone()
    }

    /// The candidates among `rows`.
    pub(crate) fn candidates(
        &mut self,
        requirement: &Requirement,
        rows: &FixedBitSet,
    ) -> Result<Candidates> {
        let (mut rows, mut last_blocks) = (rows.clone(), None);
        narrow(&requirement.need, &mut rows, &mut |line, rows| {
            last_blocks = Some(self.narrow_rows(line, rows)?);
            Ok(())
        })?;
        let is_one_line = requirement.is_within_lines && matches!(requirement.need, Need::Leaf(_));
        Ok(Candidates { rows, blocks: last_blocks.filter(|_| is_one_line) })
    }

    /// Keeps the rows that have a block that may meet `line`, and gives those blocks.
    pub(crate) fn narrow_rows(
        &mut self,
        line: &LineNeed,
        rows: &mut FixedBitSet,
    ) -> Result<FixedBitSet> {
        let mut blocks = FixedBitSet::with_capacity(self.block_map.block_ends.len());
        blocks.insert_range(..);
        rows.zeroes().for_each(|row| blocks.remove_range(self.block_map.blocks_of(row)));
        narrow(line, &mut blocks, &mut |string, blocks| self.narrow_blocks(string, blocks))?;

        rows.clear();
        let mut row = 0;
        for block in blocks.ones() {
            while self.block_map.blocks_of(row).end <= block {
                row += 1;
            }
            rows.insert(row);
        }
        Ok(blocks)
    }

    fn narrow_blocks(&mut self, string: &[u8], blocks: &mut FixedBitSet) -> Result<()> {
        for gram in string.array_windows().step_by(string.len().div_ceil(GRAMS_PER_STRING_MAX)) {
            if blocks.is_clear() {
                break;
            }
            let entry = self.block_map.table_start()
                + u64::from(grams::bucket(gram, self.block_map.bucket_bits)) * WORD_BYTES;
            let (ends, _) =
                self.file.read(entry..entry + 2 * WORD_BYTES, &mut self.buffer)?.as_chunks();
            let place =
                |offset| self.block_map.lists_start() + u64::from(u32::from_le_bytes(offset));
            let [start, end] = [ends[0], ends[1]].map(place);
            postings::intersect(blocks, self.file.read(start..end, &mut self.buffer)?).ok_or_else(
                || Error::new(ErrorCode::DamagedIndex, "a list of blocks is damaged"),
            )?;
        }
        Ok(())
    }
}

/// Takes out of `kept` what cannot meet a need, given a way to do that for a leaf.
fn narrow<T>(
    need: &Need<T>,
    kept: &mut FixedBitSet,
    narrow_leaf: &mut dyn FnMut(&T, &mut FixedBitSet) -> Result<()>,
) -> Result<()> {
    match need {
        _ if kept.is_clear() => Ok(()),
        Need::Leaf(leaf) => narrow_leaf(leaf, kept),
        Need::All(parts) => parts.iter().try_for_each(|part| narrow(part, kept, narrow_leaf)),
        Need::OneOf(parts) => {
            let mut any = FixedBitSet::with_capacity(kept.len());
            for part in parts {
                let mut by_part = kept.clone();
                narrow(part, &mut by_part, narrow_leaf)?;
                any.union_with(&by_part);
            }
            *kept = any;
            Ok(())
        }
    }
}
