//! Matching a file's graphs with their times, which may come before or after them.

use std::sync::Arc;

use oxrdf::GraphName;
use rustc_hash::FxHashMap;

use super::piece::Entry;
use super::{Event, has_no_time, has_two_times};

/// A graph's triples can go on after at least this many other events.
const REMEMBERED: usize = 1 << 16;
/// Graphs that wait for their times, and times that wait for their graphs.
const UNMATCHED_MAX: usize = 1 << 21;

pub(super) struct Matcher<T> {
    stamps: FxHashMap<GraphName, i64>,
    groups: FxHashMap<GraphName, Vec<(Arc<T>, u32)>>,
    /// The latest events, and those before them.
    events: [FxHashMap<GraphName, i64>; 2],
    latest: Option<i64>,
    pub(super) faults: Vec<String>,
}

impl<T> Matcher<T> {
    pub(super) fn new() -> Self {
        let (stamps, groups, events, faults) = Default::default();
        Self { stamps, groups, events, latest: None, faults }
    }

    pub(super) fn add(&mut self, entries: Vec<Entry>, content: T, found: &mut Vec<Event<T>>) {
        let (content, mut next_group) = (Arc::new(content), 0);
        for entry in entries {
            match entry {
                Entry::Group(graph) => {
                    let triples = (content.clone(), next_group);
                    next_group += 1;
                    if let Some(time) = self.stamps.remove(&graph) {
                        self.begin(graph, time, [triples], found);
                    } else if let Some(time) = self.time_of(&graph) {
                        found.push(Event { time, is_new: false, triples: Some(triples) });
                    } else {
                        self.groups.entry(graph).or_default().push(triples);
                    }
                }
                Entry::Stamp(graph, time) => {
                    if let Some(groups) = self.groups.remove(&graph) {
                        self.begin(graph, time, groups, found);
                        continue;
                    }
                    match self.stamps.get(&graph).copied().or_else(|| self.time_of(&graph)) {
                        None => _ = self.stamps.insert(graph, time),
                        Some(known) if known != time => self.faults.push(has_two_times(&graph)),
                        Some(_) => {}
                    }
                }
            }
        }
    }

    fn time_of(&self, graph: &GraphName) -> Option<i64> {
        self.events.iter().find_map(|events| events.get(graph)).copied()
    }

    fn begin(
        &mut self,
        graph: GraphName,
        time: i64,
        groups: impl IntoIterator<Item = (Arc<T>, u32)>,
        found: &mut Vec<Event<T>>,
    ) {
        if self.events[0].len() == REMEMBERED {
            self.events.swap(0, 1);
            self.events[0].clear();
        }
        self.events[0].insert(graph, time);
        self.latest = self.latest.max(Some(time));
        let event = |(place, triples)| Event { time, is_new: place == 0, triples: Some(triples) };
        found.extend(groups.into_iter().enumerate().map(event));
    }

    /// Why it can take no more.
    pub(super) fn overflow(&self) -> Option<String> {
        (self.stamps.len() + self.groups.len() > UNMATCHED_MAX).then(|| {
            format!("over {UNMATCHED_MAX} graphs and times wait for each other: put each time beside its graph")
        })
    }

    pub(super) fn has_events(&self) -> bool {
        self.latest.is_some()
    }

    pub(super) fn has_waiting_graphs(&self) -> bool {
        !self.groups.is_empty()
    }

    /// A last time that has no graph is an empty event, and moves the clock.
    pub(super) fn end(&mut self, found: &mut Vec<Event<T>>) {
        let last =
            self.stamps.drain().map(|(_, time)| time).max().filter(|&it| Some(it) > self.latest);
        found.extend(last.map(|time| Event { time, is_new: true, triples: None }));
        let mut waiting = Vec::from_iter(self.groups.drain().map(|(graph, _)| has_no_time(&graph)));
        waiting.sort_unstable();
        self.faults.extend(waiting);
    }
}
