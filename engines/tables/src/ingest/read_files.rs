//! The first round: which files are to be read, and what each of their parts holds.

use std::collections::HashMap;

use crisol_core::{Analysis, Context, Stop};
use crisol_fusion::Parcel;
use crisol_ingest::{Revision, TableOptions};
use crisol_messages::work::{Outcome, Plan, Unit};
use crisol_messages::{Error, Payload, Reading, Refusal, Result, Warning};

use super::file_list::{Entry, FileList, FileStatus, READER};
use super::settle;
use super::settle::{NewFile, NewFiles, ReadPart, ReadParts};
use super::steps::{Piece, ReadStep, Step};
use super::typing::Survey;
use crate::cells::Habits;
use crate::files::{CutFiles, TableFile, is_of_the_file};
use crate::model::ClusterModel;
use crate::segments;
use crate::tiles::{Curve, TILE_ROWS};

pub(super) fn plan(cut_files: CutFiles, options: &TableOptions, context: &Context) -> Result<Plan> {
    let CutFiles { files, reading, sources, tally } = cut_files;
    let dataset = context.dataset()?;
    let mut new_files = NewFiles { sources, tally, ..NewFiles::default() };
    let file_list = FileList::read(dataset)?;
    let options_text = serde_json::to_string(&reading).map_err(Error::internal)?;
    let first_row =
        dataset.manifest().and_then(|it| it.table.as_ref()).map_or(0, |table| table.next_row);
    let (mut next_row, mut units, mut by_digest) =
        (first_row, Vec::new(), HashMap::<String, usize>::new());
    for (file, parts) in files {
        let status = file_list.status(&file, &options_text, options.revision);
        let is_outdated = matches!(status, FileStatus::Outdated(_));
        let replaces = match status {
            FileStatus::Read(replaces) => replaces,
            FileStatus::Outdated(entry) => vec![entry.clone()],
            FileStatus::Unchanged(entry) => {
                new_files.unchanged += entry.rows;
                if entry.name != file.name {
                    new_files.tally.warnings.insert(copy_warning(&file, &entry.name));
                }
                if entry.reading != options_text && reading != Reading::default() {
                    let message = format!(
                        "{} is stored already; add --replace to read it with these options",
                        file.source
                    );
                    new_files.tally.warnings.insert(Warning::new("options_unused", message));
                } else if entry.reader < READER && entry.name == file.name {
                    let message = format!(
                        "{} was stored by an earlier version, with other options; give those \
                         again to have it read by the present rules",
                        file.source
                    );
                    new_files.tally.warnings.insert(Warning::new("reader_outdated", message));
                }
                continue;
            }
            FileStatus::Refused(cause) => {
                new_files
                    .tally
                    .refused
                    .insert(Refusal { source: file.source, message: cause.to_string() });
                continue;
            }
        };
        if let Some(&original) = by_digest.get(&file.digest)
            && options.revision != Revision::Append
            && !is_outdated
        {
            new_files
                .tally
                .warnings
                .insert(copy_warning(&file, &new_files.files[original].file.name));
            new_files.files[original].copies += 1;
            continue;
        }
        by_digest.insert(file.digest.clone(), new_files.files.len());
        let start = next_row;
        let mut placed = Vec::new();
        for part in parts {
            let piece =
                Piece { format: file.format.clone(), part: part.clone(), first_row: next_row };
            units.push(Unit { key: next_row as u64, bytes: part.bytes, work: Payload::new(piece) });
            let slots = part.slots.max(1) as i64;
            placed.push((next_row, part));
            next_row += slots;
        }
        let (name, digest, reading) =
            (file.name.clone(), file.digest.clone(), options_text.clone());
        let entry =
            Entry { name, digest, reading, slots: start..next_row, rows: 0, reader: READER };
        new_files.files.push(NewFile {
            file,
            entry,
            replaces,
            is_outdated,
            copies: 0,
            parts: placed,
        });
    }
    let leaving =
        Vec::from_iter(new_files.files.iter().flat_map(|file| file.replaces.iter().cloned()));
    let step = ReadStep {
        schema: settle::schema_that_stays(dataset, &file_list.entries, &leaving),
        is_large: (next_row - first_row) as u64 > TILE_ROWS,
        new_files: Parcel::of(&new_files, context.blobs.as_ref())?,
        options: options.clone(),
        reading,
    };
    Ok(Plan { step: Payload::new(Step::Read(step)), units, activity: "ingesting".to_owned() })
}

fn copy_warning(file: &TableFile, original: &str) -> Warning {
    let message =
        format!("{} is left out, as it is a copy of {original}; --append adds it", file.source);
    Warning::new("file_is_copy", message)
}

pub(super) struct ReadRound {
    pub(super) context: Context,
    pub(super) step: ReadStep,
    pub(super) model: Option<ClusterModel>,
}

impl ReadRound {
    fn take(&self, Piece { format, part, first_row }: Piece, stop: &Stop) -> Result<ReadPart> {
        let ReadStep { reading, options, is_large, .. } = &self.step;
        let grid = part.read(&format, self.context.blobs.as_ref())?;
        let spelling = format.spelling(reading)?;
        let (survey, rows, mut schema) =
            (Survey::of(&grid, &spelling), grid.rows as u64, self.step.schema.clone());
        let column_rules = survey.join(&mut schema, &format, reading, Habits::default());
        let (Ok(mut column_rules), Ok(())) =
            (column_rules, schema.find_point(options.point.as_ref()))
        else {
            return Ok(ReadPart { survey, rows, guess: None });
        };
        column_rules.add_strays_columns(&mut schema);
        survey.finish(&mut column_rules, &schema, &spelling);
        let batch = column_rules.read(grid, &schema, &spelling, first_row)?;
        stop.check()?;
        let rows_arranged = Curve::of(&schema, self.model.as_ref()).arrange(batch, *is_large)?;
        let staged = segments::stage(&self.context, &schema, rows_arranged, *is_large)?;
        Ok(ReadPart { survey, rows, guess: Some((schema, column_rules, staged)) })
    }
}

impl Analysis for ReadRound {
    type Work = Piece;
    type Partial = ReadParts;

    fn scan(&self, piece: Piece, stop: &Stop) -> Result<ReadParts> {
        match (piece.first_row, self.take(piece, stop)) {
            (_, Err(error)) if !is_of_the_file(&error) => Err(error),
            read_part => Ok(ReadParts::from([read_part])),
        }
    }

    fn items(&self, read_parts: &ReadParts) -> u64 {
        read_parts.values().flatten().map(|read_part| read_part.rows).sum()
    }

    fn empty(&self) -> ReadParts {
        ReadParts::new()
    }

    fn fuse(&self, left: &mut ReadParts, right: ReadParts) -> Result<()> {
        left.extend(right);
        Ok(())
    }

    fn finish(&self, read_parts: ReadParts) -> Result<Outcome> {
        settle::settle(
            &self.context,
            &self.step,
            self.step.new_files.open(self.context.blobs.as_ref())?,
            read_parts,
        )
    }
}
