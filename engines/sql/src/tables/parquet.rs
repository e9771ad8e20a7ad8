//! DataFusion's Parquet scan, reading through the store so that no byte goes unchecked.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use crisol_messages::{Error, Result};
use crisol_store::{Dataset, Segment, SegmentInfo};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{DataFusionError, Statistics};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{
    FileGroup, FileScanConfig, FileScanConfigBuilder, ParquetFileReaderFactory, ParquetSource,
};
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::parquet::arrow::arrow_reader::ArrowReaderOptions;
use datafusion::parquet::arrow::async_reader::AsyncFileReader;
use datafusion::parquet::errors::ParquetError;
use datafusion::parquet::file::metadata::ParquetMetaData;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};

use super::scans::{Node, Scans};
use crate::errors::{carried, explained};
use crate::runtime::blocking;

/// Rides with each file of a scan.
struct Stored(Arc<Dataset>, SegmentInfo);

fn file_groups(dataset: &Arc<Dataset>, groups: Vec<Vec<SegmentInfo>>) -> Vec<FileGroup> {
    let file = |info: SegmentInfo| {
        PartitionedFile::new(&info.file, info.bytes).with_extension(Stored(dataset.clone(), info))
    };
    groups.into_iter().map(|group| group.into_iter().map(file).collect()).collect()
}

pub(super) fn scan(
    dataset: &Arc<Dataset>,
    schema: SchemaRef,
    scans: Arc<Scans>,
    statistics: Statistics,
    projection: Vec<usize>,
    limit: Option<usize>,
    groups: Vec<Vec<SegmentInfo>>,
) -> Result<Node> {
    let source = ParquetSource::new(schema)
        .with_parquet_file_reader_factory(Arc::new(Opener(scans)))
        .with_bloom_filter_on_read(false);
    let config = FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(source))
        .with_file_groups(file_groups(dataset, groups))
        .with_statistics(statistics)
        .with_limit(limit)
        .with_projection_indices(Some(projection));
    Ok(DataSourceExec::from_data_source(config.map_err(explained)?.build()))
}

fn config(node: &Node) -> Option<&FileScanConfig> {
    node.downcast_ref::<DataSourceExec>()?.data_source().downcast_ref()
}

/// `None` for any other node, and for a scan of no segment.
pub(super) fn dataset(node: &Node) -> Option<Arc<Dataset>> {
    let first = config(node)?.file_groups.iter().flat_map(FileGroup::files).next()?;
    first.extension::<Stored>().map(|Stored(dataset, _)| dataset.clone())
}

pub(super) fn over(node: &Node, groups: Vec<Vec<SegmentInfo>>) -> Result<Node> {
    let (config, dataset) =
        config(node).zip(dataset(node)).ok_or_else(|| Error::internal("not a scan"))?;
    let config =
        FileScanConfigBuilder::from(config.clone()).with_file_groups(file_groups(&dataset, groups));
    Ok(DataSourceExec::from_data_source(config.build()))
}

struct Opener(Arc<Scans>);

impl fmt::Debug for Opener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Opener")
    }
}

impl ParquetFileReaderFactory for Opener {
    fn create_reader(
        &self,
        _: usize,
        file: PartitionedFile,
        _: Option<usize>,
        _: &ExecutionPlanMetricsSet,
    ) -> Result<Box<dyn AsyncFileReader + Send>, DataFusionError> {
        let Stored(dataset, info) =
            file.extension().ok_or_else(|| carried(Error::internal("a file of no dataset")))?;
        let open = || dataset.open_segment(info);
        let segment = if dataset.folder().is_some() { open() } else { blocking(open) };
        Ok(Box::new(Reader { segment: segment.map_err(carried)?, scans: self.0.clone() }))
    }
}

struct Reader {
    segment: Segment,
    scans: Arc<Scans>,
}

impl Reader {
    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.scans.tally().count("bytes_read", range.end - range.start);
        let is_kept = self.scans.keeps_hot.load(Ordering::Relaxed);
        if is_kept { self.segment.hot_range(range) } else { self.segment.range(range) }
    }

    fn give<T: Send + 'static>(
        &self,
        read: Result<T>,
    ) -> BoxFuture<'static, Result<T, ParquetError>> {
        self.scans.tally().warnings.extend(self.segment.take_warnings());
        ready(read.map_err(|error| ParquetError::External(Box::new(error)))).boxed()
    }
}

impl AsyncFileReader for Reader {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes, ParquetError>> {
        self.give(self.read(range))
    }

    fn get_byte_ranges(
        &mut self,
        ranges: Vec<Range<u64>>,
    ) -> BoxFuture<'_, Result<Vec<Bytes>, ParquetError>> {
        let fetched = self.segment.fetch_ahead(ranges.iter().cloned());
        self.give(fetched.and_then(|()| ranges.into_iter().map(|range| self.read(range)).collect()))
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>, ParquetError>> {
        let has_filters = self.scans.has_filters.load(Ordering::Relaxed);
        self.give(if has_filters { self.segment.statistics() } else { self.segment.layout() })
    }
}
