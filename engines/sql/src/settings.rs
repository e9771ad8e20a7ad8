//! What the coordinator settles for a query, and the options of DataFusion that follow from it.

use std::time::SystemTime;

use crisol_core::Context;
use crisol_fusion::Parcel;
use crisol_messages::Result;
use datafusion::prelude::SessionConfig;
use serde::{Deserialize, Serialize};

use crate::memory;
use crate::request::Sql;

const BATCH_ROWS: std::ops::RangeInclusive<usize> = 32..=32768;
/// Each partition of a sort needs room of its own to merge in.
const PARTITION_BYTES_MIN: usize = 64 << 20;
const SMALL_SIDE_BYTES_MAX: usize = 32 << 20;

/// All that a plan depends on beside the query and the datasets. The coordinator sets it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) now: SystemTime,
    cores: usize,
    /// Set if one process does all the work.
    pub(crate) local_cores: Option<usize>,
    pub(crate) budget: usize,
    /// A first attempt ran out of memory, so joins sort and merge, which can spill.
    pub(crate) is_frugal: bool,
    /// The names in the query that are fields of events.
    pub(crate) event_fields: Vec<String>,
    /// [`Sql::attached`], which may be too large to ride with every message.
    pub(crate) attached: Parcel,
}

/// The options that decide what a query means. They make it mean what it does in DuckDB.
pub(crate) fn language() -> SessionConfig {
    let mut config = SessionConfig::new().with_create_default_catalog_and_schema(false);
    let parser = &mut config.options_mut().sql_parser;
    parser.default_null_ordering = "nulls_last".to_owned();
    parser.map_string_types_to_utf8view = false;
    parser.parse_float_as_decimal = true;
    parser.enable_subquery_sort_elimination = false;
    config
}

impl Settings {
    pub(crate) fn new(sql: &Sql, context: &Context) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from).min(context.cores);
        Ok(Self {
            now: SystemTime::now(),
            cores,
            local_cores: context.store.is_local().then_some(context.cores),
            budget: memory::budget(sql.memory_bytes)?,
            is_frugal: false,
            event_fields: Vec::new(),
            attached: Parcel::of(&sql.attached, context.blobs.as_ref())?,
        })
    }

    pub(crate) fn config(&self, row_bytes: usize) -> SessionConfig {
        let mut config = language();
        let options = config.options_mut();
        // With one, DataFusion would plan no partial aggregate, and no limit above a scan's own.
        options.execution.target_partitions =
            self.cores.min(self.budget / PARTITION_BYTES_MIN).max(2);
        options.execution.sort_spill_reservation_bytes = (self.budget / 32).min(10 << 20);
        options.optimizer.prefer_hash_join = !self.is_frugal;
        options.optimizer.hash_join_single_partition_threshold =
            SMALL_SIDE_BYTES_MAX.min(self.budget / 16);
        // A task reads one whole segment, and nothing that another task finds may change its rows.
        options.execution.enable_file_stream_work_stealing = false;
        options.optimizer.repartition_file_scans = false;
        options.optimizer.enable_round_robin_repartition = false;
        options.optimizer.enable_sort_pushdown = false;
        options.optimizer.enable_dynamic_filter_pushdown = false;
        options.optimizer.enable_topk_dynamic_filter_pushdown = false;
        options.optimizer.enable_join_dynamic_filter_pushdown = false;
        options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
        let batch_bytes = (self.budget / if self.is_frugal { 512 } else { 128 }).min(16 << 20);
        config.with_batch_size(
            (batch_bytes / row_bytes.max(1)).clamp(*BATCH_ROWS.start(), *BATCH_ROWS.end()),
        )
    }
}
