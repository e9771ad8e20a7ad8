//! Which task goes to which worker next.

use std::time::Duration;

use crisol_messages::NodeId;
use crisol_messages::work::{RunId, ShareId};

use super::cut::{Cut, QUANTUM};
use super::{Run, SPARE_TASKS, Splitter};
use crate::machine::TICK;
use crate::placement::affinity;
use crate::{Member, Roster};

/// How far down a share's queue a free worker looks for a task that it has seen before.
const LOOK_AHEAD: usize = 16;
/// Handing out a task takes about as long as running one of these, so their cores must not wait for it.
const TINY: Duration = Duration::from_millis(2);
/// A task is not copied before it has run, or been silent, for this long.
pub(super) const SLOW_TICKS: u32 = 4;

pub(super) struct Choice {
    pub(super) share: ShareId,
    pub(super) task: u32,
    pub(super) worker: NodeId,
}

impl Splitter {
    /// The most urgent task that has a core to go to.
    pub(super) fn next_task(&self, roster: &Roster) -> Option<Choice> {
        let mut cuts: Vec<&Cut> =
            self.cuts.values().filter(|cut| !cut.waiting.is_empty()).collect();
        cuts.sort_unstable_by_key(|cut| cut.rank());
        cuts.into_iter().find_map(|cut| self.next_task_of(cut, &roster.workers(cut.share.group)))
    }

    fn next_task_of(&self, cut: &Cut, workers: &[&Member]) -> Option<Choice> {
        let share = cut.share.id();
        let is_short = cut.spent < 4 * QUANTUM && self.runs_of(share).next().is_none();
        let has_tiny_tasks = cut.slowest.is_some_and(|slowest| slowest < TINY);
        let mut free = self.free_workers(workers, 0);
        if free.is_empty() && (is_short || has_tiny_tasks) {
            free = self.free_workers(workers, SPARE_TASKS);
        }
        if free.is_empty() {
            return None;
        }
        let mut second_best = None;
        for &task in cut.waiting.iter().take(LOOK_AHEAD) {
            let piece = &cut.tasks[task as usize];
            let is_untried = |worker: NodeId| !piece.lost_on.contains(&worker);
            let has_untried = workers.iter().any(|worker| is_untried(worker.id));
            let suits = |worker: &NodeId| is_untried(*worker) || !has_untried;
            // The same segment keeps going to the same node, whose caches then hold it.
            let liking = |worker: &NodeId| affinity(worker.0, piece.unit.key);
            let Some(worker) = free.iter().copied().filter(suits).max_by_key(liking) else {
                continue;
            };
            let choice = Choice { share, task, worker };
            if workers.iter().all(|other| liking(&other.id) <= liking(&worker)) {
                return Some(choice);
            }
            second_best = second_best.or(Some(choice));
        }
        second_best
    }

    /// A slow task, and an idle core of another node to copy it onto.
    pub(super) fn next_copy(&self, roster: &Roster) -> Option<Choice> {
        self.runs.iter().find_map(|(id, run)| {
            let cut = self.cuts.get(&id.share)?;
            let usual = cut.slowest.map_or(Duration::MAX, |slowest| slowest.saturating_mul(2));
            let is_slow = run.silent_ticks >= SLOW_TICKS
                || (run.ticks >= SLOW_TICKS && TICK * run.ticks > usual);
            let is_alone =
                || self.runs_of(id.share).filter(|(of, _)| of.task == id.task).count() == 1;
            let piece = cut.tasks.get(id.task as usize)?;
            if !is_slow || piece.is_fused || !is_alone() {
                return None;
            }
            let mut free = self.free_workers(&roster.workers(cut.share.group), 0).into_iter();
            let worker = free.find(|free| *free != run.worker && !piece.lost_on.contains(free))?;
            Some(Choice { share: id.share, task: id.task, worker })
        })
    }

    fn free_workers(&self, workers: &[&Member], spare: usize) -> Vec<NodeId> {
        let is_free = |worker: &&&Member| {
            let runs = || self.runs.values().filter(|run| run.worker == worker.id);
            runs().count() < worker.cores as usize + spare
                && runs().all(|run| run.silent_ticks < SLOW_TICKS)
        };
        workers.iter().filter(is_free).map(|worker| worker.id).collect()
    }

    pub(super) fn runs_of(&self, share: ShareId) -> impl Iterator<Item = (&RunId, &Run)> {
        let first = RunId { share, task: 0, attempt: 0 };
        self.runs.range(first..).take_while(move |(id, _)| id.share == share)
    }
}
