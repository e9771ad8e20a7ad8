//! The files that `crisol export` writes, so that a backup can be restored.

use std::fs::File;

use arrow_array::RecordBatch;
use crisol_inputs::{InputFile, contain};
use crisol_messages::{Error, Result};
use crisol_store::{decode_parquet, parquet_columns};

use super::sink::EventSink;
use crate::event::{self, SCHEMA};

pub(super) fn recognises(file: &InputFile) -> bool {
    let read = || Ok(File::open(&file.path).map(|it| parquet_columns(&it)).unwrap_or_default());
    let columns = contain(read).unwrap_or_default();
    SCHEMA.fields().iter().all(|field| columns.contains(field.name()))
}

pub(super) fn read(bytes: Vec<u8>, sink: &mut EventSink) -> Result<()> {
    let foreign =
        || Error::bad_input("it is not a whole file that `crisol export` wrote from events");
    let batch = contain(|| decode_parquet(bytes.into()).map_err(|_| foreign()))?;
    let arrays = SCHEMA.fields().iter().map(|field| match field.name().as_str() {
        "added_at" => Some(event::added_at(sink.batching.added_at, batch.num_rows())),
        name => batch.column_by_name(name).cloned(),
    });
    let arrays =
        arrays.collect::<Option<Vec<_>>>().filter(|_| batch.column_by_name("rule_id").is_none());
    let batch = RecordBatch::try_new(SCHEMA.clone(), arrays.ok_or_else(foreign)?);
    sink.accept_batch(batch.map_err(|_| foreign())?)
}
