//! One scatter and fusion of a job.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crisol_messages::schedule::Profile;
use crisol_messages::work::{Outcome, Unit};
use crisol_messages::{Error, Payload, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A prepared round, as the actors call it. Engines get it by implementing [`Analysis`].
pub trait Round: Send + Sync {
    /// On a job's first round: adds what bears on its time. The bytes and rows of its tasks are set.
    fn describe(&self, profile: &mut Profile);
    /// Turns a share into tasks.
    fn split(&self, units: Vec<Unit>) -> Result<Vec<Unit>>;
    /// Gives the partial, and how many items it covers.
    fn scan(&self, work: Payload, stop: &Stop) -> Result<(Payload, u64)>;
    fn fuse(&self, partials: Vec<Payload>) -> Result<Payload>;
    fn finish(&self, partials: Vec<Payload>, stop: &Stop) -> Result<Outcome>;
}

/// A round with its types.
pub trait Analysis: Send + Sync {
    type Work: DeserializeOwned + Clone + Send + Sync + 'static;
    type Partial: Serialize + DeserializeOwned + Clone + Send + Sync + 'static;

    /// See [`Round::describe`].
    fn describe(&self, _profile: &mut Profile) {}

    /// False for work that can add nothing to the answer.
    fn is_needed(&self, _work: &Self::Work) -> bool {
        true
    }

    /// May run twice for the same work, and only one result is used.
    fn scan(&self, work: Self::Work, stop: &Stop) -> Result<Self::Partial>;

    /// The documents, rows or events that a task covered, for the job's speed. Only one of a job's
    /// rounds should count them.
    fn items(&self, _partial: &Self::Partial) -> u64 {
        0
    }

    /// The partial of no work at all.
    fn empty(&self) -> Self::Partial;

    /// Any order and any grouping of partials must give the same answer.
    fn fuse(&self, left: &mut Self::Partial, right: Self::Partial) -> Result<()>;

    fn finish(&self, whole: Self::Partial) -> Result<Outcome>;
}

impl<A: Analysis> Round for A {
    fn describe(&self, profile: &mut Profile) {
        Analysis::describe(self, profile);
    }

    fn split(&self, units: Vec<Unit>) -> Result<Vec<Unit>> {
        let mut tasks = Vec::with_capacity(units.len());
        for unit in units {
            if unit.work.inspect(|work| self.is_needed(work))? {
                tasks.push(unit);
            }
        }
        Ok(tasks)
    }

    fn scan(&self, work: Payload, stop: &Stop) -> Result<(Payload, u64)> {
        let partial = Analysis::scan(self, work.take()?, stop)?;
        let items = self.items(&partial);
        Ok((Payload::new(partial), items))
    }

    fn fuse(&self, partials: Vec<Payload>) -> Result<Payload> {
        fuse_all(self, partials).map(Payload::new)
    }

    fn finish(&self, partials: Vec<Payload>, _: &Stop) -> Result<Outcome> {
        Analysis::finish(self, fuse_all(self, partials)?)
    }
}

/// A round with nothing to scatter. The function gives its outcome.
pub struct Unscattered<F>(pub F);

impl<F: Fn() -> Result<Outcome> + Send + Sync> Analysis for Unscattered<F> {
    type Work = ();
    type Partial = ();

    fn describe(&self, profile: &mut Profile) {
        profile.is_bookkeeping = true;
    }

    fn scan(&self, (): (), _: &Stop) -> Result<()> {
        Ok(())
    }

    fn empty(&self) {}

    fn fuse(&self, (): &mut (), (): ()) -> Result<()> {
        Ok(())
    }

    fn finish(&self, (): ()) -> Result<Outcome> {
        self.0()
    }
}

fn fuse_all<A: Analysis>(analysis: &A, partials: Vec<Payload>) -> Result<A::Partial> {
    let mut partials = partials.into_iter().map(Payload::take);
    let mut whole = partials.next().unwrap_or_else(|| Ok(analysis.empty()))?;
    for partial in partials {
        analysis.fuse(&mut whole, partial?)?;
    }
    Ok(whole)
}

/// Tells a task that nobody wants its result any longer. One that can take long checks it as it goes.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) {
            Err(Error::unavailable("the task was stopped"))
        } else {
            Ok(())
        }
    }
}
