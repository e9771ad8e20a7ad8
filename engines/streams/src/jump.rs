//! Telling a real gap in a stream from an event with a wrong date.
//!
//! Both are a jump of an input's clock, and taking one closes every window up to it for good. So an
//! event that jumps waits for those after it: they either go on from its time, or from where the
//! stream was. The verdict depends only on the input's clock and on what follows in that input, so
//! it is the same however the input is batched, and on a node that reads the input again.

use crisol_messages::streams::Clock;

use crate::window::Schedule;

const DAY_MS: i64 = 24 * 3600 * 1000;
/// A shorter step is never in doubt. It is well under an hour, the error of a wrong time zone.
const JUMP_MS: i64 = 10 * 60 * 1000;
/// A jump into the future by more than this is not believed on its own word.
const ABSURD_JUMP_MS: i64 = 50 * 365 * DAY_MS;
/// Later times that go on from the jump, in a row, for it to be taken.
const CONFIRMATIONS: u32 = 2;
/// The same, for a date that has not come yet. One producer can send many of those in a row.
const CONFIRMATIONS_OF_FUTURE: u32 = 1000;
/// Later times that go on from before the jump, for it to be set aside. One can be a straggler.
const CONTRADICTIONS: u32 = 2;
const LOOKAHEAD_EVENTS_MAX: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Take,
    SetAside,
    /// Until more events have come.
    Wait,
}

#[derive(Clone, Copy)]
pub(crate) struct Dated {
    pub(crate) time: i64,
    /// When it arrived, by a real clock.
    pub(crate) arrived: i64,
    pub(crate) is_heartbeat: bool,
}

impl Dated {
    /// Whether it can start an input's clock with no other event to confirm it.
    pub(crate) fn stands_alone(&self) -> bool {
        let lead = self.time - self.arrived;
        lead.abs() <= JUMP_MS || self.is_heartbeat && lead <= ABSURD_JUMP_MS
    }
}

/// What follows an event in its input.
#[derive(Clone, Copy)]
pub(crate) enum Later {
    Time(i64),
    /// The input has ended, or no more of it can wait.
    Nothing,
}

pub(crate) struct Judge<'a> {
    pub(crate) schedule: &'a Schedule,
    pub(crate) stream: usize,
    pub(crate) clock: Clock,
    pub(crate) lateness: i64,
}

impl Judge<'_> {
    pub(crate) fn verdict(&self, event: Dated, later: impl Iterator<Item = Later>) -> Verdict {
        if !self.is_jump(event) {
            return Verdict::Take;
        }
        let needed = self.confirmations_needed(event);
        let mut confirmations = 0;
        let mut contradictions = 0;
        let mut previous = event.time;
        for (place, next) in later.enumerate() {
            let time = match next {
                Later::Time(time) if place < LOOKAHEAD_EVENTS_MAX => time,
                _ => {
                    let is_doubted = contradictions > 0 || self.is_absurd(event);
                    let is_wrong = is_doubted && confirmations < CONFIRMATIONS;
                    return if is_wrong { Verdict::SetAside } else { Verdict::Take };
                }
            };
            // A large event comes in parts, which must count as one.
            let is_repeat = std::mem::replace(&mut previous, time) == time;
            if is_repeat || self.is_long_past(time) {
                continue;
            }
            if self.contradicts(time, event) {
                contradictions += 1;
                confirmations = 0;
            } else {
                confirmations += 1;
            }
            if contradictions == CONTRADICTIONS {
                return Verdict::SetAside;
            }
            if confirmations == needed {
                return Verdict::Take;
            }
        }
        Verdict::Wait
    }

    /// An input's first event is one too, as nothing before it says where the stream is.
    fn is_jump(&self, event: Dated) -> bool {
        let Some(latest) = self.clock.latest else { return true };
        // A live stream that was silent for an hour is expected an hour further on.
        let silence = self.clock.arrived.map_or(0, |arrived| (event.arrived - arrived).max(0));
        let jump = event.time - latest - silence - self.lateness;
        if jump <= JUMP_MS || !self.closes_window_of(latest - self.lateness, event) {
            return false;
        }
        let windows = self.schedule.on(self.stream);
        let longest = windows.map(|window| window.range.max(window.step)).max().unwrap_or(0);
        // Closing windows is what a heartbeat is sent for.
        let usual = (2 * longest).max(if event.is_heartbeat { DAY_MS } else { 0 });
        jump > usual || self.leaves_the_present(event)
    }

    fn confirmations_needed(&self, event: Dated) -> u32 {
        match self.clock.latest {
            None if event.time > event.arrived + ABSURD_JUMP_MS => CONFIRMATIONS_OF_FUTURE,
            None => 1,
            _ if self.leaves_the_present(event) || self.is_absurd(event) => CONFIRMATIONS_OF_FUTURE,
            _ => CONFIRMATIONS,
        }
    }

    /// A simulation can be dated in the future throughout, so a future date alone proves nothing.
    fn leaves_the_present(&self, event: Dated) -> bool {
        let present = event.arrived + JUMP_MS;
        event.time > present && self.clock.latest.is_some_and(|latest| latest <= present)
    }

    fn is_absurd(&self, event: Dated) -> bool {
        event.time > event.arrived + JUMP_MS
            && self.clock.latest.is_some_and(|latest| event.time - latest > ABSURD_JUMP_MS)
    }

    /// It is late whatever the verdict, so it says nothing of the jump.
    fn is_long_past(&self, time: i64) -> bool {
        self.clock.latest.is_some_and(|latest| time < latest - self.lateness - JUMP_MS)
    }

    /// Events that are out of order within a window, and so harm nothing, are no contradiction.
    fn contradicts(&self, time: i64, event: Dated) -> bool {
        time < event.time - self.lateness - JUMP_MS && self.closes_window_of(time, event)
    }

    fn closes_window_of(&self, time: i64, event: Dated) -> bool {
        let closed = event.time - self.lateness;
        self.schedule.on(self.stream).any(|window| window.end_after(time) <= closed)
    }
}
