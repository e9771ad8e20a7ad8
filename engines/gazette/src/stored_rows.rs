//! Reading back the rows that a reader stored for a report.

use crisol_gazettes::document::Field;
use crisol_gazettes::reports;
use crisol_messages::Result;
use crisol_store::columns;
use crisol_survey::{Sink, Table};
use fixedbitset::FixedBitSet;
use serde::de::DeserializeOwned;

/// Visits the documents that have rows. `may_matter` sees them as JSON, and spares decoding.
pub(crate) fn each<T: DeserializeOwned>(
    (table, rows): (&Table, &FixedBitSet),
    field: Field,
    sink: &mut Sink,
    may_matter: impl Fn(usize, &str) -> bool,
    mut visit: impl FnMut(&mut Sink, usize, Vec<T>) -> Result<()>,
) -> Result<()> {
    let batch = table.columns(&[field.name()])?;
    for (row, json) in columns::texts(&batch, field.name())?.iter().enumerate() {
        if let Some(json) = json.filter(|json| rows[row] && may_matter(row, json)) {
            sink.stop.check()?;
            visit(sink, row, reports::decode(json)?)?;
        }
    }
    Ok(())
}
