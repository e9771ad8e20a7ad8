//! Which of an input's messages a query on a cluster still needs.

use std::collections::VecDeque;

use crisol_messages::streams::Clock;

/// The messages of an input that have gone into windows, and must stay in it.
pub(crate) struct HeldMessages {
    marks: VecDeque<Mark>,
    pub(crate) held_bytes: u64,
    pub(crate) held_bytes_max: u64,
}

/// Messages in a row, which are needed for as long as the first is.
pub(crate) struct Mark {
    pub(crate) sequence: u64,
    pub(crate) clock_before: Clock,
    pub(crate) last_pane: i64,
    bytes: u64,
}

impl HeldMessages {
    pub(crate) fn new(held_bytes_max: u64) -> Self {
        Self { marks: VecDeque::new(), held_bytes: 0, held_bytes_max }
    }

    pub(crate) fn first(&self) -> Option<&Mark> {
        self.marks.front()
    }

    /// The message has an event in that pane.
    pub(crate) fn need(&mut self, sequence: u64, clock_before: Clock, pane: i64) {
        match self.marks.back_mut() {
            Some(mark) if pane <= mark.last_pane => {}
            Some(mark) if mark.sequence == sequence => mark.last_pane = pane,
            _ => self.marks.push_back(Mark { sequence, clock_before, last_pane: pane, bytes: 0 }),
        }
    }

    /// A message has been dealt with whole.
    pub(crate) fn add(&mut self, bytes: u64) {
        if let Some(mark) = self.marks.back_mut() {
            mark.bytes += bytes;
            self.held_bytes += bytes;
        }
    }

    pub(crate) fn release_before(&mut self, time: Option<i64>) {
        while let Some(mark) = self.marks.pop_front_if(|mark| Some(mark.last_pane) < time) {
            self.held_bytes -= mark.bytes;
        }
    }
}
