//! Closed windows as a job: a task for each engine.

use std::sync::Arc;

use crisol_core::{Analysis, Claim, Context, Engine, Round, Stop};
use crisol_fusion::Parcel;
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{
    Answer, Error, Payload, Question, Request, RequestType, Result, Value, codec,
};
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::evaluate::{self, Found, Work, check_rows};
use crate::query::{Program, with_deep_stack};
use crate::term;
use crate::window::instant;

const PROGRAMS_MAX: usize = 128;

/// What a node needs to compile a query.
#[derive(Serialize, Deserialize)]
pub(crate) struct Source {
    /// Of the query and its static data.
    pub(crate) hash: u64,
    pub(crate) query: String,
    pub(crate) background: Option<Parcel>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Step {
    /// For the node that asks.
    #[serde(skip)]
    pub(crate) program: Option<Arc<Program>>,
    /// For any other.
    pub(crate) source: Option<Arc<Source>>,
    pub(crate) engines: u32,
    pub(crate) ends: Vec<i64>,
}

/// Each row of its answers holds its window's end, a hash of its terms, its window's start, and
/// then its values.
pub struct WindowsEngine(Cache<u64, Arc<Program>>);

impl Default for WindowsEngine {
    fn default() -> Self {
        Self(Cache::new(PROGRAMS_MAX))
    }
}

/// Some windows of a continuous query, which has laid them out itself. No door offers it.
#[derive(Debug, Serialize)]
pub(crate) struct Evaluate(pub(crate) Plan);

impl Request for Evaluate {
    const TYPE: RequestType = RequestType::for_admins("windows");
}

impl Engine for WindowsEngine {
    fn name(&self) -> &'static str {
        "windows"
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        question.is::<Evaluate>().then(Vec::new)
    }

    fn plan(&self, question: &Question, _: &Context) -> Result<Plan> {
        let Evaluate(plan) = question.claimed()?;
        Ok(plan.clone())
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step { program, source, engines, ends } = step.take()?;
        let compile = || {
            let source = source.ok_or_else(|| Error::internal("the query was not shared"))?;
            self.0.get_or_insert_with(&source.hash, || {
                let background =
                    source.background.as_ref().map(|it| it.open::<String>(&*context.blobs));
                Program::compile(&source.query, background.transpose()?.as_deref()).map(Arc::new)
            })
        };
        Ok(Box::new(Windows { program: program.map_or_else(compile, Ok)?, engines, ends }))
    }
}

pub(crate) struct Windows {
    pub(crate) program: Arc<Program>,
    pub(crate) engines: u32,
    pub(crate) ends: Vec<i64>,
}

impl Analysis for Windows {
    type Work = Work;
    type Partial = Vec<Found>;

    fn scan(&self, work: Work, stop: &Stop) -> Result<Vec<Found>> {
        with_deep_stack(|| evaluate::scan(&self.program, &work, self.engines, &self.ends, stop))
    }

    fn empty(&self) -> Vec<Found> {
        vec![Found::default(); self.ends.len()]
    }

    fn fuse(&self, left: &mut Vec<Found>, right: Vec<Found>) -> Result<()> {
        left.iter_mut().zip(right).for_each(|(left, right)| left.fuse(right, &self.program));
        check_rows(left.iter().map(Found::len).sum())
    }

    fn finish(&self, whole: Vec<Found>) -> Result<Outcome> {
        check_rows(whole.iter().map(Found::len).sum())?;
        let mut answer = Answer::default();
        with_deep_stack(|| {
            for (&end, found) in self.ends.iter().zip(whole) {
                let start = self.program.schedule.start(end);
                for terms in evaluate::finish(&self.program, end, found)? {
                    let hash = Value::Integer(XxHash3_64::oneshot(&codec::encode(&terms)?) as i64);
                    let head = [instant(end).into(), hash, instant(start).into()];
                    let values =
                        terms.iter().map(|it| it.as_deref().map_or(Value::Null, term::value));
                    answer.rows.inline.push(head.into_iter().chain(values).collect());
                }
            }
            Ok(Outcome::Answer(Box::new(answer)))
        })
    }
}
