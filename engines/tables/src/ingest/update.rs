//! The table's next state, as it takes form over the rounds.

use std::collections::BTreeMap;

use crisol_core::Context;
use crisol_fusion::{Parcel, Tally};
use crisol_ingest::{commit, compaction, sources};
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{
    Answer, Changes, Column, ColumnType, DatasetKind, Error, Payload, Reading, Result, Warning,
};
use crisol_store::{ColumnFacts, Dataset, KeyRange, SegmentInfo, TableFacts, points};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::file_list::{self, Entry};
use super::skipping::Report;
use super::steps::{Rewrite, RewriteTask, Step};
use crate::model::{CLUSTERS, ClusterModel};
use crate::schema::TableSchema;
use crate::segments::Staged;
use crate::stretches::stretches;
use crate::tiles::TILE_ROWS;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct TableUpdate {
    pub(super) schema: TableSchema,
    /// Stored segments that stay as they are.
    kept: Vec<SegmentInfo>,
    pub(super) staged: Vec<Staged>,
    /// What is staged in rewriting is a draft for tiles.
    pub(super) is_tiled: bool,
    is_arranged: bool,
    /// `None` for `compact`, which leaves the list of files alone.
    entries: Option<Vec<Entry>>,
    has_new_files: bool,
    sources: Vec<String>,
    /// Of the new files.
    rows_read: u64,
    /// Those of them that were stored already, and that newer rules read alike.
    pub(super) rows_as_before: u64,
    pub(super) unchanged: u64,
    pub(super) tally: Tally,
    /// Only for `cluster-rows`.
    clustering: Option<(ClusterModel, Report)>,
    is_unclustering: bool,
}

pub(super) fn compaction(context: &Context) -> Result<Plan> {
    let (dataset, manifest) = (context.dataset()?, context.manifest()?);
    let mut update = TableUpdate {
        schema: TableSchema::of(manifest),
        kept: dataset.segments().to_vec(),
        ..TableUpdate::default()
    };
    let mut tasks = Vec::new();
    // Files that were added one by one each cover the whole curve.
    update.is_tiled = update.schema.has_curve() && manifest.rows() > TILE_ROWS;
    if update.is_tiled {
        tasks.extend(
            update.kept.drain(..).map(|segment| RewriteTask::Reshape(segment.into(), Vec::new())),
        );
    }
    update.plan(context, &Reading::default(), tasks)
}

pub(super) fn clustering(
    context: &Context,
    schema: TableSchema,
    model: ClusterModel,
    report: Report,
) -> Result<Plan> {
    let segments = context.dataset()?.segments().iter().cloned();
    let tasks = segments.map(|segment| RewriteTask::Reshape(segment.into(), Vec::new())).collect();
    let update = TableUpdate {
        schema,
        is_tiled: true,
        clustering: Some((model, report)),
        ..TableUpdate::default()
    };
    update.plan(context, &Reading::default(), tasks)
}

/// `cluster-rows --undo`: the rows go back to the order that an ingest gives them.
pub(super) fn unclustering(context: &Context) -> Result<Plan> {
    let dataset = context.dataset()?;
    let mut schema = TableSchema::of(context.manifest()?);
    if schema.cluster.take().is_none() {
        return Err(Error::bad_request(format!(
            "the rows of `{}` are not clustered",
            dataset.name()
        ))
        .hint("there is nothing to undo"));
    }
    let segments = dataset.segments().iter().cloned();
    let tasks = segments.map(|segment| RewriteTask::Reshape(segment.into(), Vec::new())).collect();
    let update =
        TableUpdate { schema, is_tiled: true, is_unclustering: true, ..TableUpdate::default() };
    update.plan(context, &Reading::default(), tasks)
}

impl TableUpdate {
    pub(super) fn new(
        dataset: &Dataset,
        schema: TableSchema,
        entries: Vec<Entry>,
        sources: Vec<String>,
    ) -> Self {
        Self {
            schema,
            kept: dataset.segments().to_vec(),
            entries: Some(entries),
            sources,
            ..Self::default()
        }
    }

    /// Takes out the files that are replaced, and gives what must then be done to stored segments.
    pub(super) fn take_out(&mut self, leaving: &[Entry], stored: &TableSchema) -> Vec<RewriteTask> {
        let entries = self.entries.get_or_insert_default();
        entries.retain(|entry| !leaving.contains(entry));
        if entries.is_empty() && !leaving.is_empty() {
            self.kept.clear();
        }
        let (is_reshaped, mut tasks) = (!stored.stores_as(&self.schema), Vec::new());
        self.is_tiled |=
            is_reshaped && self.kept.iter().map(|segment| segment.rows).sum::<u64>() > TILE_ROWS;
        self.kept.retain(|segment| {
            let Some(KeyRange { min, max }) = segment.keys.row else { return true };
            let slots = leaving.iter().map(|entry| entry.slots.clone());
            let gone = Vec::from_iter(slots.filter(|slots| slots.start <= max && min < slots.end));
            let is_kept = gone.is_empty() && !is_reshaped;
            if !is_kept && !gone.iter().any(|slots| slots.contains(&min) && slots.contains(&max)) {
                tasks.push(RewriteTask::Reshape(segment.clone().into(), gone));
            }
            is_kept
        });
        tasks
    }

    pub(super) fn record(&mut self, entry: Entry, copies: u64) {
        (self.rows_read, self.has_new_files) = (self.rows_read + entry.rows, true);
        self.unchanged += entry.rows * copies;
        self.entries.get_or_insert_default().push(entry);
    }

    fn plan(self, context: &Context, reading: &Reading, tasks: Vec<RewriteTask>) -> Result<Plan> {
        let (schema, is_draft) = (self.schema.clone(), self.is_tiled && !self.is_arranged);
        let (blobs, reading) = (context.blobs.as_ref(), reading.clone());
        let new_model =
            self.clustering.as_ref().map(|(model, _)| Parcel::of(model, blobs)).transpose()?;
        let update = Parcel::of(&self, blobs)?;
        // Points that are too few for tiles stay as they came.
        let is_in_row_order = self.is_unclustering
            && (schema.point.is_none() || context.manifest()?.rows() <= TILE_ROWS);
        let step = Step::Rewrite(Rewrite {
            schema,
            reading,
            is_draft,
            is_in_row_order,
            new_model,
            update,
        });
        let activity = if self.is_arranged { "arranging" } else { "rewriting" }.to_owned();
        Ok(Plan {
            step: Payload::new(step),
            units: tasks.into_iter().map(RewriteTask::into_unit).collect(),
            activity,
        })
    }

    pub(super) fn rewrite(
        self,
        context: &Context,
        reading: &Reading,
        tasks: Vec<RewriteTask>,
    ) -> Result<Outcome> {
        if tasks.is_empty() {
            self.advance(context)
        } else {
            self.plan(context, reading, tasks).map(Outcome::Next)
        }
    }

    /// After the tasks of a round, or without any.
    pub(super) fn advance(mut self, context: &Context) -> Result<Outcome> {
        if std::mem::replace(&mut self.is_arranged, true) {
            return self.commit(context);
        }
        let drafts =
            Vec::from_iter(self.staged.extract_if(.., |staged| !staged.milestones.is_empty()));
        let mut tasks =
            Vec::from_iter(stretches(&drafts, context.cores).into_iter().map(RewriteTask::Tile));
        let mut whole = Vec::from_iter(
            self.kept.iter().chain(self.staged.iter().map(|staged| &staged.info)).cloned(),
        );
        whole.sort_by_key(first_row);
        let is_wanted = self.has_new_files || self.entries.is_none();
        for small in compaction::merges(whole.iter().filter(|_| is_wanted), self.entries.is_none())
        {
            self.kept.retain(|segment| !small.contains(&segment));
            self.staged.retain(|staged| !small.contains(&&staged.info));
            tasks.push(RewriteTask::Merge(small.into_iter().cloned().collect()));
        }
        self.rewrite(context, &Reading::default(), tasks)
    }

    fn facts(&self, stored: Option<&TableFacts>) -> BTreeMap<String, ColumnFacts> {
        let facts = |(place, (name, kind)): (usize, &(String, Option<_>))| {
            let old =
                stored.filter(|_| !self.kept.is_empty()).and_then(|table| table.columns.get(name));
            let mut facts = ColumnFacts {
                digits: self.schema.stored(place).digits,
                has_values: kind.is_some(),
                has_zone: self.schema.stored(place).has_zone,
                ..ColumnFacts::default()
            };
            for part in old.into_iter().chain(self.staged.iter().map(|staged| &staged.facts[place]))
            {
                facts.has_values |= part.has_values;
                facts.range = KeyRange::around(facts.range, part.range.clone());
                facts.width_bytes = facts.width_bytes.max(part.width_bytes);
            }
            (name.clone(), facts)
        };
        let range = Some(KeyRange { min: 0, max: CLUSTERS as i64 - 1 });
        let of_clusters =
            ColumnFacts { has_values: true, range, width_bytes: 8, ..ColumnFacts::default() };
        let clusters = self.schema.cluster.clone().map(|name| (name, of_clusters));
        self.schema.columns.iter().enumerate().map(facts).chain(clusters).collect()
    }

    fn commit(mut self, context: &Context) -> Result<Outcome> {
        let dataset = context.dataset()?;
        let mut manifest = commit::draft(dataset, DatasetKind::Table, Vec::new());
        let columns_before = TableSchema::of(&manifest).columns.len();
        let (rows_before, stored) = (manifest.rows(), manifest.table.take());
        let ends = self.entries.iter().flatten().map(|entry| entry.slots.end);
        let next_row = ends.chain(stored.as_ref().map(|table| table.next_row)).max().unwrap_or(0);
        let is_read_anew = match &self.entries {
            Some(entries) => entries.iter().all(|entry| entry.reader >= file_list::READER),
            None => stored.as_ref().is_some_and(|table| table.is_read_anew),
        };
        manifest.table = Some(TableFacts {
            is_read_anew,
            next_row,
            columns: self.facts(stored.as_ref()),
            point: self.schema.point.clone(),
            cluster: self.schema.cluster.clone(),
            units: self.schema.units.clone(),
            strays: self.schema.strays.clone(),
        });
        let column = |(place, (name, _)): (usize, &(String, _))| {
            Column::new(name, self.schema.stored(place).kind)
        };
        manifest.columns = self.schema.columns.iter().enumerate().map(column).collect();
        let is_changed = self.has_new_files || !self.staged.is_empty();
        let added_columns =
            manifest.columns.iter().skip(columns_before).filter(|_| rows_before > 0);
        let added_columns = added_columns.filter(|column| !self.schema.holds_strays(&column.name));
        let added_columns = Vec::from_iter(added_columns.map(|column| column.name.clone()));
        manifest
            .columns
            .extend(self.schema.cluster.iter().map(|name| Column::new(name, ColumnType::Integer)));
        manifest.segments = self
            .kept
            .into_iter()
            .chain(self.staged.into_iter().map(|staged| staged.info))
            .collect();
        manifest.segments.sort_by_key(first_row);
        if !added_columns.is_empty() && manifest.rows() > self.rows_read {
            let message = format!(
                "the table has new columns, which are null in its earlier rows: {}",
                added_columns.join(", ")
            );
            self.tally.warnings.insert(Warning::new("columns_added", message));
        }

        let answer = match self.entries {
            None => compaction::answer(dataset.segments(), &manifest),
            Some(entries) => {
                if self.has_new_files {
                    file_list::stage(dataset, &mut manifest, entries)?;
                    sources::record(dataset, &mut manifest, &self.sources, Timestamp::now())?;
                }
                self.tally
                    .warnings
                    .extend(points::warnings(&manifest).into_iter().filter(|_| is_changed));
                let added = manifest.rows().saturating_sub(rows_before);
                let changes = Changes {
                    added,
                    replaced: (self.rows_read - added).saturating_sub(self.rows_as_before),
                    unchanged: self.unchanged + self.rows_as_before,
                };
                self.tally.searched = self.rows_read;
                self.tally.finish(Answer {
                    changes: Some(changes),
                    kind: DatasetKind::Table,
                    ..Answer::default()
                })
            }
        };
        if let Some((model, _)) = &self.clustering {
            model.stage(dataset, &mut manifest)?;
        } else if self.is_unclustering {
            ClusterModel::remove(&mut manifest);
        } else if !is_changed {
            return Ok(Outcome::Answer(Box::new(answer)));
        }
        let commit = commit::of(dataset, &manifest, answer)?;
        match self.clustering {
            Some((_, report)) => {
                report.plan(self.schema, &manifest.segments, &commit, context).map(Outcome::Next)
            }
            None => Ok(commit.into()),
        }
    }
}

fn first_row(segment: &SegmentInfo) -> Option<i64> {
    segment.keys.row.as_ref().map(|rows| rows.min)
}
