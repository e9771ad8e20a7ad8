//! What the coordinator keeps of a job from one round to the next.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use crisol_messages::effort::Account;
use crisol_messages::schedule::{Forecast, Handling, Profile, Record, ResourceLimit, Urgency};
use crisol_messages::{NodeId, Question, Stats};
use crisol_store::Dataset;

use super::parts::Parts;
use super::planning::{JobTerms, PlannedRound};
use super::scattered::Scattered;
use crate::answers::AnswerKey;

pub(super) struct Job {
    pub(super) question: Question,
    /// Whatever is about another round is late or repeated.
    pub(super) round: u64,
    pub(super) round_attempt: u32,
    pub(super) phase: Phase,
    pub(super) conflicts: u32,
    pub(super) parts: Parts,
    /// Their disks have failed it, so its work goes to other nodes.
    pub(super) avoided: BTreeSet<NodeId>,
    pub(super) terms: JobTerms,
    started: Instant,
    profile: Option<Profile>,
    pub(super) forecast: Option<Forecast>,
    pub(super) account: Account,
    groups: usize,
    /// The latest pins. They also protect what the job has staged, so there is never a gap.
    pub(super) datasets: Vec<Arc<Dataset>>,
    pub(super) cache_key: Option<AnswerKey>,
}

pub(super) enum Phase {
    Planning,
    Scattered(Box<Scattered>),
    Publishing,
}

impl Job {
    pub(super) fn new(question: Question, handling: Handling) -> Self {
        let Handling { caller, priority, limit: resource_limit, .. } = handling;
        let asked = UNIX_EPOCH.elapsed().unwrap_or_default();
        let urgency = Urgency { priority, asked, ..Urgency::default() };
        Self {
            question,
            round: 0,
            round_attempt: 1,
            phase: Phase::Planning,
            conflicts: 0,
            parts: Parts::default(),
            avoided: BTreeSet::new(),
            terms: JobTerms { caller, resource_limit, urgency },
            started: Instant::now(),
            profile: None,
            forecast: None,
            account: Account::default(),
            groups: 0,
            datasets: Vec::new(),
            cache_key: None,
        }
    }

    /// The core time of its rounds that have ended.
    pub(super) fn spent(&self) -> Duration {
        self.account.efforts.values().map(|effort| effort.in_tasks()).sum()
    }

    /// Keeps what outlasts the round.
    pub(super) fn take_up(&mut self, round_plan: &mut PlannedRound) {
        if let Some((profile, forecast)) = round_plan.outlook.take() {
            (self.profile, self.forecast) = (Some(profile), forecast);
        }
        if let Some(plans) = round_plan.parts.take() {
            self.parts = Parts::new(plans);
        }
        self.terms.urgency = round_plan.spec.urgency;
        self.datasets.clone_from(&round_plan.datasets);
        self.cache_key = self.cache_key.take().or(round_plan.cache_key.take());
        self.account.plan += round_plan.spent;
        self.account.cores.extend(round_plan.offered.iter().copied());
        self.groups = self.groups.max(round_plan.shares.len());
    }

    /// Fills in its answer's statistics, and gives what a forecaster can learn from it.
    pub(super) fn sum_up(&mut self, stats: &mut Stats) -> Option<Record> {
        let ran =
            if self.account.has_waited() { self.account.busy() } else { self.started.elapsed() };
        let run_ms = ran.as_micros() as f64 / 1000.0;
        let profile = self.profile.take().filter(|profile| !profile.only_explains);
        stats.tasks = self.account.efforts.values().map(|effort| effort.tasks).sum();
        stats.groups = self.groups as u64;
        (stats.forecast, stats.run_ms) = (self.forecast, profile.is_some().then_some(run_ms));
        // A benchmark's part of the cluster would teach it nothing about the whole.
        let profile = profile.filter(|_| self.terms.resource_limit == ResourceLimit::default())?;
        let profile = Some(profile).filter(|profile| !profile.is_bookkeeping)?;
        Some(Record { profile, run_ms })
    }
}
