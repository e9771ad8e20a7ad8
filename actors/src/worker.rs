//! Runs the tasks that it is given, and sends each partial to the group's fusioner.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crisol_core::{Round, Stop};
use crisol_messages::work::{Address, Message, RunId, Task, Ticket};
use crisol_messages::{ErrorCode, NodeId, Payload, Result};

use crate::host::{Host, Prepared};
use crate::machine::{Actions, Machine};
use crate::splitter::SPARE_TASKS;

/// Rounds stay compiled for their next task, for a tick or two.
const RECENT_ROUNDS_MAX: usize = 16;

pub(crate) struct Worker {
    cores: u32,
    /// Each with its splitter.
    running: BTreeMap<RunId, (NodeId, Arc<Stop>)>,
    /// Latest first, each with whether a tick has passed since its use.
    recent: VecDeque<(Arc<Prepared>, bool)>,
}

pub(crate) struct Scanned {
    partial: Payload,
    spent: Duration,
    prepared: Arc<Prepared>,
}

impl Worker {
    pub(crate) fn new(cores: u32) -> Self {
        Self { cores, running: BTreeMap::new(), recent: VecDeque::new() }
    }
}

/// A damaged copy is fetched anew by the next try, which costs the task none of its attempts. It may
/// take two: one for a file that is open, and one for the file on disk.
fn scan(round: &dyn Round, work: &Payload, stop: &Stop) -> Result<Payload> {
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
        self.running.values().for_each(|(_, stop)| stop.set());
    }
}

impl Machine for Worker {
    type Done = (Ticket, Result<Scanned>);

    fn on_message(&mut self, message: Message, actions: &mut Actions<Self::Done>) {
        let Task { ticket, work } = match message {
            Message::Task(task) if !self.running.contains_key(&task.ticket.id()) => task,
            Message::StopTask(run) => {
                return self.running.get(&run).map_or((), |(_, stop)| stop.set());
            }
            _ => return,
        };
        let stop = Arc::new(Stop::default());
        self.running.insert(ticket.id(), (ticket.share.splitter, stop.clone()));
        let round = ticket.share.round.clone();
        let chore = move |host: &Host| {
            // Where tests make a task last. Nothing outside a test build.
            fail::fail_point!("task");
            let (started, prepared) = (Instant::now(), host.prepare(&round)?);
            let partial = scan(prepared.round()?, &work, &stop)?;
            Ok(Scanned { partial, spent: started.elapsed(), prepared })
        };
        actions.run(chore, |scanned| (ticket, scanned));
    }

    fn on_done(&mut self, (ticket, scanned): Self::Done, actions: &mut Actions<Self::Done>) {
        let (run, splitter, fusioner) = (ticket.id(), ticket.share.splitter, ticket.share.fusioner);
        self.running.remove(&run);
        match scanned {
            Ok(Scanned { partial, spent, prepared }) => {
                self.recent.retain(|(recent, _)| !Arc::ptr_eq(recent, &prepared));
                self.recent.push_front((prepared, false));
                self.recent.truncate(RECENT_ROUNDS_MAX);
                let partial = Message::TaskPartial { ticket, partial, spent };
                actions.send(Address::Fusioner(fusioner), partial);
            }
            Err(error) => {
                actions.send(Address::Splitter(splitter), Message::TaskFailed { run, error })
            }
        }
    }

    fn on_tick(&mut self, actions: &mut Actions<Self::Done>) {
        self.recent.retain_mut(|(_, is_stale)| !std::mem::replace(is_stale, true));
        for (&run, &(splitter, _)) in &self.running {
            actions.send(Address::Splitter(splitter), Message::TaskRunning(run));
        }
    }

    fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    fn threads_max(&self) -> usize {
        self.cores as usize + SPARE_TASKS
    }
}
