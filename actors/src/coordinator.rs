//! Checks a question, pins its datasets, gives each group its share, and publishes what it wrote.

use std::collections::HashMap;
use std::sync::Arc;

use crisol_messages::work::{
    Address, Commit, Message, Outcome, Plan, Progress, RoundId, RoundSpec, Share, Unit,
};
use crisol_messages::{Answer, Error, ErrorCode, JobId, NodeId, Question, Result};
use crisol_store::{Dataset, Published};

use crate::host::{Host, Prepared};
use crate::machine::{Actions, Machine};
use crate::placement::{Group, place};

const JOBS_MAX: usize = 1024;
/// Each conflict means that another writer got through, so this many are a sign of a fault.
const CONFLICTS_MAX: u32 = 100;

pub(crate) struct Coordinator {
    node: NodeId,
    top_fusioner: NodeId,
    groups: Arc<[Group]>,
    jobs: HashMap<JobId, Job>,
}

struct Job {
    question: Arc<Question>,
    rounds: u32,
    conflicts: u32,
    tasks: u64,
    groups: usize,
    /// The latest pins. They also protect what the job has staged, so there is never a gap.
    datasets: Vec<Arc<Dataset>>,
    scattered: Option<Scattered>,
}

/// The round that is under way.
struct Scattered {
    id: RoundId,
    activity: String,
    total_bytes: u64,
    /// By share.
    left_bytes: Vec<u64>,
    _prepared: Arc<Prepared>,
}

pub(crate) struct Planned {
    spec: Arc<RoundSpec>,
    datasets: Vec<Arc<Dataset>>,
    prepared: Arc<Prepared>,
    activity: String,
    shares: Vec<(Group, Vec<Unit>)>,
}

pub(crate) enum Done {
    Planned(JobId, Result<Planned>),
    Published(JobId, Result<(Published, Box<Commit>)>),
}

/// Where a round's plan and datasets come from.
enum Start {
    /// The question, on the datasets as they are now.
    Afresh,
    /// The last round's plan for the next, on the same pins.
    Next(Plan),
    /// A plan for after a conflict, on the datasets as they are now.
    Again(Plan),
}

impl Coordinator {
    pub(crate) fn new(node: NodeId, top_fusioner: NodeId, groups: Vec<Group>) -> Self {
        Self { node, top_fusioner, groups: groups.into(), jobs: HashMap::new() }
    }

    fn admit(&mut self, id: JobId, question: Question, actions: &mut Actions<Done>) {
        if self.jobs.contains_key(&id) {
            return;
        }
        if self.jobs.len() == JOBS_MAX {
            let error = Error::new(ErrorCode::Busy, format!("{JOBS_MAX} jobs are running already"))
                .hint("ask again later");
            return actions.send(Address::Client(id), Message::Reply(Err(error)));
        }
        let question = Arc::new(question);
        let job = Job {
            question,
            rounds: 0,
            conflicts: 0,
            tasks: 0,
            groups: 0,
            datasets: Vec::new(),
            scattered: None,
        };
        self.jobs.insert(id, job);
        self.plan(id, Start::Afresh, actions);
    }

    fn plan(&mut self, id: JobId, start: Start, actions: &mut Actions<Done>) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        job.rounds += 1;
        let round = RoundId { job: id, number: job.rounds };
        let (question, pinned, groups) =
            (job.question.clone(), job.datasets.clone(), self.groups.clone());
        let (coordinator, top_fusioner) = (self.node, self.top_fusioner);
        let chore = move |host: &Host| {
            let (engine, wanted) = host.registry.claim(&question)?;
            let datasets = match start {
                Start::Next(_) => pinned,
                _ => wanted
                    .iter()
                    .map(|(name, intent)| host.store.pin(name, *intent))
                    .collect::<Result<_>>()?,
            };
            let Plan { step, units, activity } = match start {
                Start::Afresh => engine.plan(&question, &host.context(id, datasets.clone()))?,
                Start::Next(plan) | Start::Again(plan) => plan,
            };
            let mut shares: Vec<_> = groups.iter().cloned().zip(place(units, &groups)).collect();
            shares.retain(|(_, units)| !units.is_empty());
            let spec = Arc::new(RoundSpec {
                id: round,
                engine: engine.name().to_owned(),
                step,
                pins: datasets.iter().map(|dataset| dataset.pin().clone()).collect(),
                coordinator,
                top_fusioner,
                shares: shares.len().max(1) as u32,
            });
            // A bad question is refused here, before any group hears of it.
            let prepared = host.prepare(&spec);
            prepared.round()?;
            Ok(Planned { spec, datasets, prepared, activity, shares })
        };
        actions.run(chore, move |planned| Done::Planned(id, planned));
    }

    fn scatter(&mut self, planned: Planned, actions: &mut Actions<Done>) {
        let Planned { spec, datasets, prepared, activity, shares } = planned;
        let Some(job) = self.jobs.get_mut(&spec.id.job) else { return };
        let left_bytes: Vec<u64> =
            shares.iter().map(|(_, units)| units.iter().map(|unit| unit.bytes).sum()).collect();
        let total_bytes = left_bytes.iter().sum();
        let scattered =
            Scattered { id: spec.id, activity, total_bytes, left_bytes, _prepared: prepared };
        scattered.report(actions);
        (job.datasets, job.scattered) = (datasets, Some(scattered));
        job.groups = job.groups.max(shares.len());

        if shares.is_empty() {
            let nothing =
                Message::SharePartial { round: spec.clone(), share: 0, tasks: 0, partial: None };
            actions.send(Address::Fusioner(spec.top_fusioner), nothing);
        }
        for (index, (Group { id: group, cores, splitter, fusioner }, units)) in (0..).zip(shares) {
            let share = Share { round: spec.clone(), index, group, splitter, fusioner };
            actions.send(Address::Splitter(splitter), Message::Assign { share, units, cores });
        }
    }

    /// The job, if `round` is the one that it waits for. Anything else is late or repeated.
    fn waiting_for(&mut self, round: RoundId) -> Option<&mut Job> {
        let is_current =
            |job: &&mut Job| job.scattered.as_ref().is_some_and(|scattered| scattered.id == round);
        self.jobs.get_mut(&round.job).filter(is_current)
    }

    fn conclude(
        &mut self,
        round: RoundId,
        tasks: u64,
        outcome: Outcome,
        actions: &mut Actions<Done>,
    ) {
        let Some(job) = self.waiting_for(round) else { return };
        job.scattered = None;
        job.tasks += tasks;
        match outcome {
            Outcome::Answer(answer) => self.reply(round.job, Ok(*answer), actions),
            Outcome::Next(plan) => self.plan(round.job, Start::Next(plan), actions),
            Outcome::Commit(commit) => {
                let publish = |host: &Host| {
                    let published =
                        host.store.resolve(&commit.base)?.publish(commit.manifest.as_deref())?;
                    Ok((published, commit))
                };
                actions.run(publish, move |published| Done::Published(round.job, published));
            }
        }
    }

    fn after_conflict(&mut self, id: JobId, commit: Commit, actions: &mut Actions<Done>) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        job.conflicts += 1;
        if job.conflicts > CONFLICTS_MAX {
            let message = format!(
                "other writers changed `{}` {CONFLICTS_MAX} times in a row",
                commit.base.dataset
            );
            return self.reply(
                id,
                Err(Error::new(ErrorCode::Conflict, message).hint("run the command again")),
                actions,
            );
        }
        self.plan(id, commit.on_conflict.map_or(Start::Afresh, Start::Again), actions);
    }

    fn reply(&mut self, id: JobId, result: Result<Answer>, actions: &mut Actions<Done>) {
        let Some(job) = self.jobs.remove(&id) else { return };
        if job.scattered.is_some() {
            let groups = self
                .groups
                .iter()
                .flat_map(|g| [Address::Splitter(g.splitter), Address::Fusioner(g.fusioner)]);
            for actor in groups.chain([Address::Fusioner(self.top_fusioner)]) {
                actions.send(actor, Message::Abandon { job: id });
            }
        }
        let with_stats = |mut answer: Answer| {
            (answer.stats.tasks, answer.stats.groups) = (job.tasks, job.groups as u64);
            Box::new(answer)
        };
        actions.send(Address::Client(id), Message::Reply(result.map(with_stats)));
    }
}

impl Scattered {
    fn report(&self, actions: &mut Actions<Done>) {
        let done_bytes = self.total_bytes - self.left_bytes.iter().sum::<u64>();
        let progress =
            Progress { activity: self.activity.clone(), done_bytes, total_bytes: self.total_bytes };
        actions.send(Address::Client(self.id.job), Message::Progress(progress));
    }
}

impl Machine for Coordinator {
    type Done = Done;

    fn on_message(&mut self, message: Message, actions: &mut Actions<Done>) {
        match message {
            Message::Ask { job, question } => self.admit(job, *question, actions),
            Message::Finished { round, tasks, outcome } => {
                self.conclude(round, tasks, outcome, actions)
            }
            Message::Failed { round, error } if self.waiting_for(round).is_some() => {
                self.reply(round.job, Err(error), actions)
            }
            Message::ShareProgress { round, share, left_bytes } => {
                if let Some(scattered) =
                    self.waiting_for(round).and_then(|job| job.scattered.as_mut())
                    && let Some(left) = scattered.left_bytes.get_mut(share as usize)
                {
                    *left = left_bytes.min(*left);
                    scattered.report(actions);
                }
            }
            _ => {}
        }
    }

    fn on_done(&mut self, done: Done, actions: &mut Actions<Done>) {
        match done {
            Done::Planned(_, Ok(planned)) => self.scatter(planned, actions),
            Done::Published(id, Ok((Published::Done, commit))) => {
                self.reply(id, Ok(commit.answer), actions)
            }
            Done::Published(id, Ok((Published::Conflict, commit))) => {
                self.after_conflict(id, *commit, actions)
            }
            Done::Planned(id, Err(error)) | Done::Published(id, Err(error)) => {
                self.reply(id, Err(error), actions)
            }
        }
    }
}
