//! Reading a column of long texts a page at a time, so that each is used while the processor's cache
//! still has it, and memory does not grow with the segment.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use crisol_messages::Result;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader as _};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::page_index::offset_index::PageLocation;
use parquet::file::serialized_reader::SerializedPageReader;

use crate::{Segment, decode};

/// The pages of a column of plain values that are never null.
pub(crate) struct PlainColumn {
    segment: Segment,
    pub(crate) chunk: ColumnChunkMetaData,
    pub(crate) places: Vec<PageLocation>,
}

impl PlainColumn {
    pub(crate) fn open(segment: &Segment, name: &str) -> Result<Self> {
        let footer = segment.footer()?;
        if segment.is_partial() {
            segment.fetch_ahead(decode::ranges_to_read(footer, &[name], None))?;
        }
        let (chunk, places) =
            Self::find(footer.metadata(), name).ok_or_else(|| segment.failure(&unexpected()))?;
        Ok(Self { segment: segment.clone(), chunk, places })
    }

    fn find(
        footer: &ParquetMetaData,
        name: &str,
    ) -> Option<(ColumnChunkMetaData, Vec<PageLocation>)> {
        let [group] = footer.row_groups() else { return None };
        let mut chunks = group.columns().iter().enumerate();
        let (position, chunk) = chunks.find(|(_, chunk)| chunk.column_path().parts() == [name])?;
        let places = footer.page_index_for_row_group(0).page_locations(position)?.clone();
        (chunk.column_descr().max_def_level() == 0).then(|| (chunk.clone(), places))
    }

    /// `chunk` is its own, or that with another compression.
    pub(crate) fn pages(
        &self,
        chunk: &ColumnChunkMetaData,
    ) -> Result<SerializedPageReader<Segment>, ParquetError> {
        let (file, rows) = (Arc::new(self.segment.clone()), self.segment.info().rows.try_into()?);
        SerializedPageReader::new(file, chunk, rows, Some(self.places.clone()))
    }
}

/// A page's bytes, and where each value is in them. With no levels before them, plain values are each a
/// 32-bit length and that many bytes.
pub(crate) fn plain_values(page: Page) -> Result<(Bytes, Vec<Range<usize>>), ParquetError> {
    let Page::DataPage { buf, encoding: Encoding::PLAIN, .. } = page else {
        return Err(unexpected());
    };
    let (mut values, mut at) = (Vec::new(), 0);
    while at < buf.len() {
        let length = buf[at..].first_chunk().ok_or_else(unexpected)?;
        let start = at + length.len();
        at = start + u32::from_le_bytes(*length) as usize;
        values.push(start..at);
    }
    if at == buf.len() { Ok((buf, values)) } else { Err(unexpected()) }
}

pub(crate) fn unexpected() -> ParquetError {
    ParquetError::General("a text column is not laid out as Crisol writes it".to_owned())
}

/// Gives values as they are stored. It is fastest when their rows ascend.
pub struct PageReader<'a> {
    segment: &'a Segment,
    column: PlainColumn,
    pages: SerializedPageReader<Segment>,
    next_page: usize,
    page: Bytes,
    first_row: usize,
    values: Vec<Range<usize>>,
}

impl<'a> PageReader<'a> {
    pub fn new(segment: &'a Segment, name: &str) -> Result<Self> {
        let column = PlainColumn::open(segment, name)?;
        let pages = column.pages(&column.chunk).map_err(|cause| segment.failure(&cause))?;
        let (page, values) = Default::default();
        Ok(Self { segment, column, pages, next_page: 0, page, first_row: 0, values })
    }

    pub fn value(&mut self, row: usize) -> Result<&[u8]> {
        if !(self.first_row..self.first_row + self.values.len()).contains(&row) {
            self.turn_to(row).map_err(|cause| self.segment.failure(&cause))?;
        }
        let place = self.values.get(row - self.first_row).cloned();
        place.map(|place| &self.page[place]).ok_or_else(|| self.segment.failure(&unexpected()))
    }

    fn turn_to(&mut self, row: usize) -> Result<(), ParquetError> {
        let places = &self.column.places;
        let started = places.partition_point(|place| place.first_row_index <= row as i64);
        let number = started.checked_sub(1).ok_or_else(unexpected)?;
        if number < self.next_page {
            (self.pages, self.next_page) = (self.column.pages(&self.column.chunk)?, 0);
        }
        (self.next_page..number).try_for_each(|_| self.pages.skip_next_page())?;
        // Freed first, so that the next page takes its place.
        (self.page, self.values) = Default::default();
        (self.page, self.values) =
            plain_values(self.pages.get_next_page()?.ok_or_else(unexpected)?)?;
        (self.next_page, self.first_row) = (number + 1, places[number].first_row_index.try_into()?);
        Ok(())
    }
}
