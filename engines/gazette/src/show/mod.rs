//! `crisol show`: one document, to be read.

mod blocks;
mod locate;
mod read;

use crisol_core::{Claim, Context, Engine, Round};
use crisol_messages::codec::AsJson;
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Endpoint, Listing, Payload, Question, Result, Scope};
use crisol_survey::{self as survey, Step, Survey};

use self::locate::{Locator, Stage};
use self::read::DocumentFinder;
use crate::request::Show;

pub struct ShowEngine;

fn plan(question: &Question, stage: Stage, context: &Context) -> Result<Plan> {
    let show = question.claimed::<Show>()?;
    survey::plan((show.clone(), stage), &show.source, DatasetKind::Documents, context)
}

impl Engine for ShowEngine {
    fn name(&self) -> &'static str {
        "show"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::without_command::<Show>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        Some(survey::claim(&question.get::<Show>()?.source))
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Documents
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        plan(question, Stage::Locate, context)
    }

    fn plan_rows(&self, question: &Question, context: &Context) -> Result<Plan> {
        plan(question, Stage::Row, context)
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step::<(Show, Stage)> { question: AsJson((show, stage)), kind, opening } =
            step.take()?;
        let (scope, listing) =
            (Scope { publishable: show.publishable, ..Scope::default() }, Listing::default());
        let located = match stage {
            Stage::Locate => {
                return Ok(Box::new(Survey::new(
                    context,
                    kind,
                    Locator(show),
                    scope,
                    &listing,
                    opening,
                )?));
            }
            Stage::Read(located) => Some(located),
            Stage::Row => None,
        };
        let finder = DocumentFinder { show, located };
        Ok(Box::new(Survey::new(context, kind, finder, scope, &listing, opening)?))
    }
}
