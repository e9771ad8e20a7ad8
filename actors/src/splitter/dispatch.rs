//! Which task goes to which worker next.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::time::Duration;

use crisol_messages::NodeId;
use crisol_messages::schedule::Policy;
use crisol_messages::work::ShareId;

use super::cut::Cut;
use super::estimate::SHORT;
use super::state::{Splitter, runs_of};
use crate::machine::TICK;
use crate::placement::affinity;

/// How far down a share's queue a free worker looks for a task that it has seen before.
const LOOK_AHEAD: usize = 16;
/// Handing out a task takes about as long as running one of these, so their cores must not wait for it.
const TINY: Duration = Duration::from_millis(2);
/// One task in so many goes to the oldest starved share, so that not even a higher priority stops it.
const RELIEF_TASKS: u64 = 8;
/// A task is not copied before it has run, or been silent, for this long.
pub(super) const SLOW_TICKS: u32 = 4;
/// A worker takes this many tasks beyond its cores, if they are tiny or their share has barely
/// begun. A short question then need not wait even for a long task to end.
pub(crate) const SPARE_TASKS: usize = 2;
/// And this many more that wait for a bucket.
pub(crate) const WAITING_TASKS: usize = 64;

pub(super) struct Choice {
    pub(super) share: ShareId,
    pub(super) task: u32,
    pub(super) worker: NodeId,
    pub(super) is_on_deck: bool,
}

/// A share's place in line.
#[derive(Clone, Copy)]
enum Turn {
    Relief,
    First,
    Later,
}

/// How far a task may be from having a core to itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Room {
    Core,
    /// It runs at once, beside those that have the cores.
    Spare,
    /// As `Spare`, for a task that may be long. The last spare place is not for those, so a short
    /// question never waits for a long task to end.
    LongSpare,
    /// It waits on the worker, one for each core. A core that ends a task then has its next at
    /// hand, and need not idle for the three messages that would bring it.
    Deck,
}

#[derive(Clone, Copy, Default)]
struct Load {
    tasks: usize,
    long_tasks: usize,
    waiting_tasks: usize,
    has_deck: bool,
    is_silent: bool,
}

struct Loads(BTreeMap<NodeId, Load>);

impl Loads {
    fn workers_with(&self, room: Room, cut: &Cut) -> Vec<NodeId> {
        let has_room = |&&(worker, cores): &&(NodeId, u32)| {
            let (load, cores) = (self.0.get(&worker).copied().unwrap_or_default(), cores as usize);
            let tasks_max = match room {
                Room::Core => cores,
                Room::LongSpare if load.long_tasks + 1 >= cores + SPARE_TASKS => 0,
                Room::Spare | Room::LongSpare => {
                    cores + SPARE_TASKS + if load.has_deck { cores } else { 0 }
                }
                // There a short task would wait for a long one to end.
                Room::Deck
                    if !cut.may_have_long_task(false) && load.long_tasks >= (cores - 1).max(1) =>
                {
                    0
                }
                Room::Deck => 2 * cores,
            };
            load.tasks < tasks_max && !load.is_silent
        };
        cut.workers.iter().filter(has_room).map(|&(worker, _)| worker).collect()
    }
}

impl Cut {
    fn has_tiny_tasks(&self) -> bool {
        self.slowest.is_some_and(|slowest| slowest < TINY)
    }

    fn has_brief_tasks(&self) -> bool {
        self.slowest.is_some_and(|slowest| slowest < TICK)
    }

    pub(super) fn may_have_long_task(&self, is_on_deck: bool) -> bool {
        !(self.is_nearly_done() || self.has_tiny_tasks() || (is_on_deck && self.has_brief_tasks()))
    }
}

impl Splitter {
    /// As they are for a task that does or does not yield. Tasks that yield are not in the way of others.
    fn loads(&self, yields: bool) -> Loads {
        let mut loads: BTreeMap<NodeId, Load> = BTreeMap::new();
        for run in self.runs.values() {
            let load = loads.entry(run.worker).or_default();
            load.is_silent |= run.silent_ticks >= SLOW_TICKS;
            load.waiting_tasks += usize::from(run.is_waiting);
            if (run.yields && !yields) || (run.is_waiting && load.waiting_tasks <= WAITING_TASKS) {
                continue;
            }
            load.tasks += 1;
            load.long_tasks += usize::from(run.may_be_long || run.ticks > 1);
            load.has_deck |= run.is_on_deck;
        }
        Loads(loads)
    }

    /// Taking the starved in turn would slow each without end, while their number grows.
    pub(super) fn oldest_starved(&self) -> Option<ShareId> {
        let starved = self.cuts.values().filter(|cut| cut.is_starved() && !cut.waiting.is_empty());
        starved.min_by_key(|cut| cut.rank(Policy::Fifo)).map(|cut| cut.share.id())
    }

    /// The lowest goes first. Within one priority, the caller who has had least of late does, however
    /// many jobs each has, and the policy orders that caller's jobs.
    fn rank(&self, cut: &Cut) -> (i64, Duration, u128, u64) {
        let (level, order, arrival) = cut.rank(self.policy);
        if self.policy == Policy::Fifo {
            return (level, Duration::ZERO, order, arrival);
        }
        (level, self.callers.had(cut.caller()), order, arrival)
    }

    /// The most urgent task that has a core to go to.
    pub(super) fn next_task(&self) -> Option<Choice> {
        let mut cuts: Vec<&Cut> =
            self.cuts.values().filter(|cut| !cut.waiting.is_empty()).collect();
        cuts.sort_by_cached_key(|cut| self.rank(cut));
        let is_fair = self.policy != Policy::Fifo;
        let level = cuts.first()?.share.round.urgency.priority;
        // Each caller has a first in line.
        let mut firsts = BTreeMap::new();
        for cut in cuts.iter().filter(|cut| cut.share.round.urgency.priority == level) {
            firsts.entry(is_fair.then(|| cut.caller())).or_insert(cut.share.id());
        }
        let is_due =
            self.policy == Policy::Predicted && self.tasks_since_relief >= RELIEF_TASKS - 1;
        let relieved = is_due.then(|| self.oldest_starved()).flatten();
        cuts.sort_by_key(|cut| Some(cut.share.id()) != relieved);
        let loads = [false, true].map(|yields| LazyCell::new(move || self.loads(yields)));
        let waiting = cuts.iter().map(|cut| cut.waiting.len()).sum();
        cuts.into_iter().find_map(|cut| {
            let turn = match cut.share.id() {
                share if Some(share) == relieved => Turn::Relief,
                share if firsts.values().any(|&first| first == share) => Turn::First,
                _ => Turn::Later,
            };
            self.next_task_of(
                cut,
                turn,
                waiting,
                &loads[usize::from(self.callers.yields(cut.caller()))],
            )
        })
    }

    fn next_task_of(
        &self,
        cut: &Cut,
        turn: Turn,
        all_waiting: usize,
        loads: &Loads,
    ) -> Option<Choice> {
        let share = cut.share.id();
        let has_barely_begun = cut.share.round.urgency.spent + cut.spent < SHORT;
        let is_short = (has_barely_begun || cut.is_nearly_done())
            && runs_of(&self.runs, share).next().is_none();
        // A benchmark of one core must not get three.
        let may_exceed = cut.share.round.resource_limit.cores.is_none();
        // The last tasks go to whichever core is free first, and so do long ones.
        let may_wait = all_waiting > cut.cores() && cut.has_brief_tasks();
        let spare = if cut.may_have_long_task(false) { Room::LongSpare } else { Room::Spare };
        let (takes_spare, takes_deck) = match turn {
            // The first can keep every core busy for ever, so this cannot wait for a free one.
            Turn::Relief => (true, true),
            Turn::First => (is_short || cut.has_tiny_tasks(), may_wait),
            Turn::Later => (false, false),
        };
        let rooms =
            [(Room::Core, true), (spare, takes_spare && may_exceed), (Room::Deck, takes_deck)];
        let rooms = rooms.into_iter().filter(|&(_, is_allowed)| is_allowed);
        let (room, free) = (rooms.map(|(room, _)| (room, loads.workers_with(room, cut))))
            .find(|(_, free)| !free.is_empty())?;
        let mut second_best = None;
        for &task in cut.waiting.iter().take(LOOK_AHEAD) {
            let piece = &cut.tasks[task as usize];
            let has_untried = cut.has_untried(piece);
            let suits = |worker: &NodeId| !piece.lost_on.contains(worker) || !has_untried;
            // The same segment keeps going to the same node, whose caches then hold it.
            let liking = |worker: &NodeId| affinity(worker.0, piece.unit.key);
            let Some(worker) = free.iter().copied().filter(suits).max_by_key(liking) else {
                continue;
            };
            let choice = Choice { share, task, worker, is_on_deck: room == Room::Deck };
            if cut.workers.iter().all(|(other, _)| liking(other) <= liking(&worker)) {
                return Some(choice);
            }
            second_best = second_best.or(Some(choice));
        }
        second_best
    }

    /// A slow task, and an idle core of another node to copy it onto.
    pub(super) fn next_copy(&self) -> Option<Choice> {
        let loads = self.loads(true);
        self.runs.iter().find_map(|(id, run)| {
            let cut = self.cuts.get(&id.share)?;
            let usual = cut.slowest.map_or(Duration::MAX, |slowest| slowest.saturating_mul(2));
            let is_slow = run.silent_ticks >= SLOW_TICKS
                || (run.ticks >= SLOW_TICKS && TICK * run.ticks > usual);
            let is_alone =
                || runs_of(&self.runs, id.share).filter(|(of, _)| of.task == id.task).count() == 1;
            let piece = cut.tasks.get(id.task as usize)?;
            if !is_slow || piece.is_fused || !is_alone() {
                return None;
            }
            let mut free = loads.workers_with(Room::Core, cut).into_iter();
            let worker = free.find(|free| *free != run.worker && !piece.lost_on.contains(free))?;
            Some(Choice { share: id.share, task: id.task, worker, is_on_deck: false })
        })
    }
}
