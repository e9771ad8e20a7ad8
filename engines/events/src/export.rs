//! `export`: events and alerts leave as the Parquet files that they are.

use std::path::Path;

use crisol_core::export::{ExportEngine, write_file};
use crisol_messages::{DatasetKind, Result};
use crisol_store::Segment;

pub const EXPORT_ENGINE: ExportEngine = ExportEngine {
    name: "export_events",
    kinds: &[DatasetKind::Events, DatasetKind::Alerts],
    write: copy,
};

fn copy(segment: &Segment, folder: &Path, written: &mut u64) -> Result<()> {
    write_file(&folder.join(format!("{}.parquet", segment.info().hash())), &segment.bytes()?)?;
    *written += segment.info().rows;
    Ok(())
}
