//! How a delimited file is written, as its start shows.

use crisol_messages::{Error, Reading, Result, Warning};
use csv_nose::{Quote, Sniffer};
use serde::{Deserialize, Serialize};

use super::limits::{COLUMNS_MAX, too_many_columns};
use super::lines::{Line, line_ends, text};
use super::quotes::Quoting;
use super::{header, one_column};
use crate::cells::Spelling;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// For a file of one column. No text has this byte.
pub(super) const NO_DELIMITER: u8 = 0;
const LINES_MAX: usize = 200;
const SNIFFED_BYTES: usize = 16 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Dialect {
    pub(super) delimiter: u8,
    pub(super) quoting: Quoting,
    /// As written, but trimmed and on one line.
    pub(super) names: Vec<String>,
    /// The header has spaces around its cells, so those around any cell mean nothing.
    pub(super) is_padded: bool,
    /// The header's row, if there is something above it.
    below_title: Option<u64>,
}

/// The start of a file, as one delimiter would have it.
struct Attempt {
    dialect: Dialect,
    /// Where the rows below the header start.
    body: usize,
    /// No row is wider than the header.
    fits: bool,
    /// Most rows have one cell.
    is_unsplit: bool,
    /// The delimiter is in the text, if only at the ends of lines.
    is_used: bool,
    /// Some rows make a table, whatever the header is.
    has_table: bool,
}

impl Attempt {
    /// The best is the least. A refusal beats one column, where the delimiter might be text.
    fn rank(attempt: &Result<Self>) -> (u8, bool, u64) {
        match attempt {
            Ok(it) if it.dialect.names.len() > 1 => {
                (u8::from(!it.fits), it.is_unsplit, it.dialect.below_title.unwrap_or(0))
            }
            Err(_) => (2, false, 0),
            Ok(it) if it.has_table => (3, false, 0),
            Ok(it) if it.fits && it.is_used => (4, false, 0),
            Ok(_) => (Self::ONE_COLUMN, false, 0),
        }
    }

    const ONE_COLUMN: u8 = 5;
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
        let found = |attempt: Attempt| (attempt.dialect, attempt.body);
        if let Some(delimiter) = reading.delimiter.or(declared) {
            return attempt(delimiter).map(found);
        }
        if one_column::has_whole_values(sample, &DELIMITERS, &spelling) {
            return attempt(NO_DELIMITER).map(found);
        }
        // A title or decimal commas can mislead the sniffer, so its answer must fit the header.
        let sniffed = Sniffer::new()
            .quote(Quote::Some(b'"'))
            .sniff_bytes(&sample.as_bytes()[..sample.floor_char_boundary(SNIFFED_BYTES)]);
        let sniffed =
            sniffed.ok().map(|it| it.dialect.delimiter).filter(|it| DELIMITERS.contains(it));
        let attempts = sniffed.into_iter().chain(DELIMITERS).map(attempt);
        match attempts.min_by_key(Attempt::rank) {
            Some(best) if Attempt::rank(&best).0 < Attempt::ONE_COLUMN => best.map(found),
            _ => attempt(NO_DELIMITER).map(found),
        }
    }

    fn with_header(
        lines: &[Line],
        delimiter: u8,
        quoting: Quoting,
        reading: &Reading,
        spelling: &Spelling,
    ) -> Result<Attempt> {
        if lines.is_empty() {
            return Err(Error::bad_input("it is empty").hint("a table needs at least a header"));
        }
        let place = match reading.header_row {
            None => Some(header::find(lines, spelling, reading.delimiter.is_some())?),
            Some(0) => None,
            Some(row) => {
                Some(lines.iter().position(|line| line.row == u64::from(row)).ok_or_else(|| {
                    Error::bad_input(format!("row {row} is empty, or is not there"))
                        .hint("give --header-row the row with the columns' names, counting from 1")
                })?)
            }
        };
        let header = place.map(|place| &lines[place]);
        let table = &lines[place.unwrap_or(0)..];
        let widest = table.iter().map(Line::width).max().unwrap_or(0);
        let cells = header.map_or_else(|| vec![String::new(); widest], |line| line.cells.clone());
        let names = Vec::from_iter(cells.iter().map(|cell| name(cell)));
        if names.len() > COLUMNS_MAX {
            return Err(too_many_columns());
        }
        let is_padded = cells.iter().skip(1).all(|cell| cell.trim() != cell) && cells.len() > 1;
        let below_title = header.filter(|_| place > Some(0)).map(|line| line.row);
        let fits = widest <= names.len();
        Ok(Attempt {
            dialect: Self { delimiter, quoting, names, is_padded, below_title },
            body: header.map_or(lines[0].start, |line| line.end),
            fits,
            is_unsplit: table[1..].iter().filter(|it| it.cells.len() == 1).count() * 2
                >= table.len(),
            is_used: table.iter().any(|line| line.cells.len() > 1),
            has_table: one_column::has_table(table),
        })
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

/// A header's cell keeps its plain spaces. Line breaks, tabs and the like become one space.
fn name(cell: &str) -> String {
    match cell.trim() {
        name if name.contains(|it: char| it.is_whitespace() && it != ' ') => {
            Vec::from_iter(name.split_whitespace()).join(" ")
        }
        name => name.to_owned(),
    }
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
