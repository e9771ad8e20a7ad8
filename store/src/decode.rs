//! Reading Parquet.

use std::ops::Range;

use arrow_array::{RecordBatch, RecordBatchReader};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
    RowSelectionPolicy,
};
use parquet::errors::ParquetError;
use parquet::file::metadata::{PageIndexPolicy, ParquetStatisticsPolicy};
use parquet::file::reader::ChunkReader;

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

/// The bytes of the file that [`read`] will ask for.
pub(crate) fn ranges_to_read(
    footer: &ArrowReaderMetadata,
    columns: &[&str],
    rows: Option<&[u32]>,
) -> Vec<Range<u64>> {
    let (mut ranges, mut first_row) = (Vec::new(), 0);
    for (number, group) in footer.metadata().row_groups().iter().enumerate() {
        let has_row_in = |within: Range<i64>| {
            rows.is_none_or(|rows| {
                let next = rows.partition_point(|&row| i64::from(row) < first_row + within.start);
                rows.get(next).is_some_and(|&row| i64::from(row) < first_row + within.end)
            })
        };
        let page_index = footer.metadata().page_index_for_row_group(number);
        for (place, chunk) in group.columns().iter().enumerate() {
            let is_read =
                chunk.column_path().parts().first().is_some_and(|it| columns.contains(&&**it));
            let pages = page_index.page_locations(place);
            let Some(pages) = pages.filter(|_| is_read && has_row_in(0..group.num_rows())) else {
                continue;
            };
            // Any dictionary lies before the first page.
            ranges.extend(pages.first().map(|first| chunk.byte_range().0..first.offset as u64));
            let ends =
                pages.iter().skip(1).map(|page| page.first_row_index).chain([group.num_rows()]);
            for (page, end) in pages.iter().zip(ends) {
                if has_row_in(page.first_row_index..end) {
                    ranges.push(
                        page.offset as u64
                            ..(page.offset + i64::from(page.compressed_page_size)) as u64,
                    );
                }
            }
        }
        first_row += group.num_rows();
    }
    ranges
}

/// Every row of a file in memory.
pub fn decode_parquet(file: Bytes) -> Result<RecordBatch, ParquetError> {
    one_batch(ParquetRecordBatchReaderBuilder::try_new(file)?.with_batch_size(usize::MAX))
}

/// The names of a file's columns, or none if it cannot be read.
pub fn parquet_columns(file: &impl ChunkReader) -> Vec<String> {
    let Ok(footer) = ArrowReaderMetadata::load(file, ArrowReaderOptions::new()) else {
        return Vec::new();
    };
    footer.schema().fields().iter().map(|field| field.name().clone()).collect()
}

fn one_batch(
    builder: ParquetRecordBatchReaderBuilder<impl ChunkReader + 'static>,
) -> Result<RecordBatch, ParquetError> {
    let mut reader = builder.build()?;
    let schema = reader.schema();
    Ok(reader.next().unwrap_or_else(|| Ok(RecordBatch::new_empty(schema)))?)
}
