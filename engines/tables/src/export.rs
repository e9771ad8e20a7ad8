//! `export`: a Parquet file for each segment, named so that they sort as their first rows. A hidden
//! file beside each has its `_row`, from which a restore gets the order of rows back.

use arrow_array::RecordBatch;
use crisol_export::{ExportEngine, NewFile, RestoreEngine, SegmentFiles};
use crisol_messages::{DatasetKind, Error, Result};
use crisol_store::columns::ROW;
use crisol_store::{Manifest, Segment, encode_table};

use crate::schema::TableSchema;
use crate::{ingest, segments};

pub const EXPORT_ENGINE: ExportEngine =
    ExportEngine { name: "export_table", kinds: &[DatasetKind::Table], write, is_own_name };

pub const RESTORE_ENGINE: RestoreEngine = RestoreEngine {
    name: "restore_table",
    kind: DatasetKind::Table,
    rebuild,
    parts: |manifest, lists| ingest::stored_files(manifest, lists(ingest::FILES_LIST)?),
};

fn write(segment: &Segment, files: &mut SegmentFiles) -> Result<()> {
    let info = segment.info();
    let first_row = info.keys.row.as_ref().map_or(0, |rows| rows.min);
    let stem = format!("{first_row:012}-{:.16}", info.hash());
    let schema = segment.statistics()?.file_metadata().schema_descr_ptr();
    let fields = schema.root_schema().get_fields().iter().map(|field| field.name());
    let encode = |names: &[&str], rising| {
        let batch = segment.read(names, None)?;
        encode_table(&batch.schema(), rising, usize::MAX, [Ok(batch)])
    };
    let bytes = &encode(&Vec::from_iter(fields.filter(|name| *name != ROW)), None)?;
    let name = format!("{stem}.parquet");
    files.add(NewFile { name, bytes, rows: info.rows, is_named_by_id: true, encoding: None })?;
    files.add_hidden(&format!("{stem}.rows"), &encode(&[ROW], Some(ROW))?)
}

fn is_own_name(name: &str) -> bool {
    let parts = name.strip_suffix(".parquet").and_then(|stem| stem.split_once('-'));
    parts.is_some_and(|(row, hash)| {
        (row.len(), hash.len()) == (12, 16)
            && row.bytes().all(|byte| byte.is_ascii_digit())
            && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

fn rebuild(manifest: &Manifest, files: Vec<RecordBatch>) -> Result<Vec<u8>> {
    let fields = files.iter().flat_map(|file| file.schema().fields().to_vec());
    let arrays = files.iter().flat_map(|file| file.columns().to_vec());
    let schema = arrow_schema::Schema::new(Vec::from_iter(fields));
    let batch = RecordBatch::try_new(schema.into(), arrays.collect()).map_err(Error::internal)?;
    segments::encode(&TableSchema::of(manifest), batch)
}
