//! A piece of a file, read by itself. Its graphs' times may be in another.

use oxrdf::{GraphName, Quad};
use oxttl::{NQuadsParser, TurtleSyntaxError};

use super::{Sink, quick, scoped, stamp, without_mark};

/// Past this many, a piece is surely not of its format.
const FAULTS_MAX: usize = 100;

pub(super) enum Entry {
    /// The next group.
    Group(GraphName),
    Stamp(GraphName, i64),
}

pub(super) struct Piece<T> {
    pub(super) content: T,
    pub(super) entries: Vec<Entry>,
    pub(super) triples: u64,
    /// Triples of the default graph that are no stamps.
    pub(super) unstamped: u64,
    /// Each with its line in the piece, from 0, if that is known.
    pub(super) faults: Vec<(Option<u64>, String)>,
    pub(super) is_hopeless: bool,
    groups: u32,
}

impl<S: Sink> Piece<S> {
    pub(super) fn new(sink: S) -> Self {
        let (entries, faults) = Default::default();
        Self {
            content: sink,
            entries,
            triples: 0,
            unstamped: 0,
            faults,
            is_hopeless: false,
            groups: 0,
        }
    }

    pub(super) fn add(&mut self, quad: Quad, scope: &str) {
        self.triples += 1;
        let is_stamp = stamp(&quad).map(|(graph, time)| match time {
            Ok(time) => self.entries.push(Entry::Stamp(graph, time)),
            Err(cause) => self.faults.push((None, cause)),
        });
        if quad.graph_name.is_default_graph() {
            self.unstamped += u64::from(is_stamp.is_none());
            return;
        }
        if !matches!(self.entries.last(), Some(Entry::Group(last)) if *last == quad.graph_name) {
            self.entries.push(Entry::Group(quad.graph_name.clone()));
            self.groups += 1;
        }
        self.content.add(self.groups - 1, scoped(quad, scope));
    }

    pub(super) fn finish(self) -> Piece<S::Filled> {
        let Self { content, entries, triples, unstamped, faults, is_hopeless, groups } = self;
        Piece {
            content: content.finish(),
            entries,
            triples,
            unstamped,
            faults,
            is_hopeless,
            groups,
        }
    }

    /// Of whole lines of N-Quads. A bad one is left out.
    pub(super) fn of_lines(text: &[u8], scope: &str, sink: impl Fn() -> S) -> Piece<S::Filled> {
        let mut piece = Self::new(sink());
        if quick::quads(text).try_for_each(|quad| quad.map(|quad| piece.add(quad, scope))).is_some()
        {
            return piece.finish();
        }
        // The parser can give a quad and then find its line bad, so now it gets a line at a time.
        let mut piece = Self::new(sink());
        for (number, line) in (0..).zip(text.split(|&byte| byte == b'\n')) {
            // Files that were joined keep their byte order marks.
            match NQuadsParser::new().for_slice(without_mark(line)).collect::<Result<Vec<_>, _>>() {
                Ok(quads) => quads.into_iter().for_each(|quad| piece.add(quad, scope)),
                Err(cause) => piece.faults.push((Some(number), describe(&cause))),
            }
            piece.is_hopeless = piece.faults.len() > FAULTS_MAX.max(piece.triples as usize);
            if piece.is_hopeless {
                break;
            }
        }
        piece.finish()
    }
}

/// It may quote a line of any length.
pub(super) fn describe(cause: &TurtleSyntaxError) -> String {
    const BYTES_MAX: usize = 200;
    let message = cause.message();
    let advice =
        if message.to_lowercase().contains("utf-8") { "; name its --encoding" } else { "" };
    format!("{}{advice}", &message[..message.floor_char_boundary(BYTES_MAX)])
}
