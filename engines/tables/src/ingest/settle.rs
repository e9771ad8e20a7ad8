//! Between reading and rewriting: the table's new schema, and what does not have it yet.

use std::collections::BTreeMap;

use crisol_core::Context;
use crisol_fusion::Tally;
use crisol_ingest::Revision;
use crisol_messages::work::Outcome;
use crisol_messages::{ColumnType, Error, Refusal, Result, Warning};
use crisol_store::Dataset;
use serde::{Deserialize, Serialize};

use super::file_list::{Entry, FileList, READER};
use super::steps::{Piece, ReadStep, RewriteTask};
use super::typing::{ColumnRules, Survey};
use super::update::TableUpdate;
use crate::cells::Habits;
use crate::files::{Part, TableFile};
use crate::schema::TableSchema;
use crate::segments::Staged;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct NewFiles {
    pub(super) files: Vec<NewFile>,
    pub(super) unchanged: u64,
    pub(super) sources: Vec<String>,
    pub(super) tally: Tally,
}

#[derive(Serialize, Deserialize)]
pub(super) struct NewFile {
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
pub(super) struct ReadPart {
    pub(super) survey: Survey,
    pub(super) rows: u64,
    /// None if its own evidence settles nothing.
    pub(super) guess: Option<(TableSchema, ColumnRules, Option<Staged>)>,
}

/// By each part's first `_row`.
pub(super) type ReadParts = BTreeMap<i64, Result<ReadPart>>;

/// A table whose files are all replaced starts afresh, but for its clusters and the columns of its point.
pub(super) fn schema_that_stays(
    dataset: &Dataset,
    entries: &[Entry],
    leaving: &[Entry],
) -> TableSchema {
    let has_files_left = entries.is_empty() || entries.iter().any(|entry| !leaving.contains(entry));
    let stored = dataset.manifest().map(TableSchema::of).unwrap_or_default();
    if has_files_left {
        stored
    } else {
        TableSchema { cluster: stored.cluster, ..TableSchema::default() }
    }
}

/// A file of which every part could be read.
struct Read {
    new_file: NewFile,
    read_parts: Vec<ReadPart>,
    survey: Survey,
}

fn refuse(tally: &mut Tally, new_file: &NewFile, cause: &Error) {
    tally
        .refused
        .insert(Refusal { source: new_file.file.source.clone(), message: cause.to_string() });
}

pub(super) fn settle(
    context: &Context,
    step: &ReadStep,
    new_files: NewFiles,
    mut read_parts: ReadParts,
) -> Result<Outcome> {
    let (NewFiles { files, unchanged, sources, mut tally }, dataset) =
        (new_files, context.dataset()?);
    let mut read = Vec::new();
    for new_file in files {
        let missing = || Err(Error::internal("a part was not read"));
        let parts = new_file
            .parts
            .iter()
            .map(|(first_row, _)| read_parts.remove(first_row).unwrap_or_else(missing));
        match parts.collect::<Result<Vec<_>>>() {
            Ok(read_parts) => {
                let mut survey = Survey::default();
                read_parts.iter().for_each(|read_part| survey.extend(&read_part.survey));
                read.push(Read { new_file, read_parts, survey });
            }
            Err(cause) => refuse(&mut tally, &new_file, &cause),
        }
    }

    // A refused file replaces nothing, which changes the schema that the others must join.
    let entries = FileList::read(dataset)?.entries;
    let habits = Habits::of(read.iter().flat_map(|it| it.survey.evidence()));
    let (leaving, before, mut schema, mut file_rules) = loop {
        let leaving =
            Vec::from_iter(read.iter().flat_map(|file| file.new_file.replaces.iter().cloned()));
        let before = schema_that_stays(dataset, &entries, &leaving);
        let (mut schema, mut file_rules, files) = (before.clone(), Vec::new(), read.len());
        read.retain(|Read { new_file, survey, .. }| {
            let column_rules =
                survey.join(&mut schema, &new_file.file.format, &step.reading, habits);
            column_rules
                .map(|column_rules| file_rules.push(column_rules))
                .inspect_err(|cause| refuse(&mut tally, new_file, cause))
                .is_ok()
        });
        if read.len() == files {
            break (leaving, before, schema, file_rules);
        }
    };
    file_rules.iter().for_each(|column_rules| column_rules.add_strays_columns(&mut schema));
    let stored = dataset.manifest().map(TableSchema::of).unwrap_or_default();
    if !schema.columns.is_empty() {
        let is_still_there = |point: &_| schema.clone().find_point(Some(point)).is_ok();
        let point = step.options.point.clone().or(stored.point.clone().filter(is_still_there));
        schema.find_point(point.as_ref())?;
    }
    tally.warnings.extend(type_changes(&before, &schema));
    if let (Some(old), Some(new)) = (&stored.point, &schema.point)
        && old != new
        && entries.len() + read.len() > leaving.len() + 1
    {
        let message = format!(
            "the latitude is now `{}` and the longitude `{}` for all the table's files; --lat '{}' --lon '{}' undoes that",
            new.lat, new.lon, old.lat, old.lon
        );
        tally.warnings.insert(Warning::new("point_changed", message));
    }
    if step.options.revision == Revision::Replace
        && leaving.is_empty()
        && !entries.is_empty()
        && !read.is_empty()
    {
        let message = "--replace replaced nothing, as the table has no file of that name, so the rows were \
                       added; to start again, drop the dataset";
        tally.warnings.insert(Warning::new("nothing_replaced", message));
    }

    let has_outdated_files = entries.iter().any(|it| it.reader < READER && !leaving.contains(it));
    let mut update = TableUpdate::new(dataset, schema, entries, sources);
    update.is_tiled = step.is_large;
    update.unchanged = unchanged;
    let mut tasks = update.take_out(&leaving, &stored);
    for (Read { new_file, read_parts, survey }, column_rules) in
        read.into_iter().zip(&mut file_rules)
    {
        let NewFile { file, mut entry, replaces, is_outdated, copies, parts } = new_file;
        // Earlier rules may have made that column text, and it narrows only if every file is read again.
        if let Some(place) =
            column_rules.held_to_text(&update.schema).filter(|_| has_outdated_files)
        {
            entry.reader = READER - 1;
            let message = format!(
                "`{}` stays text, as an earlier version stored it so for other files; ingest all \
                 of the table's files again in one command",
                update.schema.columns[place].0
            );
            tally.warnings.insert(Warning::new("reader_outdated", message));
        }
        let warnings =
            survey.finish(column_rules, &update.schema, &file.format.spelling(&step.reading)?);
        tally.warnings.extend(warnings.into_iter().chain(missing_columns(
            &update.schema,
            column_rules.places(),
            &file.source,
        )));
        let rows = read_parts.iter().map(|read_part| read_part.rows).sum();
        if is_outdated
            && replaces.iter().all(|old| old.rows == rows)
            && stored.stores_as(&update.schema)
        {
            update.rows_as_before += rows;
        }
        update.record(Entry { rows, ..entry }, copies);
        for ((first_row, part), read_part) in parts.into_iter().zip(read_parts) {
            tally.count("bytes_ingested", part.bytes);
            match read_part.guess {
                Some((schema, guessed, staged))
                    if schema.stores_as(&update.schema)
                        && read_part.survey.reads_alike(&guessed, column_rules) =>
                {
                    update.staged.extend(staged);
                }
                _ => tasks.push(RewriteTask::Read(
                    Piece { format: file.format.clone(), part, first_row },
                    column_rules.clone(),
                )),
            }
        }
    }
    update.tally = tally;
    update.rewrite(context, &step.reading, tasks)
}

fn type_changes(before: &TableSchema, after: &TableSchema) -> impl Iterator<Item = Warning> {
    before.columns.iter().zip(&after.columns).filter_map(|((name, old), (_, new))| {
        let (old, new) = (old.as_ref()?.kind, new.as_ref()?.kind);
        let message =
            format!("`{name}` was {} and is now text, to hold the new values", old.name());
        (old != new && new == ColumnType::Text).then(|| Warning::new("column_widened", message))
    })
}

fn missing_columns(
    schema: &TableSchema,
    places: impl Iterator<Item = usize>,
    source: &str,
) -> Option<Warning> {
    let mut names = Vec::from_iter(schema.columns.iter().map(|(name, _)| Some(name.as_str())));
    places.for_each(|place| names[place] = None);
    let names = Vec::from_iter(names.into_iter().flatten().filter(|it| !schema.holds_strays(it)));
    let message = format!(
        "{source} lacks columns of the table, which are null in its rows: {}",
        names.join(", ")
    );
    (!names.is_empty()).then(|| Warning::new("columns_missing", message))
}
