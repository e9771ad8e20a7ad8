//! `export`: a table leaves as the Parquet files that it is, named so that they sort as its rows.

use std::path::Path;

use crisol_core::export::{ExportEngine, write_file};
use crisol_messages::{DatasetKind, Result};
use crisol_store::Segment;

pub const EXPORT_ENGINE: ExportEngine =
    ExportEngine { name: "export_table", kinds: &[DatasetKind::Table], write: copy };

fn copy(segment: &Segment, folder: &Path, written: &mut u64) -> Result<()> {
    let info = segment.info();
    let first_row = info.keys.row.as_ref().map_or(0, |rows| rows.min);
    let name = format!("{first_row:012}-{:.16}.parquet", info.hash());
    write_file(&folder.join(name), &segment.bytes()?)?;
    *written += info.rows;
    Ok(())
}
