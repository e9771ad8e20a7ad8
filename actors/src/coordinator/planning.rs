//! From a question, or the end of a round, to the next round. It runs on the pool.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crisol_core::Round;
use crisol_core::memory::machine;
use crisol_messages::schedule::{CallerName, Forecast, Profile, ResourceLimit, Urgency};
use crisol_messages::work::{Plan, RoundId, RoundSpec, Unit};
use crisol_messages::{Answer, Error, ErrorCode, GroupId, Question, Result, codec};
use crisol_store::{Dataset, Intent};

use crate::answers::AnswerKey;
use crate::host::{Host, Prepared};
use crate::roster::GroupNodes;
use crate::{Roster, place};

const COPIED_UNITS_MAX: usize = 1 << 20;

/// Where a round's plan and datasets come from.
pub(super) enum Start {
    /// The question, on the datasets as they are now.
    Afresh { uses_cache: bool },
    /// A plan that is at hand, on the same pins.
    Next(Plan),
    /// A plan for after a conflict, on the datasets as they are now.
    Again(Plan),
}

/// What a job may use, and how soon.
#[derive(Clone)]
pub(super) struct JobTerms {
    pub(super) caller: CallerName,
    pub(super) resource_limit: ResourceLimit,
    pub(super) urgency: Urgency,
}

pub(crate) enum Planned {
    Round(Box<PlannedRound>),
    /// The answer is in the cache, or the job is a repeat of a write that has been made.
    Answered(Box<Answer>),
}

pub(crate) struct PlannedRound {
    pub(super) spec: Arc<RoundSpec>,
    pub(super) plan: Plan,
    /// Set on a first round that is the first of several parts: all of them.
    pub(super) parts: Option<Vec<Plan>>,
    pub(super) datasets: Vec<Arc<Dataset>>,
    pub(super) prepared: Arc<Prepared>,
    pub(super) shares: Vec<(GroupNodes, Vec<Unit>)>,
    /// Every group, with its cores.
    pub(super) offered: Vec<(GroupId, u32)>,
    pub(super) spent: Duration,
    /// Where the answer is to be kept.
    pub(super) cache_key: Option<AnswerKey>,
    /// Only a first round has it.
    pub(super) outlook: Option<(Profile, Option<Forecast>)>,
}

pub(super) fn plan(
    host: &Host,
    roster: &Roster,
    id: RoundId,
    question: &Question,
    JobTerms { caller, resource_limit, mut urgency }: JobTerms,
    start: Start,
    pinned: Vec<Arc<Dataset>>,
) -> Result<Planned> {
    let started = Instant::now();
    let wanted = host.registry.claim(question)?;
    let datasets = if let Start::Next(_) = start {
        pinned
    } else {
        let pin = |(index, (name, intent)): (usize, &(_, Intent))| match pinned.get(index) {
            Some(earlier) => host.store.pin_again(earlier, *intent),
            None => host.store.pin(name, *intent),
        };
        let datasets: Result<_> = wanted.iter().enumerate().map(pin).collect();
        // After pinning, so that no earlier write of this job can be in the pin unnoticed.
        for (name, _) in wanted.iter().filter(|(_, intent)| *intent != Intent::Use) {
            if let Some(answer) = host.store.receipt(name, id.job)? {
                return codec::decode(&host.bus.blobs(id.job).get(answer)?).map(Planned::Answered);
            }
        }
        datasets.map_err(|error| host.registry.advise(question, error))?
    };
    let engine = host.registry.choose(question, &datasets)?;
    let _busy = host.busy_jobs.enter(
        id,
        engine.name(),
        datasets.first().map(|it| it.pin()),
        urgency,
        &caller,
    );
    let mut cache_key = None;
    let answers = host.answers.as_ref().filter(|answers| answers.is_on());
    if let (Start::Afresh { uses_cache: true }, Some(answers)) = (&start, answers) {
        cache_key = engine
            .cache_key(question, &host.registry)
            .map(|of| answers.key(&host.store, engine.name(), &of, &datasets));
        if let Some(answer) = cache_key.as_ref().and_then(|key| answers.get(key)) {
            return Ok(Planned::Answered(Box::new(answer)));
        }
    }
    let is_first = matches!(start, Start::Afresh { .. });
    let parts = match start {
        Start::Afresh { .. } => {
            let context = host.context(id.job, &caller, datasets.clone());
            let plan = engine.plan(question, &context)?;
            let plan = Plan { units: multiply(plan.units, resource_limit)?, ..plan };
            engine.in_parts(plan, context.cores)?
        }
        Start::Next(plan) | Start::Again(plan) => vec![plan],
    };
    let plan = parts.first().cloned().ok_or_else(|| Error::internal("a job has no part"))?;
    let top_fusioner = roster.top_fusioner(id.coordinator)?;
    let groups = roster.groups();
    let mut shares = Vec::new();
    for (&(group, _), units) in groups.iter().zip(place(plan.units.clone(), &groups)) {
        if !units.is_empty() {
            shares.push((roster.group_nodes(group, top_fusioner)?, units));
        }
    }
    let spec = RoundSpec {
        id,
        engine: engine.name().to_owned(),
        step: plan.step.clone(),
        pins: datasets.iter().map(|dataset| dataset.pin().clone()).collect(),
        top_fusioner,
        shares: shares.len().max(1) as u32,
        resource_limit,
        urgency,
        caller,
    };
    // A bad question is refused here, before any group hears of it.
    let prepared = host.prepare(&spec)?;
    if !plan.units.is_empty() {
        roster.check()?;
    }
    let mut outlook = None;
    if is_first {
        let cores = groups.iter().map(|&(_, cores)| u64::from(cores)).sum();
        let blank = Profile { kind: spec.engine.clone(), cores, ..Profile::default() };
        let units = Vec::from_iter(parts.iter().flat_map(|part| part.units.iter().cloned()));
        let profile = profile(blank, prepared.round()?, &units, &datasets)?;
        let forecast = host.registry.forecaster.as_ref().and_then(|it| it.forecast(&profile));
        urgency.bytes = profile.bytes;
        urgency.predicted = forecast.map(|forecast| forecast.time).unwrap_or_default();
        outlook = Some((profile, forecast));
    }
    let spec = Arc::new(RoundSpec { urgency, ..spec });
    let (offered, spent) = (groups, started.elapsed());
    Ok(Planned::Round(Box::new(PlannedRound {
        spec,
        plan,
        parts: (parts.len() > 1).then_some(parts),
        datasets,
        prepared,
        shares,
        offered,
        spent,
        cache_key,
        outlook,
    })))
}

fn profile(
    mut profile: Profile,
    round: &dyn Round,
    units: &[Unit],
    datasets: &[Arc<Dataset>],
) -> Result<Profile> {
    let tasks = round.split(units.into())?;
    let segments = || datasets.iter().flat_map(|dataset| dataset.segments());
    let keys = HashSet::<u64>::from_iter(tasks.iter().map(|task| task.key));
    profile.bytes = tasks.iter().map(|task| task.bytes).sum();
    profile.rows = segments().filter(|it| keys.contains(&it.key())).map(|it| it.rows).sum();
    profile.reads_datasets = !datasets.is_empty();
    profile.free_bytes = machine().free;
    round.describe(&mut profile);
    Ok(profile)
}

/// A benchmark's copies of the data. Each has a key of its own, as another segment would.
fn multiply(units: Vec<Unit>, resource_limit: ResourceLimit) -> Result<Vec<Unit>> {
    let Some(copies) = resource_limit.copies.map(|copies| copies.get()) else { return Ok(units) };
    if units.len() * usize::from(copies) > COPIED_UNITS_MAX {
        let message = format!("{copies} copies make over {COPIED_UNITS_MAX} tasks");
        return Err(Error::new(ErrorCode::TooLarge, message).hint("ask for fewer"));
    }
    let copy = |unit: &Unit, copy: u16| Unit { key: unit.key ^ u64::from(copy), ..unit.clone() };
    Ok(units.iter().flat_map(|unit| (0..copies).map(move |number| copy(unit, number))).collect())
}
