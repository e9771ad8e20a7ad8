//! Where a text column's values lie in the file, for an index that goes straight to them.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use crisol_messages::Result;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::Page;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use crate::Segment;

/// One page of a required text column with [`crate::ColumnLayout::Plain`].
pub struct PlainPage {
    /// Its place in the file: one raw LZ4 block, with no header.
    pub compressed: Range<u64>,
    pub decoded: Bytes,
    /// Each row's place in `decoded`.
    pub values: Vec<Range<usize>>,
}

impl Segment {
    /// Visits a column's pages in order.
    pub fn for_each_page(&self, column: &str, visit: impl FnMut(PlainPage)) -> Result<()> {
        let metadata = self.footer()?.metadata().clone();
        let walk = |mut visit: Box<dyn FnMut(PlainPage) + '_>| {
            for (group, rows) in metadata.row_groups().iter().enumerate() {
                let (position, chunk) = (rows.columns().iter().enumerate())
                    .find(|(_, chunk)| chunk.column_path().parts() == [column] && is_plain(chunk))
                    .ok_or_else(|| unexpected("column"))?;
                let page_index = metadata.page_index_for_row_group(group);
                let places =
                    page_index.page_locations(position).ok_or_else(|| unexpected("index"))?;
                let pages = |chunk: &ColumnChunkMetaData| {
                    let (file, rows) = (Arc::new(self.clone()), rows.num_rows().try_into()?);
                    SerializedPageReader::new(file, chunk, rows, Some(places.clone()))
                };
                // The crate does not tell where a page's header ends. Read as if uncompressed, a
                // page gives its stored body, and the body is what ends the page.
                let as_stored =
                    chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED);
                let stored_and_decoded = pages(&as_stored.build()?)?.zip(pages(chunk)?);
                for (place, (stored, decoded)) in places.iter().zip(stored_and_decoded) {
                    let end = u64::try_from(place.offset + i64::from(place.compressed_page_size))?;
                    visit(plain_page(end - stored?.buffer().len() as u64..end, decoded?)?);
                }
            }
            Ok::<(), ParquetError>(())
        };
        walk(Box::new(visit)).map_err(|cause| self.failure(&cause))
    }
}

fn is_plain(chunk: &ColumnChunkMetaData) -> bool {
    chunk.compression() == Compression::LZ4_RAW
        && chunk.column_descr().max_def_level() == 0
        && chunk.dictionary_page_offset().is_none()
}

/// With no levels before them, plain values are each a 32-bit length and that many bytes.
fn plain_page(compressed: Range<u64>, page: Page) -> Result<PlainPage, ParquetError> {
    let Page::DataPage { buf, num_values, encoding: Encoding::PLAIN, .. } = page else {
        return Err(unexpected("page"));
    };
    let mut values = Vec::with_capacity(num_values as usize);
    let mut end = 0;
    for _ in 0..num_values {
        let length = buf[end..].first_chunk().ok_or_else(|| unexpected("value"))?;
        let start = end + length.len();
        end = start + u32::from_le_bytes(*length) as usize;
        if end > buf.len() {
            return Err(unexpected("value"));
        }
        values.push(start..end);
    }
    Ok(PlainPage { compressed, decoded: buf, values })
}

fn unexpected(part: &str) -> ParquetError {
    ParquetError::General(format!("a text {part} is not laid out as Crisol writes it"))
}
