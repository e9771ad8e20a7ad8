//! Cutting Parquet by what its rows decode to. A dictionary holds a text once, however many rows
//! have it, so the footer's sizes can be a ten-thousandth of that.

use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{Encoding, Type};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::ByteArrayType;
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;

const TEXT_BYTES_MAX: u64 = 32 << 20;
/// Rows are weighed this many at a time.
const STEP_ROWS: usize = 32;

/// Cuts any of some parts, which are in order, whose repeated texts would take too much memory.
pub(super) fn cut_further<R: ChunkReader + 'static>(
    parts: Vec<Range<u64>>,
    file: R,
    footer: &ParquetMetaData,
) -> Result<Vec<Range<u64>>> {
    let file = Arc::new(file);
    let mut cut = Vec::new();
    let mut parts = parts.into_iter();
    let Some(mut part) = parts.next() else { return Ok(cut) };
    let mut bytes = 0;
    let mut first_row = 0;
    for group in footer.row_groups() {
        let mut weights = Vec::new();
        for chunk in group.columns().iter().filter(|chunk| can_repeat_texts(chunk)) {
            weigh(&file, chunk, group.num_rows() as usize, &mut weights)?;
        }
        for (row, weight) in (first_row..).step_by(STEP_ROWS).zip(weights) {
            while row >= part.end
                && let Some(next) = parts.next()
            {
                cut.push(std::mem::replace(&mut part, next));
                bytes = 0;
            }
            if bytes + weight > TEXT_BYTES_MAX && part.start < row && row < part.end {
                cut.push(std::mem::replace(&mut part.start, row)..row);
                bytes = 0;
            }
            bytes += weight;
        }
        first_row += group.num_rows() as u64;
    }
    cut.extend([part].into_iter().chain(parts));
    Ok(cut)
}

fn can_repeat_texts(chunk: &ColumnChunkMetaData) -> bool {
    use Encoding::{DELTA_BYTE_ARRAY, PLAIN_DICTIONARY, RLE_DICTIONARY};
    let repeats =
        |encoding| matches!(encoding, PLAIN_DICTIONARY | RLE_DICTIONARY | DELTA_BYTE_ARRAY);
    chunk.column_type() == Type::BYTE_ARRAY && chunk.encodings().any(repeats)
}

/// Adds the bytes of each step's values. A value is only a slice of its page, so this copies nothing.
fn weigh<R: ChunkReader + 'static>(
    file: &Arc<R>,
    chunk: &ColumnChunkMetaData,
    rows: usize,
    weights: &mut Vec<u64>,
) -> Result<()> {
    let pages = Box::new(SerializedPageReader::new(file.clone(), chunk, rows, None)?);
    let mut column = ColumnReaderImpl::<ByteArrayType>::new(chunk.column_descr_ptr(), pages);
    let mut values = Vec::new();
    let [mut definitions, mut repetitions] = [Vec::new(), Vec::new()];
    for step in 0..rows.div_ceil(STEP_ROWS) {
        let (read, ..) = column.read_records(
            STEP_ROWS,
            Some(&mut definitions),
            Some(&mut repetitions),
            &mut values,
        )?;
        if read == 0 {
            break;
        }
        weights.resize(weights.len().max(step + 1), 0);
        weights[step] += values.drain(..).map(|value| value.len() as u64).sum::<u64>();
        definitions.clear();
        repetitions.clear();
    }
    Ok(())
}
