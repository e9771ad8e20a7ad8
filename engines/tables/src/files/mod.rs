//! Files of tables. One pass cuts each into parts that read by themselves, and workers read those.

mod cut;
mod delimited;
mod dialect;
mod excel;
mod header;
mod html;
mod json;
mod json_keys;
mod labels;
mod one_column;
mod parquet;
mod parquet_footer;
mod parquet_sizes;
mod parquet_types;
mod part;
mod quotes;
mod sheet_area;
mod totals;

use std::io::Read;
use std::path::PathBuf;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_select::filter::filter;
use crisol_fusion::{Blobs, Tally};
use crisol_inputs::{InputFile, Inputs, contain};
use crisol_messages::work::Progress;
use crisol_messages::{BlobId, Error, Reading, Result};
use serde::{Deserialize, Serialize};

use self::cut::Cutter;
use self::dialect::Dialect;
pub(crate) use self::part::Part;
use crate::cells::Spelling;

pub(crate) const COLUMNS_MAX: usize = 2000;
const PART_BYTES_MAX: u64 = 32 << 20;
/// Below this, a part is not worth a core of its own.
const PART_BYTES_MIN: u64 = 4 << 20;

/// The files of one ingest. A client of another version may send it, so that is done in JSON.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Delivery {
    pub(crate) files: Vec<(TableFile, Vec<Part>)>,
    pub(crate) reading: Reading,
    /// The paths that the user named, in full.
    pub(crate) sources: Vec<String>,
    pub(crate) tally: Tally,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TableFile {
    /// What the table knows it by.
    pub(crate) name: String,
    /// Its path, for messages.
    pub(crate) source: String,
    pub(crate) digest: String,
    pub(crate) format: Format,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Format {
    Delimited(Dialect),
    /// A sheet, written out as CSV with a known decimal mark.
    Sheet(Dialect),
    JsonLines,
    Parquet,
}

/// A part's rows, before their types are settled.
pub(crate) struct Grid {
    pub(crate) columns: Vec<GridColumn>,
    pub(crate) rows: usize,
}

pub(crate) struct GridColumn {
    pub(crate) name: String,
    pub(crate) cells: ArrayRef,
    pub(crate) origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Text that may be anything.
    Written,
    /// Written, under an empty name.
    Unnamed,
    /// JSON with strings that could pass for numbers or booleans.
    Quoted,
    /// The file gives its type.
    Typed,
}

impl Grid {
    fn without(mut self, rows: &[u32]) -> Result<Self> {
        if rows.is_empty() {
            return Ok(self);
        }
        let mut stays = vec![true; self.rows];
        for &row in rows {
            *stays.get_mut(row as usize).ok_or_else(|| garbled("it names no row"))? = false;
        }
        let stays = BooleanArray::from(stays);
        for column in &mut self.columns {
            column.cells = filter(&column.cells, &stays).map_err(Error::internal)?;
        }
        Ok(Self { rows: stays.true_count(), ..self })
    }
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

impl Delivery {
    pub(crate) fn prepare(
        paths: &[PathBuf],
        reading: &Reading,
        readers: Readers,
        report: &dyn Fn(Progress),
    ) -> Result<Self> {
        Spelling::new(reading)?;
        // In a folder, a text file is a note about the tables.
        let is_taken = |it: &&str| *it != "txt" || paths.iter().all(|path| !path.is_dir());
        let extensions =
            Vec::from_iter(crisol_inputs::TABLE_EXTENSIONS.iter().copied().filter(is_taken));
        let inputs = Inputs::find(paths, &extensions, reading)?;
        let sources = inputs.sources().to_vec();
        let (mut files, tally) = inputs.into_files();
        // Excel keeps such a file beside each workbook that is open.
        files.retain(|file| {
            !file.path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"~$"))
        });

        let total_bytes = files.iter().map(InputFile::content_bytes).sum::<u64>();
        let parts = total_bytes
            .div_ceil(PART_BYTES_MAX)
            .max(1)
            .next_multiple_of(readers.cores.max(1) as u64);
        let cutter =
            Cutter { reading, readers, part_bytes: (total_bytes / parts + 1).max(PART_BYTES_MIN) };
        let mut delivery = Self { files: Vec::new(), reading: reading.clone(), sources, tally };
        let mut done_bytes = 0;
        for file in files {
            report(Progress {
                activity: "sending".to_owned(),
                done_bytes,
                total_bytes,
                forecast: None,
            });
            done_bytes += file.content_bytes();
            match cut_file(&file, &cutter, &mut delivery.tally) {
                Ok(cut) => delivery.files.push(cut),
                Err(error) if is_of_the_file(&error) => {
                    delivery.tally.refused.insert(file.refusal(error));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(delivery)
    }

    pub(crate) fn upload(&self, blobs: &dyn Blobs) -> Result<BlobId> {
        blobs.put(&serde_json::to_vec(self).map_err(Error::internal)?)
    }

    pub(crate) fn uploaded(blob: BlobId, blobs: &dyn Blobs) -> Result<Self> {
        let delivery: Self = serde_json::from_slice(&blobs.get(blob)?).map_err(garbled)?;
        let is_sound = delivery.files.iter().flat_map(|(_, parts)| parts).all(Part::is_sent);
        is_sound.then_some(delivery).ok_or_else(|| garbled("it names a path"))
    }
}

/// Such an error refuses one file. Any other ends the ingest.
pub(crate) fn is_of_the_file(error: &Error) -> bool {
    error.code == crisol_messages::ErrorCode::BadInput
}

fn cut_file(
    file: &InputFile,
    cutter: &Cutter,
    tally: &mut Tally,
) -> Result<(TableFile, Vec<Part>)> {
    let (mut name, source) = (file.name().display().to_string(), file.path.display().to_string());
    let mut cut = match file.extension().as_str() {
        "parquet" => contain(|| parquet::cut(file, cutter))?,
        "jsonl" | "ndjson" => cutter.lines(file)?,
        "json" | "geojson" => json::cut(file, cutter)?,
        "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => {
            let sheet = contain(|| excel::as_csv(whole(file)?, cutter.reading))?;
            name = format!("{name}[{}]", sheet.name);
            tally.warnings.extend(sheet.formula_warning(&source));
            cutter.sheet(&sheet)?
        }
        _ => cutter.delimited(file)?,
    };
    if let Format::Delimited(dialect) | Format::Sheet(dialect) = &cut.format {
        tally.warnings.extend(dialect.title_warning(&source, cutter.reading));
    }
    let Cutter { reading, readers, .. } = cutter;
    if cut.may_have_totals && !reading.keep_totals && !reading.texts.iter().any(|it| it == "*") {
        let read = |part: &Part| part.read(&cut.format, readers.blobs);
        let spelling = cut.format.spelling(reading)?;
        tally.warnings.extend(totals::leave_out(&mut cut.parts, read, &spelling, &source)?);
    }
    Ok((TableFile { name, source, digest: cut.digest, format: cut.format }, cut.parts))
}

/// For a format that cannot be read as a stream.
fn whole(file: &InputFile) -> Result<Vec<u8>> {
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

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::bad_input(format!("cannot read it: {cause}"))
}

fn garbled(cause: impl std::fmt::Display) -> Error {
    Error::bad_request(format!("the upload cannot be read: {cause}"))
        .hint("send it with `crisol ingest`")
}

fn too_many_columns() -> Error {
    Error::bad_input(format!("it has over {COLUMNS_MAX} columns, which is the limit"))
        .hint("split it, or turn columns into rows")
}
