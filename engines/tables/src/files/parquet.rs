//! Parquet, whoever wrote it.

use std::fs::File;
use std::ops::Range;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use crisol_core::columns;
use crisol_core::inputs::InputFile;
use crisol_messages::{Error, Result};
use crisol_store::encode_table;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::reader::ChunkReader;

use super::cut::{Cut, Cutter};
use super::part::{Content, LocalFile};
use super::{
    COLUMNS_MAX, Format, Grid, GridColumn, Origin, Part, too_many_columns, unreadable, whole,
};

const PART_CELLS_MAX: u64 = 8 << 20;
const PART_BYTES_MAX: u64 = 64 << 20;

fn open<R: ChunkReader + 'static>(file: R) -> Result<ParquetRecordBatchReaderBuilder<R>> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    ParquetRecordBatchReaderBuilder::try_new_with_options(file, options).map_err(unreadable)
}

pub(super) fn cut(file: &InputFile, cutter: &Cutter) -> Result<Cut> {
    let mut hasher = blake3::Hasher::new();
    file.open()
        .and_then(|content| hasher.update_reader(content).map(|_| ()))
        .map_err(unreadable)?;
    let parts = if file.is_gzipped() {
        let bytes = Bytes::from(whole(file)?);
        parts(|| Ok(bytes.clone()), None, cutter)?
    } else {
        let local = (!cutter.readers.are_remote).then(|| LocalFile::new(&file.path)).transpose()?;
        parts(|| File::open(&file.path).map_err(unreadable), local, cutter)?
    };
    Ok(Cut { format: Format::Parquet, digest: hasher.finalize().to_string(), parts })
}

fn parts<R: ChunkReader + 'static>(
    file: impl Fn() -> Result<R>,
    local: Option<LocalFile>,
    cutter: &Cutter,
) -> Result<Vec<Part>> {
    let footer = open(file()?)?.metadata().clone();
    let width = footer.file_metadata().schema_descr().num_columns();
    if width > COLUMNS_MAX {
        return Err(too_many_columns());
    }
    let groups = footer.row_groups().iter();
    let (rows, bytes) = groups.fold((0_u64, 0_u64), |(rows, bytes), group| {
        (
            rows.saturating_add(group.num_rows() as u64),
            bytes.saturating_add(group.total_byte_size() as u64),
        )
    });
    let count =
        (rows.saturating_mul(width as u64) / PART_CELLS_MAX).max(bytes / PART_BYTES_MAX) + 1;
    if count > 1 << 20 {
        return Err(unreadable("its footer gives an impossible size"));
    }
    let part = |index: u64| {
        let range = rows * index / count..rows * (index + 1) / count;
        let content = match &local {
            Some(local) => Content::Local(local.clone(), range.clone()),
            None => {
                let Grid { columns, .. } = read(file()?, range.clone())?;
                let named = columns.into_iter().map(|column| (column.name, column.cells, true));
                let batch = RecordBatch::try_from_iter_with_nullable(named).map_err(unreadable)?;
                Content::send(
                    &encode_table(&batch.schema(), None, usize::MAX, [Ok(batch)])?,
                    cutter.readers.blobs,
                )?
            }
        };
        Ok(Part { content, first_line: 1, slots: range.end - range.start, bytes: bytes / count })
    };
    (0..count).map(part).collect()
}

pub(super) fn read(file: impl ChunkReader + 'static, rows: Range<u64>) -> Result<Grid> {
    let builder = open(file)?;
    let (mut groups, mut skipped, mut end) = (Vec::new(), 0, 0);
    for (index, group) in builder.metadata().row_groups().iter().enumerate() {
        let start = end;
        end += group.num_rows() as u64;
        if end <= rows.start {
            skipped = end;
        } else if start < rows.end {
            groups.push(index);
        }
    }
    let count = (rows.end - rows.start) as usize;
    let reader = (builder.with_row_groups(groups).with_batch_size(count.max(1)))
        .with_offset((rows.start - skipped) as usize)
        .with_limit(count)
        .build()
        .map_err(unreadable)?;
    let schema = reader.schema();
    let batches = reader.collect::<Result<Vec<_>, _>>().map_err(unreadable)?;
    let batch = concat_batches(&schema, &batches).map_err(unreadable)?;
    if batch.num_rows() != count {
        return Err(unreadable("it has fewer rows than its footer says"));
    }

    let named = schema.fields().iter().map(|field| field.name().clone()).zip(batch.columns());
    let columns = named.map(|(name, cells)| {
        let cells =
            columns::cast(cells, &columns::nearest(cells.data_type()).1).map_err(|cause| {
                Error::bad_input(format!("column `{name}` cannot be stored: {cause}"))
            })?;
        Ok(GridColumn { name, cells, origin: Origin::Typed })
    });
    Ok(Grid { columns: columns.collect::<Result<_>>()?, rows: count })
}
