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
    /// The latest events, and those before them. Each has whether its time came before its triples.
    events: [FxHashMap<GraphName, (i64, bool)>; 2],
    /// A time that has no graph, and that no graph has followed.
    last_stamp: Option<i64>,
    /// Why it can take no more.
    pub(super) failure: Option<String>,
    latest: Option<i64>,
}

impl<T> Matcher<T> {
    pub(super) fn new() -> Self {
        let (stamps, groups, events) = Default::default();
        Self { stamps, groups, events, last_stamp: None, failure: None, latest: None }
    }

    pub(super) fn add(&mut self, entries: Vec<Entry>, content: T, found: &mut Vec<Event<T>>) {
        let (content, mut next_group) = (Arc::new(content), 0);
        for entry in entries {
            self.last_stamp = None;
            match entry {
                Entry::Group(graph) => {
                    let triples = (content.clone(), next_group);
                    next_group += 1;
                    if let Some(time) = self.stamps.remove(&graph) {
                        self.begin(graph, (time, true), [triples], found);
                    } else if let Some((time, _)) = self.event(&graph) {
                        found.push(Event { time, is_new: false, triples: Some(triples) });
                    } else {
                        self.groups.entry(graph).or_default().push(triples);
                    }
                }
                Entry::Stamp(graph, time) => self.stamp(graph, time, found),
            }
            if self.failure.is_some() {
                return;
            }
        }
        if self.stamps.len() + self.groups.len() > UNMATCHED_MAX {
            let cause = format!("over {UNMATCHED_MAX} graphs and times wait for each other");
            self.failure = Some(cause + ": put each time beside its graph");
        }
    }

    /// A name can be used again only if each time comes first. Otherwise the triples since its last
    /// time have been taken for that event's.
    fn stamp(&mut self, graph: GraphName, time: i64, found: &mut Vec<Event<T>>) {
        if let Some(groups) = self.groups.remove(&graph) {
            return self.begin(graph, (time, false), groups, found);
        }
        let waiting = self.stamps.get(&graph).map(|&known| (known, false));
        match waiting.or_else(|| self.event(&graph)) {
            Some((known, _)) if known == time => {}
            None | Some((_, true)) => {
                self.stamps.insert(graph, time);
                self.last_stamp = Some(time);
            }
            Some((known, false)) => {
                found.retain(|event| event.is_new || event.time != known);
                self.failure = Some(has_two_times(&graph) + "; the rest of the file is left out");
            }
        }
    }

    fn event(&self, graph: &GraphName) -> Option<(i64, bool)> {
        self.events.iter().find_map(|events| events.get(graph)).copied()
    }

    fn begin(
        &mut self,
        graph: GraphName,
        (time, is_time_first): (i64, bool),
        groups: impl IntoIterator<Item = (Arc<T>, u32)>,
        found: &mut Vec<Event<T>>,
    ) {
        if self.events[0].len() == REMEMBERED {
            self.events.swap(0, 1);
            self.events[0].clear();
        }
        self.events[0].insert(graph, (time, is_time_first));
        self.latest = self.latest.max(Some(time));
        let event = |(place, triples)| Event { time, is_new: place == 0, triples: Some(triples) };
        found.extend(groups.into_iter().enumerate().map(event));
    }

    pub(super) fn has_events(&self) -> bool {
        self.latest.is_some()
    }

    pub(super) fn has_waiting_graphs(&self) -> bool {
        !self.groups.is_empty()
    }

    /// Gives how many times found no graph. One that ends the file can be a heartbeat.
    pub(super) fn end(&mut self, can_beat: bool, found: &mut Vec<Event<T>>) -> u64 {
        let beat = self.last_stamp.filter(|&time| can_beat && Some(time) > self.latest);
        found.extend(beat.map(|time| Event { time, is_new: true, triples: None }));
        std::mem::take(&mut self.stamps).len() as u64 - u64::from(beat.is_some())
    }

    /// What is wrong with each graph that has found no time.
    pub(super) fn timeless(&mut self) -> Vec<String> {
        let mut faults = Vec::from_iter(self.groups.drain().map(|(graph, _)| has_no_time(&graph)));
        faults.sort_unstable();
        faults
    }
}
