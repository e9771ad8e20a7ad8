//! The least and greatest values of a segment's row groups and pages, where they can be trusted.

use parquet::errors::Result;
use parquet::file::metadata::{
    PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::file::reader::ChunkReader;

pub(crate) fn read(file: &impl ChunkReader) -> Result<ParquetMetaData> {
    let mut footer = ParquetMetaDataReader::new().parse_and_finish(file)?.into_builder();
    let mut groups = footer.take_row_groups();
    // Parquet's bounds leave NaN out, but in SQL it is greater than any number.
    for chunk in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        if chunk.statistics().and_then(|it| it.nan_count_opt()).is_some_and(|count| count > 0) {
            let unbounded = chunk.clone().into_builder().clear_statistics();
            *chunk = unbounded.set_column_index_offset(None).build()?;
        }
    }
    let footer = footer.set_row_groups(groups).build();
    let mut reader = ParquetMetaDataReader::new_with_metadata(footer)
        .with_page_index_policy(PageIndexPolicy::Optional);
    reader.read_page_indexes(file)?;
    reader.finish()
}
