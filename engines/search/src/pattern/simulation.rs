//! A search that follows every path of an NFA at once, as the library's slowest engine does, but
//! that can be stopped.

use std::ops::Range;

use crisol_core::Stop;
use crisol_messages::Result;
use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::primitives::StateID;

/// A state, and where the match that reached it starts. They are kept in order of preference.
type Threads = Vec<(StateID, usize)>;

pub(super) struct Simulation<'a> {
    nfa: &'a NFA,
    text: &'a [u8],
    /// For each state, the last place in the text at which a thread reached it.
    reached_at: Vec<usize>,
    stack: Vec<StateID>,
}

impl<'a> Simulation<'a> {
    pub(super) fn new(nfa: &'a NFA, text: &'a [u8]) -> Self {
        Self { nfa, text, reached_at: vec![usize::MAX; nfa.states().len()], stack: Vec::new() }
    }

    /// The leftmost match, and of those that start there the one that the pattern prefers.
    pub(super) fn find(mut self, span: Range<usize>, stop: &Stop) -> Result<Option<Range<usize>>> {
        let mut threads = Threads::new();
        let mut next = Threads::new();
        let mut found = None;
        for at in span.start..=span.end {
            stop.check()?;
            let starts_character = self.text.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
            if found.is_none() && starts_character {
                self.follow(self.nfa.start_anchored(), at, at, &mut threads);
            } else if found.is_some() && threads.is_empty() {
                break;
            }
            let byte = (at < span.end).then(|| self.text[at]);
            for (state, start) in threads.drain(..) {
                let target = match (self.nfa.state(state), byte) {
                    // The threads after this one are less preferred.
                    (State::Match { .. }, _) => {
                        found = Some(start..at);
                        break;
                    }
                    (State::ByteRange { trans }, Some(byte)) => {
                        trans.matches_byte(byte).then_some(trans.next)
                    }
                    (State::Sparse(ranges), Some(byte)) => ranges.matches_byte(byte),
                    (State::Dense(table), Some(byte)) => table.matches_byte(byte),
                    _ => None,
                };
                if let Some(target) = target {
                    self.follow(target, start, at + 1, &mut next);
                }
            }
            std::mem::swap(&mut threads, &mut next);
        }
        Ok(found)
    }

    /// Adds a thread for each state that can be reached without reading a byte.
    fn follow(&mut self, from: StateID, start: usize, at: usize, threads: &mut Threads) {
        self.stack.push(from);
        while let Some(state) = self.stack.pop() {
            if std::mem::replace(&mut self.reached_at[state.as_usize()], at) == at {
                continue;
            }
            match self.nfa.state(state) {
                State::Union { alternates } => self.stack.extend(alternates.iter().rev()),
                &State::BinaryUnion { alt1, alt2 } => self.stack.extend([alt2, alt1]),
                &State::Capture { next, .. } => self.stack.push(next),
                &State::Look { look, next } => {
                    let holds = self.nfa.look_matcher().matches(look, self.text, at);
                    self.stack.extend(holds.then_some(next));
                }
                _ => threads.push((state, start)),
            }
        }
    }
}
