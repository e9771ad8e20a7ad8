//! One share on its splitter: which tasks wait, which are done, and how urgent the rest are.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crisol_messages::NodeId;
use crisol_messages::schedule::{Policy, Urgency};
use crisol_messages::work::{Share, Task, Ticket, Unit};

use crate::Roster;
use crate::host::Prepared;
use crate::machine::TICK;

/// Waiting this many seconds takes one off a job's predicted time.
const AGEING: u32 = 20;
const STARVED_TICKS: u32 = 4;

pub(super) struct Cut {
    pub(super) share: Share,
    arrival: u64,
    /// Those that it may use, each with its cores.
    pub(super) workers: Vec<(NodeId, u32)>,
    /// For its next ticket.
    pub(super) queued: Duration,
    /// `None` until the engine has split the share.
    prepared: Option<Arc<Prepared>>,
    pub(super) tasks: Vec<Piece>,
    pub(super) waiting: VecDeque<u32>,
    unfused: usize,
    pub(super) left_bytes: u64,
    /// The time that its tasks took, and that those which are under way have had at least.
    pub(super) spent: Duration,
    pub(super) running: Duration,
    pub(super) slowest: Option<Duration>,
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
            queued: Duration::ZERO,
            prepared: None,
            tasks: Vec::new(),
            waiting: VecDeque::new(),
            unfused: 0,
            left_bytes: bytes,
            spent: Duration::ZERO,
            running: Duration::ZERO,
            slowest: None,
            ticks: 0,
            starved_ticks: 0,
        }
    }

    pub(super) fn find_workers(&mut self, roster: &Arc<Roster>) {
        let roster = roster.allot(self.share.round.allotment);
        let workers = roster.workers(self.share.group).into_iter();
        self.workers = workers.map(|worker| (worker.id, worker.cores)).collect();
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
    pub(super) fn rank(&self, policy: Policy) -> (i64, i128, u64) {
        let Urgency { priority, asked, bytes, predicted, spent } = self.share.round.urgency;
        let (level, micros) = (-i64::from(priority), |time: Duration| time.as_micros() as i128);
        match policy {
            Policy::Fifo => (0, micros(asked), self.arrival),
            Policy::Msheft => (level, bytes.into(), self.arrival),
            Policy::Predicted => {
                let cores = self.cores().min(self.tasks.len()).max(1) as u32;
                // One that overruns is taken to need as much again as it has overrun, so a wrong
                // prediction cannot hold the cores.
                let left = predicted.abs_diff(spent + (self.spent + self.running) / cores);
                let waited = TICK * self.ticks.saturating_sub(1);
                (level, micros(left) - micros(waited / AGEING), self.arrival)
            }
        }
    }

    /// Another attempt at a task.
    pub(super) fn launch(&mut self, task: u32, is_on_deck: bool) -> Task {
        self.stop_waiting(task);
        self.starved_ticks = 0;
        let (tasks, piece) = (self.tasks.len() as u32, &mut self.tasks[task as usize]);
        piece.runs += 1;
        let (share, queued) = (self.share.clone(), std::mem::take(&mut self.queued));
        let ticket = Ticket { share, task, tasks, attempt: piece.runs, queued };
        Task { ticket, work: piece.unit.work.clone(), is_on_deck }
    }

    /// True if that was the last task.
    pub(super) fn mark_fused(&mut self, task: u32, spent: Duration) -> bool {
        let Some(piece) = self.tasks.get_mut(task as usize).filter(|piece| !piece.is_fused) else {
            return false;
        };
        piece.is_fused = true;
        self.left_bytes -= piece.unit.bytes;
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
