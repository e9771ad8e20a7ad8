//! The texts that a search reads.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use crisol_messages::{Result, Value};
use crisol_store::{RunReader, columns};

use crate::index::BlockMap;

pub(crate) trait Texts {
    /// As much of a range as a row's text has. `None` if the row has no value.
    fn part(&mut self, row: usize, range: Range<usize>) -> Result<Option<&[u8]>>;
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
                self.written = match columns::value(&self.array, row) {
                    Value::Null => return Ok(None),
                    Value::List(items) if items.is_empty() => return Ok(None),
                    list @ Value::List(_) => list.into_items().join("\n"),
                    other => other.to_string(),
                };
                &self.written
            }
        };
        Ok(text.as_bytes().get(range.start..range.end.min(text.len())))
    }
}

/// The `text` column, decoded only around the blocks that are asked for.
pub(crate) struct IndexedTexts<'a> {
    pub(crate) block_map: &'a BlockMap,
    pub(crate) reader: RunReader<'a>,
    pub(crate) bytes_examined: usize,
}

impl Texts for IndexedTexts<'_> {
    fn part(&mut self, row: usize, range: Range<usize>) -> Result<Option<&[u8]>> {
        let text = self.block_map.place(row);
        let part = text.start + range.start..text.start + range.end.min(text.len());
        self.bytes_examined += part.len();
        self.reader.read(part).map(Some)
    }
}
