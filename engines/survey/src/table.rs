use arrow_array::RecordBatch;
use crisol_messages::{Result, Row, Value};
use crisol_store::{Segment, columns};
use fixedbitset::FixedBitSet;

use super::headings;

/// Documents in order of date and id.
pub enum Table {
    Stored(Segment),
    /// Just read from files, or derived again, so it has no index.
    Read(RecordBatch),
}

impl Table {
    pub fn row_count(&self) -> usize {
        match self {
            Self::Stored(segment) => segment.info().rows as usize,
            Self::Read(batch) => batch.num_rows(),
        }
    }

    /// The rest, which come last, have no date.
    pub(super) fn dated_rows(&self) -> Result<usize> {
        let undated = match self {
            Self::Stored(segment) => segment.info().keys.undated_rows as usize,
            Self::Read(batch) => columns::named(batch, "date")?.null_count(),
        };
        Ok(self.row_count() - undated)
    }

    /// A batch of every row that has at least the named columns.
    pub fn columns(&self, names: &[&str]) -> Result<RecordBatch> {
        match self {
            Self::Stored(segment) => {
                segment.read_cached(names)?.map_or_else(|| segment.read(names, None), Ok)
            }
            Self::Read(batch) => Ok(batch.clone()),
        }
    }

    /// How many of some rows have such a value in a column.
    pub fn count(
        &self,
        rows: &FixedBitSet,
        name: &str,
        is_such: impl Fn(&Value) -> bool,
    ) -> Result<u64> {
        let batch = self.columns(&[name])?;
        let array = columns::named(&batch, name)?;
        Ok(rows.ones().filter(|&row| is_such(&columns::value(array, row))).count() as u64)
    }

    /// The named columns of some rows, which must ascend.
    pub fn rows(&self, names: &[&str], rows: &[u32]) -> Result<Vec<Row>> {
        match self {
            _ if rows.is_empty() || names.is_empty() => Ok(vec![Row::new(); rows.len()]),
            Self::Stored(segment) => match segment.read_cached(names)? {
                Some(whole) => columns::rows(&whole, names, Some(rows)),
                None => match headings::read(segment, names, rows)? {
                    Some(found) => Ok(found),
                    None => columns::rows(&segment.read(names, Some(rows))?, names, None),
                },
            },
            Self::Read(batch) => columns::rows(batch, names, Some(rows)),
        }
    }
}
