//! What the actors of one node share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use crisol_core::{Context, Registry, Round};
use crisol_messages::work::{RoundId, RoundSpec};
use crisol_messages::{JobId, Result};
use crisol_store::{Dataset, Store};

use crate::bus::Bus;

pub(crate) struct Host {
    pub(crate) bus: Arc<dyn Bus>,
    pub(crate) registry: Arc<Registry>,
    pub(crate) store: Arc<Store>,
    /// Of all groups together.
    cores: usize,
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
    pub(crate) fn new(
        bus: Arc<dyn Bus>,
        registry: Arc<Registry>,
        store: Arc<Store>,
        cores: usize,
    ) -> Self {
        Self { bus, registry, store, cores, rounds: Mutex::default() }
    }

    pub(crate) fn context(&self, job: JobId, datasets: Vec<Arc<Dataset>>) -> Context {
        let (registry, store) = (self.registry.clone(), self.store.clone());
        Context { registry, store, datasets, blobs: self.bus.blobs(job), cores: self.cores }
    }

    pub(crate) fn prepare(&self, spec: &RoundSpec) -> Arc<Prepared> {
        let prepared = self.slot(spec.id);
        prepared.0.get_or_init(|| {
            let datasets =
                spec.pins.iter().map(|pin| self.store.resolve(pin)).collect::<Result<_>>()?;
            self.registry
                .engine(&spec.engine)?
                .prepare(spec.step.clone(), self.context(spec.id.job, datasets))
        });
        prepared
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
