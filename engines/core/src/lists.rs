//! The small tables that a manifest names.

use crisol_messages::{Column, Result, Row};
use crisol_store::{Dataset, Manifest, encode_parquet};

use crate::columns;

/// No rows if there is no such list.
pub fn read(dataset: &Dataset, list: &str, columns: &[Column]) -> Result<Vec<Row>> {
    let names = Vec::from_iter(columns.iter().map(|column| column.name.as_str()));
    dataset.read_list(list)?.map_or(Ok(Vec::new()), |batch| columns::rows(&batch, &names, None))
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
