//! How a job that writes ends: with the dataset's next manifest, for the coordinator to publish.

use crisol_core::Context;
use crisol_inputs::stored_columns;
use crisol_messages::work::Commit;
use crisol_messages::{Answer, Column, ColumnType, Result};
use crisol_store::{Dataset, DatasetKind, Manifest, SegmentInfo};

/// A copy of the dataset's manifest, or an empty one if the dataset is yet to be created.
pub fn draft(dataset: &Dataset, kind: DatasetKind, columns: Vec<Column>) -> Manifest {
    dataset.manifest().cloned().unwrap_or_else(|| Manifest::new(kind, columns))
}

/// A draft with just these segments, for a kind that has a reader. A new dataset gets its columns.
pub fn draft_with(
    context: &Context,
    kind: DatasetKind,
    segments: impl IntoIterator<Item = SegmentInfo>,
) -> Result<Manifest> {
    let mut columns = stored_columns(context.registry.reader(kind)?);
    // An object is stored as the text of its JSON.
    let objects = columns.iter_mut().filter(|column| column.kind == ColumnType::Object);
    objects.for_each(|column| column.kind = ColumnType::Text);
    let mut manifest = draft(context.dataset()?, kind, columns.clone());
    if kind == DatasetKind::Alerts {
        // They have gained columns, which are null in earlier segments.
        manifest.columns = columns;
    }
    manifest.segments = segments.into_iter().collect();
    // So that the order in which tasks ended leaves no trace.
    manifest.segments.sort_by(|a, b| a.file.cmp(&b.file));
    Ok(manifest)
}

/// Puts `manifest` in place of the pinned one. After a conflict, the question starts again.
pub fn of(dataset: &Dataset, manifest: &Manifest, answer: Answer) -> Result<Commit> {
    Ok(Commit { manifest: Some(manifest.encode()?), ..removal(dataset, answer) })
}

pub fn removal(dataset: &Dataset, answer: Answer) -> Commit {
    Commit { base: dataset.pin().clone(), manifest: None, answer, on_conflict: None }
}
