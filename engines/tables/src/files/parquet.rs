//! Parquet, whoever wrote it.

use std::fs::File;
use std::ops::Range;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::{FieldRef, IntervalUnit, SchemaRef};
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use crisol_inputs::{InputFile, contain};
use crisol_messages::{Error, Result};
use crisol_store::encode_table;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::file::reader::ChunkReader;

use super::cut::{Cut, Cutter, Format, whole};
use super::grid::{Grid, GridColumn, Origin};
use super::limits::{COLUMNS_MAX, too_many_columns, unreadable};
use super::part::{Content, LocalFile};
use super::{Part, parquet_footer, parquet_sizes, parquet_types};

const PART_CELLS_MAX: u64 = 8 << 20;
const PART_BYTES_MAX: u64 = 64 << 20;

fn footer(file: &impl ChunkReader) -> Result<ArrowReaderMetadata> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let footer = parquet_footer::read(file).map_err(unreadable)?;
    ArrowReaderMetadata::try_new(footer.into(), options).map_err(unreadable)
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
    Ok(Cut {
        format: Format::Parquet,
        digest: hasher.finalize().to_string(),
        parts,
        may_have_totals: false,
    })
}

fn parts<R: ChunkReader + 'static>(
    file: impl Fn() -> Result<R>,
    local: Option<LocalFile>,
    cutter: &Cutter,
) -> Result<Vec<Part>> {
    let footer = footer(&file()?)?.metadata().clone();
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
    let even = (0..count).map(|index| rows * index / count..rows * (index + 1) / count).collect();
    let ranges = parquet_sizes::cut_further(even, file()?, &footer).map_err(unreadable)?;
    let count = ranges.len() as u64;
    let part = |range: Range<u64>| {
        let content = match &local {
            Some(local) => Content::Local(local.clone(), range.clone()),
            None => {
                let Grid { columns, .. } = read(&file, range.clone())?;
                let named = columns.into_iter().map(|column| (column.name, column.cells, true));
                let batch = RecordBatch::try_from_iter_with_nullable(named).map_err(unreadable)?;
                Content::send(
                    &encode_table(&batch.schema(), None, usize::MAX, [Ok(batch)])?,
                    cutter.readers.blobs,
                )?
            }
        };
        Ok(Part {
            content,
            first_line: 1,
            slots: range.end - range.start,
            bytes: bytes / count,
            left_out: Vec::new(),
        })
    };
    ranges.into_iter().map(part).collect()
}

pub(super) fn read<R: ChunkReader + 'static>(
    file: impl Fn() -> Result<R>,
    rows: Range<u64>,
) -> Result<Grid> {
    contain(|| grid(file, rows))
}

fn grid<R: ChunkReader + 'static>(file: impl Fn() -> Result<R>, rows: Range<u64>) -> Result<Grid> {
    let footer = footer(&file()?)?;
    let [of_days, of_months] = [IntervalUnit::DayTime, IntervalUnit::YearMonth]
        .map(|it| parquet_types::schema(&footer, it));
    let read_as = |schema: &SchemaRef| {
        let options = ArrowReaderOptions::new().with_schema(schema.clone());
        // The crate's own schema needs no checking against the file's.
        let typed = match schema.fields() == footer.schema().fields() {
            true => footer.clone(),
            false => ArrowReaderMetadata::try_new(footer.metadata().clone(), options)
                .map_err(unreadable)?,
        };
        batch(ParquetRecordBatchReaderBuilder::new_with_metadata(file()?, typed), &rows)
    };
    let batch = read_as(&of_days)?;
    let months = if of_months == of_days { batch.clone() } else { read_as(&of_months)? };
    let column = |((field, cells), months): ((&FieldRef, &ArrayRef), &ArrayRef)| {
        let name = field.name().clone();
        let cells = match cells.data_type() == months.data_type() {
            true => parquet_types::stored(cells, &name, footer.metadata()),
            false => parquet_types::intervals(months, cells),
        };
        let cells = cells.map_err(|cause| {
            Error::bad_input(format!("column `{name}` cannot be stored: {cause}"))
        })?;
        Ok(GridColumn { name, cells, origin: Origin::Typed })
    };
    let columns = of_days.fields().iter().zip(batch.columns()).zip(months.columns()).map(column);
    Ok(Grid { columns: columns.collect::<Result<_>>()?, rows: batch.num_rows() })
}

fn batch<R: ChunkReader + 'static>(
    builder: ParquetRecordBatchReaderBuilder<R>,
    rows: &Range<u64>,
) -> Result<RecordBatch> {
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
    Ok(batch)
}
