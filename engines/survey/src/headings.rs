//! A side index of what a list shows of each document.
//!
//! Reading a few rows from Parquet means parsing a footer of 80 columns and decoding a page of
//! each column, which costs more than finding the rows did.
//!
//! The file has where each row's entry starts and the last one ends, as little-endian 32-bit words,
//! and then the entries. Each is a JSON array, or empty if that would be long.

use crisol_messages::{Error, Result, Row, Value};
use crisol_store::{DatasetKind, Segment, SegmentInfo, SideIndex, columns};
use jiff::civil::Date;

const NAMES: [&str; 7] = ["date", "id", "title", "url", "section", "department", "rank"];
const ENTRY_BYTES_MAX: usize = 4 << 10;
/// Past this many of a segment's rows, Parquet is as fast.
const ROWS_MAX: usize = 100;
const WORD_BYTES: usize = size_of::<u32>();

type Entry<Text> = (Option<Date>, [Option<Text>; NAMES.len() - 1]);

pub struct HeadingIndex;

impl SideIndex for HeadingIndex {
    fn name(&self) -> &'static str {
        "headings"
    }

    fn version(&self) -> u32 {
        2
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Documents
    }

    fn head_bytes(&self, segment: &SegmentInfo) -> u64 {
        (segment.rows + 1) * WORD_BYTES as u64
    }

    fn build(&self, segment: &Segment) -> Result<Vec<u8>> {
        let rows = columns::rows(&segment.read(&NAMES, None)?, &NAMES, None)?;
        let table_bytes = (rows.len() + 1) * WORD_BYTES;
        let (mut ends, mut entries) = (vec![table_bytes], Vec::new());
        for row in &rows {
            let entry: Entry<&str> =
                (row[0].as_date(), std::array::from_fn(|at| row[at + 1].as_text()));
            let entry = serde_json::to_vec(&entry).map_err(Error::internal)?;
            if entry.len() <= ENTRY_BYTES_MAX {
                entries.extend(entry);
            }
            ends.push(table_bytes + entries.len());
        }
        Ok(ends.into_iter().flat_map(|end| (end as u32).to_le_bytes()).chain(entries).collect())
    }
}

/// The named columns of some documents. `None` if they are better read from the segment.
pub(super) fn read(segment: &Segment, names: &[&str], rows: &[u32]) -> Result<Option<Vec<Row>>> {
    let places = names.iter().map(|name| NAMES.iter().position(|known| known == name));
    let Some(places) = places.collect::<Option<Vec<_>>>() else { return Ok(None) };
    if rows.len() > ROWS_MAX || !HeadingIndex.serves(segment.kind()) {
        return Ok(None);
    }
    segment.with_side(&HeadingIndex, |file| {
        let (mut buffer, mut entries, mut found) = (Vec::new(), Vec::new(), Vec::new());
        let offset = |word: u32| u64::from(word) * WORD_BYTES as u64;
        let ends = rows.iter().map(|&row| offset(row)..offset(row + 2));
        file.fetch_ahead(ends.clone())?;
        for ends in ends {
            let (words, _) = file.read(ends, &mut buffer)?.as_chunks();
            let [start, end] = [words[0], words[1]].map(|it| u64::from(u32::from_le_bytes(it)));
            if start == end {
                return Ok(None);
            }
            entries.push(start..end);
        }
        file.fetch_ahead(entries.iter().cloned())?;
        for entry in entries {
            let (date, texts): Entry<String> =
                serde_json::from_slice(file.read(entry, &mut buffer)?).map_err(Error::internal)?;
            let values = Vec::from_iter([date.into()].into_iter().chain(texts.map(Value::from)));
            found.push(places.iter().map(|&place| values[place].clone()).collect());
        }
        Ok(Some(found))
    })
}
