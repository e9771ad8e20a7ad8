//! From what a pattern requires to the documents and blocks that may match.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crisol_messages::{Error, ErrorCode, Result};
use crisol_store::SideFile;
use fixedbitset::FixedBitSet;

use super::block_map::{BlockMap, Header, WORD_BYTES};
use super::grams::Gram;
use super::plan::{LineNeed, Need, Requirement};
use super::{grams, postings};

/// More grams of one string rule out next to nothing.
const GRAMS_PER_STRING_MAX: usize = 24;
const GRAMS_PER_BATCH: usize = 4;
/// With more candidates than this, a batch of grams that ruled out few is no reason to stop.
const BLOCKS_WORTH_FETCHING_MAX: usize = 16;

/// For more parts of lines, reading the whole index is quicker than reading each list.
const PARTS_READ_ONE_BY_ONE_MAX: usize = 64;
/// Looking up so many parts, or joining them into so many lines, takes about as long as reading the
/// text of a block, or as looking up a part.
const PARTS_PER_BLOCK: usize = 2;
const LINES_PER_PART: usize = 16;

/// Needs of lines that share their parts, as names share their words. Each part is looked up once.
#[derive(Default)]
pub(crate) struct ManyLines {
    parts: Vec<LineNeed>,
    numbers: HashMap<LineNeed, usize>,
    lines: Vec<Vec<usize>>,
}

impl ManyLines {
    /// A line that needs all of some parts. The rarest had best come first.
    pub(crate) fn add(&mut self, parts: impl IntoIterator<Item = LineNeed>) {
        let number = |part| {
            *self.numbers.entry(part).or_insert_with_key(|part| {
                self.parts.push(part.clone());
                self.parts.len() - 1
            })
        };
        self.lines.push(parts.into_iter().map(number).collect());
    }
}

pub(crate) struct Lookup<'a> {
    file: &'a SideFile,
    header: Header,
    buffer: Vec<u8>,
}

pub(crate) struct Candidates {
    pub(crate) rows: FixedBitSet,
    /// Set if every match lies within one of these blocks.
    blocks: Option<FixedBitSet>,
    is_within_lines: bool,
}

impl Candidates {
    pub(crate) fn blocks(&self) -> Option<&FixedBitSet> {
        self.blocks.as_ref()
    }

    /// The stretches of a document that must be searched, or `None` for all of it at once.
    /// Block by block, a search that needs one match decodes nothing after it.
    pub(crate) fn spans(&self, block_map: &BlockMap, row: usize) -> Option<Vec<Range<usize>>> {
        if !self.rows[row] {
            return Some(Vec::new());
        }
        let is_candidate = |&block: &usize| self.blocks.as_ref().is_none_or(|it| it[block]);
        let blocks = block_map.blocks_of(row).filter(is_candidate);
        self.is_within_lines.then(|| blocks.map(|block| block_map.span(row, block)).collect())
    }
}

impl<'a> Lookup<'a> {
    pub(crate) fn open(file: &'a SideFile) -> Result<Self> {
        let mut buffer = Vec::new();
        Ok(Self { file, header: Header::read(file, &mut buffer)?, buffer })
    }

    pub(crate) fn block_map(&mut self) -> Result<Arc<BlockMap>> {
        self.file.parsed(|| BlockMap::read(self.file, self.header, &mut self.buffer))
    }

    pub(crate) fn text_bytes(&self) -> u64 {
        self.header.text_bytes.into()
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
        let is_within_lines = requirement.is_within_lines;
        let is_one_line = is_within_lines && matches!(requirement.need, Need::Leaf(_));
        Ok(Candidates { rows, blocks: last_blocks.filter(|_| is_one_line), is_within_lines })
    }

    /// Keeps the rows that have a block that may meet `line`, and gives those blocks.
    pub(crate) fn narrow_rows(
        &mut self,
        line: &LineNeed,
        rows: &mut FixedBitSet,
    ) -> Result<FixedBitSet> {
        let mut blocks = FixedBitSet::with_capacity(self.header.blocks as usize);
        match rows.is_full() {
            true => blocks.insert_range(..),
            false => blocks = self.block_map()?.blocks_in(rows),
        }
        narrow(line, &mut blocks, &mut |string, blocks| self.narrow_blocks(string, blocks))?;
        match blocks.is_clear() {
            true => rows.clear(),
            false => self.block_map()?.keep_rows_of(&blocks, rows),
        }
        Ok(blocks)
    }

    /// The same for any of many lines. `None` if reading the text would be quicker.
    pub(crate) fn narrow_rows_to_any(
        &mut self,
        lines: &ManyLines,
        rows: &mut FixedBitSet,
    ) -> Result<Option<FixedBitSet>> {
        let block_map = self.block_map()?;
        let all = block_map.blocks_in(rows);
        let work = lines.parts.len() + lines.lines.len() / LINES_PER_PART;
        if work > PARTS_READ_ONE_BY_ONE_MAX.max(all.count_ones(..) * PARTS_PER_BLOCK) {
            return Ok(None);
        }
        let mut buffer = Vec::new();
        let parts_max =
            if self.file.is_partial() { GRAMS_PER_BATCH } else { PARTS_READ_ONE_BY_ONE_MAX };
        let whole = (lines.parts.len() > parts_max)
            .then(|| WholeIndex::read(self.file, self.header, &mut buffer));
        let whole = whole.transpose()?;
        let mut by_part: Vec<Option<FixedBitSet>> = vec![None; lines.parts.len()];
        let (mut any, mut by_line) = (FixedBitSet::with_capacity(all.len()), all.clone());
        for line in &lines.lines {
            by_line.clone_from(&all);
            for &part in line {
                let blocks = match &mut by_part[part] {
                    Some(blocks) => blocks,
                    unknown => {
                        let blocks = unknown.insert(all.clone());
                        narrow(&lines.parts[part], blocks, &mut |string, blocks| match &whole {
                            Some(whole) => whole.narrow_blocks(string, blocks),
                            None => self.narrow_blocks(string, blocks),
                        })?;
                        blocks
                    }
                };
                by_line.intersect_with(blocks);
                if by_line.is_clear() {
                    break;
                }
            }
            any.union_with(&by_line);
        }
        block_map.keep_rows_of(&any, rows);
        Ok(Some(any))
    }

    fn narrow_blocks(&mut self, string: &[u8], blocks: &mut FixedBitSet) -> Result<()> {
        let grams = string.array_windows().step_by(string.len().div_ceil(GRAMS_PER_STRING_MAX));
        if !self.file.is_partial() {
            let lists = self.lists_of(grams)?;
            return self.narrow_by(lists, blocks);
        }
        // From a bucket each gram costs two requests, and a block one. Leaving grams out is always
        // sound, so they are asked a few at a time, from all over the string, while they pay.
        let grams = Vec::from_iter(grams);
        let batches = grams.len().div_ceil(GRAMS_PER_BATCH);
        for first in 0..batches {
            let before = blocks.count_ones(..);
            if before <= GRAMS_PER_BATCH {
                break;
            }
            let batch = Vec::from_iter(grams.iter().skip(first).step_by(batches));
            self.file.fetch_ahead(batch.iter().map(|gram| self.entry_of(gram)))?;
            let lists = self.lists_of(batch.into_iter().copied())?;
            self.file.fetch_ahead(lists.iter().cloned())?;
            self.narrow_by(lists, blocks)?;
            let after = blocks.count_ones(..);
            if after + GRAMS_PER_BATCH > before && after <= BLOCKS_WORTH_FETCHING_MAX {
                break;
            }
        }
        Ok(())
    }

    /// Where the lists are that can rule a block out, shortest first.
    fn lists_of<'g>(&mut self, grams: impl Iterator<Item = &'g Gram>) -> Result<Vec<Range<u64>>> {
        let mut lists = Vec::new();
        for gram in grams {
            let list = self.list_of(gram)?;
            match list.end.checked_sub(list.start).ok_or_else(damaged)? as usize {
                0 => return Ok(vec![list]),
                postings::UNLISTED_BYTES => {}
                _ => lists.push(list),
            }
        }
        lists.sort_by_key(|list| list.end - list.start);
        Ok(lists)
    }

    fn narrow_by(&mut self, lists: Vec<Range<u64>>, blocks: &mut FixedBitSet) -> Result<()> {
        for list in lists {
            if blocks.is_clear() {
                break;
            }
            let list =
                if list.is_empty() { &[] } else { self.file.read(list, &mut self.buffer)? };
            postings::intersect(blocks, list).ok_or_else(damaged)?;
        }
        Ok(())
    }

    /// Where the table says where the gram's list starts and ends.
    fn entry_of(&self, gram: &Gram) -> Range<u64> {
        let bucket = grams::bucket(gram, self.header.bucket_bits);
        let start = self.header.table_start() + u64::from(bucket) * WORD_BYTES;
        start..start + 2 * WORD_BYTES
    }

    fn list_of(&mut self, gram: &Gram) -> Result<Range<u64>> {
        let (ends, _) = self.file.read(self.entry_of(gram), &mut self.buffer)?.as_chunks();
        let place = |offset| self.header.lists_start() + u64::from(u32::from_le_bytes(offset));
        Ok(place(ends[0])..place(ends[1]))
    }
}

fn damaged() -> Error {
    Error::new(ErrorCode::DamagedIndex, "a list of blocks is damaged")
}

/// Every list of an index, in memory.
struct WholeIndex<'a> {
    bucket_bits: u32,
    table: &'a [[u8; WORD_BYTES as usize]],
    lists: &'a [u8],
}

impl<'a> WholeIndex<'a> {
    fn read(file: &'a SideFile, header: Header, buffer: &'a mut Vec<u8>) -> Result<Self> {
        let (table_start, lists_start) = (header.table_start(), header.lists_start());
        let last = file.read(lists_start - WORD_BYTES..lists_start, buffer)?.first_chunk().copied();
        let end = lists_start + u64::from(u32::from_le_bytes(last.ok_or_else(damaged)?));
        let (table, lists) =
            file.read(table_start..end, buffer)?.split_at((lists_start - table_start) as usize);
        Ok(Self { bucket_bits: header.bucket_bits, table: table.as_chunks().0, lists })
    }

    /// With every list's length at hand, the few shortest do nearly all that the others would.
    fn narrow_blocks(&self, string: &[u8], blocks: &mut FixedBitSet) -> Result<()> {
        const LISTS_MAX: usize = 4;
        let list = |gram| {
            let bucket = grams::bucket(gram, self.bucket_bits) as usize;
            let [start, end] = [bucket, bucket + 1].map(|at| u32::from_le_bytes(self.table[at]));
            self.lists.get(start as usize..end as usize).ok_or_else(damaged)
        };
        let mut lists = string.array_windows().map(list).collect::<Result<Vec<_>>>()?;
        lists.retain(|list| list.len() != postings::UNLISTED_BYTES);
        lists.sort_unstable_by_key(|list| list.len());
        for list in lists.iter().take(LISTS_MAX) {
            postings::intersect(blocks, list).ok_or_else(damaged)?;
            if blocks.is_clear() {
                break;
            }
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
