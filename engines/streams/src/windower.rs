//! Holding events until their windows close.
//!
//! Each input has a clock of its own, and an event is late by that alone. So the answer does not
//! depend on how the inputs interleave. A window closes once every input has passed its end.

use std::collections::BTreeMap;
use std::sync::Arc;

use crisol_messages::streams::{
    Clock, Definition, ENGINES_MAX, MEMORY_BYTES_DEFAULT, StreamCounts,
};
use crisol_messages::{Error, ErrorCode, Result};
use rustc_hash::FxHashMap;

use crate::evaluate::{Stretch, Work};
use crate::input::Event;
use crate::jump::Judge;
use crate::query::Program;
use crate::route::{Chunk, Meter, Router};

/// Past this many empty windows in a row, even a query that gives rows for them skips to the next event.
pub(crate) const IDLE_WINDOWS_MAX: u32 = 10_000;
const LATENESS_MS_MAX: u64 = 366 * 24 * 3600 * 1000;
/// A job takes windows until it has this many, or they have this many triples between them.
const BATCH_WINDOWS_MAX: usize = 1024;
const BATCH_TRIPLES: usize = 1 << 20;
const NEVER: i64 = i64::MIN;

/// What warnings say beside their counts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Details {
    /// The least lateness at which no event so far would have been late.
    pub(crate) lateness_needed: i64,
    pub(crate) last_set_aside: Option<i64>,
}

/// Windows that have closed, with their triples.
pub(crate) struct Batch {
    pub(crate) ends: Vec<i64>,
    pub(crate) works: Vec<Work>,
    /// Those that start earlier lack triples.
    pub(crate) lost_before: Option<i64>,
}

pub(crate) struct Windower {
    pub(crate) program: Arc<Program>,
    pub(crate) engines: u32,
    pub(crate) memory_bytes_max: u64,
    lateness: i64,
    /// Each with its stream.
    pub(crate) inputs: Vec<(usize, Clock)>,
    panes: BTreeMap<i64, Vec<(Arc<Chunk>, Stretch)>>,
    meter: Meter,
    /// No window that ends by then is still to come.
    pub(crate) done: Option<i64>,
    pub(crate) lost_before: Option<i64>,
    /// How many of the latest windows were empty.
    idle: u32,
    pub(crate) counts: StreamCounts,
    pub(crate) details: Details,
    last_late: Option<i64>,
}

impl Windower {
    pub(crate) fn new(definition: &Definition, cores: usize) -> Result<Self> {
        let engines = definition.engines.unwrap_or((cores as u32).clamp(1, ENGINES_MAX));
        if !(1..=ENGINES_MAX).contains(&engines) {
            return Err(Error::bad_request(format!("a query can have 1 to {ENGINES_MAX} engines")));
        }
        if definition.lateness_ms > LATENESS_MS_MAX {
            return Err(Error::new(ErrorCode::TooLarge, "the lateness can be 366 days at most"));
        }
        let program =
            Arc::new(Program::compile(&definition.query, definition.background.as_deref())?);
        Ok(Self {
            engines: if program.key_slot.is_some() { engines } else { 1 },
            program,
            memory_bytes_max: definition.memory_bytes.unwrap_or(MEMORY_BYTES_DEFAULT),
            lateness: definition.lateness_ms as i64,
            inputs: Vec::new(),
            panes: BTreeMap::new(),
            meter: Meter::default(),
            done: None,
            lost_before: None,
            idle: 0,
            counts: StreamCounts::default(),
            details: Details::default(),
            last_late: None,
        })
    }

    pub(crate) fn router(&self, input: usize) -> Router<'_> {
        let routes = &self.program.routes[self.inputs[input].0];
        Router::new(&self.program.background, routes, self.engines, self.meter.clone())
    }

    pub(crate) fn is_over_memory(&self) -> bool {
        self.meter.bytes() > self.memory_bytes_max
    }

    pub(crate) fn judge(&self, input: usize) -> Judge<'_> {
        let (stream, clock) = self.inputs[input];
        Judge { schedule: &self.program.schedule, stream, clock, lateness: self.lateness }
    }

    pub(crate) fn set_aside(&mut self, event: &Event<Chunk>) {
        self.counts.future += u64::from(event.is_new);
        self.details.last_set_aside = Some(event.time);
    }

    pub(crate) fn add(&mut self, input: usize, event: Event<Chunk>, arrived: Option<i64>) {
        let (schedule, (stream, clock)) = (&self.program.schedule, self.inputs[input]);
        let closed = self.closed_by(&clock).max(self.done.unwrap_or(NEVER));
        let ends = |after| {
            schedule.on(stream).filter_map(move |it| it.first_end_holding(event.time, after))
        };
        let missed = ends(NEVER).min().filter(|&end| end <= closed);
        if let Some(end) = missed {
            let follows_late_part = !event.is_new && self.last_late == Some(event.time);
            self.counts.late += u64::from(!follows_late_part);
            self.last_late = Some(event.time);
            let needed = clock.latest.unwrap_or(end) - end + 1;
            self.details.lateness_needed = self.details.lateness_needed.max(needed);
        }
        let pane = schedule.pane_of(event.time);
        let is_wanted = ends(closed).next().is_some() && Some(pane) >= self.lost_before;
        if let Some((chunk, group)) = event.triples.filter(|_| is_wanted) {
            let missed = missed.map_or(NEVER, |_| closed);
            let held = self.panes.entry(pane).or_default();
            match held.last_mut() {
                Some((last, it))
                    if Arc::ptr_eq(last, &chunk)
                        && (it.groups.end, it.missed) == (group, missed) =>
                {
                    it.groups.end += 1;
                }
                _ => held.push((chunk, Stretch { pane, stream, missed, groups: group..group + 1 })),
            }
        }
        self.advance(input, event.time, arrived);
    }

    pub(crate) fn advance(&mut self, input: usize, time: i64, arrived: Option<i64>) {
        let clock = &mut self.inputs[input].1;
        if Some(time) > clock.latest {
            clock.latest = Some(time);
            clock.arrived = arrived;
        }
        clock.is_ended = false;
    }

    /// Closes the windows that the input has reached, and lets no other wait for it.
    pub(crate) fn end(&mut self, input: usize) {
        let (stream, clock) = &mut self.inputs[input];
        let last_end = |time| self.program.schedule.on(*stream).map(|it| it.last_end(time)).max();
        (clock.flushed, clock.is_ended) = (clock.latest.and_then(last_end), true);
    }

    fn closed_by(&self, clock: &Clock) -> i64 {
        clock.latest.map(|latest| latest - self.lateness).max(clock.flushed).unwrap_or(NEVER)
    }

    /// Every window that ends by then has closed.
    fn watermark(&self) -> i64 {
        let clocks = || self.inputs.iter().map(|(_, clock)| clock);
        let slowest = clocks().filter(|clock| !clock.is_ended).map(|it| self.closed_by(it)).min();
        slowest.or_else(|| clocks().map(|it| self.closed_by(it)).max()).unwrap_or(NEVER)
    }

    /// The inputs that windows are waiting for.
    pub(crate) fn slowest(&self) -> impl Iterator<Item = usize> {
        let watermark = self.watermark();
        let is_slowest = move |clock: &Clock| !clock.is_ended && self.closed_by(clock) == watermark;
        (0..self.inputs.len()).filter(move |&input| is_slowest(&self.inputs[input].1))
    }

    /// The time at which an input lets the next window close.
    pub(crate) fn next_closing(&self) -> Option<i64> {
        self.next_end().map(|end| end + self.lateness)
    }

    fn next_end(&self) -> Option<i64> {
        let Some(done) = self.done else { return self.next_busy_end() };
        let following = self.program.schedule.end_after(done);
        let is_quiet = self.program.is_quiet_when_idle && !self.is_lost(following);
        if self.idle < if is_quiet { 1 } else { IDLE_WINDOWS_MAX } {
            return Some(following);
        }
        self.next_busy_end()
    }

    fn next_busy_end(&self) -> Option<i64> {
        let mut first: Option<i64> = None;
        for (&pane, held) in &self.panes {
            if first.is_some_and(|first| first <= pane) {
                break;
            }
            for (_, stretch) in held {
                let windows = self.program.schedule.on(stretch.stream);
                let after = self.done.unwrap_or(NEVER);
                let ends =
                    windows.filter_map(|it| it.first_end_holding(pane, after.max(stretch.missed)));
                first = ends.chain(first).min();
            }
        }
        first
    }

    fn is_lost(&self, end: i64) -> bool {
        Some(self.program.schedule.start(end)) < self.lost_before
    }

    /// Gives up the windows that start before `time`, to make room.
    pub(crate) fn lose_before(&mut self, time: i64) {
        if let Some(next) = self.next_end() {
            // They must still come out, as failures, though no pane is left to show them.
            (self.done, self.idle) = (Some(next - 1), 0);
        }
        self.lost_before = self.lost_before.max(Some(time));
        self.panes = self.panes.split_off(&time);
    }

    /// The next windows that have closed, if any.
    pub(crate) fn close(&mut self) -> Option<Batch> {
        let (program, watermark) = (self.program.clone(), self.watermark());
        let (schedule, mut ends, mut triples) = (&program.schedule, Vec::new(), 0);
        while ends.len() < BATCH_WINDOWS_MAX
            && triples < BATCH_TRIPLES
            && let Some(end) = self.next_end().filter(|&end| end <= watermark)
        {
            let mut is_idle = true;
            for window in &schedule.windows {
                let span = window.closed_at(end);
                let held = self.panes.range(span.clone()).flat_map(|(_, held)| held);
                for (chunk, stretch) in held.filter(|(_, it)| it.is_in(window, &span)) {
                    triples += chunk
                        .parts
                        .iter()
                        .map(|it| it.triples(&stretch.groups).len())
                        .sum::<usize>();
                    is_idle = false;
                }
            }
            self.idle = if is_idle { self.idle + 1 } else { 0 };
            self.counts.gaps += u64::from(self.idle == IDLE_WINDOWS_MAX);
            self.done = Some(end);
            ends.push(end);
        }
        let (&first, &last) = ends.first().zip(ends.last())?;
        let works = self.works(schedule.start(first)..last);
        self.panes = self.panes.split_off(&schedule.start(schedule.end_after(last)));
        Some(Batch { ends, works, lost_before: self.lost_before })
    }

    fn works(&self, span: std::ops::Range<i64>) -> Vec<Work> {
        let (mut chunks, mut places, mut stretches) =
            (Vec::new(), FxHashMap::default(), Vec::new());
        for (chunk, stretch) in self.panes.range(span).flat_map(|(_, held)| held) {
            let place = *places.entry(Arc::as_ptr(chunk)).or_insert_with(|| {
                chunks.push(chunk);
                chunks.len() - 1
            });
            stretches.push((place, stretch.clone()));
        }
        let stretches = Arc::new(stretches);
        let work = |engine| {
            let parts = chunks.iter().map(|chunk| chunk.parts[engine as usize].clone()).collect();
            Work { engine, parts, stretches: stretches.clone() }
        };
        (0..self.engines).map(work).collect()
    }
}
