//! The first round: which files are to be read, and what each of their parts holds.

use std::collections::HashMap;

use crisol_core::{Analysis, Context, Stop};
use crisol_ingest::{Revision, TableOptions};
use crisol_messages::work::{Outcome, Plan, Unit};
use crisol_messages::{Error, Payload, Reading, Refusal, Result, Warning};

use super::ledger::{Ledger, READER, Standing};
use super::settle;
use super::settle::{Arrivals, Taken, Takings};
use super::steps::{Intake, Piece, Step};
use super::typing::Survey;
use crate::cells::Habits;
use crate::files::{Delivery, is_of_the_file};
use crate::layout::Layout;
use crate::segments;
use crate::tiles::{Curve, TILE_ROWS};

pub(super) fn plan(delivery: Delivery, options: &TableOptions, context: &Context) -> Result<Plan> {
    let Delivery { files, reading, sources, tally } = delivery;
    let (dataset, mut arrivals) =
        (context.dataset()?, Arrivals { sources, tally, ..Arrivals::default() });
    let (ledger, options_text) =
        (Ledger::read(dataset)?, serde_json::to_string(&reading).map_err(Error::internal)?);
    let first_row =
        dataset.manifest().and_then(|it| it.table.as_ref()).map_or(0, |table| table.next_row);
    let (mut next_row, mut units, mut by_digest) =
        (first_row, Vec::new(), HashMap::<String, usize>::new());
    for (file, parts) in files {
        let standing = ledger.standing(&file, &options_text, options.revision);
        let is_outdated = matches!(standing, Standing::Outdated(_));
        let replaces = match standing {
            Standing::Read(replaces) => replaces,
            Standing::Outdated(entry) => vec![entry.clone()],
            Standing::Unchanged(entry) => {
                arrivals.unchanged += entry.rows;
                if entry.name != file.name {
                    arrivals.tally.warnings.insert(copy_warning(&file, &entry.name));
                }
                if entry.reading != options_text && reading != Reading::default() {
                    let message = format!(
                        "{} is stored already; add --replace to read it with these options",
                        file.source
                    );
                    arrivals.tally.warnings.insert(Warning::new("options_unused", message));
                } else if entry.reader < READER && entry.name == file.name {
                    let message = format!(
                        "{} was stored by an earlier version, with other options; give those \
                         again to have it read by the present rules",
                        file.source
                    );
                    arrivals.tally.warnings.insert(Warning::new("reader_outdated", message));
                }
                continue;
            }
            Standing::Refused(cause) => {
                arrivals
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
            arrivals
                .tally
                .warnings
                .insert(copy_warning(&file, &arrivals.files[original].file.name));
            arrivals.files[original].copies += 1;
            continue;
        }
        by_digest.insert(file.digest.clone(), arrivals.files.len());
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
        arrivals.files.push(Arrival {
            file,
            entry,
            replaces,
            is_outdated,
            copies: 0,
            parts: placed,
        });
    }
    let leaving =
        Vec::from_iter(arrivals.files.iter().flat_map(|file| file.replaces.iter().cloned()));
    let step = Intake {
        shape: settle::shape_that_stays(dataset, &ledger.entries, &leaving),
        is_large: (next_row - first_row) as u64 > TILE_ROWS,
        arrivals: Parcel::of(&arrivals, context.blobs.as_ref())?,
        options: options.clone(),
        reading,
    };
    Ok(Plan { step: Payload::new(Step::Intake(step)), units, activity: "ingesting".to_owned() })
}

fn copy_warning(file: &TableFile, original: &str) -> Warning {
    let message =
        format!("{} is left out, as it is a copy of {original}; --append adds it", file.source);
    Warning::new("file_is_copy", message)
}

pub(super) struct IntakeRound {
    pub(super) context: Context,
    pub(super) step: Intake,
    pub(super) layout: Option<Layout>,
}

impl IntakeRound {
    fn take(&self, Piece { format, part, first_row }: Piece, stop: &Stop) -> Result<Taken> {
        let Intake { reading, options, is_large, .. } = &self.step;
        let (grid, spelling) =
            (part.read(&format, self.context.blobs.as_ref())?, format.spelling(reading)?);
        let (survey, rows, mut shape) =
            (Survey::of(&grid, &spelling), grid.rows as u64, self.step.shape.clone());
        let recipe = survey.join(&mut shape, &format, reading, Habits::default());
        let (Ok(mut recipe), Ok(())) = (recipe, shape.find_point(options.point.as_ref())) else {
            return Ok(Taken { survey, rows, guess: None });
        };
        recipe.add_strays_columns(&mut shape);
        survey.finish(&mut recipe, &shape, &spelling);
        let batch = recipe.read(grid, &shape, &spelling, first_row)?;
        stop.check()?;
        let rows_arranged = Curve::of(&shape, self.layout.as_ref()).arrange(batch, *is_large)?;
        let staged = segments::stage(&self.context, &shape, rows_arranged, *is_large)?;
        Ok(Taken { survey, rows, guess: Some((shape, recipe, staged)) })
    }
}

impl Analysis for IntakeRound {
    type Work = Piece;
    type Partial = Takings;

    fn scan(&self, piece: Piece, stop: &Stop) -> Result<Takings> {
        match (piece.first_row, self.take(piece, stop)) {
            (_, Err(error)) if !is_of_the_file(&error) => Err(error),
            taken => Ok(Takings::from([taken])),
        }
    }

    fn items(&self, takings: &Takings) -> u64 {
        takings.values().flatten().map(|taken| taken.rows).sum()
    }

    fn empty(&self) -> Takings {
        Takings::new()
    }

    fn fuse(&self, left: &mut Takings, right: Takings) -> Result<()> {
        left.extend(right);
        Ok(())
    }

    fn finish(&self, takings: Takings) -> Result<Outcome> {
        settle::settle(
            &self.context,
            &self.step,
            self.step.arrivals.open(self.context.blobs.as_ref())?,
            takings,
        )
    }
}
