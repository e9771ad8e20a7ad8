//! Where each document and block is. An index file is made of little-endian 32-bit words:
//!
//! | Part | Words |
//! |---|---|
//! | header | bucket bits, pages, rows, blocks |
//! | each page | start and end in the segment, decoded length |
//! | each row | page, offset in it, length, first block |
//! | each block | where it ends in its document |
//! | each bucket, and one more | where its list starts, after this table |
//!
//! The lists follow.

use std::ops::Range;

use crisol_messages::Result;
use crisol_store::SideFile;

pub(super) const WORD_BYTES: u64 = 4;
const HEADER_WORDS: usize = 4;

#[derive(Default)]
pub(crate) struct Layout {
    pub(super) bucket_bits: u32,
    pub(super) pages: Vec<[u32; 3]>,
    pub(super) rows: Vec<[u32; 4]>,
    pub(super) block_ends: Vec<u32>,
}

pub(crate) struct Page {
    pub(crate) number: u32,
    pub(crate) compressed: Range<u64>,
    pub(crate) decoded_bytes: usize,
}

pub(super) fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

impl Layout {
    pub(super) fn encode(&self) -> Vec<u8> {
        let [pages, rows, blocks] =
            [self.pages.len(), self.rows.len(), self.block_ends.len()].map(|n| n as u32);
        let header: [u32; HEADER_WORDS] = [self.bucket_bits, pages, rows, blocks];
        let parts =
            [&header, self.pages.as_flattened(), self.rows.as_flattened(), &self.block_ends];
        parts.concat().into_iter().flat_map(u32::to_le_bytes).collect()
    }

    pub(super) fn read(file: &SideFile, buffer: &mut Vec<u8>) -> Result<Self> {
        let mut at = 0;
        let mut next = |count: u64| {
            let start = at;
            at += count * WORD_BYTES;
            file.read(start..at, buffer).map(words)
        };
        let header = next(HEADER_WORDS as u64)?;
        Ok(Self {
            bucket_bits: header[0],
            pages: next(u64::from(header[1]) * 3)?.as_chunks().0.to_vec(),
            rows: next(u64::from(header[2]) * 4)?.as_chunks().0.to_vec(),
            block_ends: next(u64::from(header[3]))?,
        })
    }

    /// Where the table of buckets starts in the file.
    pub(super) fn table_start(&self) -> u64 {
        (HEADER_WORDS + self.pages.len() * 3 + self.rows.len() * 4 + self.block_ends.len()) as u64
            * WORD_BYTES
    }

    pub(super) fn lists_start(&self) -> u64 {
        self.table_start() + ((1 << self.bucket_bits) + 1) * WORD_BYTES
    }

    /// A document's page, and its place in the decoded page.
    pub(crate) fn place(&self, row: usize) -> (Page, Range<usize>) {
        let [number, offset, length, _] = self.rows[row];
        let [start, end, decoded_bytes] = self.pages[number as usize];
        let page = Page {
            number,
            compressed: start.into()..end.into(),
            decoded_bytes: decoded_bytes as usize,
        };
        (page, offset as usize..(offset + length) as usize)
    }

    /// Every document has at least one.
    pub(super) fn blocks_of(&self, row: usize) -> Range<usize> {
        let first_block =
            |row: usize| self.rows.get(row).map_or(self.block_ends.len(), |row| row[3] as usize);
        first_block(row)..first_block(row + 1)
    }

    /// A block's place in its document, without the line end that follows it.
    pub(super) fn span(&self, row: usize, block: usize) -> Range<usize> {
        let is_first = block == self.blocks_of(row).start;
        let start = if is_first { 0 } else { self.block_ends[block - 1] as usize + 1 };
        start..self.block_ends[block] as usize
    }
}
