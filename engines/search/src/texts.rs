//! The texts that a search reads.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use crisol_core::columns;
use crisol_messages::{Result, Value};
use crisol_store::Segment;

use crate::index::{Layout, Page};

pub(crate) trait Texts {
    /// The start of a row's text: all of it, or at least `bytes`. `None` if the row has no value.
    fn start(&mut self, row: usize, bytes: usize) -> Result<Option<&[u8]>>;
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
    fn start(&mut self, row: usize, _: usize) -> Result<Option<&[u8]>> {
        if let Some(texts) = self.array.as_string_opt::<i32>() {
            return Ok(texts.is_valid(row).then(|| texts.value(row).as_bytes()));
        }
        self.written = match columns::value(&self.array, row) {
            Value::Null => return Ok(None),
            Value::List(items) if items.is_empty() => return Ok(None),
            Value::List(items) => items.join("\n"),
            other => other.to_string(),
        };
        Ok(Some(self.written.as_bytes()))
    }
}

/// The `text` column, straight from its pages. Only pages with candidates are read, and each is
/// decoded only as far as it is needed: long documents are where most words turn up.
pub(crate) struct PagedTexts<'a> {
    segment: &'a Segment,
    layout: &'a Layout,
    page: Option<u32>,
    /// The buffers are reused, so they stay in the processor's cache.
    compressed: Vec<u8>,
    decoded: Vec<u8>,
    decoded_length: usize,
    /// Whether most documents will be read whole, so that decoding in steps would be a waste.
    is_scan: bool,
    pub(crate) bytes_decoded: u64,
}

impl<'a> PagedTexts<'a> {
    pub(crate) fn new(segment: &'a Segment, layout: &'a Layout, is_scan: bool) -> Self {
        let (compressed, decoded) = (Vec::new(), Vec::new());
        Self {
            segment,
            layout,
            page: None,
            compressed,
            decoded,
            decoded_length: 0,
            is_scan,
            bytes_decoded: 0,
        }
    }

    fn decode(&mut self, page: &Page, needed: usize) -> Result<()> {
        // LZ4 cannot resume, so each further step goes well beyond the last.
        const GROWTH: usize = 4;
        let wanted =
            if self.is_scan { usize::MAX } else { needed.max(self.decoded_length * GROWTH) };
        let length = wanted.min(page.decoded_bytes);
        if self.decoded.len() < length {
            self.decoded.resize(length, 0);
        }
        let compressed = self.segment.read_bytes(page.compressed.clone(), &mut self.compressed)?;
        match lzzzz::lz4::decompress_partial(compressed, &mut self.decoded[..length], length) {
            Ok(decoded) if decoded == length => self.decoded_length = length,
            _ => {
                return Err(self
                    .segment
                    .damaged(&format_args!("text page {} cannot be decoded", page.number)));
            }
        }
        self.bytes_decoded += length as u64;
        Ok(())
    }
}

impl Texts for PagedTexts<'_> {
    fn start(&mut self, row: usize, bytes: usize) -> Result<Option<&[u8]>> {
        let (page, place) = self.layout.place(row);
        if self.page.replace(page.number) != Some(page.number) {
            self.decoded_length = 0;
        }
        let end = place.start + bytes.min(place.len());
        if self.decoded_length < end {
            self.decode(&page, end)?;
        }
        Ok(Some(&self.decoded[place.start..end]))
    }
}
