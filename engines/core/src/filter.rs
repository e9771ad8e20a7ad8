//! `--where`, as the engines that take it see it.

use std::time::SystemTime;

use arrow_array::{BooleanArray, RecordBatch};
use crisol_messages::{Column, Result};
use crisol_store::Dataset;

/// Compiles a user's condition on rows, so that an engine can take one without knowing its language.
pub trait RowFilters: Send + Sync {
    /// Whether it always picks the same rows.
    fn is_repeatable(&self, condition: &str) -> bool;

    fn compile(
        &self,
        condition: &str,
        dataset: &Dataset,
        now: SystemTime,
    ) -> Result<Box<dyn RowFilter>>;

    /// The names that it uses as columns.
    fn names(&self, condition: &str) -> Result<Vec<String>>;

    /// For rows that an engine makes, and that no dataset holds.
    fn compile_for(
        &self,
        condition: &str,
        columns: &[Column],
        now: SystemTime,
    ) -> Result<Box<dyn RowFilter>>;
}

pub trait RowFilter: Send + Sync {
    /// Those that it reads.
    fn columns(&self) -> &[String];

    /// A null does not pass.
    fn passes(&self, batch: &RecordBatch) -> Result<BooleanArray>;
}
