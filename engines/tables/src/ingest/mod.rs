//! `ingest` and `compact` for tables, in up to three rounds.
//!
//! 1. **Reading.** Workers read each part, gather evidence of its types, and stage it as that
//!    evidence alone suggests. Most parts of most files are right at once.
//! 2. **Rewriting.** With the types settled, parts that guessed wrong are read again, and stored
//!    segments are rewritten if they lose rows or their columns change.
//! 3. **Arranging.** Small segments are merged, and points or clusters are laid out in tiles.
//!
//! `cluster-rows` first makes a model, and then rewrites and arranges every segment.

mod clustering;
mod file_list;
mod read_files;
mod rewrite;
mod settle;
mod skipping;
mod steps;
mod typing;
mod update;

use crisol_core::{Claim, Context, Engine, Round};
use crisol_fusion::Blobs;
use crisol_ingest as ingest;
use crisol_ingest::{Files, Ingest, Revision, TableOptions};
use crisol_inputs::Uploader;
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Endpoint, Error, JobId, Payload, Question, Result};
use crisol_store::Intent;

use self::clustering::{SampleRound, TrainingRound};
pub(crate) use self::file_list::{LIST as FILES_LIST, stored_files};
use self::read_files::ReadRound;
use self::rewrite::RewriteRound;
use self::skipping::SkippingRound;
use self::steps::Step;
use crate::files::{CutFiles, Readers};
use crate::model::ClusterModel;
use crate::request::{ClusterRows, Insert};

const APPENDING: TableOptions = TableOptions { revision: Revision::Append, point: None };

/// A table takes the same content under one name only once, so rows with no name get a new one.
fn as_file(insert: &Insert, blobs: &dyn Blobs) -> Result<CutFiles> {
    let batch = insert.batch.clone().unwrap_or_else(|| JobId::generate().to_string());
    let readers = Readers { cores: 1, blobs, are_remote: true };
    CutFiles::of_lines(format!("insert:{batch}"), &insert.lines()?, readers)
}

pub struct IngestEngine;

impl Engine for IngestEngine {
    fn name(&self) -> &'static str {
        "ingest_table"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::of::<ClusterRows>(), Endpoint::without_command::<Insert>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        if let Some(Insert { dataset, .. }) = question.get() {
            return Some(vec![(dataset.clone(), Intent::Create)]);
        }
        match question.get::<ClusterRows>() {
            Some(asked) => Some(vec![(asked.dataset.clone(), Intent::Change)]),
            _ => ingest::claim(question, DatasetKind::Table),
        }
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Table
    }

    fn send_files(&self, question: Question, uploader: &dyn Uploader) -> Result<Question> {
        if let Some(insert) = question.get::<Insert>() {
            let files =
                Files::Uploaded(as_file(insert, uploader.blobs())?.upload(uploader.blobs())?);
            let (dataset, kind) = (insert.dataset.clone(), DatasetKind::Table);
            return Ok(Ingest { dataset, kind, files, table: APPENDING }.into());
        }
        ingest::send_files(question, DatasetKind::Table, |files| {
            let Files::Paths { paths, reading } = files else {
                return Err(Error::internal("a table is sent from its files"));
            };
            let readers =
                Readers { cores: uploader.cores()?, blobs: uploader.blobs(), are_remote: true };
            CutFiles::prepare(paths, reading, readers, &|progress| uploader.report(progress))?
                .upload(uploader.blobs())
        })
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        if let Some(insert) = question.get() {
            return read_files::plan(as_file(insert, context.blobs.as_ref())?, &APPENDING, context);
        }
        let (files, table) = match (question.get(), question.get::<ClusterRows>()) {
            (Some(Ingest { files, table, .. }), _) => (files, table),
            (_, Some(asked)) if asked.undo => return update::unclustering(context),
            (_, Some(asked)) => return clustering::plan(asked, context),
            _ => return update::compaction(context),
        };
        let blobs = context.blobs.as_ref();
        let cut_files = match files {
            Files::Paths { paths, reading } => CutFiles::prepare(
                paths,
                reading,
                Readers { cores: context.cores, blobs, are_remote: false },
                &|_| (),
            )?,
            Files::Uploaded(blob) => CutFiles::uploaded(*blob, blobs)?,
            Files::Crawled(_) => return Err(Error::internal("a crawl brings no table")),
        };
        read_files::plan(cut_files, table, context)
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let blobs = context.blobs.as_ref();
        let stored_model = || ClusterModel::read(context.dataset()?);
        Ok(match step.take()? {
            Step::Read(step) => Box::new(ReadRound { model: stored_model()?, context, step }),
            Step::Rewrite(step) => {
                let model = match &step.new_model {
                    Some(new) => Some(new.open(blobs)?),
                    None if step.schema.cluster.is_none() => None,
                    None => stored_model()?,
                };
                Box::new(RewriteRound { context, step, model })
            }
            Step::Sample(clustering, sample) => {
                Box::new(SampleRound { context, clustering, sample })
            }
            Step::Train(training) => Box::new(TrainingRound { context, training }),
            Step::Skipping(report, commit) => {
                let (report, schema) = report.open(blobs)?;
                Box::new(SkippingRound { context, report, schema, commit })
            }
        })
    }
}
