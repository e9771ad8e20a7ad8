//! Takes a job through its rounds, and publishes what it wrote.

mod job;
mod parts;
mod planning;
mod scattered;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crisol_messages::schedule::Handling;
use crisol_messages::work::{Address, Commit, Efforts, Held, Message, Outcome, RoundId};
use crisol_messages::{Answer, Error, ErrorCode, JobId, NodeId, Question, Result, Warning, codec};
use crisol_store::{Dataset, Published, Receipt};

use self::job::{Job, Phase};
use self::planning::{Planned, Start};
use self::scattered::Scattered;
use crate::host::Host;
use crate::machine::{Actions, Machine, OnBehalf};
use crate::meters::Retry;

/// Each conflict means that another writer got through, so this many are a sign of a fault.
const CONFLICTS_MAX: u32 = 100;
const ROUND_ATTEMPTS_MAX: u32 = 4;

/// Whoever hands it questions bounds how many run at once.
pub(crate) struct Coordinator {
    node: NodeId,
    jobs: BTreeMap<JobId, Job>,
    rounds: u64,
}

pub(crate) enum Done {
    Planned(RoundId, Result<Planned>),
    Published(JobId, Duration, Result<(Published, Box<Commit>)>),
    Cached(JobId, Result<Box<Answer>>),
}

impl Coordinator {
    pub(crate) fn new(node: NodeId) -> Self {
        Self { node, jobs: BTreeMap::new(), rounds: 0 }
    }

    fn admit(
        &mut self,
        id: JobId,
        question: Question,
        handling: Handling,
        actions: &mut Actions<Done>,
    ) {
        if self.jobs.contains_key(&id) {
            return;
        }
        let start = Start::Afresh { uses_cache: !handling.no_cache };
        self.jobs.insert(id, Job::new(question, handling));
        self.plan(id, start, actions);
    }

    fn plan(&mut self, id: JobId, start: Start, actions: &mut Actions<Done>) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        self.rounds += 1;
        (job.round, job.phase) = (self.rounds, Phase::Planning);
        let round = RoundId { job: id, coordinator: self.node, number: job.round };
        job.terms.urgency.spent = job.account.busy();
        let (question, pinned, terms) =
            (job.question.clone(), job.datasets.clone(), job.terms.clone());
        let roster = actions.roster.limited_to(terms.resource_limit).avoiding(&job.avoided);
        actions.run(
            OnBehalf::of(&terms.caller),
            move |host| planning::plan(host, &roster, round, &question, terms, start, pinned),
            move |planned| Done::Planned(round, planned),
        );
    }

    fn scatter(&mut self, round: RoundId, planned: Result<Planned>, actions: &mut Actions<Done>) {
        let Some(job) = self.job_in(round) else { return };
        match planned {
            Ok(Planned::Round(mut round_plan)) => {
                job.take_up(&mut round_plan);
                let scattered = Scattered::new(*round_plan, actions);
                actions.send(
                    Address::Client(round.job),
                    Message::Progress(scattered.progress(job.forecast, job.spent())),
                );
                job.phase = Phase::Scattered(Box::new(scattered));
            }
            Ok(Planned::Answered(answer)) => self.reply(round.job, Ok(*answer), actions),
            Err(error) => self.reply(round.job, Err(error), actions),
        }
    }

    /// Whether it is too late to cancel it.
    fn is_publishing(&self, job: JobId) -> bool {
        let is_ending = |job: &Job| matches!(job.phase, Phase::Publishing) && !job.parts.has_more();
        self.jobs.get(&job).is_some_and(is_ending)
    }

    fn job_in(&mut self, round: RoundId) -> Option<&mut Job> {
        self.jobs.get_mut(&round.job).filter(|job| job.round == round.number)
    }

    /// The round, if it waits for `held`.
    fn awaiting(&mut self, held: Held) -> Option<&mut Scattered> {
        match &mut self.job_in(held.round())?.phase {
            Phase::Scattered(scattered) if scattered.awaits(held) => Some(scattered),
            _ => None,
        }
    }

    fn recover(
        &mut self,
        held: Held,
        error: Error,
        is_final: bool,
        failed_disks: Vec<NodeId>,
        actions: &mut Actions<Done>,
    ) {
        let Some(Job { phase: Phase::Scattered(scattered), avoided, .. }) =
            self.job_in(held.round())
        else {
            return;
        };
        if !scattered.awaits(held) {
            return;
        }
        avoided.extend(failed_disks);
        let has_no_disk_left =
            error.code == ErrorCode::NodeDisk && !actions.roster.has_other_than(avoided);
        let recovered = match held {
            _ if is_final || has_no_disk_left => Err(error),
            Held::Share(share) => {
                scattered.give_again(share.index as usize, error, avoided, actions)
            }
            Held::Round(round) => self.run_round_again(round.job, error, actions),
        };
        if let Err(error) = recovered {
            self.reply(held.round().job, Err(error), actions);
        }
    }

    fn run_round_again(
        &mut self,
        id: JobId,
        cause: Error,
        actions: &mut Actions<Done>,
    ) -> Result<()> {
        let Some(Job { phase: Phase::Scattered(scattered), round_attempt, .. }) =
            self.jobs.get_mut(&id)
        else {
            return Ok(());
        };
        *round_attempt += 1;
        if *round_attempt > ROUND_ATTEMPTS_MAX {
            let message = format!("the job failed {ROUND_ATTEMPTS_MAX} times: {}", cause.message);
            return Err(Error { message, ..cause });
        }
        tracing::warn!(job = %id, cause = ?cause.message, "round runs again");
        actions.count(Retry::Round);
        scattered.abandon(actions);
        let plan = scattered.plan.clone();
        self.plan(id, Start::Next(plan), actions);
        Ok(())
    }

    fn conclude(
        &mut self,
        round: RoundId,
        (efforts, finishing): (Efforts, Duration),
        outcome: Outcome,
        actions: &mut Actions<Done>,
    ) {
        let Some(job @ Job { phase: Phase::Scattered(_), .. }) = self.job_in(round) else { return };
        (job.phase, job.round_attempt) = (Phase::Publishing, 1);
        job.account.finish += finishing;
        for (group, effort) in efforts {
            *job.account.efforts.entry(group).or_default() += effort;
        }
        match outcome {
            Outcome::Answer(answer) if let Some(key) = job.cache_key.take() => {
                let keep = move |host: &Host| {
                    let blobs = host.bus.blobs(round.job);
                    if let Some(answers) = &host.answers {
                        answers.put(&key, &answer, blobs.as_ref());
                        answers.forget_if_stale(&key, &host.store);
                    }
                    Ok(answer)
                };
                actions.run(OnBehalf::of(&job.terms.caller), keep, move |answer| {
                    Done::Cached(round.job, answer)
                });
            }
            Outcome::Answer(mut answer) => {
                job.parts.add_earlier(&mut answer);
                self.end_part(round.job, *answer, actions)
            }
            Outcome::Next(plan) => self.plan(round.job, Start::Next(plan), actions),
            Outcome::Commit(mut commit) => {
                job.parts.add_earlier(&mut commit.answer);
                // Only its last commit may say that the job has been done.
                let writer = if job.parts.has_more() { JobId::generate() } else { round.job };
                let datasets = job.datasets.clone();
                let started = Instant::now();
                actions.run(
                    OnBehalf::of(&job.terms.caller),
                    move |host| {
                        Ok((publish(host, round.job, writer, &datasets, &mut commit)?, commit))
                    },
                    move |published| Done::Published(round.job, started.elapsed(), published),
                );
            }
        }
    }

    fn end_part(&mut self, id: JobId, answer: Answer, actions: &mut Actions<Done>) {
        let Some(job) = self.jobs.get_mut(&id).filter(|job| job.parts.has_more()) else {
            return self.reply(id, Ok(answer), actions);
        };
        job.conflicts = 0;
        if let Some(next) = job.parts.advance(answer) {
            self.plan(id, Start::Again(next), actions);
        }
    }

    fn after_conflict(&mut self, id: JobId, commit: Commit, actions: &mut Actions<Done>) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        job.conflicts += 1;
        if job.conflicts > CONFLICTS_MAX {
            let dataset = commit.base.dataset;
            let message =
                format!("other writers changed `{dataset}` {CONFLICTS_MAX} times in a row");
            let error = Error::new(ErrorCode::Conflict, message).hint("run the command again");
            return self.reply(id, Err(error), actions);
        }
        let afresh = Start::Afresh { uses_cache: false };
        let again = commit.on_conflict.or_else(|| job.parts.current());
        self.plan(id, again.map_or(afresh, Start::Again), actions);
    }

    fn reply(&mut self, id: JobId, result: Result<Answer>, actions: &mut Actions<Done>) {
        let Some(mut job) = self.jobs.remove(&id) else { return };
        if let Phase::Scattered(scattered) = &job.phase {
            scattered.abandon(actions);
        }
        let result = result.map(|mut answer| {
            if let Some(record) = job.sum_up(&mut answer.stats) {
                actions.record(record);
            }
            Box::new(answer)
        });
        let result = result.map_err(|error| match error.code {
            ErrorCode::NodeDisk => Error { code: ErrorCode::Io, ..error },
            _ => error,
        });
        actions.send(Address::Client(id), Message::Reply(result, job.account));
    }
}

fn publish(
    host: &Host,
    job: JobId,
    writer: JobId,
    datasets: &[Arc<Dataset>],
    commit: &mut Commit,
) -> Result<Published> {
    let dataset = datasets.iter().find(|dataset| *dataset.pin() == commit.base);
    let dataset =
        dataset.ok_or_else(|| Error::internal("a commit to a dataset that is not pinned"))?;
    let receipt = || {
        Ok(Receipt {
            job: writer,
            answer: host.bus.blobs(job).put(&codec::encode(&commit.answer)?)?,
        })
    };
    let Some(answers) = host.answers.as_ref().filter(|_| commit.manifest.is_none()) else {
        return dataset.publish(commit.manifest.as_deref(), receipt);
    };
    // Before the drop, since a process that is killed after it would leave them for good. And
    // after it, for those that were cached meanwhile.
    let _ = answers.forget_stale(&host.store, Some(dataset.name()));
    let published = dataset.publish(None, receipt)?;
    if let Err(cause) = answers.forget_stale(&host.store, None) {
        let message =
            format!("cached answers of `{}` may remain: {}", dataset.name(), cause.message);
        commit.answer.warnings.push(Warning::new("answers_kept", message));
    }
    Ok(published)
}

impl Machine for Coordinator {
    type Done = Done;

    fn on_message(&mut self, message: Message, actions: &mut Actions<Done>) {
        match message {
            Message::Ask { job, question, handling } => {
                self.admit(job, question, handling, actions)
            }
            Message::Cancel { job, error } if !self.is_publishing(job) => {
                self.reply(job, Err(error), actions)
            }
            Message::Holding { held, holder, stage } => match self.awaiting(held) {
                Some(scattered) => scattered.hear(held, stage),
                None => actions.send(holder, Message::Abandon(held)),
            },
            Message::ShareFused { round, share } => {
                if let Some(scattered) = self.awaiting(Held::Round(round)) {
                    scattered.mark_fused(share);
                }
            }
            Message::Finished { round, efforts, finishing, outcome } => {
                self.conclude(round, (efforts, finishing), outcome, actions)
            }
            Message::Failed { held, error, is_final, failed_disks } => {
                self.recover(held, error, is_final, failed_disks, actions)
            }
            _ => {}
        }
    }

    fn on_done(&mut self, done: Done, actions: &mut Actions<Done>) {
        match done {
            Done::Planned(round, planned) => self.scatter(round, planned, actions),
            Done::Cached(id, answer) => self.reply(id, answer.map(|answer| *answer), actions),
            Done::Published(id, spent, published) => {
                self.jobs.entry(id).and_modify(|job| job.account.finish += spent);
                match published {
                    Ok((Published::Done, commit)) => self.end_part(id, commit.answer, actions),
                    Ok((Published::Conflict, commit)) => self.after_conflict(id, *commit, actions),
                    Err(error) => self.reply(id, Err(error), actions),
                }
            }
        }
    }

    fn on_tick(&mut self, actions: &mut Actions<Done>) {
        for id in Vec::from_iter(self.jobs.keys().copied()) {
            let spent = self.jobs.get(&id).map(Job::spent).unwrap_or_default();
            let Some(Job {
                phase: Phase::Scattered(scattered),
                round_attempt,
                forecast,
                avoided,
                ..
            }) = self.jobs.get_mut(&id)
            else {
                continue;
            };
            actions
                .send(Address::Client(id), Message::Progress(scattered.progress(*forecast, spent)));
            let supervised = match scattered.tick(*round_attempt, avoided, actions) {
                Ok(false) => {
                    let cause = Error::unavailable("its top fusioner stopped answering");
                    self.run_round_again(id, cause.hint("see `crisol status`"), actions)
                }
                other => other.map(|_| ()),
            };
            if let Err(error) = supervised {
                self.reply(id, Err(error), actions);
            }
        }
    }

    fn is_idle(&self) -> bool {
        self.jobs.is_empty()
    }
}
