//! `ingest` and `compact`, in up to two rounds.
//!
//! 1. **Intake.** Workers read the files and stage segments of what is new or changed. The finish
//!    settles, id by id, which copy stays.
//! 2. **Rewrite**, if needed. Workers write segments again without the copies that lost, and merge
//!    small ones.
//!
//! One manifest swap then publishes it all, with the record of a crawl's days.
//! If another writer got there first, settling and
//! rewriting run again on the new manifest; the files are not read again.

mod intake;
mod record;
mod rewrite;
mod settle;
mod write;

use std::collections::HashSet;
use std::sync::Arc;

use crisol_core::{Claim, Context, Engine, Round};
use crisol_days::withheld;
use crisol_days::withheld::Withheld;
use crisol_fusion::{Blobs, Parcel, Tally};
use crisol_ingest as ingest;
use crisol_ingest::compaction::SEGMENT_SOURCE_BYTES;
use crisol_ingest::{Compact, Files, Ingest};
use crisol_inputs::{Batches, FileBatch, Inputs, Reader, Uploader};
use crisol_messages::crawl::CrawlNotes;
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Endpoint, Payload, Question, Result};
use crisol_store::{Dataset, in_microseconds};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::intake::{Intake, IntakeRound};
use self::rewrite::{Draft, RewriteRound};
use crate::read;

pub struct IngestEngine;

/// What stays the same through a job's rounds.
#[derive(Clone, Serialize, Deserialize)]
struct Request {
    started_at: Timestamp,
    sources: Vec<String>,
    notes: Arc<CrawlNotes>,
    /// Of the days in an export's record, if there are any.
    exported_days: Option<Parcel>,
    /// `compact`: merge every small segment now.
    merge_all: bool,
}

impl Request {
    /// The ids that are withheld once this job has committed.
    fn withheld(&self, dataset: &Dataset) -> Result<Withheld> {
        if let Some(named) = &self.notes.withheld {
            return Ok(named.clone());
        }
        // A dataset's own list is as recent as its last crawl, and an export's may be old.
        let stored = withheld::read(dataset)?;
        Ok(if stored.is_empty() { self.notes.exported_withheld.clone() } else { stored })
    }
}

#[derive(Clone, Serialize, Deserialize)]
enum Step {
    /// Adds what its units bring to what is already taken in, and settles it.
    Intake(Request, Arc<Intake>),
    Rewrite(Box<Draft>),
}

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
        let mut request =
            Request { started_at, sources, notes, exported_days: None, merge_all: false };
        let (units, tally) = match question.get() {
            Some(Ingest { files, .. }) => {
                let batches = batches(files, context.cores, context.blobs.as_ref())?;
                request.sources.clone_from(&batches.sources);
                request.notes = Arc::new(batches.notes.clone());
                let days = Some(&batches.exported_days).filter(|days| !days.is_empty());
                request.exported_days =
                    days.map(|it| Parcel::of(it, &*context.blobs)).transpose()?;
                batches.into_units(|files| files)
            }
            None => {
                request.merge_all = true;
                (Vec::new(), Tally::default())
            }
        };
        Ok(Plan { units, ..intake_plan(request, Arc::new(Intake { tally, ..Intake::default() })) })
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
            Step::Intake(request, earlier) => Box::new(IntakeRound { context, request, earlier }),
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
            let inputs = Inputs::crawled(batch, read::GAZETTE_FORMAT);
            Ok(inputs.into_batches(SEGMENT_SOURCE_BYTES, cores))
        }
        Files::Uploaded(blob) => Batches::uploaded(*blob, blobs),
    }
}

fn intake_plan(request: Request, intake: Arc<Intake>) -> Plan {
    Plan {
        step: Payload::new(Step::Intake(request, intake)),
        units: Vec::new(),
        activity: "ingesting".to_owned(),
    }
}
