//! `ingest` and `compact`, in up to two rounds.
//!
//! 1. **Read.** Workers read the files and stage segments of what is new or changed. The finish
//!    settles, id by id, which copy stays.
//! 2. **Rewrite**, if needed. Workers write segments again without the copies that lost, and merge
//!    small ones.
//!
//! One manifest swap then publishes it all, with the record of a crawl's days.
//! If another writer got there first, settling and
//! rewriting run again on the new manifest; the files are not read again.

mod read_files;
mod record;
mod rewrite;
mod settle;
mod step;
mod stored_copy;
mod write;

use std::collections::HashSet;
use std::sync::Arc;

use crisol_core::{Claim, Context, Engine, Round};
use crisol_fusion::{Blobs, Parcel, Tally};
use crisol_ingest as ingest;
use crisol_ingest::compaction::SEGMENT_SOURCE_BYTES;
use crisol_ingest::{Compact, Files, Ingest, Revision};
use crisol_inputs::{Batches, FileBatch, Inputs, Reader, Uploader};
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Endpoint, Payload, Question, Result};
use crisol_store::in_microseconds;
use jiff::Timestamp;

use self::read_files::ReadRound;
use self::rewrite::RewriteRound;
use self::step::{FilesRead, IngestJob, Step, read_plan};
use crate::read;

pub struct IngestEngine;

impl Engine for IngestEngine {
    fn name(&self) -> &'static str {
        "ingest"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::without_command::<Ingest>(), Endpoint::of::<Compact>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        ingest::claim(question, DatasetKind::Documents)
    }

    fn send_files(&self, question: Question, uploader: &dyn Uploader) -> Result<Question> {
        ingest::send_files(question, DatasetKind::Documents, |files| {
            batches(files, uploader.cores()?, uploader.blobs())?.upload(uploader)
        })
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Documents
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let (started_at, sources, notes) =
            (in_microseconds(Timestamp::now()), Vec::new(), Arc::default());
        let mut job = IngestJob {
            started_at,
            sources,
            notes,
            exported_days: None,
            merge_all: false,
            replaces: false,
        };
        let (units, tally) = match question.get() {
            Some(Ingest { files, table, .. }) => {
                job.replaces = table.revision == Revision::Replace;
                let batches = batches(files, context.cores, context.blobs.as_ref())?;
                job.sources.clone_from(&batches.sources);
                job.notes = Arc::new(batches.notes.clone());
                let days = Some(&batches.exported_days).filter(|days| !days.is_empty());
                job.exported_days = days.map(|it| Parcel::of(it, &*context.blobs)).transpose()?;
                batches.into_units(|files| files)
            }
            None => {
                job.merge_all = true;
                (Vec::new(), Tally::default())
            }
        };
        Ok(Plan { units, ..read_plan(job, Arc::new(FilesRead { tally, ..FilesRead::default() })) })
    }

    fn in_parts(&self, plan: Plan, cores: usize) -> Result<Vec<Plan>> {
        // Files of one name may be one document, which only one commit can tell.
        let mut names = HashSet::new();
        for unit in &plan.units {
            if !unit.work.inspect(|files: &FileBatch| files.names().all(|it| names.insert(it)))? {
                return Ok(vec![plan]);
            }
        }
        Ok(ingest::in_parts(plan, cores))
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        Ok(match step.take()? {
            Step::Read(job, earlier) => Box::new(ReadRound { context, job, earlier }),
            Step::Rewrite(draft) => Box::new(RewriteRound { context, draft: *draft }),
        })
    }
}

fn batches(files: &Files, cores: usize, blobs: &dyn Blobs) -> Result<Batches> {
    match files {
        Files::Paths { paths, reading } => {
            let inputs = Inputs::find(paths, read::DocumentReader.extensions(), reading)?;
            Ok(inputs.into_batches(SEGMENT_SOURCE_BYTES, cores))
        }
        Files::Crawled(batch) => {
            let inputs = Inputs::crawled(batch, "xml");
            Ok(inputs.into_batches(SEGMENT_SOURCE_BYTES, cores))
        }
        Files::Uploaded(blob) => Batches::uploaded(*blob, blobs),
    }
}
