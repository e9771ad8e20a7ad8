//! Writing Parquet.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::SchemaRef;
use bytes::Bytes;
use crisol_messages::{Error, Result};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowWriterOptions, compute_leaves};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriteSpec, PageWriter};
use parquet::column::writer::ColumnWriterImpl;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnPath;

use crate::lz4;

const MARK_KEY: &str = "crisol.write";
/// Small, so that reading a few rows decodes little else.
const PAGE_BYTES: usize = 16 << 10;
const LARGE_PAGE_BYTES: usize = 1 << 20;
const ARCHIVE_ZSTD_LEVEL: i32 = 1;
const TABLE_GROUP_ROWS: usize = 128 << 10;
/// A column with more distinct values than fit in this is cheaper to write and read plain.
const TABLE_DICTIONARY_BYTES: usize = 256 << 10;

/// For columns that Parquet's default, a dictionary, does not suit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnLayout {
    /// Mostly different values: plain pages of LZ4, which decodes fastest.
    Plain,
    /// Large and seldom read: large pages of zstd.
    Compressed,
    /// Long texts, never null, that a [`crate::RunReader`] enters anywhere. One column at most.
    Seekable,
}

/// A file of one row group. No column may have more than one leaf.
pub fn encode_parquet(
    schema: &SchemaRef,
    layouts: &[(&str, ColumnLayout)],
    batches: impl IntoIterator<Item = Result<RecordBatch>>,
) -> Result<Vec<u8>> {
    let batches = batches
        .into_iter()
        .map(|batch| batch.map_err(|error| ParquetError::External(Box::new(error))));
    encode(schema, layouts, batches).map_err(Error::internal)
}

/// A table's rows, with the statistics that let a filter skip groups and pages. The `rising` column
/// takes next to no room. Small pages suit fetching single rows, and large ones scans.
pub fn encode_table(
    schema: &SchemaRef,
    rising: Option<&str>,
    page_rows: usize,
    batches: impl IntoIterator<Item = Result<RecordBatch>>,
) -> Result<Vec<u8>> {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::LZ4_RAW)
        .set_max_row_group_row_count(Some(TABLE_GROUP_ROWS))
        .set_data_page_row_count_limit(page_rows)
        .set_dictionary_page_size_limit(TABLE_DICTIONARY_BYTES)
        .set_key_value_metadata(Some(vec![write_mark()]));
    if let Some(rising) = rising {
        properties = properties
            .set_column_dictionary_enabled(rising.into(), false)
            .set_column_encoding(rising.into(), Encoding::DELTA_BINARY_PACKED);
    }
    let options = ArrowWriterOptions::new()
        .with_properties(properties.build())
        .with_skip_arrow_metadata(true);
    let mut file = ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options)
        .map_err(Error::internal)?;
    for batch in batches {
        file.write(&batch?).map_err(Error::internal)?;
    }
    file.into_inner().map_err(Error::internal)
}

/// No two writes ever give the same file, so none can overwrite or delete another's.
fn write_mark() -> KeyValue {
    KeyValue::new(MARK_KEY.to_owned(), new_mark())
}

fn new_mark() -> String {
    format!("{:032x}", rand::random::<u128>())
}

/// Gives a file a new mark, as if it were written again. One that had a mark keeps its size.
pub(crate) fn mark_anew(parquet: &mut Vec<u8>) -> Option<()> {
    let mark = new_mark();
    let (rest, [length @ .., _, _, _, _]) = parquet.split_last_chunk::<8>()?;
    let footer = rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?;
    // In the footer's Thrift, the next field is binary, and its length takes one byte.
    let key = [MARK_KEY.as_bytes(), &[0x18, mark.len() as u8]].concat();
    let found = memchr::memmem::rfind(&rest[footer..], &key).map(|at| footer + at + key.len());
    // Just before the footer, no offset points and no reader looks.
    let place = found.map_or(footer..footer, |start| start..start + mark.len());
    parquet.get(place.clone())?;
    parquet.splice(place, mark.into_bytes());
    Some(())
}

fn encode(
    schema: &SchemaRef,
    layouts: &[(&str, ColumnLayout)],
    batches: impl Iterator<Item = Result<RecordBatch, ParquetError>>,
) -> Result<Vec<u8>, ParquetError> {
    // Parquet's own types say it all, and every question would pay to parse Arrow's copy.
    let options = ArrowWriterOptions::new()
        .with_properties(properties(layouts)?)
        .with_skip_arrow_metadata(true);
    let (mut file, factory) =
        ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options)?
            .into_serialized_writer()?;
    file.append_key_value_metadata(write_mark());
    let mut writers = factory.create_column_writers(0)?;

    // The crate takes no codec of ours, so the seekable column has a page writer of its own.
    let seekable = layouts.iter().find(|(_, layout)| *layout == ColumnLayout::Seekable);
    let seekable = seekable.map(|(name, _)| schema.index_of(name)).transpose()?;
    let mut seekable_pages = TrackedWrite::new(Vec::new());
    let mut seekable_writer = ColumnWriterImpl::<ByteArrayType>::new(
        file.schema_descr().column(seekable.unwrap_or_default()),
        Arc::clone(file.properties()),
        Box::new(SeekablePages(SerializedPageWriter::new(&mut seekable_pages))),
    );

    for batch in batches {
        for (index, array) in batch?.columns().iter().enumerate() {
            if seekable == Some(index) {
                let texts = array
                    .as_string::<i32>()
                    .iter()
                    .map(|text| ByteArray::from(text.unwrap_or_default()));
                // One at a time, so that a page ends as soon as it is full.
                for text in texts {
                    seekable_writer.write_batch(&[text], None, None)?;
                }
            } else {
                compute_leaves(schema.field(index), array)?
                    .iter()
                    .try_for_each(|leaf| writers[index].write(leaf))?;
            }
        }
    }

    let mut closed = seekable_writer.close()?;
    closed.metadata =
        closed.metadata.into_builder().set_compression(Compression::LZ4_RAW).build()?;
    let mut seekable_column = Some((Bytes::from(seekable_pages.into_inner()?), closed));
    let mut group = file.next_row_group()?;
    for (index, writer) in writers.into_iter().enumerate() {
        match seekable_column.take_if(|_| seekable == Some(index)) {
            Some((pages, closed)) => group.append_column(&pages, closed)?,
            None => writer.close()?.append_to_row_group(&mut group)?,
        }
    }
    group.close()?;
    file.into_inner()
}

fn properties(layouts: &[(&str, ColumnLayout)]) -> Result<WriterProperties, ParquetError> {
    let mut properties = WriterProperties::builder()
        .set_writer_version(WriterVersion::PARQUET_1_0)
        .set_compression(Compression::LZ4_RAW)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_data_page_size_limit(PAGE_BYTES);
    for &(name, layout) in layouts {
        let path = || ColumnPath::from(name);
        properties = properties
            .set_column_dictionary_enabled(path(), false)
            .set_column_encoding(path(), Encoding::PLAIN);
        let compression = match layout {
            ColumnLayout::Plain => continue,
            ColumnLayout::Compressed => Compression::ZSTD(ZstdLevel::try_new(ARCHIVE_ZSTD_LEVEL)?),
            ColumnLayout::Seekable => Compression::UNCOMPRESSED,
        };
        properties = properties
            .set_column_compression(path(), compression)
            .set_column_statistics_enabled(path(), EnabledStatistics::None)
            .set_column_data_page_size_limit(path(), LARGE_PAGE_BYTES);
    }
    Ok(properties.build())
}

/// Compresses each page on its way to the real writer.
struct SeekablePages<W>(W);

impl<W: PageWriter> PageWriter for SeekablePages<W> {
    fn write_page(&mut self, plain: CompressedPage) -> Result<PageWriteSpec, ParquetError> {
        let mut page = plain.compressed_page().clone();
        if let Page::DataPage { buf, .. } = &mut page {
            *buf =
                lz4::compress(buf).map_err(|cause| ParquetError::External(Box::new(cause)))?.into();
        }
        self.0.write_page(CompressedPage::new(page, plain.uncompressed_size()))
    }

    fn close(&mut self) -> Result<(), ParquetError> {
        self.0.close()
    }
}
