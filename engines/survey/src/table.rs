use arrow_array::{RecordBatch, UInt32Array, new_null_array};
use arrow_select::take::take_record_batch;
use crisol_messages::events::RULE_COLUMNS;
use crisol_messages::{ColumnType, DatasetKind, Error, Result, Row, Value};
use crisol_store::{Segment, columns};
use fixedbitset::FixedBitSet;

use super::event_fields::{self, kind_of};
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
            _ if self.lacks_any(names)? => self.completed(names, None),
            Self::Stored(segment) => {
                segment.read_cached(names)?.map_or_else(|| segment.read(names, None), Ok)
            }
            Self::Read(batch) => Ok(batch.clone()),
        }
    }

    /// Only events and alerts have columns that are not stored.
    fn lacks(&self, name: &str) -> Result<bool> {
        Ok(match self {
            Self::Stored(segment) => {
                segment.kind() != DatasetKind::Documents && !segment.has_column(name)?
            }
            Self::Read(batch) => batch.column_by_name(name).is_none(),
        })
    }

    fn lacks_any(&self, names: &[&str]) -> Result<bool> {
        names.iter().try_fold(false, |lacks, name| Ok(lacks || self.lacks(name)?))
    }

    /// With an event's own fields, and with nulls for what an earlier segment of alerts lacks.
    fn completed(&self, names: &[&str], rows: Option<&[u32]>) -> Result<RecordBatch> {
        let is_of_rule = |name: &str| RULE_COLUMNS.iter().any(|(own, _)| *own == name);
        let mut stored = Vec::new();
        for &name in names {
            stored.push(match self.lacks(name)? {
                true if is_of_rule(name) => "id",
                true => "text",
                false => name,
            });
        }
        stored.extend(names.iter().filter_map(|name| event_fields::system_column(name)));
        let batch = match (self, rows) {
            (Self::Stored(segment), _) => segment.read(&stored, rows)?,
            (Self::Read(batch), None) => batch.clone(),
            (Self::Read(batch), Some(rows)) => {
                take_record_batch(batch, &UInt32Array::from(rows.to_vec()))
                    .map_err(Error::internal)?
            }
        };
        let array = |&name: &&str| {
            let array = match batch.column_by_name(name) {
                Some(stored) => stored.clone(),
                None if is_of_rule(name) => {
                    new_null_array(&columns::data_type(kind_of(name)), batch.num_rows())
                }
                None => event_fields::array(&batch, name)?,
            };
            Ok((name.to_owned(), array))
        };
        let arrays = names.iter().map(array).collect::<Result<Vec<_>>>()?;
        RecordBatch::try_from_iter(arrays).map_err(Error::internal)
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
        let mut rows = self.stored_rows(names, rows)?;
        for place in (0..names.len()).filter(|&it| kind_of(names[it]) == ColumnType::Object) {
            for row in &mut rows {
                row[place] = std::mem::take(&mut row[place]).of_kind(ColumnType::Object);
            }
        }
        Ok(rows)
    }

    fn stored_rows(&self, names: &[&str], rows: &[u32]) -> Result<Vec<Row>> {
        match self {
            _ if rows.is_empty() || names.is_empty() => Ok(vec![Row::new(); rows.len()]),
            _ if self.lacks_any(names)? => {
                columns::rows(&self.completed(names, Some(rows))?, names, None)
            }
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
