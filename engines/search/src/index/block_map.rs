//! Where each document and block is. An index file is made of little-endian 32-bit words:
//!
//! | Part | Words |
//! |---|---|
//! | header | as [`Header`] |
//! | each run of the `text` column | as [`Run`] |
//! | each row | where its text starts in the decoded column, its length, its first block |
//! | each block | where it ends in its document |
//! | each bucket, and one more | where its list starts, after this table |
//!
//! The lists follow.

use std::ops::Range;

use crisol_messages::Result;
use crisol_store::{Run, SideFile};
use fixedbitset::FixedBitSet;

pub(super) const WORD_BYTES: u64 = 4;
const HEADER_WORDS: usize = 5;

/// All that looking grams up needs. A search that finds no block reads no more of the map.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) bucket_bits: u32,
    runs: u32,
    rows: u32,
    pub(super) blocks: u32,
    pub(super) text_bytes: u32,
}

impl Header {
    pub(super) fn read(file: &SideFile, buffer: &mut Vec<u8>) -> Result<Self> {
        let words = words(file.read(0..HEADER_WORDS as u64 * WORD_BYTES, buffer)?);
        let [bucket_bits, runs, rows, blocks, text_bytes] = std::array::from_fn(|at| words[at]);
        Ok(Self { bucket_bits, runs, rows, blocks, text_bytes })
    }

    /// Where the table of buckets starts in the file.
    pub(super) fn table_start(&self) -> u64 {
        let [runs, rows, blocks] = [self.runs, self.rows, self.blocks].map(u64::from);
        (HEADER_WORDS as u64 + runs * 3 + rows * 3 + blocks) * WORD_BYTES
    }

    pub(super) fn lists_start(&self) -> u64 {
        self.table_start() + ((1 << self.bucket_bits) + 1) * WORD_BYTES
    }
}

#[derive(Default)]
pub(crate) struct BlockMap {
    pub(super) runs: Vec<Run>,
    pub(super) rows: Vec<[u32; 3]>,
    pub(super) block_ends: Vec<u32>,
}

pub(super) fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn triples(bytes: &[u8]) -> impl Iterator<Item = [u32; 3]> {
    bytes.as_chunks().0.as_chunks().0.iter().map(|words| words.map(u32::from_le_bytes))
}

impl BlockMap {
    pub(super) fn encode(&self, bucket_bits: u32) -> Vec<u8> {
        let [runs, rows, blocks] =
            [self.runs.len(), self.rows.len(), self.block_ends.len()].map(|n| n as u32);
        let header: [u32; HEADER_WORDS] =
            [bucket_bits, runs, rows, blocks, self.text_bytes() as u32];
        let runs =
            self.runs.iter().flat_map(|run| [run.stored_start, run.stored_end, run.decoded_end]);
        let words = header
            .into_iter()
            .chain(runs)
            .chain([self.rows.as_flattened(), &self.block_ends].concat());
        words.flat_map(u32::to_le_bytes).collect()
    }

    pub(super) fn read(file: &SideFile, header: Header, buffer: &mut Vec<u8>) -> Result<Self> {
        let [runs, rows, blocks] = [header.runs, header.rows, header.blocks].map(|it| it as usize);
        // A part at a time: one large buffer would cost a new process a fresh huge page.
        let mut start = HEADER_WORDS as u64 * WORD_BYTES;
        let mut next = |words: usize| {
            let range = start..start + words as u64 * WORD_BYTES;
            start = range.end;
            range
        };
        let run = |[stored_start, stored_end, decoded_end]: [u32; 3]| Run {
            stored_start,
            stored_end,
            decoded_end,
        };
        Ok(Self {
            runs: triples(file.read(next(runs * 3), buffer)?).map(run).collect(),
            rows: triples(file.read(next(rows * 3), buffer)?).collect(),
            block_ends: words(file.read(next(blocks), buffer)?),
        })
    }

    pub(crate) fn text_bytes(&self) -> usize {
        (0..self.rows.len()).map(|row| self.place(row).len()).sum()
    }

    pub(crate) fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// A document's place in the decoded column.
    pub(crate) fn place(&self, row: usize) -> Range<usize> {
        let [start, length, _] = self.rows[row].map(|word| word as usize);
        start..start + length
    }

    /// Every document has at least one.
    pub(crate) fn blocks_of(&self, row: usize) -> Range<usize> {
        let first_block =
            |row: usize| self.rows.get(row).map_or(self.block_ends.len(), |row| row[2] as usize);
        first_block(row)..first_block(row + 1)
    }

    pub(super) fn blocks_in(&self, rows: &FixedBitSet) -> FixedBitSet {
        let mut blocks = FixedBitSet::with_capacity(self.block_ends.len());
        blocks.insert_range(..);
        rows.zeroes().for_each(|row| blocks.remove_range(self.blocks_of(row)));
        blocks
    }

    /// Leaves in `rows` just those that have one of some blocks.
    pub(super) fn keep_rows_of(&self, blocks: &FixedBitSet, rows: &mut FixedBitSet) {
        rows.clear();
        let mut row = 0;
        for block in blocks.ones() {
            while self.blocks_of(row).end <= block {
                row += 1;
            }
            rows.insert(row);
        }
    }

    /// A block's place in its document, without the line end that follows it.
    pub(crate) fn span(&self, row: usize, block: usize) -> Range<usize> {
        let is_first = block == self.blocks_of(row).start;
        let start = if is_first { 0 } else { self.block_ends[block - 1] as usize + 1 };
        start..self.block_ends[block] as usize
    }
}
