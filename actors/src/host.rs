//! What the actors of one node share.

use std::collections::HashMap;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use crisol_core::{Context, Registry, Round};
use crisol_messages::schedule::CallerName;
use crisol_messages::work::{RoundId, RoundSpec};
use crisol_messages::{JobId, Result};
use crisol_store::{Dataset, Store};

use crate::busy::{BusyJobs, BusyThread};
use crate::meters::Meters;
use crate::{AnswerCache, Bus, DiskFaults, Roster};

pub struct Host {
    pub bus: Arc<dyn Bus>,
    pub registry: Arc<Registry>,
    pub store: Arc<Store>,
    pub answers: Option<AnswerCache>,
    pub meters: Meters,
    /// `None` in a process that has no other node to turn to.
    pub disk: Option<DiskFaults>,
    pub busy_jobs: BusyJobs,
    /// Those that run or wait for a thread.
    pub(crate) blocking_calls: AtomicUsize,
    roster: Mutex<Arc<Roster>>,
    busy_actors: AtomicIsize,
    rounds: Mutex<HashMap<RoundId, Weak<Prepared>>>,
}

/// A round, compiled at most once on a node for as long as any of its actors holds this.
pub(crate) struct Prepared(OnceLock<Result<Box<dyn Round>>>);

impl Prepared {
    pub(crate) fn round(&self) -> Result<&dyn Round> {
        self.0.wait().as_deref().map_err(Clone::clone)
    }
}

impl Host {
    pub fn new(
        bus: Arc<dyn Bus>,
        registry: Arc<Registry>,
        store: Arc<Store>,
        answers: Option<AnswerCache>,
    ) -> Self {
        Self {
            bus,
            registry,
            store,
            answers,
            meters: Meters::default(),
            disk: None,
            busy_jobs: BusyJobs::default(),
            blocking_calls: AtomicUsize::default(),
            roster: Mutex::default(),
            busy_actors: AtomicIsize::default(),
            rounds: Mutex::default(),
        }
    }

    /// For a node of a cluster.
    #[must_use]
    pub fn with_disk(self, disk: DiskFaults) -> Self {
        Self { disk: Some(disk), ..self }
    }

    pub fn roster(&self) -> Arc<Roster> {
        self.roster.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_roster(&self, roster: Roster) {
        *self.roster.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(roster);
    }

    /// Whether anything still computes, or waits for a thread to do so.
    pub fn is_computing(&self) -> bool {
        self.blocking_calls.load(Ordering::Relaxed) > 0
    }

    pub fn is_idle(&self) -> bool {
        self.busy_actors.load(Ordering::Relaxed) == 0
    }

    pub(crate) fn count_busy(&self, has_become_busy: bool) {
        self.busy_actors.fetch_add(if has_become_busy { 1 } else { -1 }, Ordering::Relaxed);
    }

    pub(crate) fn work_on(&self, round: &RoundSpec) -> Arc<BusyThread> {
        self.busy_jobs.enter(
            round.id,
            &round.engine,
            round.pins.first(),
            round.urgency,
            &round.caller,
        )
    }

    pub(crate) fn context(
        &self,
        job: JobId,
        caller: &CallerName,
        datasets: Vec<Arc<Dataset>>,
    ) -> Context {
        let (registry, store) = (self.registry.clone(), self.store.clone());
        Context {
            registry,
            store,
            datasets,
            blobs: self.bus.blobs(job),
            cores: self.roster().cores(),
            caller: caller.clone(),
        }
    }

    pub(crate) fn prepare(&self, spec: &RoundSpec) -> Result<Arc<Prepared>> {
        let prepared = self.slot(spec.id);
        prepared.0.get_or_init(|| {
            let datasets =
                spec.pins.iter().map(|pin| self.store.resolve(pin)).collect::<Result<_>>()?;
            self.registry
                .engine(&spec.engine)?
                .prepare(spec.step.clone(), self.context(spec.id.job, &spec.caller, datasets))
        });
        prepared.round()?;
        Ok(prepared)
    }

    fn slot(&self, round: RoundId) -> Arc<Prepared> {
        let mut rounds = self.rounds.lock().unwrap_or_else(PoisonError::into_inner);
        rounds.get(&round).and_then(Weak::upgrade).unwrap_or_else(|| {
            let slot = Arc::new(Prepared(OnceLock::new()));
            rounds.retain(|_, slot| slot.strong_count() > 0);
            rounds.insert(round, Arc::downgrade(&slot));
            slot
        })
    }
}
