//! From a question, or the end of a round, to the next round. It runs on the pool.

use std::sync::Arc;

use crisol_messages::work::{Plan, RoundId, RoundSpec, Unit};
use crisol_messages::{Answer, Question, Result, codec};
use crisol_store::{Dataset, Intent};

use crate::host::{Host, Prepared};
use crate::roster::Crew;
use crate::{Roster, place};

/// Where a round's plan and datasets come from.
pub(super) enum Start {
    /// The question, on the datasets as they are now.
    Afresh,
    /// A plan that is at hand, on the same pins.
    Next(Plan),
    /// A plan for after a conflict, on the datasets as they are now.
    Again(Plan),
}

pub(crate) enum Planned {
    Round(Box<Layout>),
    /// The job is a repeat of a write that has been made.
    Answered(Box<Answer>),
}

pub(crate) struct Layout {
    pub(super) spec: Arc<RoundSpec>,
    pub(super) plan: Plan,
    pub(super) datasets: Vec<Arc<Dataset>>,
    pub(super) prepared: Arc<Prepared>,
    pub(super) shares: Vec<(Crew, Vec<Unit>)>,
}

pub(super) fn plan(
    host: &Host,
    roster: &Roster,
    id: RoundId,
    question: &Question,
    start: Start,
    pinned: Vec<Arc<Dataset>>,
) -> Result<Planned> {
    let (engine, wanted) = host.registry.claim(question)?;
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
        datasets?
    };
    let plan = match start {
        Start::Afresh => engine.plan(question, &host.context(id.job, datasets.clone()))?,
        Start::Next(plan) | Start::Again(plan) => plan,
    };
    let top_fusioner = roster.top_fusioner(id.coordinator)?;
    let groups = roster.groups();
    let mut shares = Vec::new();
    for (&(group, _), units) in groups.iter().zip(place(plan.units.clone(), &groups)) {
        if !units.is_empty() {
            shares.push((roster.crew(group, top_fusioner)?, units));
        }
    }
    let spec = Arc::new(RoundSpec {
        id,
        engine: engine.name().to_owned(),
        step: plan.step.clone(),
        pins: datasets.iter().map(|dataset| dataset.pin().clone()).collect(),
        top_fusioner,
        shares: shares.len().max(1) as u32,
    });
    // A bad question is refused here, before any group hears of it.
    let prepared = host.prepare(&spec)?;
    if !plan.units.is_empty() {
        roster.check()?;
    }
    Ok(Planned::Round(Box::new(Layout { spec, plan, datasets, prepared, shares })))
}
