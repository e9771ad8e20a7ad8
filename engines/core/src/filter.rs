//! `--where`, as the engines that take it see it.

use std::time::SystemTime;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::Schema;
use crisol_messages::Result;

/// Compiles a user's condition on rows, so that an engine can take one without knowing its language.
pub trait RowFilters: Send + Sync {
    /// Whether it always picks the same rows.
    fn is_repeatable(&self, condition: &str) -> bool;

    fn compile(
        &self,
        condition: &str,
        table: &Schema,
        now: SystemTime,
    ) -> Result<Box<dyn RowFilter>>;
}

pub trait RowFilter: Send + Sync {
    /// Those that it reads.
    fn columns(&self) -> &[String];

    /// A null does not pass.
    fn passes(&self, batch: &RecordBatch) -> Result<BooleanArray>;
}
