//! How a delimited file is written, as its start shows.

use crisol_messages::{Error, Reading, Result, Warning};
use csv_nose::{Quote, Sniffer};
use serde::{Deserialize, Serialize};

use super::header::{self, Line};
use super::part::{line_ends, text};
use super::quotes::Quoting;
use super::{COLUMNS_MAX, too_many_columns};
use crate::cells::Spelling;

const DELIMITERS: [u8; 4] = *b",;\t|";
const LINES_MAX: usize = 200;
const SNIFFED_BYTES: usize = 16 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Dialect {
    pub(super) delimiter: u8,
    pub(super) quoting: Quoting,
    /// As written, but for the spaces around them.
    pub(super) names: Vec<String>,
    /// The header has spaces around its cells, so those around any cell mean nothing.
    pub(super) is_padded: bool,
    /// The header's row, if there is something above it.
    below_title: Option<u64>,
}

impl Dialect {
    /// Also gives where the rows below the header start.
    pub(super) fn find(
        start: &[u8],
        is_all: bool,
        quoting: Quoting,
        reading: &Reading,
    ) -> Result<(Self, usize)> {
        let whole = memchr::memrchr2(b'\n', b'\r', start).filter(|_| !is_all);
        let sample = text(&start[..whole.unwrap_or(start.len())], 1)?;
        if sample.contains('\0') {
            return Err(Error::bad_input("it is not text in UTF-8")
                .hint("if it is text, name its encoding with --encoding, such as utf-16le"));
        }
        // Excel's way of naming the delimiter.
        let declared = match sample.as_bytes() {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, b'\r' | b'\n', ..] => {
                Some(*delimiter)
            }
            _ => None,
        };
        let spelling = Spelling::new(reading)?;
        let attempt = |delimiter| {
            let mut lines = lines(sample, delimiter, quoting, reading.header_row.unwrap_or(0));
            lines.drain(..usize::from(declared.is_some()).min(lines.len()));
            Self::with_header(&lines, delimiter, quoting, reading, &spelling)
        };
        if let Some(delimiter) = reading.delimiter.or(declared) {
            return attempt(delimiter).map(|(found, _)| found);
        }
        // A title or decimal commas can mislead the sniffer, so its answer must fit the header.
        let sniffed = Sniffer::new()
            .quote(Quote::Some(b'"'))
            .sniff_bytes(&sample.as_bytes()[..sample.floor_char_boundary(SNIFFED_BYTES)]);
        let sniffed =
            sniffed.ok().map(|it| it.dialect.delimiter).filter(|it| DELIMITERS.contains(it));
        let attempts = Vec::from_iter(sniffed.into_iter().chain(DELIMITERS).map(attempt));
        let rank = |attempt: &Result<((Self, usize), bool)>| match attempt {
            Ok(((dialect, _), fits)) if dialect.names.len() > 1 => {
                (u8::from(!fits), dialect.below_title.unwrap_or(0))
            }
            Err(_) => (2, 0),
            Ok(_) => (3, 0),
        };
        let best =
            attempts.into_iter().min_by_key(rank).ok_or_else(|| Error::internal("no delimiter"))?;
        match best {
            // One column of numbers with decimal commas.
            Err(error) => attempt(b';')
                .ok()
                .filter(|_| is_one_column(sample))
                .map(|(found, _)| found)
                .ok_or(error),
            Ok((found, _)) => Ok(found),
        }
    }

    /// Also says whether no row is wider than the header.
    fn with_header(
        lines: &[Line],
        delimiter: u8,
        quoting: Quoting,
        reading: &Reading,
        spelling: &Spelling,
    ) -> Result<((Self, usize), bool)> {
        if lines.is_empty() {
            return Err(Error::bad_input("it is empty").hint("a table needs at least a header"));
        }
        let place = match reading.header_row {
            None => Some(header::find(lines, spelling)?),
            Some(0) => None,
            Some(row) => {
                Some(lines.iter().position(|line| line.row == u64::from(row)).ok_or_else(|| {
                    Error::bad_input(format!("row {row} is empty, or is not there"))
                        .hint("give --header-row the row with the columns' names, counting from 1")
                })?)
            }
        };
        let header = place.map(|place| &lines[place]);
        let widest = lines[place.unwrap_or(0)..].iter().map(Line::width).max().unwrap_or(0);
        let cells = header.map_or_else(|| vec![String::new(); widest], |line| line.cells.clone());
        let names = Vec::from_iter(
            cells.iter().map(|name| Vec::from_iter(name.split_whitespace()).join(" ")),
        );
        if names.len() > COLUMNS_MAX {
            return Err(too_many_columns());
        }
        let is_padded = cells.iter().skip(1).all(|cell| cell.trim() != cell) && cells.len() > 1;
        let below_title = header.filter(|_| place > Some(0)).map(|line| line.row);
        let fits = widest <= names.len();
        let dialect = Self { delimiter, quoting, names, is_padded, below_title };
        Ok(((dialect, header.map_or(lines[0].start, |line| line.end)), fits))
    }

    pub(super) fn title_warning(&self, source: &str, reading: &Reading) -> Option<Warning> {
        let row = self.below_title.filter(|_| reading.header_row.is_none())?;
        let message = format!(
            "{source}: row {row} is taken as the header, and what is above it is left out; \
             --header-row names another"
        );
        Some(Warning::new("title_skipped", message))
    }
}

fn is_one_column(sample: &str) -> bool {
    let mut lines = sample.lines().filter(|line| !line.trim().is_empty());
    lines.next().is_some_and(|first| !first.contains(','))
        && lines.all(|line| line.matches(',').count() < 2 && !line.contains(char::is_alphabetic))
}

pub(super) fn reader(text: &str, delimiter: u8, quoting: Quoting) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .quoting(quoting != Quoting::None)
        .escape((quoting == Quoting::Backslash).then_some(b'\\'))
        .buffer_capacity(64 << 10)
        .from_reader(text.as_bytes())
}

/// The first rows that are not empty.
fn lines(sample: &str, delimiter: u8, quoting: Quoting, header_row: u32) -> Vec<Line> {
    let (mut reader, mut record) = (reader(sample, delimiter, quoting), csv::StringRecord::new());
    let (mut lines, mut row, mut start) = (Vec::new(), 0, 0);
    while lines.len() < LINES_MAX + header_row as usize
        && reader.read_record(&mut record).unwrap_or(false)
    {
        let mut end = reader.position().byte() as usize;
        end += usize::from(sample.as_bytes()[end - 1..].starts_with(b"\r\n"));
        let written = &sample[start..end];
        let blank = &written[..written.len() - written.trim_start_matches(['\r', '\n']).len()];
        row += 1 + line_ends(blank.as_bytes());
        let line = Line { row, start, end, cells: record.iter().map(str::to_owned).collect() };
        lines.extend((line.width() > 0).then_some(line));
        start = end;
    }
    lines
}
