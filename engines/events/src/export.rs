//! `export`: events and alerts leave as the Parquet files that they are. Events come back through
//! their reader, and alerts are restored whole, with the record of their watch.

use crisol_export::{ExportEngine, NewFile, RestoreEngine, SegmentFiles};
use crisol_messages::{DatasetKind, Result};
use crisol_store::{Segment, SegmentInfo};

use crate::segments;

pub const EXPORT_ENGINE: ExportEngine = ExportEngine {
    name: "export_events",
    kinds: &[DatasetKind::Events, DatasetKind::Alerts],
    write: copy,
    is_own_name: |name| {
        let hash = name.strip_suffix(".parquet").unwrap_or_default();
        hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    },
};

pub const RESTORE_ENGINE: RestoreEngine = RestoreEngine {
    name: "restore_alerts",
    kind: DatasetKind::Alerts,
    rebuild: |_, files| segments::encode(&files[0]),
    parts: |manifest, _| {
        let part = |it: &SegmentInfo| format!("{} {:?}", it.rows, it.keys.id);
        Ok(manifest.segments.iter().map(part).collect())
    },
};

fn copy(segment: &Segment, files: &mut SegmentFiles) -> Result<()> {
    let info = segment.info();
    let name = format!("{}.parquet", info.hash());
    files.add(NewFile { name, bytes: &segment.bytes()?, rows: info.rows, ..NewFile::default() })
}
