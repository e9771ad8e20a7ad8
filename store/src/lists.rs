//! The small tables that a manifest names.

use arrow_array::ArrayRef;
use crisol_messages::{Column, Result, Row, Value};

use crate::{Dataset, Manifest, columns, encode_parquet};

/// No rows if there is no such list. A column that came after the list was written is null.
pub fn read(dataset: &Dataset, list: &str, columns: &[Column]) -> Result<Vec<Row>> {
    let Some(batch) = dataset.read_list(list)? else { return Ok(Vec::new()) };
    let arrays = Vec::from_iter(columns.iter().map(|column| batch.column_by_name(&column.name)));
    let row = |row| {
        let cell = |(array, column): (&Option<&ArrayRef>, &Column)| {
            array.map_or(Value::Null, |it| columns::value(it, row).of_kind(column.kind))
        };
        arrays.iter().zip(columns).map(cell).collect()
    };
    Ok((0..batch.num_rows()).map(row).collect())
}

/// Stages a list, and names it in `manifest`. Its first column is never null.
pub fn stage(
    dataset: &Dataset,
    manifest: &mut Manifest,
    list: &str,
    columns: &[Column],
    rows: &[Row],
) -> Result<()> {
    let schema = columns::schema(columns, &[&columns[0].name]);
    let parquet = encode_parquet(&schema, &[], [columns::batch(&schema, columns, rows)])?;
    manifest.lists.insert(list.to_owned(), dataset.stage_list(&parquet)?);
    Ok(())
}
