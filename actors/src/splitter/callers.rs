//! How much of a group's cores each caller has had of late.

use std::collections::BTreeMap;
use std::time::Duration;

use crisol_messages::schedule::CallerName;

use crate::machine::TICK;

/// What each tick keeps of a caller's use, which so halves in under a second.
const KEPT: f64 = 0.8;
/// A caller counts as present for ten minutes after its last share.
const PRESENT_TICKS: u32 = 2400;
/// What a caller has had when it keeps half a core busy.
const HEAVY: Duration = TICK.saturating_mul(2);

#[derive(Default)]
pub(super) struct Callers(BTreeMap<CallerName, Use>);

#[derive(Default)]
struct Use {
    had: Duration,
    idle_ticks: u32,
}

impl Callers {
    pub(super) fn count(&mut self, caller: &CallerName, spent: Duration) {
        let of_caller = self.0.entry(caller.clone()).or_default();
        of_caller.had += spent;
        of_caller.idle_ticks = 0;
    }

    pub(super) fn tick(&mut self) {
        self.0.retain(|_, of_caller| {
            of_caller.had = of_caller.had.mul_f64(KEPT);
            of_caller.idle_ticks += 1;
            of_caller.idle_ticks < PRESENT_TICKS
        });
    }

    pub(super) fn had(&self, caller: &CallerName) -> Duration {
        self.0.get(caller).map(|of_caller| of_caller.had).unwrap_or_default()
    }

    /// Whether its tasks should give way to others'. A caller who is alone keeps the usual priority,
    /// or any other program on the machine would starve its jobs.
    pub(super) fn yields(&self, caller: &CallerName) -> bool {
        self.0.len() > 1 && self.had(caller) >= HEAVY
    }
}
