//! One share on its splitter: which tasks wait, which are done, and how urgent the rest are.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crisol_messages::NodeId;
use crisol_messages::work::{Share, Task, Ticket, Unit};

use crate::Roster;
use crate::host::Prepared;

/// A share drops a rank each time that its use of cores doubles past this.
pub(super) const QUANTUM: Duration = Duration::from_millis(25);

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
    /// The time that its tasks have had.
    pub(super) spent: Duration,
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

    /// The lowest goes first. Size cannot tell a short question from a long one, as an indexed
    /// search and a scan cover the same bytes, so the share that has had least time is served.
    /// Waiting raises it again, so none starves.
    pub(super) fn rank(&self) -> (i64, u64) {
        let quanta = (self.spent.as_millis() / QUANTUM.as_millis()) as u64;
        let wait = if quanta == 0 { 0 } else { self.starved_ticks };
        (i64::from((quanta + 1).ilog2()) - i64::from(wait), self.arrival)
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
