//! The texts that a search reads.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use crisol_fusion::Tally;
use crisol_messages::{Result, Value};
use crisol_store::{PageReader, RunReader, Segment, columns, shared_lines};
use fixedbitset::FixedBitSet;

use crate::context::MARGIN_BYTES;
use crate::index::BlockMap;

pub(crate) trait Texts {
    /// As much of a range as a row's text has. `None` if the row has no value.
    fn part(&mut self, row: usize, range: Range<usize>) -> Result<Option<&[u8]>>;
}

/// A list has an item to a line.
pub(crate) fn searched_text(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::List(items) if items.is_empty() => None,
        list @ Value::List(_) => Some(list.into_items().join("\n")),
        other => Some(other.to_string()),
    }
}

/// Any column, already decoded.
pub(crate) struct ColumnTexts {
    array: ArrayRef,
    written: String,
}

impl ColumnTexts {
    pub(crate) fn new(array: ArrayRef) -> Self {
        Self { array, written: String::new() }
    }
}

impl Texts for ColumnTexts {
    fn part(&mut self, row: usize, range: Range<usize>) -> Result<Option<&[u8]>> {
        let text = match self.array.as_string_opt::<i32>() {
            Some(texts) if texts.is_valid(row) => texts.value(row),
            _ => {
                let Some(text) = searched_text(columns::value(&self.array, row)) else {
                    return Ok(None);
                };
                self.written = text;
                &self.written
            }
        };
        Ok(text.as_bytes().get(range.start..range.end.min(text.len())))
    }
}

/// The `text` column, decoded only around the blocks that are asked for.
pub(crate) struct IndexedTexts<'a> {
    block_map: &'a BlockMap,
    reader: RunReader<'a>,
    bytes_examined: usize,
}

impl<'a> IndexedTexts<'a> {
    /// `is_scan` says that nearly all of it will be read.
    pub(crate) fn new(
        segment: &'a Segment,
        block_map: &'a BlockMap,
        is_scan: bool,
    ) -> Result<Self> {
        let reader = RunReader::new(segment, block_map.runs(), is_scan)?;
        Ok(Self { block_map, reader, bytes_examined: 0 })
    }

    /// From a bucket, fetches at once the given blocks of the rows, or else all their text.
    pub(crate) fn fetch_ahead(
        &self,
        rows: &FixedBitSet,
        blocks: Option<&FixedBitSet>,
    ) -> Result<()> {
        let map = self.block_map;
        let of_row = |row| {
            let text = map.place(row);
            let wanted = map.blocks_of(row).filter(move |&block| blocks.is_none_or(|it| it[block]));
            // A match's context may reach past its block.
            wanted.map(move |block| {
                let span = map.span(row, block);
                text.start + span.start.saturating_sub(MARGIN_BYTES)
                    ..text.end.min(text.start + span.end + MARGIN_BYTES)
            })
        };
        self.reader.fetch_ahead(rows.ones().flat_map(of_row))
    }

    pub(crate) fn count(&self, tally: &mut Tally) {
        let [examined, all] =
            [self.bytes_examined, self.block_map.text_bytes()].map(|it| it as u64);
        count_bytes(tally, [self.reader.bytes_decoded(), examined, all]);
    }
}

pub(crate) fn count_bytes(tally: &mut Tally, [decoded, examined, all]: [u64; 3]) {
    tally.count("bytes_decoded", decoded);
    // The same text can be examined several times.
    tally.count("bytes_examined", examined.min(all));
    tally.count("bytes_skipped", all.saturating_sub(examined));
}

impl Texts for IndexedTexts<'_> {
    fn part(&mut self, row: usize, range: Range<usize>) -> Result<Option<&[u8]>> {
        let text = self.block_map.place(row);
        let part = text.start + range.start..text.start + range.end.min(text.len());
        self.bytes_examined += part.len();
        self.reader.read(part).map(Some)
    }
}

/// The documents' sources, a page of the segment at a time.
pub(crate) struct SourceTexts<'a> {
    stored: PageReader<'a>,
    /// Set if the sources share lines with them.
    texts: Option<IndexedTexts<'a>>,
    restored: Vec<u8>,
    restored_row: Option<usize>,
}

impl<'a> SourceTexts<'a> {
    pub(crate) fn new(stored: PageReader<'a>, texts: Option<IndexedTexts<'a>>) -> Self {
        Self { stored, texts, restored: Vec::new(), restored_row: None }
    }
}

impl Texts for SourceTexts<'_> {
    fn part(&mut self, row: usize, range: Range<usize>) -> Result<Option<&[u8]>> {
        let mut source = self.stored.value(row)?;
        if let Some(texts) = self.texts.as_mut().filter(|_| shared_lines::has_any(source)) {
            if self.restored_row.replace(row) != Some(row) {
                let text = texts.part(row, 0..usize::MAX)?.unwrap_or_default();
                shared_lines::restore(source, text, &mut self.restored)?;
            }
            source = &self.restored;
        }
        Ok(source.get(range.start..range.end.min(source.len())))
    }
}
