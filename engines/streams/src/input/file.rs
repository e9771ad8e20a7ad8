//! A file's events, and what was wrong with it.

use std::thread;

use crisol_fusion::Tally;
use crisol_messages::{Error, Reading, Refusal, Result, Warning};

use super::blocks::{Block, Blocks};
use super::events::Matcher;
use super::{Event, Origin, Sink};

const FAULTS_SHOWN_MAX: u64 = 5;

pub(crate) struct EventFile<T> {
    origin: Origin,
    /// `None` once it has ended.
    blocks: Option<Blocks>,
    read_ahead: Option<Block<T>>,
    lines: u64,
    matcher: Matcher<T>,
    pub(crate) triples: u64,
    pub(crate) unstamped: u64,
    faults: u64,
    refusals: Vec<String>,
}

impl<T: Send + Sync> EventFile<T> {
    pub(crate) fn open(origin: Origin, scope: String, reading: &Reading) -> Result<Self> {
        Ok(Self {
            blocks: Some(Blocks::open(&origin, scope, reading)?),
            origin,
            read_ahead: None,
            lines: 0,
            matcher: Matcher::new(),
            triples: 0,
            unstamped: 0,
            faults: 0,
            refusals: Vec::new(),
        })
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.blocks.is_none()
    }

    /// Whether it is a pipe, whose events may come as they happen.
    pub(crate) fn is_live(&self) -> bool {
        self.origin.is_live()
    }

    pub(crate) fn has_waiting_graphs(&self) -> bool {
        self.matcher.has_waiting_graphs()
    }

    /// The events that the next block completes. Meanwhile the one after it is parsed, unless that
    /// could mean waiting for a pipe.
    pub(crate) fn read<S: Sink<Filled = T>>(
        &mut self,
        cores: usize,
        sink: &(impl Fn() -> S + Sync),
    ) -> Result<Vec<Event<T>>> {
        let (Some(mut blocks), mut events) = (self.blocks.take(), Vec::new()) else {
            return Ok(Vec::new());
        };
        let block = self.read_ahead.take().map_or_else(|| blocks.next(cores, sink), Ok)?;
        let is_last = block.is_last;
        let (trouble, next) = thread::scope(|threads| {
            let next =
                (!is_last && !blocks.is_live).then(|| threads.spawn(|| blocks.next(cores, sink)));
            (self.take_in(block, &mut events), next.map(|next| next.join()))
        });
        if !is_last && trouble.is_none() {
            let next = next.transpose().map_err(|_| Error::internal("a parser panicked"))?;
            (self.blocks, self.read_ahead) = (Some(blocks), next.transpose()?);
            return Ok(events);
        }
        self.refusals.extend(trouble);
        // Among other triples about it, a time is a dump's metadata.
        let is_only_events = self.unstamped == 0 && self.refusals.is_empty();
        self.unstamped += self.matcher.end(is_only_events, &mut events);
        self.matcher.timeless().into_iter().for_each(|cause| self.add_fault(cause));
        Ok(events)
    }

    /// Gives why the rest of the file must be left out, if it must.
    fn take_in(&mut self, block: Block<T>, events: &mut Vec<Event<T>>) -> Option<String> {
        for (piece, lines) in block.pieces {
            self.triples += piece.triples;
            self.unstamped += piece.unstamped;
            for (line, cause) in piece.faults {
                let place = line.map(|line| format!("line {}: ", self.lines + line + 1));
                self.add_fault(place.unwrap_or_default() + &cause);
            }
            self.lines += lines;
            self.matcher.add(piece.entries, piece.content, events);
            if self.matcher.failure.is_some() {
                return self.matcher.failure.take();
            }
            if piece.is_hopeless {
                return Some(
                    "the rest of it is left out, as it is not valid N-Quads or TriG".to_owned(),
                );
            }
        }
        block.failure.map(|cause| format!("cannot read the rest of it: {cause}"))
    }

    fn add_fault(&mut self, cause: String) {
        self.faults += 1;
        if self.faults <= FAULTS_SHOWN_MAX {
            self.refusals.push(cause);
        }
    }

    /// What could not be read.
    pub(crate) fn add_refusals(mut self, tally: &mut Tally) {
        if let Some(more) = self.faults.checked_sub(FAULTS_SHOWN_MAX).filter(|&more| more > 0) {
            self.refusals.push(format!("there are {more} more such faults"));
        }
        if self.refusals.is_empty() && self.unstamped > 0 && !self.matcher.has_events() {
            let what =
                "it holds no event: each is a named graph, stamped with prov:generatedAtTime";
            self.refusals.push(what.to_owned());
        }
        if self.refusals.is_empty() && self.triples == 0 {
            tally.warnings.insert(Warning::new("empty_input", format!("{} is empty", self.origin)));
        }
        let refusal = |message| Refusal { source: self.origin.to_string(), message };
        tally.refused.extend(self.refusals.into_iter().map(refusal));
    }
}
