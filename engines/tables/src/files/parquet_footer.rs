//! The footer of a Parquet file, with the faults of some writers repaired. Other readers pass over
//! these, and the `parquet` crate does not.

use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, FooterTail, ParquetMetaData, ParquetMetaDataReader,
    RowGroupMetaData,
};
use parquet::file::reader::ChunkReader;

const TAIL_BYTES: usize = 8;

pub(super) fn read(file: &impl ChunkReader) -> Result<ParquetMetaData> {
    let parsed = ParquetMetaDataReader::new().parse_and_finish(file);
    let footer = parsed.or_else(|cause| without_extensions(file).ok_or(cause))?;
    let groups =
        footer.row_groups().iter().cloned().map(repair_group).collect::<Result<Vec<_>>>()?;
    // Early writers left the file's own count at 0.
    let rows = groups.iter().try_fold(0_i64, |rows, group| rows.checked_add(group.num_rows()));
    let rows = rows.ok_or_else(|| ParquetError::General("it has too many rows".to_owned()))?;
    let own = footer.file_metadata();
    let own = FileMetaData::new(
        own.version(),
        rows,
        own.created_by().map(str::to_owned),
        own.key_value_metadata().cloned(),
        own.schema_descr_ptr(),
        own.column_orders().cloned(),
    );
    Ok(ParquetMetaData::new(own, groups))
}

/// Some writers give the offset 0 for a dictionary that is not there.
fn repair_group(group: RowGroupMetaData) -> Result<RowGroupMetaData> {
    let repair = |chunk: ColumnChunkMetaData| match chunk.dictionary_page_offset() {
        Some(0) => chunk.into_builder().set_dictionary_page_offset(None).build(),
        _ => Ok(chunk),
    };
    let mut group = group.into_builder();
    let chunks = group.take_columns().into_iter().map(repair).collect::<Result<_>>()?;
    group.set_column_metadata(chunks).build()
}

/// Dremio gave fields of its own the numbers that the format later took for bloom filters. No
/// field of a column from those on is needed to read it.
fn without_extensions(file: &impl ChunkReader) -> Option<ParquetMetaData> {
    let end = file.len().checked_sub(TAIL_BYTES as u64)?;
    let tail = file.get_bytes(end, TAIL_BYTES).ok()?;
    let length = FooterTail::try_new(tail[..].try_into().ok()?).ok()?.metadata_length();
    let footer = file.get_bytes(end.checked_sub(length as u64)?, length).ok()?;
    let mut copier = Copier { rest: &footer, copy: Vec::new(), path: Vec::new() };
    copier.value(STRUCT)?;
    ParquetMetaDataReader::decode_metadata(&copier.copy).ok()
}

/// The numbers of the fields that lead to a `ColumnMetaData`: `row_groups`, `columns`, `meta_data`.
const COLUMN_PATH: [i64; 3] = [4, 1, 3];
const BLOOM_FILTER_OFFSET: i64 = 14;
const DEPTH_MAX: usize = 16;

// The types of Thrift's compact protocol.
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

struct Copier<'a> {
    rest: &'a [u8],
    copy: Vec<u8>,
    path: Vec<i64>,
}

impl<'a> Copier<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        let bytes = self.rest.split_off(..count)?;
        self.copy.extend(bytes);
        Some(bytes)
    }

    fn varint(&mut self) -> Option<u64> {
        let length = self.rest.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
        let digits = self.bytes(length)?.iter().rev();
        Some(digits.fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
    }

    fn value(&mut self, kind: u8) -> Option<()> {
        match kind {
            TRUE | FALSE | BYTE => self.bytes(1).map(drop),
            I16..=I64 => self.varint().map(drop),
            DOUBLE => self.bytes(8).map(drop),
            BINARY => self.varint().and_then(|length| self.bytes(length as usize)).map(drop),
            LIST => {
                let head = self.bytes(1)?[0];
                let length = if head >> 4 == 0xf { self.varint()? } else { u64::from(head >> 4) };
                // The format has no list of lists, so only fields add to the depth.
                let item = Some(head & 0xf).filter(|item| *item != LIST)?;
                (0..length).try_for_each(|_| self.value(item))
            }
            STRUCT if self.path.len() < DEPTH_MAX => self.fields(),
            _ => None,
        }
    }

    /// Fields come in order, so those to leave out are the last of their struct.
    fn fields(&mut self) -> Option<()> {
        let (mut number, mut cut) = (0_i64, None);
        loop {
            let start = self.copy.len();
            let head = self.bytes(1)?[0];
            if head == 0 {
                self.copy.drain(cut.unwrap_or(start)..start);
                return Some(());
            }
            number = match head >> 4 {
                0 => (self.varint()? >> 1) as i64,
                step => number.checked_add(i64::from(step))?,
            };
            if self.path == COLUMN_PATH && number >= BLOOM_FILTER_OFFSET {
                cut.get_or_insert(start);
            }
            // A field's type holds its boolean.
            if !matches!(head & 0xf, TRUE | FALSE) {
                self.path.push(number);
                self.value(head & 0xf)?;
                self.path.pop();
            }
        }
    }
}
