//! Files of tables. One pass cuts each into parts that read by themselves, and workers read those.

mod cut;
mod delimited;
mod dialect;
mod excel;
mod grid;
mod header;
mod html;
mod json;
mod json_keys;
mod labels;
mod limits;
mod lines;
mod one_column;
mod parquet;
mod parquet_footer;
mod parquet_sizes;
mod parquet_types;
mod part;
mod quotes;
mod sheet_area;
mod totals;
mod wkt_points;

use std::path::PathBuf;

use bytes::Bytes;
use crisol_fusion::{Blobs, Tally};
use crisol_inputs::{InputFile, Inputs, contain};
use crisol_messages::work::Progress;
use crisol_messages::{BlobId, Error, Reading, Result};
use serde::{Deserialize, Serialize};

use self::cut::{Cut, Cutter, Text, whole};
pub(crate) use self::cut::{Format, Readers};
pub(crate) use self::grid::{Grid, GridColumn, Origin};
pub(crate) use self::limits::{COLUMNS_MAX, is_of_the_file};
use self::limits::{garbled, unreadable};
use self::lines::text;
use self::part::Content;
pub(crate) use self::part::Part;
use crate::cells::Spelling;

const PART_BYTES_MAX: u64 = 32 << 20;
/// Below this, a part is not worth a core of its own.
const PART_BYTES_MIN: u64 = 4 << 20;

/// The files of one ingest. A client of another version may send it, so that is done in JSON.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct CutFiles {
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

impl CutFiles {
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
        let mut cut_files = Self { files: Vec::new(), reading: reading.clone(), sources, tally };
        let mut done_bytes = 0;
        for file in files {
            report(Progress {
                activity: "sending".to_owned(),
                done_bytes,
                total_bytes,
                ..Progress::default()
            });
            done_bytes += file.content_bytes();
            match cut_file(&file, &cutter, &mut cut_files.tally) {
                Ok(cut) => cut_files.files.push(cut),
                Err(error) if is_of_the_file(&error) => {
                    cut_files.tally.refused.insert(file.refusal(error));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(cut_files)
    }

    /// Lines of JSON that came in a request, as a file of that name.
    pub(crate) fn of_lines(name: String, lines: &[u8], readers: Readers) -> Result<Self> {
        let cutter = Cutter { reading: &Reading::default(), readers, part_bytes: PART_BYTES_MIN };
        let Cut { format, digest, parts, .. } =
            cutter.json_lines(Text::new(lines), json_keys::count(lines)?)?;
        let file = TableFile { name, source: "rows".to_owned(), digest, format };
        Ok(Self { files: vec![(file, parts)], ..Self::default() })
    }

    pub(crate) fn upload(&self, blobs: &dyn Blobs) -> Result<BlobId> {
        blobs.put(&serde_json::to_vec(self).map_err(Error::internal)?)
    }

    pub(crate) fn uploaded(blob: BlobId, blobs: &dyn Blobs) -> Result<Self> {
        let cut_files: Self = serde_json::from_slice(&blobs.get(blob)?).map_err(garbled)?;
        let is_sound = cut_files.files.iter().flat_map(|(_, parts)| parts).all(Part::is_sent);
        is_sound.then_some(cut_files).ok_or_else(|| garbled("it names a path"))
    }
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
        let read = |part: &Part| part.cells(&cut.format, readers.blobs);
        let spelling = cut.format.spelling(reading)?;
        tally.warnings.extend(totals::leave_out(&mut cut.parts, read, &spelling, &source)?);
    }
    Ok((TableFile { name, source, digest: cut.digest, format: cut.format }, cut.parts))
}

impl Part {
    pub(crate) fn read(&self, format: &Format, blobs: &dyn Blobs) -> Result<Grid> {
        let mut grid = self.cells(format, blobs)?;
        wkt_points::add_degrees(&mut grid).map(|()| grid)
    }

    fn cells(&self, format: &Format, blobs: &dyn Blobs) -> Result<Grid> {
        let grid = match (format, &self.content) {
            (Format::Parquet, Content::Local(file, rows)) => file
                .read(|file| parquet::read(|| file.try_clone().map_err(unreadable), rows.clone())),
            (Format::Parquet, sent) => {
                let bytes = Bytes::from(sent.bytes(blobs)?);
                parquet::read(|| Ok(bytes.clone()), 0..self.slots)
            }
            (Format::JsonLines, content) => {
                json::read(text(&content.bytes(blobs)?, self.first_line)?, self.first_line)
            }
            (Format::Delimited(dialect) | Format::Sheet(dialect), content) => {
                delimited::read(text(&content.bytes(blobs)?, self.first_line)?, dialect, self)
            }
        }?;
        (grid.rows as u64 <= self.slots)
            .then_some(grid)
            .ok_or_else(|| garbled("a part has too many rows"))?
            .without(&self.left_out)
    }
}
