//! `export`: a Parquet file for each segment, named so that they sort as their first rows.

use std::path::Path;

use crisol_core::columns::ROW;
use crisol_core::export::{ExportEngine, write_file};
use crisol_messages::{DatasetKind, Result};
use crisol_store::{Segment, encode_table};

pub const EXPORT_ENGINE: ExportEngine =
    ExportEngine { name: "export_table", kinds: &[DatasetKind::Table], write };

fn write(segment: &Segment, folder: &Path, written: &mut u64) -> Result<()> {
    let info = segment.info();
    let first_row = info.keys.row.as_ref().map_or(0, |rows| rows.min);
    let name = format!("{first_row:012}-{:.16}.parquet", info.hash());
    let schema = segment.statistics()?.file_metadata().schema_descr_ptr();
    let fields = schema.root_schema().get_fields().iter().map(|field| field.name());
    let batch = segment.read(&Vec::from_iter(fields.filter(|name| *name != ROW)), None)?;
    write_file(&folder.join(name), &encode_table(&batch.schema(), None, usize::MAX, [Ok(batch)])?)?;
    *written += info.rows;
    Ok(())
}
