//! How Parquet is written and read here.

use std::ops::Range;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;
use bytes::Bytes;
use crisol_messages::{Error, Result};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
    RowSelectionPolicy,
};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::metadata::{PageIndexPolicy, ParquetStatisticsPolicy};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use parquet::file::reader::ChunkReader;
use parquet::schema::types::ColumnPath;

/// Small, so that reading a few rows decodes little else.
const PAGE_BYTES: usize = 16 << 10;
const ARCHIVE_PAGE_BYTES: usize = 1 << 20;
const ARCHIVE_ZSTD_LEVEL: i32 = 3;

/// For columns that Parquet's default, a dictionary, does not suit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnLayout {
    /// Mostly different values: plain pages of LZ4, which decodes fastest.
    Plain,
    /// Large and seldom read: large pages of zstd.
    Archive,
}

/// Builds a file of one row group in memory.
pub struct ParquetWriter(ArrowWriter<Vec<u8>>);

impl ParquetWriter {
    pub fn new(schema: SchemaRef, layouts: &[(&str, ColumnLayout)]) -> Result<Self> {
        let zstd = ZstdLevel::try_new(ARCHIVE_ZSTD_LEVEL).map_err(Error::internal)?;
        let mut properties = WriterProperties::builder()
            .set_writer_version(WriterVersion::PARQUET_1_0)
            .set_max_row_group_row_count(None)
            .set_compression(Compression::LZ4_RAW)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_data_page_size_limit(PAGE_BYTES);
        for &(name, layout) in layouts {
            let path = || ColumnPath::from(name);
            properties = properties
                .set_column_dictionary_enabled(path(), false)
                .set_column_encoding(path(), Encoding::PLAIN);
            if layout == ColumnLayout::Archive {
                properties = properties
                    .set_column_compression(path(), Compression::ZSTD(zstd))
                    .set_column_data_page_size_limit(path(), ARCHIVE_PAGE_BYTES);
            }
        }
        // Parquet's own types say it all, and every question would pay to parse Arrow's copy.
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(true);
        ArrowWriter::try_new_with_options(Vec::new(), schema, options)
            .map(Self)
            .map_err(Error::internal)
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0.write(batch).map_err(Error::internal)
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        self.0.into_inner().map_err(Error::internal)
    }
}

pub(crate) fn read_footer(file: &impl ChunkReader) -> Result<ArrowReaderMetadata, ParquetError> {
    let options = ArrowReaderOptions::new()
        .with_offset_index_policy(PageIndexPolicy::Required)
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    ArrowReaderMetadata::load(file, options)
}

pub(crate) fn read(
    file: impl ChunkReader + 'static,
    footer: &ArrowReaderMetadata,
    columns: &[&str],
    rows: Option<&[u32]>,
) -> Result<RecordBatch, ParquetError> {
    let roots = columns.iter().map(|name| footer.schema().index_of(name));
    let roots = roots.collect::<Result<Vec<_>, _>>()?;
    let mut reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer.clone())
        .with_projection(ProjectionMask::roots(footer.parquet_schema(), roots));
    let all_rows = usize::try_from(footer.metadata().file_metadata().num_rows())?;
    if let Some(rows) = rows {
        let ranges = rows.iter().map(|&row| Range { start: row as usize, end: row as usize + 1 });
        reader = reader
            .with_row_selection(RowSelection::from_consecutive_ranges(ranges, all_rows))
            // The other policy decodes the rows in between.
            .with_row_selection_policy(RowSelectionPolicy::Selectors);
    }
    one_batch(reader.with_batch_size(rows.map_or(all_rows, <[u32]>::len).max(1)))
}

pub(crate) fn read_whole(file: Bytes) -> Result<RecordBatch, ParquetError> {
    one_batch(ParquetRecordBatchReaderBuilder::try_new(file)?.with_batch_size(usize::MAX))
}

fn one_batch(
    builder: ParquetRecordBatchReaderBuilder<impl ChunkReader + 'static>,
) -> Result<RecordBatch, ParquetError> {
    let mut reader = builder.build()?;
    let schema = reader.schema();
    Ok(reader.next().unwrap_or_else(|| Ok(RecordBatch::new_empty(schema)))?)
}
