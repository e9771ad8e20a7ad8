//! Reading N-Quads or TriG a block at a time. A block of N-Quads is parsed on every core.

use std::io::{self, Read};
use std::thread;

use crisol_messages::{Error, Reading, Result};
use memchr::{memchr_iter, memchr2, memrchr2};
use oxttl::NQuadsParser;
use oxttl::trig::LowLevelTriGParser;

use super::piece::{Piece, describe};
use super::{Origin, Sink, trig_parser};

/// Blocks start this small, so that many files can be open at once, and double.
const PIECE_BYTES_MIN: usize = 64 << 10;
const PIECE_BYTES_MAX: usize = 1 << 20;
/// More than one, so that a core that is held up does not leave the others idle.
const PIECES_A_CORE: usize = 2;
const LINE_BYTES_MAX: usize = 16 << 20;

enum Syntax {
    Unknown,
    NQuads,
    TriG(Box<LowLevelTriGParser>),
}

pub(super) struct Block<T> {
    /// Each with how many lines later ones must add to theirs.
    pub(super) pieces: Vec<(Piece<T>, u64)>,
    pub(super) failure: Option<io::Error>,
    pub(super) is_last: bool,
}

pub(super) struct Blocks {
    /// `None` once it has ended.
    text: Option<Box<dyn Read + Send>>,
    pub(super) is_live: bool,
    extension: String,
    scope: String,
    syntax: Syntax,
    /// What was read after the last whole line.
    rest: Vec<u8>,
    block_bytes: usize,
}

impl Blocks {
    /// `scope` sets its blank nodes apart.
    pub(super) fn open(origin: &Origin, scope: String, reading: &Reading) -> Result<Self> {
        Ok(Self {
            text: Some(origin.open(reading)?),
            is_live: origin.is_live(),
            extension: origin.extension(),
            scope,
            syntax: Syntax::Unknown,
            rest: Vec::new(),
            block_bytes: PIECE_BYTES_MIN,
        })
    }

    pub(super) fn next<S: Sink>(
        &mut self,
        cores: usize,
        sink: &(impl Fn() -> S + Sync),
    ) -> Result<Block<S::Filled>> {
        let (pieces, failure) = match self.read_block() {
            Ok(text) => (self.parse(&text, cores, sink)?, None),
            Err(cause) => (Vec::new(), Some(cause)),
        };
        self.block_bytes = (2 * self.block_bytes).min(cores * PIECES_A_CORE * PIECE_BYTES_MAX);
        Ok(Block { is_last: self.text.is_none() || failure.is_some(), pieces, failure })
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

    fn parse<S: Sink>(
        &mut self,
        block: &[u8],
        cores: usize,
        sink: &(impl Fn() -> S + Sync),
    ) -> Result<Vec<(Piece<S::Filled>, u64)>> {
        if let Syntax::Unknown = self.syntax {
            self.syntax = syntax(&self.extension, block);
        }
        let (scope, has_ended) = (self.scope.as_str(), self.text.is_none());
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
        let texts = cut(block, block.len().div_ceil(PIECES_A_CORE * cores).max(PIECE_BYTES_MIN));
        let Some((first, others)) = texts.split_first() else { return Ok(Vec::new()) };
        thread::scope(|threads| {
            let others = Vec::from_iter(others.iter().map(|text| threads.spawn(|| read(text))));
            let others = others
                .into_iter()
                .map(|it| it.join().map_err(|_| Error::internal("a parser panicked")));
            [Ok(read(first))].into_iter().chain(others).collect()
        })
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
