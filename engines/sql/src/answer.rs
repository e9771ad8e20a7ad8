//! From a query's batches to the rows of an answer.

use crisol_fusion::{Blobs, SortedRows};
use crisol_messages::{Answer, Column, Error, Result, Row, Value};
use crisol_store::columns;
use datafusion::arrow::array::{Array, ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Schema};

use crate::errors::explained;
use crate::functions::{Kind, texts};
use crate::runtime::blocking;

fn stored_form(array: ArrayRef, to: &DataType) -> Result<ArrayRef> {
    match Kind::of(array.data_type()) {
        Kind::Interval | Kind::Time => texts(&array).map_err(explained),
        _ => crisol_store::cast(&array, to),
    }
}

/// Each row starts with its number, which keeps the query's order.
pub(crate) struct Rows<'a> {
    columns: Vec<Column>,
    types: Vec<DataType>,
    rows: SortedRows,
    total: u64,
    limit: u64,
    blobs: &'a dyn Blobs,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(
        schema: &Schema,
        headings: &[String],
        limit: Option<u64>,
        blobs: &'a dyn Blobs,
    ) -> Self {
        let (kinds, types): (Vec<_>, _) =
            schema.fields().iter().map(|field| columns::nearest(field.data_type())).unzip();
        let names = columns::distinct_names(headings.to_vec(), &[]);
        let columns =
            names.into_iter().zip(kinds).map(|(name, kind)| Column::new(name, kind)).collect();
        Self {
            columns,
            types,
            rows: SortedRows::new(limit),
            total: 0,
            limit: limit.unwrap_or(u64::MAX),
            blobs,
        }
    }

    pub(crate) fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        let first = self.total;
        self.total += batch.num_rows() as u64;
        let shown = (self.total.min(self.limit).saturating_sub(first)) as usize;
        if shown == 0 {
            return Ok(());
        }
        let arrays = batch
            .columns()
            .iter()
            .zip(&self.types)
            .map(|(array, to)| stored_form(array.slice(0, shown), to));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        blocking(|| {
            (0..shown).try_for_each(|place| {
                let mut row = Row::with_capacity(arrays.len() + 1);
                row.push((first + place as u64).into());
                for (array, column) in arrays.iter().zip(&self.columns) {
                    let value = columns::value(array, place);
                    if value == Value::Null && array.is_valid(place) {
                        return Err(Error::bad_request(format!(
                            "`{}` has a date beyond the year 9999",
                            column.name
                        ))
                        .hint("cast it to text"));
                    }
                    row.push(value);
                }
                self.rows.push(row, self.blobs)
            })
        })
    }

    pub(crate) fn finish(self) -> Answer {
        let slots = (1..=self.columns.len()).collect();
        Answer {
            total: self.total,
            columns: self.columns,
            slots,
            rows: self.rows.finish(),
            ..Answer::default()
        }
    }
}
