//! Listing, describing, verifying and dropping datasets of any kind.
//!
//! Internal to Crisol: it has no stable API.

mod audit;
mod overview;
mod verify;

use crisol_core::{Analysis, Claim, Context, Engine, Round, Stop, commit, segment_units};
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{Answer, Column, ColumnType, Payload, Question, Result};
use crisol_store::Intent;

pub struct CatalogEngine;

impl Engine for CatalogEngine {
    fn name(&self) -> &'static str {
        "catalog"
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        match question {
            Question::Datasets => Some(Vec::new()),
            Question::Verify { dataset, drop_damaged: true } => {
                Some(vec![(dataset.clone(), Intent::Change)])
            }
            Question::Describe { dataset } | Question::Verify { dataset, .. } => {
                Some(vec![(dataset.clone(), Intent::Use)])
            }
            Question::Drop { dataset } => Some(vec![(dataset.clone(), Intent::Remove)]),
            _ => None,
        }
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let units = match question {
            Question::Verify { .. } => segment_units(context.dataset()?, |segment| segment),
            _ => Vec::new(),
        };
        Ok(Plan { step: Payload::new(question.clone()), units, activity: "verifying".to_owned() })
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        Ok(match step.take()? {
            Question::Verify { drop_damaged, .. } => {
                Box::new(verify::Verify { context, drop_damaged })
            }
            Question::Describe { .. } => Box::new(FromCatalog(context, overview::describe)),
            Question::Drop { .. } => Box::new(FromCatalog(context, drop_dataset)),
            _ => Box::new(FromCatalog(context, overview::datasets)),
        })
    }
}

/// A round with nothing to scatter.
struct FromCatalog(Context, fn(&Context) -> Result<Outcome>);

impl Analysis for FromCatalog {
    type Work = ();
    type Partial = ();

    fn scan(&self, (): (), _: &Stop) -> Result<()> {
        Ok(())
    }

    fn empty(&self) {}

    fn fuse(&self, (): &mut (), (): ()) -> Result<()> {
        Ok(())
    }

    fn finish(&self, (): ()) -> Result<Outcome> {
        self.1(&self.0)
    }
}

fn drop_dataset(context: &Context) -> Result<Outcome> {
    let dataset = context.dataset()?;
    let columns = Column::list(&[("dropped", ColumnType::Text), ("rows", ColumnType::Integer)]);
    let rows = dataset.manifest().map(|manifest| manifest.rows());
    let answer = Answer::table(columns, vec![vec![dataset.name().as_str().into(), rows.into()]]);
    Ok(commit::removal(dataset, answer).into())
}
