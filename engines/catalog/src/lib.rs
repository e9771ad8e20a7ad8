//! Listing, describing, verifying and dropping datasets of any kind.
//!
//! Internal to Crisol: it has no stable API.

mod audit;
mod overview;
mod request;
mod verify;

use crisol_core::{Claim, Context, Engine, Round, Unscattered, segment_units};
use crisol_ingest::commit;
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{Answer, Column, ColumnType, Endpoint, Error, Payload, Question, Result};
use crisol_store::Intent;
use serde::{Deserialize, Serialize};

pub use self::request::{Datasets, Describe};
use self::request::{DropDataset, Gazettes, Verify};

pub struct CatalogEngine;

impl Engine for CatalogEngine {
    fn name(&self) -> &'static str {
        "catalog"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![
            Endpoint::of::<Gazettes>(),
            Endpoint::of::<Datasets>(),
            Endpoint::of::<Describe>(),
            Endpoint::of::<Verify>(),
            Endpoint::of::<DropDataset>(),
        ]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let intent = match Step::of(question)? {
            Step::Verify { drop_damaged: true } => Intent::Change,
            Step::Drop => Intent::Remove,
            _ => Intent::Use,
        };
        Some(Vec::from_iter(question.dataset().map(|dataset| (dataset.clone(), intent))))
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let step = Step::of(question).ok_or_else(|| Error::internal("not about the catalog"))?;
        let units = match step {
            Step::Verify { .. } => segment_units(context.dataset()?, |segment| segment),
            _ => Vec::new(),
        };
        Ok(Plan { step: Payload::new(step), units, activity: "verifying".to_owned() })
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        Ok(match step.take()? {
            Step::Gazettes => Box::new(Unscattered(|| Ok(overview::gazettes()))),
            Step::List => Box::new(Unscattered(move || overview::datasets(&context))),
            Step::Describe => Box::new(Unscattered(move || overview::describe(&context))),
            Step::Verify { drop_damaged } => Box::new(verify::Verify { context, drop_damaged }),
            Step::Drop => Box::new(Unscattered(move || drop_dataset(&context))),
        })
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Step {
    Gazettes,
    List,
    Describe,
    Verify { drop_damaged: bool },
    Drop,
}

impl Step {
    fn of(question: &Question) -> Option<Self> {
        match question.get() {
            Some(&Verify { drop_damaged, .. }) => Some(Self::Verify { drop_damaged }),
            None if question.is::<Gazettes>() => Some(Self::Gazettes),
            None if question.is::<Datasets>() => Some(Self::List),
            None if question.is::<Describe>() => Some(Self::Describe),
            None => question.is::<DropDataset>().then_some(Self::Drop),
        }
    }
}

fn drop_dataset(context: &Context) -> Result<Outcome> {
    let dataset = context.dataset()?;
    let columns = Column::list(&[("dropped", ColumnType::Text), ("rows", ColumnType::Integer)]);
    let rows = dataset.manifest().map(|manifest| manifest.rows());
    let answer = Answer::table(columns, vec![vec![dataset.name().as_str().into(), rows.into()]]);
    Ok(commit::removal(dataset, answer).into())
}
