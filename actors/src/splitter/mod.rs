//! Cuts shares into tasks, holds its group's queue of them, and hands them out as cores free up.

mod callers;
mod cut;
mod dispatch;
mod estimate;
mod state;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crisol_messages::schedule::Policy;
use crisol_messages::work::{Address, Held, Message, RunId, Share, ShareId, Stage, Unit};
use crisol_messages::{Error, ErrorCode, Result};

use self::cut::Cut;
use self::dispatch::{Choice, SLOW_TICKS};
pub(crate) use self::dispatch::{SPARE_TASKS, WAITING_TASKS};
pub(crate) use self::state::Splitter;
use self::state::{Run, runs_of};
use crate::Roster;
use crate::host::{Host, Prepared};
use crate::machine::{Actions, Machine, OnBehalf, TICK, patience_ticks};
use crate::meters::{Meters, Retry};

const ATTEMPTS_MAX: usize = 4;
type Done = (ShareId, Result<(Arc<Prepared>, Vec<Unit>)>);

impl Splitter {
    pub(crate) fn new(policy: Policy) -> Self {
        Self { policy, ..Self::default() }
    }

    fn accept(&mut self, share: Share, units: Vec<Unit>, actions: &mut Actions<Done>) {
        let (id, round) = (share.id(), share.round.clone());
        if self.cuts.contains_key(&id) {
            return;
        }
        self.arrivals += 1;
        self.callers.count(&round.caller, Duration::ZERO);
        let behalf = OnBehalf::of(&round.caller);
        let bytes = units.iter().map(|unit| unit.bytes).sum();
        self.cuts
            .entry(id)
            .or_insert(Cut::new(share, self.arrivals, bytes))
            .find_workers(&self.roster);
        let split = move |host: &Host| {
            let _busy = host.work_on(&round);
            let prepared = host.prepare(&round)?;
            let tasks = prepared.round()?.split(units)?;
            Ok((prepared, tasks))
        };
        actions.run(behalf, split, move |tasks| (id, tasks));
    }

    /// Before each event: follows the roster, and counts what the shares have lost to each other.
    fn catch_up(&mut self, roster: &Arc<Roster>) {
        if !Arc::ptr_eq(&self.roster, roster) {
            self.roster = roster.clone();
            self.cuts.values_mut().for_each(|cut| cut.find_workers(roster));
        }
        let passed = self.last_event.replace(Instant::now()).map(|last| last.elapsed());
        for (&id, cut) in self.cuts.iter_mut().filter(|(_, cut)| !cut.waiting.is_empty()) {
            let others = self.runs.len() - runs_of(&self.runs, id).count();
            let their_cores =
                (others * cut.cores()) as f64 / self.runs.len().max(cut.cores()).max(1) as f64;
            cut.queued +=
                passed.unwrap_or_default().mul_f64(their_cores.min(cut.waiting.len() as f64));
        }
    }

    fn release(&mut self, actions: &mut Actions<Done>) {
        while let Some(choice) = self.next_task() {
            self.launch(choice, actions);
        }
    }

    fn launch(&mut self, choice: Choice, actions: &mut Actions<Done>) {
        let Choice { share, task, worker, is_on_deck } = choice;
        let is_relief = self.oldest_starved() == Some(share);
        let Some(cut) = self.cuts.get_mut(&share) else { return };
        self.tasks_since_relief = if is_relief { 0 } else { self.tasks_since_relief + 1 };
        let may_be_long = cut.may_have_long_task(is_on_deck);
        let caller = cut.caller().clone();
        let yields = self.policy != Policy::Fifo && self.callers.yields(&caller);
        let task = cut.launch(task, is_on_deck, yields);
        let run = Run {
            worker,
            caller,
            is_on_deck,
            yields,
            is_waiting: false,
            may_be_long,
            ticks: 0,
            silent_ticks: 0,
        };
        self.runs.insert(task.ticket.id(), run);
        actions.send(Address::Worker(worker), Message::Task(task));
    }

    /// An attempt came to nothing.
    fn lose(&mut self, id: RunId, error: Error, actions: &mut Actions<Done>) {
        let Some(Run { worker, .. }) = self.runs.remove(&id) else { return };
        let has_copy = runs_of(&self.runs, id.share).any(|(other, _)| other.task == id.task);
        let Some(cut) = self.cuts.get_mut(&id.share) else { return };
        let Some(piece) = cut.tasks.get_mut(id.task as usize).filter(|piece| !piece.is_fused)
        else {
            return;
        };
        match error.code {
            ErrorCode::NodeDisk => {
                cut.failed_disks.push(worker);
                cut.find_workers(&self.roster);
            }
            _ => piece.lost_on.push(worker),
        }
        let held = Held::Share(id.share);
        let is_spent = cut.tasks[id.task as usize].lost_on.len() >= ATTEMPTS_MAX;
        match error.code {
            // Another group may have room.
            ErrorCode::NodeDisk if cut.workers.is_empty() => {
                actions.fail(held, error, &cut.failed_disks)
            }
            ErrorCode::Unavailable | ErrorCode::NodeDisk if has_copy => return,
            ErrorCode::Unavailable if is_spent => {
                let message = format!("a task failed {ATTEMPTS_MAX} times: {}", error.message);
                let error = Error { message, ..error };
                let failed =
                    Message::Failed { held, error, is_final: true, failed_disks: Vec::new() };
                actions.send(Address::Coordinator(id.share.round.coordinator), failed);
            }
            ErrorCode::Unavailable | ErrorCode::NodeDisk => {
                tracing::warn!(job = %id.share.round.job, %worker, cause = ?error.message, "task goes out again");
                actions.count(Retry::Task);
                return cut.waiting.push_front(id.task);
            }
            _ => actions.fail(held, error, &[]),
        }
        self.abandon(held, actions);
    }

    fn abandon(&mut self, held: Held, actions: &mut Actions<Done>) {
        self.cuts.retain(|&id, _| !held.covers(Held::Share(id)));
        for (&id, run) in self.runs.iter().filter(|(id, _)| held.covers(Held::Share(id.share))) {
            actions.send(Address::Worker(run.worker), Message::StopTask(id));
        }
    }

    /// Slow questions come in batches, and each would otherwise be served as short for one long task.
    fn doubt_predictions(&mut self) {
        let far_over = self.cuts.values().filter(|cut| cut.is_far_over_prediction());
        let engines = BTreeSet::from_iter(far_over.map(|cut| cut.share.round.engine.clone()));
        for cut in self.cuts.values_mut() {
            cut.is_doubted |= engines.contains(&cut.share.round.engine);
        }
    }

    fn find_lost_runs(&mut self, actions: &mut Actions<Done>) {
        let mut lost = Vec::new();
        for (&id, run) in &mut self.runs {
            run.ticks += 1;
            run.silent_ticks += 1;
            let is_wanted = self.cuts.contains_key(&id.share);
            let patience = if is_wanted { patience_ticks(id.attempt) } else { SLOW_TICKS };
            if !actions.roster.has(run.worker) || run.silent_ticks > patience {
                lost.push(id);
            }
        }
        for id in lost {
            let error =
                Error::unavailable("its worker stopped answering").hint("see `crisol status`");
            self.lose(id, error, actions);
        }
    }
}

impl Machine for Splitter {
    type Done = Done;

    fn on_message(&mut self, message: Message, actions: &mut Actions<Done>) {
        self.catch_up(&actions.roster);
        match message {
            Message::Assign { share, units } => return self.accept(share, units, actions),
            Message::TaskRunning(id) => {
                let Some(run) = self.runs.get_mut(&id) else { return };
                run.silent_ticks = 0;
                let piece =
                    self.cuts.get(&id.share).and_then(|cut| cut.tasks.get(id.task as usize));
                if piece.is_none_or(|piece| piece.is_fused) {
                    actions.send(Address::Worker(run.worker), Message::StopTask(id));
                }
            }
            Message::TaskFused { run, spent } => {
                // Its ticks have been counted.
                if let Some(Run { caller, ticks, .. }) = self.runs.remove(&run) {
                    self.callers
                        .count(&caller, spent.saturating_sub(TICK * ticks.saturating_sub(1)));
                }
                if self.cuts.get_mut(&run.share).is_some_and(|cut| cut.mark_fused(run.task, spent))
                {
                    self.cuts.remove(&run.share);
                }
                if self.cuts.get(&run.share).is_some_and(Cut::is_far_over_prediction) {
                    self.doubt_predictions();
                }
            }
            Message::TaskWaits(id) => {
                self.runs.get_mut(&id).into_iter().for_each(|run| run.is_waiting = true)
            }
            Message::TaskFailed { run, error } => self.lose(run, error, actions),
            Message::Abandon(held) => self.abandon(held, actions),
            _ => {}
        }
        self.release(actions);
    }

    fn on_done(&mut self, (id, split): Done, actions: &mut Actions<Done>) {
        self.catch_up(&actions.roster);
        let Some(cut) = self.cuts.get_mut(&id).filter(|cut| !cut.is_split()) else { return };
        match split {
            Ok((prepared, tasks)) if !tasks.is_empty() => {
                cut.fill(prepared, tasks);
                return self.release(actions);
            }
            Ok(_) => {
                let round = cut.share.round.clone();
                let top = Address::Fusioner(round.top_fusioner);
                let nothing = Message::SharePartial {
                    round,
                    share: id.index,
                    efforts: [].into(),
                    partial: None,
                };
                actions.send(top, nothing);
            }
            Err(error) => actions.fail(Held::Share(id), error, &[cut.share.splitter]),
        }
        self.cuts.remove(&id);
    }

    fn on_tick(&mut self, actions: &mut Actions<Done>) {
        self.catch_up(&actions.roster);
        self.find_lost_runs(actions);
        self.callers.tick();
        for run in self.runs.values().filter(|run| run.ticks > 1) {
            self.callers.count(&run.caller, TICK);
        }
        self.cuts.retain(|&id, cut| {
            let times = runs_of(&self.runs, id).map(|(_, run)| TICK * run.ticks.saturating_sub(1));
            cut.running = times.sum::<Duration>();
            cut.ticks += 1;
            cut.starved_ticks += u32::from(cut.running.is_zero());
            let stage = if cut.workers.is_empty() {
                Stage::Waiting
            } else {
                Stage::Scanning { left_bytes: cut.left_bytes, spent: cut.spent + cut.running }
            };
            actions.hold(Held::Share(id), Address::Splitter(cut.share.splitter), stage, cut.ticks)
        });
        self.doubt_predictions();
        self.release(actions);
        while let Some(choice) = self.next_copy() {
            tracing::info!(job = %choice.share.round.job, worker = %choice.worker, "slow task is copied");
            actions.count(Retry::SlowTask);
            self.launch(choice, actions);
        }
    }

    fn show(&self, meters: &Meters) {
        meters.queued_tasks.set(self.cuts.values().map(|cut| cut.waiting.len() as i64).sum());
    }

    fn is_idle(&self) -> bool {
        self.cuts.is_empty()
    }
}
