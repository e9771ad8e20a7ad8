//! Between intake and mending: the table's new shape, and what does not have it yet.

use std::collections::BTreeMap;

use crisol_core::Context;
use crisol_fusion::Tally;
use crisol_ingest::Revision as Wish;
use crisol_messages::work::Outcome;
use crisol_messages::{ColumnType, Error, Refusal, Result, Warning};
use crisol_store::Dataset;
use serde::{Deserialize, Serialize};

use super::ledger::{Entry, Ledger, READER};
use super::revision::Revision;
use super::steps::{Chore, Intake, Piece};
use super::typing::{Recipe, Survey};
use crate::cells::Habits;
use crate::files::{Part, TableFile};
use crate::segments::Staged;
use crate::shape::Shape;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Arrivals {
    pub(super) files: Vec<Arrival>,
    pub(super) unchanged: u64,
    pub(super) sources: Vec<String>,
    pub(super) tally: Tally,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Arrival {
    pub(super) file: TableFile,
    pub(super) entry: Entry,
    pub(super) replaces: Vec<Entry>,
    /// It is stored already, and is read again only because the rules have changed.
    pub(super) is_outdated: bool,
    /// How many more times it was given, under other names.
    pub(super) copies: u64,
    /// Each with its first `_row`.
    pub(super) parts: Vec<(i64, Part)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Taken {
    pub(super) survey: Survey,
    pub(super) rows: u64,
    /// None if its own evidence settles nothing.
    pub(super) guess: Option<(Shape, Recipe, Option<Staged>)>,
}

/// By each part's first `_row`.
pub(super) type Takings = BTreeMap<i64, Result<Taken>>;

/// A table whose files are all replaced starts afresh, but for its clusters and the columns of its point.
pub(super) fn shape_that_stays(dataset: &Dataset, entries: &[Entry], leaving: &[Entry]) -> Shape {
    let has_files_left = entries.is_empty() || entries.iter().any(|entry| !leaving.contains(entry));
    let stored = dataset.manifest().map(Shape::of).unwrap_or_default();
    if has_files_left { stored } else { Shape { cluster: stored.cluster, ..Shape::default() } }
}

/// A file of which every part could be read.
struct Read {
    arrival: Arrival,
    takings: Vec<Taken>,
    survey: Survey,
}

fn refuse(tally: &mut Tally, arrival: &Arrival, cause: &Error) {
    tally
        .refused
        .insert(Refusal { source: arrival.file.source.clone(), message: cause.to_string() });
}

pub(super) fn settle(
    context: &Context,
    step: &Intake,
    arrivals: Arrivals,
    mut takings: Takings,
) -> Result<Outcome> {
    let (Arrivals { files, unchanged, sources, mut tally }, dataset) =
        (arrivals, context.dataset()?);
    let mut read = Vec::new();
    for arrival in files {
        let missing = || Err(Error::internal("a part was not read"));
        let parts = arrival
            .parts
            .iter()
            .map(|(first_row, _)| takings.remove(first_row).unwrap_or_else(missing));
        match parts.collect::<Result<Vec<_>>>() {
            Ok(takings) => {
                let mut survey = Survey::default();
                takings.iter().for_each(|taken| survey.extend(&taken.survey));
                read.push(Read { arrival, takings, survey });
            }
            Err(cause) => refuse(&mut tally, &arrival, &cause),
        }
    }

    // A refused file replaces nothing, which changes the shape that the others must join.
    let (entries, habits) = (
        Ledger::read(dataset)?.entries,
        Habits::of(read.iter().flat_map(|it| it.survey.evidence())),
    );
    let (leaving, before, mut shape, mut recipes) = loop {
        let leaving =
            Vec::from_iter(read.iter().flat_map(|file| file.arrival.replaces.iter().cloned()));
        let before = shape_that_stays(dataset, &entries, &leaving);
        let (mut shape, mut recipes, files) = (before.clone(), Vec::new(), read.len());
        read.retain(|Read { arrival, survey, .. }| {
            let recipe = survey.join(&mut shape, &arrival.file.format, &step.reading, habits);
            recipe
                .map(|recipe| recipes.push(recipe))
                .inspect_err(|cause| refuse(&mut tally, arrival, cause))
                .is_ok()
        });
        if read.len() == files {
            break (leaving, before, shape, recipes);
        }
    };
    recipes.iter().for_each(|recipe| recipe.add_strays_columns(&mut shape));
    let stored = dataset.manifest().map(Shape::of).unwrap_or_default();
    if !shape.columns.is_empty() {
        let is_still_there = |point: &_| shape.clone().find_point(Some(point)).is_ok();
        let point = step.options.point.clone().or(stored.point.clone().filter(is_still_there));
        shape.find_point(point.as_ref())?;
    }
    tally.warnings.extend(type_changes(&before, &shape));
    if let (Some(old), Some(new)) = (&stored.point, &shape.point)
        && old != new
        && entries.len() + read.len() > leaving.len() + 1
    {
        let message = format!(
            "the latitude is now `{}` and the longitude `{}` for all the table's files; --lat '{}' --lon '{}' undoes that",
            new.lat, new.lon, old.lat, old.lon
        );
        tally.warnings.insert(Warning::new("point_changed", message));
    }
    if step.options.revision == Wish::Replace
        && leaving.is_empty()
        && !entries.is_empty()
        && !read.is_empty()
    {
        let message = "--replace replaced nothing, as the table has no file of that name, so the rows were \
                       added; to start again, drop the dataset";
        tally.warnings.insert(Warning::new("nothing_replaced", message));
    }

    let has_outdated_files = entries.iter().any(|it| it.reader < READER && !leaving.contains(it));
    let mut revision = Revision::new(dataset, shape, entries, sources);
    revision.is_tiled = step.is_large;
    revision.unchanged = unchanged;
    let mut chores = revision.take_out(&leaving, &stored);
    for (Read { arrival, takings, survey }, recipe) in read.into_iter().zip(&mut recipes) {
        let Arrival { file, mut entry, replaces, is_outdated, copies, parts } = arrival;
        // Earlier rules may have made that column text, and it narrows only if every file is read again.
        if let Some(place) = recipe.held_to_text(&revision.shape).filter(|_| has_outdated_files) {
            entry.reader = READER - 1;
            let message = format!(
                "`{}` stays text, as an earlier version stored it so for other files; ingest all \
                 of the table's files again in one command",
                revision.shape.columns[place].0
            );
            tally.warnings.insert(Warning::new("reader_outdated", message));
        }
        let warnings =
            survey.finish(recipe, &revision.shape, &file.format.spelling(&step.reading)?);
        tally.warnings.extend(warnings.into_iter().chain(missing_columns(
            &revision.shape,
            recipe.places(),
            &file.source,
        )));
        let rows = takings.iter().map(|taken| taken.rows).sum();
        if is_outdated
            && replaces.iter().all(|old| old.rows == rows)
            && stored.stores_as(&revision.shape)
        {
            revision.rows_as_before += rows;
        }
        revision.record(Entry { rows, ..entry }, copies);
        for ((first_row, part), taken) in parts.into_iter().zip(takings) {
            tally.count("bytes_ingested", part.bytes);
            match taken.guess {
                Some((shape, guessed, staged))
                    if shape.stores_as(&revision.shape)
                        && taken.survey.reads_alike(&guessed, recipe) =>
                {
                    revision.staged.extend(staged);
                }
                _ => chores.push(Chore::Read(
                    Piece { format: file.format.clone(), part, first_row },
                    recipe.clone(),
                )),
            }
        }
    }
    revision.tally = tally;
    revision.mend(context, &step.reading, chores)
}

fn type_changes(before: &Shape, after: &Shape) -> impl Iterator<Item = Warning> {
    before.columns.iter().zip(&after.columns).filter_map(|((name, old), (_, new))| {
        let (old, new) = (old.as_ref()?.kind, new.as_ref()?.kind);
        let message =
            format!("`{name}` was {} and is now text, to hold the new values", old.name());
        (old != new && new == ColumnType::Text).then(|| Warning::new("column_widened", message))
    })
}

fn missing_columns(
    shape: &Shape,
    places: impl Iterator<Item = usize>,
    source: &str,
) -> Option<Warning> {
    let mut names = Vec::from_iter(shape.columns.iter().map(|(name, _)| Some(name.as_str())));
    places.for_each(|place| names[place] = None);
    let names = Vec::from_iter(names.into_iter().flatten().filter(|it| !shape.holds_strays(it)));
    let message = format!(
        "{source} lacks columns of the table, which are null in its rows: {}",
        names.join(", ")
    );
    (!names.is_empty()).then(|| Warning::new("columns_missing", message))
}
