//! Runs the tasks that it is given, and sends each partial to the group's fusioner.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Instant;

use crisol_core::{Round, Stop};
use crisol_messages::effort::Effort;
use crisol_messages::work::{Address, Message, RunId, Task, Ticket};
use crisol_messages::{ErrorCode, NodeId, Payload, Result};
use crisol_store::{on_first_wait, time_spent_fetching};
use futures_util::FutureExt;

use crate::host::{Host, Prepared};
use crate::machine::{Actions, Machine, OnBehalf};
use crate::meters::Meters;
use crate::splitter::{SPARE_TASKS, WAITING_TASKS};

/// Rounds stay compiled for their next task, for a tick or two.
const RECENT_ROUNDS_MAX: usize = 16;

pub(crate) struct Worker {
    node: NodeId,
    cores: u32,
    waiting_max: usize,
    /// They have started, or are on deck.
    held: BTreeMap<RunId, HeldTask>,
    /// Tasks that wait for a core, in order.
    deck: VecDeque<Task>,
    /// Latest first, each with whether a tick has passed since its use.
    recent: VecDeque<(Arc<Prepared>, bool)>,
}

struct HeldTask {
    splitter: NodeId,
    stop: Stop,
    /// No tick has passed since it came. Most tasks end before their splitter needs word of them.
    is_new: bool,
    yields: bool,
    is_on_deck: bool,
    /// It waits for a bucket, and takes no core.
    is_waiting: bool,
}

pub(crate) struct Scanned {
    partial: Payload,
    effort: Effort,
    prepared: Arc<Prepared>,
}

pub(crate) type Done = (Ticket, Result<Scanned>);

impl Worker {
    pub(crate) fn new(node: NodeId, cores: u32, reads_bucket: bool) -> Self {
        let waiting_max = if reads_bucket { WAITING_TASKS } else { 0 };
        Self {
            node,
            cores,
            waiting_max,
            held: BTreeMap::new(),
            deck: VecDeque::new(),
            recent: VecDeque::new(),
        }
    }

    /// The tasks that are in the way of one that does or does not yield.
    fn started(&self, yields: bool) -> usize {
        let has_core =
            |held: &&HeldTask| !held.is_on_deck && !held.is_waiting && (yields || !held.yields);
        self.held.values().filter(has_core).count()
    }

    fn has_core_for(&self, task: &Task) -> bool {
        let allotted =
            task.ticket.share.round.resource_limit.cores.map_or(u32::MAX, NonZeroU32::get);
        self.started(task.yields) < self.cores.min(allotted) as usize
    }

    fn start_from_deck(&mut self, actions: &mut Actions<Done>) {
        while let Some(place) = self.deck.iter().position(|next| self.has_core_for(next))
            && let Some(next) = self.deck.remove(place)
        {
            self.start(next, actions);
        }
    }

    fn start(&mut self, Task { ticket, work, yields, .. }: Task, actions: &mut Actions<Done>) {
        let (node, run) = (self.node, ticket.id());
        let Some(held) = self.held.get_mut(&run) else { return };
        held.is_on_deck = false;
        let stop = held.stop.clone();
        let behalf = OnBehalf { caller: ticket.share.round.caller.clone(), yields };
        let (round, queue) = (ticket.share.round.clone(), ticket.queued);
        let call = move |host: &Host| {
            let (started, fetching_before) = (Instant::now(), time_spent_fetching());
            // Where tests make a task last. Nothing outside a test build.
            fail::fail_point!("task");
            stop.check()?;
            let _busy = host.work_on(&round);
            // Where tests make it deaf to its stop.
            fail::fail_point!("scan");
            let prepared = host.prepare(&round)?;
            let bus = host.bus.clone();
            // If it is lost, the core only idles.
            let tell =
                move || _ = bus.send(Address::Worker(node), Message::TaskWaits(run)).now_or_never();
            let (partial, items) = on_first_wait(tell, || scan(prepared.round()?, &work, &stop))?;
            let (fetch, spent) = (time_spent_fetching() - fetching_before, started.elapsed());
            host.meters.task_seconds.observe(spent.as_secs_f64());
            let scan = spent.saturating_sub(fetch);
            let effort = Effort { tasks: 1, items, queue, fetch, scan, ..Effort::default() };
            Ok(Scanned { partial, effort, prepared })
        };
        actions.run(behalf, call, |scanned| (ticket, scanned));
    }
}

/// A damaged copy is fetched anew by the next try, which costs the task none of its attempts. It may
/// take two: one for a file that is open, and one for the file on disk.
fn scan(round: &dyn Round, work: &Payload, stop: &Stop) -> Result<(Payload, u64)> {
    for _ in 0..2 {
        match round.scan(work.clone(), stop) {
            Err(error) if error.code == ErrorCode::DamagedCopy => {
                tracing::warn!(cause = ?error.message, "fetching a damaged copy anew");
            }
            scanned => return scanned,
        }
    }
    round.scan(work.clone(), stop)
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.held.values().for_each(|held| held.stop.set());
    }
}

impl Machine for Worker {
    type Done = Done;

    fn on_message(&mut self, message: Message, actions: &mut Actions<Self::Done>) {
        match message {
            Message::Task(task) if !self.held.contains_key(&task.ticket.id()) => {
                let must_wait = task.is_on_deck && !self.has_core_for(&task);
                let (splitter, stop) = (task.ticket.share.splitter, Stop::default());
                self.held.insert(
                    task.ticket.id(),
                    HeldTask {
                        splitter,
                        stop,
                        is_new: true,
                        yields: task.yields,
                        is_on_deck: true,
                        is_waiting: false,
                    },
                );
                if must_wait { self.deck.push_back(task) } else { self.start(task, actions) }
            }
            Message::TaskWaits(run) => {
                let Some(held) = self.held.get_mut(&run) else { return };
                held.is_waiting = true;
                actions.send(Address::Splitter(held.splitter), Message::TaskWaits(run));
                self.start_from_deck(actions);
            }
            Message::StopTask(run) => self.held.get(&run).map_or((), |held| held.stop.set()),
            _ => {}
        }
    }

    fn on_done(&mut self, (ticket, scanned): Self::Done, actions: &mut Actions<Self::Done>) {
        let (run, splitter, fusioner) = (ticket.id(), ticket.share.splitter, ticket.share.fusioner);
        self.held.remove(&run);
        self.start_from_deck(actions);
        match scanned {
            Ok(Scanned { partial, effort, prepared }) => {
                self.recent.retain(|(recent, _)| !Arc::ptr_eq(recent, &prepared));
                self.recent.push_front((prepared, false));
                self.recent.truncate(RECENT_ROUNDS_MAX);
                let partial = Message::TaskPartial { ticket, partial, effort };
                actions.send(Address::Fusioner(fusioner), partial);
            }
            Err(error) => {
                actions.send(Address::Splitter(splitter), Message::TaskFailed { run, error })
            }
        }
    }

    fn on_tick(&mut self, actions: &mut Actions<Self::Done>) {
        self.recent.retain_mut(|(_, is_stale)| !std::mem::replace(is_stale, true));
        for (&run, held) in &mut self.held {
            if !std::mem::take(&mut held.is_new) {
                actions.send(Address::Splitter(held.splitter), Message::TaskRunning(run));
            }
        }
    }

    fn is_idle(&self) -> bool {
        self.held.is_empty()
    }

    fn show(&self, meters: &Meters) {
        meters.busy_cores.set(self.started(true).min(self.cores as usize) as i64);
    }

    fn threads_max(&self) -> usize {
        self.cores as usize + SPARE_TASKS + self.waiting_max
    }
}
