//! Tasks that wait out a time instead of computing. With them one machine shows whether the
//! coordination of many would keep up.

use std::time::Duration;

use crisol_core::{Analysis, Claim, Context, Engine, Registry, Round, Stop};
use crisol_messages::schedule::ResourceLimit;
use crisol_messages::work::{Outcome, Plan, Unit};
use crisol_messages::{Answer, Endpoint, Error, ErrorCode, Payload, Question, Result};

use crate::request::{Trial, Wait};

const TASKS_MAX: u32 = 1 << 20;
const TASK_MICROS_MAX: u32 = 10_000_000;

pub struct TimedEngine;

impl Engine for TimedEngine {
    fn name(&self) -> &'static str {
        "timed"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::without_command::<Trial>()]
    }

    fn stands_for(
        &self,
        question: &Question,
        registry: &Registry,
    ) -> Option<Result<(Question, ResourceLimit)>> {
        let Trial { workload, allotment } = question.get()?;
        Some(workload.question(registry).map(|question| (question, *allotment)))
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        question.is::<Wait>().then(Vec::new)
    }

    fn plan(&self, question: &Question, _: &Context) -> Result<Plan> {
        let &wait = question.claimed::<Wait>()?;
        if wait.tasks > TASKS_MAX || wait.task_micros > TASK_MICROS_MAX {
            let message = format!("a job can have {TASKS_MAX} timed tasks of 10 s at most");
            return Err(Error::new(ErrorCode::TooLarge, message));
        }
        let work = Payload::new(());
        let units =
            (0..wait.tasks.into()).map(|key| Unit { key, bytes: 1 << 20, work: work.clone() });
        Ok(Plan {
            step: Payload::new(wait),
            units: units.collect(),
            activity: "waiting".to_owned(),
        })
    }

    fn prepare(&self, step: Payload, _: Context) -> Result<Box<dyn Round>> {
        Ok(Box::new(Waiting(step.take()?)))
    }
}

struct Waiting(Wait);

impl Analysis for Waiting {
    type Work = ();
    /// Tasks, so that the answer shows any that was lost or counted twice.
    type Partial = u64;

    fn scan(&self, (): (), _: &Stop) -> Result<u64> {
        std::thread::sleep(Duration::from_micros(self.0.task_micros.into()));
        Ok(1)
    }

    fn items(&self, tasks: &u64) -> u64 {
        tasks * u64::from(self.0.task_items)
    }

    fn empty(&self) -> u64 {
        0
    }

    fn fuse(&self, left: &mut u64, right: u64) -> Result<()> {
        *left += right;
        Ok(())
    }

    fn finish(&self, tasks: u64) -> Result<Outcome> {
        let searched = self.items(&tasks);
        Ok(Outcome::Answer(Box::new(Answer { searched, ..Answer::default() })))
    }
}
