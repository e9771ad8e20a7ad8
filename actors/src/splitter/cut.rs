//! One share on its splitter: which tasks wait, which are done, and how urgent the rest are.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crisol_messages::NodeId;
use crisol_messages::schedule::{CallerName, Policy, Urgency};
use crisol_messages::work::{Share, Task, Ticket, Unit};

use crate::Roster;
use crate::host::Prepared;

const STARVED_TICKS: u32 = 4;

pub(super) struct Cut {
    pub(super) share: Share,
    arrival: u64,
    /// Those that it may use, each with its cores.
    pub(super) workers: Vec<(NodeId, u32)>,
    /// Workers that it may not use, since their disks have failed it.
    pub(super) failed_disks: Vec<NodeId>,
    /// For its next ticket.
    pub(super) queued: Duration,
    /// `None` until the engine has split the share.
    prepared: Option<Arc<Prepared>>,
    pub(super) tasks: Vec<Piece>,
    pub(super) waiting: VecDeque<u32>,
    pub(super) unfused: usize,
    pub(super) fused_bytes: u64,
    pub(super) left_bytes: u64,
    /// The time that its tasks took, and that those which are under way have had at least.
    pub(super) spent: Duration,
    pub(super) running: Duration,
    pub(super) slowest: Option<Duration>,
    /// Another job of its engine is far over its prediction, so this one may be too.
    pub(super) is_doubted: bool,
    pub(super) ticks: u32,
    /// Since it was last given a core.
    pub(super) starved_ticks: u32,
}

pub(super) struct Piece {
    pub(super) unit: Unit,
    runs: u32,
    /// A worker for each attempt that came to nothing.
    pub(super) lost_on: Vec<NodeId>,
    pub(super) is_fused: bool,
}

impl Cut {
    pub(super) fn new(share: Share, arrival: u64, bytes: u64) -> Self {
        Self {
            share,
            arrival,
            workers: Vec::new(),
            failed_disks: Vec::new(),
            queued: Duration::ZERO,
            prepared: None,
            tasks: Vec::new(),
            waiting: VecDeque::new(),
            unfused: 0,
            fused_bytes: 0,
            left_bytes: bytes,
            spent: Duration::ZERO,
            running: Duration::ZERO,
            slowest: None,
            is_doubted: false,
            ticks: 0,
            starved_ticks: 0,
        }
    }

    pub(super) fn find_workers(&mut self, roster: &Arc<Roster>) {
        let roster = roster.limited_to(self.share.round.resource_limit);
        let workers = roster.workers(self.share.group).into_iter();
        let workers = workers.filter(|worker| !self.failed_disks.contains(&worker.id));
        self.workers = workers.map(|worker| (worker.id, worker.cores)).collect();
    }

    pub(super) fn caller(&self) -> &CallerName {
        &self.share.round.caller
    }

    pub(super) fn cores(&self) -> usize {
        self.workers.iter().map(|&(_, cores)| cores as usize).sum()
    }

    pub(super) fn has_untried(&self, piece: &Piece) -> bool {
        self.workers.iter().any(|(worker, _)| !piece.lost_on.contains(worker))
    }

    pub(super) fn is_split(&self) -> bool {
        self.prepared.is_some()
    }

    pub(super) fn fill(&mut self, prepared: Arc<Prepared>, tasks: Vec<Unit>) {
        let piece = |unit| Piece { unit, runs: 0, lost_on: Vec::new(), is_fused: false };
        self.left_bytes = tasks.iter().map(|task| task.bytes).sum();
        (self.waiting, self.unfused) = ((0..tasks.len() as u32).collect(), tasks.len());
        (self.prepared, self.tasks) = (Some(prepared), tasks.into_iter().map(piece).collect());
    }

    pub(super) fn is_starved(&self) -> bool {
        self.starved_ticks > STARVED_TICKS
    }

    /// The lowest goes first.
    pub(super) fn rank(&self, policy: Policy) -> (i64, u128, u64) {
        let Urgency { priority, asked, bytes, .. } = self.share.round.urgency;
        let level = -i64::from(priority);
        match policy {
            Policy::Fifo => (0, asked.as_micros(), self.arrival),
            Policy::Msheft => (level, bytes.into(), self.arrival),
            // The latest first, so that a question need not wait until a backlog is measured.
            Policy::Predicted if self.has_unknown_length() => {
                (level, self.ranked_time().as_micros(), u64::MAX - self.arrival)
            }
            Policy::Predicted => (level, self.ranked_time().as_micros(), self.arrival),
        }
    }

    /// Another attempt at a task.
    pub(super) fn launch(&mut self, task: u32, is_on_deck: bool, yields: bool) -> Task {
        self.stop_waiting(task);
        self.starved_ticks = 0;
        let (tasks, piece) = (self.tasks.len() as u32, &mut self.tasks[task as usize]);
        piece.runs += 1;
        let (share, queued) = (self.share.clone(), std::mem::take(&mut self.queued));
        let ticket = Ticket { share, task, tasks, attempt: piece.runs, queued };
        Task { ticket, work: piece.unit.work.clone(), is_on_deck, yields }
    }

    /// True if that was the last task.
    pub(super) fn mark_fused(&mut self, task: u32, spent: Duration) -> bool {
        let Some(piece) = self.tasks.get_mut(task as usize).filter(|piece| !piece.is_fused) else {
            return false;
        };
        piece.is_fused = true;
        self.left_bytes -= piece.unit.bytes;
        self.fused_bytes += piece.unit.bytes;
        if !piece.lost_on.is_empty() || piece.runs == 0 {
            self.stop_waiting(task);
        }
        self.spent += spent;
        self.running = self.running.saturating_sub(spent);
        self.slowest = self.slowest.max(Some(spent));
        self.unfused -= 1;
        self.unfused == 0
    }

    fn stop_waiting(&mut self, task: u32) {
        if let Some(place) = self.waiting.iter().position(|&waiting| waiting == task) {
            self.waiting.remove(place);
        }
    }
}
