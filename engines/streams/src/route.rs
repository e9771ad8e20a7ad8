//! Sending each triple to the engines that need it, and dropping the rest.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use oxrdf::{Quad, Term};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::background::Background;
use crate::input::Sink;
use crate::query::split::Need;
use crate::term::{Dictionary, encode_into, intern, owner};

/// What holding a group costs beside its triples.
const GROUP_BYTES: u64 = 64;

/// One stream's needs, by predicate.
#[derive(Default)]
pub(crate) struct Routes {
    by_predicate: FxHashMap<String, Vec<Need>>,
    of_any: Vec<Need>,
    /// The IRIs of those predicates, and of any that entails one.
    useful: FxHashSet<String>,
}

impl Routes {
    pub(crate) fn new(stream: usize, needs: &[Need], background: &Background) -> Self {
        let mut routes = Self::default();
        for need in needs.iter().filter(|need| need.stream == stream).cloned() {
            match need.terms[1].clone() {
                Some(predicate) => routes.by_predicate.entry(predicate).or_default().push(need),
                None => routes.of_any.push(need),
            }
        }
        let entailing = background
            .subproperties()
            .filter(|(_, above)| routes.by_predicate.contains_key(*above));
        let predicates =
            routes.by_predicate.keys().map(String::as_str).chain(entailing.map(|(below, _)| below));
        routes.useful = predicates.map(|term| term[1..].to_owned()).collect();
        routes
    }

    /// A bit for each engine that needs it.
    fn engines(&self, triple: [&str; 3], engines: u32) -> u64 {
        let needs = self.by_predicate.get(triple[1]).into_iter().flatten().chain(&self.of_any);
        let fits = |need: &&Need| {
            [0, 2]
                .iter()
                .all(|&place| need.terms[place].as_ref().is_none_or(|it| it == triple[place]))
        };
        needs.filter(fits).fold(0, |bits, need| match need.key_place {
            Ok(place) if engines > 1 => bits | 1 << owner(triple[place], engines),
            _ => u64::MAX >> (u64::BITS - engines),
        })
    }
}

/// One engine's triples of a chunk.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Part {
    terms: String,
    term_ends: Vec<u32>,
    /// Each with its group, in the order of those. A group is some triples of one event.
    triples: Vec<(u32, [u32; 3])>,
}

impl Part {
    pub(crate) fn terms(&self) -> impl Iterator<Item = &str> {
        let starts = [&0].into_iter().chain(&self.term_ends);
        starts.zip(&self.term_ends).map(|(&start, &end)| &self.terms[start as usize..end as usize])
    }

    pub(crate) fn triples(
        &self,
        groups: &std::ops::Range<u32>,
    ) -> impl ExactSizeIterator<Item = [u32; 3]> {
        let place = |group| self.triples.partition_point(|triple| triple.0 < group);
        self.triples[place(groups.start)..place(groups.end)].iter().map(|triple| triple.1)
    }

    pub(crate) fn bytes(&self) -> u64 {
        let lists = size_of_val(&self.term_ends[..]) + size_of_val(&self.triples[..]);
        (size_of::<Self>() + self.terms.len() + lists) as u64
    }
}

/// The bytes of the chunks that are alive.
#[derive(Clone, Default)]
pub(crate) struct Meter(Arc<AtomicU64>);

impl Meter {
    pub(crate) fn bytes(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// A stretch of input, divided among the engines.
pub(crate) struct Chunk {
    pub(crate) parts: Vec<Arc<Part>>,
    bytes: u64,
    meter: Meter,
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.meter.0.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

pub(crate) struct Router<'a> {
    background: &'a Background,
    routes: &'a Routes,
    parts: Vec<(Dictionary<Box<str>>, Part)>,
    meter: Meter,
    groups: u32,
    encoded: [String; 3],
}

impl<'a> Router<'a> {
    pub(crate) fn new(
        background: &'a Background,
        routes: &'a Routes,
        engines: u32,
        meter: Meter,
    ) -> Self {
        let parts = (0..engines).map(|_| Default::default()).collect();
        Self { background, routes, parts, meter, groups: 0, encoded: Default::default() }
    }
}

impl Sink for Router<'_> {
    type Filled = Chunk;

    fn add(&mut self, group: u32, quad: Quad) {
        let Self { background, routes, parts, encoded, .. } = self;
        self.groups = group + 1;
        if routes.of_any.is_empty() && !routes.useful.contains(quad.predicate.as_str()) {
            return;
        }
        let terms: [Term; 3] = [quad.subject.into(), quad.predicate.into(), quad.object];
        terms
            .into_iter()
            .zip(encoded.iter_mut())
            .for_each(|(term, text)| encode_into(term.into(), text));
        let [subject, predicate, object] = &*encoded;
        background.entail(predicate, object, |predicate, object| {
            let triple = [subject.as_str(), predicate, object];
            let mut engines = routes.engines(triple, parts.len() as u32);
            while engines != 0 {
                let (terms, part) = &mut parts[engines.trailing_zeros() as usize];
                part.triples.push((group, triple.map(|term| intern(terms, term))));
                engines &= engines - 1;
            }
        });
    }

    fn finish(self) -> Chunk {
        let pack = |(terms, mut part): (Dictionary<Box<str>>, Part)| {
            part.terms.reserve_exact(terms.iter().map(|term| term.len()).sum());
            part.term_ends.reserve_exact(terms.len());
            for term in terms {
                part.terms.push_str(&term);
                part.term_ends.push(part.terms.len() as u32);
            }
            part.triples.shrink_to_fit();
            Arc::new(part)
        };
        let parts: Vec<_> = self.parts.into_iter().map(pack).collect();
        let bytes = parts.iter().map(|part| part.bytes()).sum::<u64>()
            + u64::from(self.groups) * GROUP_BYTES;
        self.meter.0.fetch_add(bytes, Ordering::Relaxed);
        Chunk { parts, bytes, meter: self.meter }
    }
}
