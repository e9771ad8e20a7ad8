//! Reading a file of N-Quads or TriG as events, a block at a time.

use std::io::{self, Read};
use std::thread;

use crisol_fusion::Tally;
use crisol_messages::{Error, Reading, Refusal, Result, Warning};
use memchr::{memchr_iter, memchr2, memrchr2};
use oxttl::NQuadsParser;
use oxttl::trig::LowLevelTriGParser;

use super::events::Matcher;
use super::piece::{Piece, describe};
use super::{Event, Origin, Sink, trig_parser};

/// Blocks start this small, so that many files can be open at once, and double.
const PIECE_BYTES_MIN: usize = 64 << 10;
const PIECE_BYTES_MAX: usize = 2 << 20;
const LINE_BYTES_MAX: usize = 16 << 20;
const FAULTS_SHOWN_MAX: u64 = 5;

enum Syntax {
    Unknown,
    NQuads,
    TriG(Box<LowLevelTriGParser>),
}

pub(crate) struct EventFile<T> {
    origin: Origin,
    /// `None` once it has ended.
    text: Option<Box<dyn Read + Send>>,
    is_live: bool,
    scope: String,
    syntax: Syntax,
    /// What was read after the last whole line.
    rest: Vec<u8>,
    block_bytes: usize,
    lines: u64,
    matcher: Matcher<T>,
    pub(crate) triples: u64,
    pub(crate) unstamped: u64,
    faults: u64,
    refusals: Vec<String>,
}

impl<T: Send + Sync> EventFile<T> {
    /// `scope` sets its blank nodes apart.
    pub(crate) fn open(origin: Origin, scope: String, reading: &Reading) -> Result<Self> {
        Ok(Self {
            text: Some(origin.open(reading)?),
            is_live: origin.is_live(),
            origin,
            scope,
            syntax: Syntax::Unknown,
            rest: Vec::new(),
            block_bytes: PIECE_BYTES_MIN,
            lines: 0,
            matcher: Matcher::new(),
            triples: 0,
            unstamped: 0,
            faults: 0,
            refusals: Vec::new(),
        })
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.text.is_none()
    }

    pub(crate) fn has_waiting_graphs(&self) -> bool {
        self.matcher.has_waiting_graphs()
    }

    /// The events that the next block completes.
    pub(crate) fn read<S: Sink<Filled = T>>(
        &mut self,
        cores: usize,
        sink: &(impl Fn() -> S + Sync),
    ) -> Result<Vec<Event<T>>> {
        let (block, unread) = match self.read_block() {
            Ok(block) => (block, None),
            Err(cause) => {
                (Vec::new(), Some(format!("cannot read it after line {}: {cause}", self.lines)))
            }
        };
        self.block_bytes = (2 * self.block_bytes).min(cores * PIECE_BYTES_MAX);
        let (mut events, mut trouble) = (Vec::new(), None);
        for (piece, lines) in self.parse(&block, cores, sink)? {
            (self.triples, self.unstamped) =
                (self.triples + piece.triples, self.unstamped + piece.unstamped);
            for (line, cause) in piece.faults {
                let place = line.map(|line| format!("line {}: ", self.lines + line + 1));
                self.add_fault(place.unwrap_or_default() + &cause);
            }
            self.lines += lines;
            self.matcher.add(piece.entries, piece.content, &mut events);
            let hopeless = piece.is_hopeless.then(|| {
                "the rest of it is left out, as it is not valid N-Quads or TriG".to_owned()
            });
            trouble = self.matcher.failure.take().or(hopeless);
            if trouble.is_some() {
                break;
            }
        }
        if let Some(trouble) = trouble.or(unread) {
            self.refusals.push(trouble);
            self.text = None;
        }
        if self.has_ended() {
            // Among other triples about it, a time is a dump's metadata.
            let is_only_events = self.unstamped == 0 && self.refusals.is_empty();
            let unmatched = self.matcher.end(is_only_events, &mut events);
            self.unstamped += unmatched;
            self.matcher.timeless().into_iter().for_each(|cause| self.add_fault(cause));
        }
        Ok(events)
    }

    /// Whole lines. From a pipe it takes what is there, and waits for no more.
    fn read_block(&mut self) -> io::Result<Vec<u8>> {
        let Some(text) = &mut self.text else { return Ok(Vec::new()) };
        let mut block = std::mem::take(&mut self.rest);
        let start = block.len();
        let bytes = if self.is_live {
            block.resize(start + PIECE_BYTES_MIN, 0);
            text.read(&mut block[start..])?
        } else {
            block.reserve(self.block_bytes);
            text.take(self.block_bytes as u64).read_to_end(&mut block)?
        };
        block.truncate(start + bytes);
        if bytes == 0 || (!self.is_live && bytes < self.block_bytes) {
            self.text = None;
        } else if !matches!(self.syntax, Syntax::TriG(_)) {
            match memrchr2(b'\n', b'\r', &block[start..]) {
                Some(end) => self.rest = block.split_off(start + end + 1),
                None if block.len() > LINE_BYTES_MAX => {
                    return Err(io::Error::other(format!(
                        "a line is over {} MiB",
                        LINE_BYTES_MAX >> 20
                    )));
                }
                None => self.rest = std::mem::take(&mut block),
            }
        }
        Ok(block)
    }

    /// Each piece with how many lines later ones must add to theirs.
    fn parse<S: Sink<Filled = T>>(
        &mut self,
        block: &[u8],
        cores: usize,
        sink: &(impl Fn() -> S + Sync),
    ) -> Result<Vec<(Piece<T>, u64)>> {
        if let Syntax::Unknown = self.syntax {
            self.syntax = syntax(&self.origin.extension(), block);
        }
        let (scope, has_ended) = (self.scope.as_str(), self.has_ended());
        if let Syntax::TriG(parser) = &mut self.syntax {
            parser.extend_from_slice(block);
            parser.extend_from_slice(&std::mem::take(&mut self.rest));
            if has_ended {
                parser.end();
            }
            let mut piece = Piece::new(sink());
            while let Some(quad) = parser.parse_next().filter(|_| !piece.is_hopeless) {
                match quad {
                    Ok(quad) => piece.add(quad, scope),
                    Err(cause) => {
                        let line = cause.location().start.line;
                        piece.faults.push((Some(line), describe(&cause)));
                        piece.is_hopeless = true;
                    }
                }
            }
            return Ok(vec![(piece.finish(), 0)]);
        }
        let read = |text: &[u8]| {
            (Piece::of_lines(text, scope, sink), memchr_iter(b'\n', text).count() as u64)
        };
        let texts = cut(block, block.len().div_ceil(cores).max(PIECE_BYTES_MIN));
        let Some((first, others)) = texts.split_first() else { return Ok(Vec::new()) };
        thread::scope(|threads| {
            let others = Vec::from_iter(others.iter().map(|text| threads.spawn(|| read(text))));
            let others = others
                .into_iter()
                .map(|it| it.join().map_err(|_| Error::internal("a parser panicked")));
            [Ok(read(first))].into_iter().chain(others).collect()
        })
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

/// A line of N-Triples is both, so a file that starts with nothing else is still unknown.
fn syntax(extension: &str, block: &[u8]) -> Syntax {
    let is_trig = match extension {
        "nq" | "nquads" | "nt" => false,
        "trig" | "ttl" => true,
        _ => {
            let mut quads = NQuadsParser::new().for_slice(block);
            match quads.find(|quad| !quad.as_ref().is_ok_and(|it| it.graph_name.is_default_graph()))
            {
                Some(first) => first.is_err(),
                None => return Syntax::Unknown,
            }
        }
    };
    if is_trig { Syntax::TriG(Box::new(trig_parser().low_level())) } else { Syntax::NQuads }
}

fn cut(mut block: &[u8], bytes: usize) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while !block.is_empty() {
        let end = block.get(bytes..).and_then(|rest| memchr2(b'\n', b'\r', rest));
        let (piece, rest) = block.split_at(end.map_or(block.len(), |end| bytes + end + 1));
        pieces.push(piece);
        block = rest;
    }
    pieces
}
