//! `ingest` and `compact` for tables, in up to three rounds.
//!
//! 1. **Intake.** Workers read each part, gather evidence of its types, and stage it as that
//!    evidence alone suggests. Most parts of most files are right at once.
//! 2. **Mending.** With the types settled, parts that guessed wrong are read again, and stored
//!    segments are rewritten if they lose rows or their columns change.
//! 3. **Arranging.** Small segments are merged, and points are laid out in tiles.

mod intake;
mod ledger;
mod revision;
mod rewrite;
mod settle;
mod typing;

use crisol_core::inputs::Courier;
use crisol_core::{Claim, Context, Engine, Round};
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Error, Files, Ingest, Payload, Question, Result};
use crisol_store::Intent;
use serde::{Deserialize, Serialize};

use self::intake::{Intake, IntakeRound};
use self::rewrite::{Rewrite, RewriteRound};
use crate::files::{Delivery, Readers};

pub struct IngestEngine;

#[derive(Clone, Serialize, Deserialize)]
enum Step {
    Intake(Intake),
    Rewrite(Rewrite),
}

impl Engine for IngestEngine {
    fn name(&self) -> &'static str {
        "ingest_table"
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        match question {
            Question::Ingest(Ingest { dataset, kind: DatasetKind::Table, .. }) => {
                Some(vec![(dataset.clone(), Intent::Create)])
            }
            Question::Compact { dataset } => Some(vec![(dataset.clone(), Intent::Change)]),
            _ => None,
        }
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Table
    }

    fn send_files(&self, mut question: Question, courier: &dyn Courier) -> Result<Question> {
        if let Question::Ingest(Ingest { kind: DatasetKind::Table, files, .. }) = &mut question
            && let Files::Paths { paths, reading } = files
        {
            let readers =
                Readers { cores: courier.cores()?, blobs: courier.blobs(), are_remote: true };
            let delivery =
                Delivery::prepare(paths, reading, readers, &|progress| courier.report(progress))?;
            *files = Files::Uploaded(delivery.upload(courier.blobs())?);
        }
        Ok(question)
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let Question::Ingest(Ingest { files, table, .. }) = question else {
            return revision::compaction(context);
        };
        let blobs = context.blobs.as_ref();
        let delivery = match files {
            Files::Paths { paths, reading } => Delivery::prepare(
                paths,
                reading,
                Readers { cores: context.cores, blobs, are_remote: false },
                &|_| (),
            )?,
            Files::Uploaded(blob) => Delivery::uploaded(*blob, blobs)?,
            Files::Harvest(_) => return Err(Error::internal("a crawl brings no table")),
        };
        intake::plan(delivery, table, context)
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        Ok(match step.take()? {
            Step::Intake(step) => Box::new(IntakeRound { context, step }),
            Step::Rewrite(step) => Box::new(RewriteRound { context, step }),
        })
    }
}
