//! The one pass over a text: it is decoded, hashed, and cut at the ends of rows.

use std::io::{self, Read};

use crisol_fusion::Blobs;
use crisol_inputs::{InputFile, encoding_of};
use crisol_messages::{Error, Reading, Result};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};

use super::dialect::{Dialect, NO_DELIMITER};
use super::excel::Sheet;
use super::labels::Ends;
use super::limits::{ROW_BYTES_MAX, unreadable};
use super::lines::line_ends;
use super::part::{Content, LocalFile};
use super::quotes::{Quoting, Rows, StrayQuote};
use super::{Part, json_keys};
use crate::cells::Spelling;

const STEP_BYTES: u64 = 128 << 10;
/// The dialect and the header are found in this much.
const SAMPLE_BYTES: u64 = 512 << 10;
/// Short rows under a wide header take more memory than their bytes say.
const PART_CELLS_MAX: u64 = 8 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Format {
    Delimited(Dialect),
    /// A sheet, written out as CSV with a known decimal mark.
    Sheet(Dialect),
    JsonLines,
    Parquet,
}

impl Format {
    /// What the user said, with what the format itself says.
    pub(crate) fn spelling(&self, reading: &Reading) -> Result<Spelling> {
        match self {
            Self::Delimited(_) | Self::Parquet => Spelling::new(reading),
            // Its numbers were written out with the mark that the user named.
            Self::Sheet(_) if reading.decimal.is_some() => Spelling::new(reading),
            Self::Sheet(_) => Ok(Spelling::new(reading)?.with_own_decimal_point()),
            Self::JsonLines => {
                let nulls = Some(reading.nulls.clone().unwrap_or_default());
                let reading = Reading { nulls, ..reading.clone() };
                Ok(Spelling::new(&reading)?.with_own_decimal_point())
            }
        }
    }

    pub(crate) fn delimiter(&self) -> u8 {
        if let Self::Delimited(dialect) = self { dialect.delimiter } else { b',' }
    }
}

/// Who is to read the parts.
#[derive(Clone, Copy)]
pub(crate) struct Readers<'a> {
    pub(crate) cores: usize,
    pub(crate) blobs: &'a dyn Blobs,
    /// They cannot open this machine's files.
    pub(crate) are_remote: bool,
}

pub(super) struct Cutter<'a> {
    pub(super) reading: &'a Reading,
    pub(super) readers: Readers<'a>,
    pub(super) part_bytes: u64,
}

pub(super) struct Cut {
    pub(super) format: Format,
    pub(super) digest: String,
    pub(super) parts: Vec<Part>,
    pub(super) may_have_totals: bool,
}

/// The line of a stray quote.
struct StrayLine {
    line: u64,
    holds_rows: bool,
}

impl StrayLine {
    /// In a text that starts on `first_line`.
    fn new(StrayQuote { at, holds_rows }: StrayQuote, text: &[u8], first_line: u64) -> Self {
        Self { line: first_line + line_ends(&text[..at]), holds_rows }
    }

    fn error(self) -> Error {
        let line = self.line;
        match self.holds_rows {
            true => Error::bad_input(format!(
                "a quote on line {line} opens a cell that takes in the lines below, which look like rows"
            ))
            .hint("give --quotes no if they are rows, or --quotes yes if they are one cell"),
            false => Error::bad_input(format!(
                "a quote on line {line} opens a cell, and does not close at its end"
            ))
            .hint("close it, and write each quote within the cell twice; or give --quotes no if quotes are text like any other"),
        }
    }
}

/// A text in UTF-8, of which `held` has been read and is in no part yet.
pub(super) struct Text<'a> {
    rest: Box<dyn Read + 'a>,
    held: Vec<u8>,
    is_read: bool,
    /// Set if workers can read it in place, with the offset of `held`.
    local: Option<(LocalFile, u64)>,
    line: u64,
    hasher: blake3::Hasher,
    ends: Ends,
}

impl<'a> Text<'a> {
    pub(super) fn new(content: impl Read + 'a) -> Self {
        let (rest, hasher) = (Box::new(content), blake3::Hasher::new());
        Self {
            rest,
            held: Vec::new(),
            is_read: false,
            local: None,
            line: 1,
            hasher,
            ends: Ends::default(),
        }
    }

    fn read_more(&mut self, bytes: u64) -> Result<()> {
        let known = self.held.len();
        let length =
            self.rest.by_ref().take(bytes).read_to_end(&mut self.held).map_err(unreadable)?;
        self.hasher.update(&self.held[known..]);
        self.is_read = (length as u64) < bytes;
        Ok(())
    }

    fn pass(&mut self, bytes: usize, lines: u64) {
        self.line += lines;
        self.local.iter_mut().for_each(|(_, offset)| *offset += bytes as u64);
        self.held.drain(..bytes);
    }

    fn into_cut(self, format: Format, parts: Vec<Part>) -> Cut {
        let digest = self.hasher.finalize().to_string();
        Cut { format, digest, parts, may_have_totals: self.ends.have_label() }
    }
}

impl Cutter<'_> {
    /// The file's content in UTF-8. Bytes that should be UTF-8 already pass unchecked.
    pub(super) fn decoded(&self, file: &InputFile) -> Result<impl Read + use<>> {
        let encoding = encoding_of(self.reading)?.filter(|encoding| *encoding != UTF_8);
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder
            .encoding(encoding)
            .bom_override(true)
            .utf8_passthru(encoding.is_none())
            .strip_bom(true);
        Ok(decoder.build(file.open().map_err(unreadable)?))
    }

    fn open(&self, file: &InputFile) -> Result<Text<'static>> {
        let mut start = Vec::new();
        file.open().and_then(|it| it.take(3).read_to_end(&mut start)).map_err(unreadable)?;
        let named = encoding_of(self.reading)?.unwrap_or(UTF_8);
        let (encoding, mark_bytes) = Encoding::for_bom(&start).unwrap_or((named, 0));
        let is_in_place = encoding == UTF_8 && !file.is_gzipped() && !self.readers.are_remote;
        let local = is_in_place.then(|| LocalFile::new(&file.path)).transpose()?;
        let local = local.map(|file| (file, mark_bytes as u64));
        if encoding != UTF_8 {
            return Ok(Text::new(self.decoded(file)?));
        }
        let mut content = file.open().map_err(unreadable)?;
        io::copy(&mut content.by_ref().take(mark_bytes as u64), &mut io::sink())
            .map_err(unreadable)?;
        Ok(Text { local, ..Text::new(content) })
    }

    pub(super) fn lines(&self, file: &InputFile) -> Result<Cut> {
        self.json_lines(self.open(file)?, json_keys::count(self.decoded(file)?)?)
    }

    /// Every row gets a cell for each of the file's `keys`, however few it has itself.
    pub(super) fn json_lines(&self, mut text: Text, keys: usize) -> Result<Cut> {
        let rows = Rows {
            quoting: Quoting::None,
            delimiter: b',',
            width: keys.max(1),
            are_quotes_sure: true,
        };
        let parts = self.parts(&mut text, rows)?;
        let parts = parts.map_err(|_| Error::internal("a quote where none is looked for"))?;
        Ok(text.into_cut(Format::JsonLines, parts))
    }

    pub(super) fn sheet(&self, sheet: &Sheet) -> Result<Cut> {
        let format = if sheet.has_fractions { Format::Sheet } else { Format::Delimited };
        let reading = Reading { delimiter: Some(b','), quotes: Some(true), ..self.reading.clone() };
        Cutter { reading: &reading, ..*self }.rows(|| Ok(Text::new(&sheet.csv[..])), format)
    }

    pub(super) fn delimited(&self, file: &InputFile) -> Result<Cut> {
        self.rows(|| self.open(file), Format::Delimited)
    }

    /// Takes the first way of quoting that the whole text is sound in.
    fn rows<'a>(
        &self,
        open: impl Fn() -> Result<Text<'a>>,
        format: fn(Dialect) -> Format,
    ) -> Result<Cut> {
        let ways: &[Quoting] = match self.reading.quotes {
            None => &[Quoting::Doubled, Quoting::Backslash, Quoting::None],
            Some(true) => &[Quoting::Doubled, Quoting::Backslash],
            Some(false) => &[Quoting::None],
        };
        let are_quotes_sure = self.reading.quotes.is_some();
        let mut first_error = None;
        for &quoting in ways {
            let mut text = open()?;
            text.read_more(SAMPLE_BYTES)?;
            let (dialect, body) =
                match Dialect::find(&text.held, text.is_read, quoting, self.reading) {
                    Ok(found) => found,
                    Err(error) => {
                        first_error.get_or_insert(error);
                        continue;
                    }
                };
            let delimiter = dialect.delimiter;
            // Only these are often written with no quotes at all.
            let may_lack_quotes = are_quotes_sure || matches!(delimiter, b'\t' | NO_DELIMITER);
            if quoting == Quoting::None && !may_lack_quotes {
                break;
            }
            let rows = Rows { quoting, delimiter, width: dialect.names.len(), are_quotes_sure };
            let cut = match rows.whole(&text.held[..body], true) {
                // What a stray quote took for the header.
                Err(stray) if line_ends(&text.held[stray.at..body]) > 1 => {
                    Err(StrayLine::new(stray, &text.held, 1))
                }
                _ => {
                    text.pass(body, line_ends(&text.held[..body]));
                    self.parts(&mut text, rows)?
                }
            };
            match cut {
                Ok(parts) => return Ok(text.into_cut(format(dialect), parts)),
                // One column has no delimiters to show whether its lines are rows.
                Err(stray) if stray.holds_rows && rows.width == 1 => return Err(stray.error()),
                Err(stray) => _ = first_error.get_or_insert(stray.error()),
            }
        }
        Err(first_error.unwrap_or_else(|| Error::internal("no way of quoting was tried")))
    }

    fn parts(&self, text: &mut Text, rows: Rows) -> Result<Result<Vec<Part>, StrayLine>> {
        let (mut parts, mut whole, mut lines) = (Vec::new(), 0, 0);
        loop {
            let unseen = &text.held[whole..];
            // No more rows are taken at once than the part has room for.
            let room = (PART_CELLS_MAX / rows.width.max(1) as u64).saturating_sub(lines) as usize;
            let ends = (room < unseen.len()).then(|| memchr::memchr2_iter(b'\n', b'\r', unseen));
            let fitting = (ends.and_then(|mut ends| ends.nth(room + 2)))
                .and_then(|end| rows.whole(&unseen[..=end], false).ok())
                .filter(|&bytes| 0 < bytes && bytes < unseen.len());
            let is_end = text.is_read && fitting.is_none();
            let seen = match fitting.map_or_else(|| rows.whole(unseen, text.is_read), Ok) {
                Ok(bytes) => &unseen[..bytes],
                Err(stray) => return Ok(Err(StrayLine::new(stray, unseen, text.line + lines))),
            };
            (whole, lines) = (whole + seen.len(), lines + line_ends(seen));
            let is_full =
                whole as u64 >= self.part_bytes || lines * rows.width as u64 >= PART_CELLS_MAX;
            if is_full || is_end {
                text.ends.see(&text.held[..whole], rows.delimiter);
                let content = match &text.local {
                    Some((file, start)) => {
                        Content::Local(file.clone(), *start..start + whole as u64)
                    }
                    None => Content::send(&text.held[..whole], self.readers.blobs)?,
                };
                parts.push(Part {
                    content,
                    first_line: text.line,
                    slots: lines + 1,
                    bytes: whole as u64,
                    left_out: Vec::new(),
                });
                text.pass(std::mem::take(&mut whole), std::mem::take(&mut lines));
            }
            if is_end {
                return Ok(Ok(parts));
            }
            if fitting.is_some() {
                continue;
            }
            let unfinished = text.held.len() - whole;
            if unfinished > ROW_BYTES_MAX {
                let (line, limit) = (text.line + lines, ROW_BYTES_MAX >> 20);
                return Err(Error::bad_input(format!(
                    "the row on line {line} is over the limit of {limit} MiB"
                ))
                .hint("look for a quote that is never closed"));
            }
            // A long row is looked at again each time, so the steps grow with it.
            text.read_more(STEP_BYTES.max(unfinished as u64))?;
        }
    }
}

/// For a format that cannot be read as a stream.
pub(super) fn whole(file: &InputFile) -> Result<Vec<u8>> {
    const BYTES_MAX: u64 = 512 << 20;
    let mut bytes = Vec::new();
    file.open()
        .and_then(|it| it.take(BYTES_MAX + 1).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    if bytes.len() as u64 > BYTES_MAX {
        return Err(Error::bad_input(format!(
            "it is over the limit of {} MiB for its format",
            BYTES_MAX >> 20
        ))
        .hint("save it as CSV, as JSON lines or as Parquet without gzip, which have no limit"));
    }
    Ok(bytes)
}
