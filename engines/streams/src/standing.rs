//! A query that runs on a cluster.
//!
//! Its state is never stored. The inputs keep every message from the first that the last window
//! needed, so another node rebuilds the open windows, and that last one for `ISTREAM` and `DSTREAM`.

use std::collections::VecDeque;
use std::sync::Arc;

use crisol_core::standing::{Ask, Content, Delivery, Emit, Standing, StandingQueries};
use crisol_fusion::{Blobs, Parcel};
use crisol_messages::streams::{
    Checkpoint, Clock, Definition, Position, StreamCounts, WindowResult, is_name_character,
};
use crisol_messages::{Result, codec};
use twox_hash::XxHash3_64;

use crate::engine::Source;
use crate::input::message::{self, Message};
use crate::input::{Event, Sink, scoped};
use crate::report::{Reporter, warnings};
use crate::route::Chunk;
use crate::windower::Windower;

pub struct RdfQueries;

impl StandingQueries for RdfQueries {
    fn streams(&self, definition: &Definition) -> Result<Vec<String>> {
        let windower = Windower::new(definition, 1)?;
        Ok(windower.program.streams.iter().map(|stream| stream.name.clone()).collect())
    }

    fn resume(
        &self,
        definition: &Definition,
        checkpoint: Checkpoint,
        cores: usize,
        held_bytes_max: Vec<u64>,
    ) -> Result<Box<dyn Standing>> {
        let mut windower = Windower::new(definition, cores)?;
        windower.inputs = checkpoint.inputs.iter().map(|input| input.clock).enumerate().collect();
        (windower.done, windower.lost_before) = (checkpoint.resume_after, checkpoint.lost_before);
        windower.counts = checkpoint.counts;
        let trail = |(position, held_bytes_max): (Position, u64)| Trail {
            marks: VecDeque::new(),
            held_bytes: 0,
            held_bytes_max,
            next: position.resume,
            uncounted: position.uncounted,
        };
        Ok(Box::new(Running {
            definition: definition.clone(),
            reporter: Reporter::new(windower.program.clone()),
            trails: checkpoint.inputs.into_iter().zip(held_bytes_max).map(trail).collect(),
            resume_after: checkpoint.resume_after,
            reported: checkpoint.reported,
            told: checkpoint.counts,
            trouble: checkpoint.trouble,
            windower,
        }))
    }
}

struct Running {
    definition: Definition,
    windower: Windower,
    reporter: Reporter,
    trails: Vec<Trail>,
    resume_after: Option<i64>,
    reported: Option<i64>,
    /// The counts as of the last result's warnings.
    told: StreamCounts,
    trouble: Option<String>,
}

/// The messages of an input that have been read, and must stay in it.
struct Trail {
    marks: VecDeque<Mark>,
    held_bytes: u64,
    held_bytes_max: u64,
    next: u64,
    uncounted: u64,
}

/// Messages in a row, which are needed for as long as the first is.
struct Mark {
    sequence: u64,
    clock_before: Clock,
    last_pane: i64,
    bytes: u64,
}

impl Trail {
    fn add(&mut self, delivery: &Delivery, clock_before: Clock, last_pane: Option<i64>) {
        let Delivery { sequence, bytes, .. } = *delivery;
        match (self.marks.back_mut(), last_pane) {
            (Some(mark), _) if last_pane <= Some(mark.last_pane) => mark.bytes += bytes,
            (_, Some(last_pane)) => {
                self.marks.push_back(Mark { sequence, clock_before, last_pane, bytes })
            }
            (_, None) => {}
        }
        self.held_bytes += if self.marks.is_empty() { 0 } else { bytes };
        (self.next, self.uncounted) = (sequence + 1, self.uncounted.max(sequence + 1));
    }

    fn release_before(&mut self, time: Option<i64>) {
        while let Some(mark) = self.marks.pop_front_if(|mark| Some(mark.last_pane) < time) {
            self.held_bytes -= mark.bytes;
        }
    }
}

/// A message whose triples have gone to the router.
enum Read {
    Events { times: Vec<(i64, u32)>, is_stamped: bool, unstamped: u64 },
    Malformed(String),
    NoRdf,
}

impl Running {
    fn read(&self, input: usize, messages: &[Delivery]) -> (Vec<Read>, Arc<Chunk>) {
        let (mut router, mut groups) = (self.windower.router(input), 0);
        let read = |delivery: &Delivery| {
            let Content::Rdf { text, scope } = delivery.content else { return Read::NoRdf };
            let Message { events, is_stamped, unstamped } =
                match message::read(text, delivery.arrived_ms) {
                    Ok(message) => message,
                    Err(cause) => return Read::Malformed(cause),
                };
            let scope = match scope {
                Some(scope) => format!("u{}", scope.replace(|c| !is_name_character(c), "-")),
                None => format!("m{input}-{}", delivery.sequence),
            };
            let route = |(time, quads): (i64, Vec<_>)| {
                quads.into_iter().for_each(|quad| router.add(groups, scoped(quad, &scope)));
                groups += 1;
                (time, groups - 1)
            };
            Read::Events { times: events.into_iter().map(route).collect(), is_stamped, unstamped }
        };
        (messages.iter().map(read).collect(), Arc::new(router.finish()))
    }

    /// Gives the latest pane of its events.
    fn apply(
        &mut self,
        input: usize,
        delivery: &Delivery,
        read: Read,
        chunk: &Arc<Chunk>,
    ) -> Option<i64> {
        let (clock, windower) = (self.windower.inputs[input].1, &mut self.windower);
        match (read, &delivery.content) {
            (Read::Events { times, is_stamped, unstamped }, _) => {
                windower.counts.unstamped += unstamped;
                for &(time, group) in &times {
                    let triples = Some((chunk.clone(), group));
                    windower.add(input, Event { time, is_new: true, triples });
                    windower.inputs[input].1.is_stamped = is_stamped;
                }
                return times
                    .iter()
                    .map(|&(time, _)| windower.program.schedule.pane_of(time))
                    .max();
            }
            (Read::Malformed(cause), _) => {
                windower.counts.malformed += 1;
                let stream = &windower.program.streams[input].name;
                self.trouble =
                    Some(format!("message {} of `{stream}`: {cause}", delivery.sequence));
            }
            (_, Content::Tick) if !clock.is_stamped => windower.advance(input, delivery.arrived_ms),
            (_, Content::End) => windower.end(input),
            _ => {}
        }
        None
    }

    fn release(&mut self) {
        let schedule = &self.windower.program.schedule;
        let needed_from = self.resume_after.map(|after| schedule.start(schedule.end_after(after)));
        let time = needed_from.max(self.windower.lost_before);
        self.trails.iter_mut().for_each(|trail| trail.release_before(time));
    }

    /// Gives up the oldest windows until the rest fit. Were it to wait instead, the events that
    /// would close them could never get in.
    fn shed(&mut self) {
        loop {
            let is_over_memory = self.windower.is_over_memory();
            let over =
                self.trails.iter().filter(|it| is_over_memory || it.held_bytes > it.held_bytes_max);
            let Some(oldest) = over.filter_map(|it| Some(it.marks.front()?.last_pane)).min() else {
                return;
            };
            self.windower.lose_before(oldest + 1);
            self.resume_after = self.resume_after.or(self.windower.done);
            self.release();
        }
    }
}

impl Standing for Running {
    fn share(&mut self, blobs: &dyn Blobs) -> Result<()> {
        let Definition { query, background, .. } = &self.definition;
        let hash = XxHash3_64::oneshot(&codec::encode(&(query, background))?);
        let background = background.as_ref().map(|text| Parcel::of(text, blobs)).transpose()?;
        self.reporter.source = Some(Arc::new(Source { hash, query: query.clone(), background }));
        Ok(())
    }

    fn wants(&self, input: usize) -> bool {
        self.windower.inputs[input].1.is_ended || self.windower.slowest().any(|slow| slow == input)
    }

    fn take(&mut self, input: usize, messages: &[Delivery]) {
        let (reads, chunk) = self.read(input, messages);
        for (delivery, read) in messages.iter().zip(reads) {
            let (counts, clock) = (self.windower.counts, self.windower.inputs[input].1);
            let last_pane = self.apply(input, delivery, read, &chunk);
            let trail = &mut self.trails[input];
            if delivery.sequence < trail.uncounted {
                self.windower.counts = counts;
            }
            self.windower.counts.missing += delivery.sequence.saturating_sub(trail.next);
            trail.add(delivery, clock, last_pane);
        }
    }

    fn settle(&mut self, ask: Ask, emit: Emit) -> Result<()> {
        while let Some(batch) = self.windower.close() {
            let Self { windower, reported, told, trouble, .. } = self;
            self.reporter.run(&batch, ask, &mut |mut result: WindowResult| {
                let end = Some(result.end.as_millisecond());
                if end <= *reported {
                    return Ok(());
                }
                let counts = &mut windower.counts;
                counts.windows += 1;
                if let Some(error) = &result.answer.failure {
                    counts.failed_windows += 1;
                    *trouble = Some(format!("the window that ends at {}: {error}", result.end));
                }
                result.answer.warnings.extend(warnings(*told, *counts, windower.lateness_needed));
                (*reported, *told) = (end, *counts);
                emit(result)
            })?;
            self.resume_after = batch.ends.last().map(|end| end - 1);
        }
        self.release();
        self.shed();
        Ok(())
    }

    fn tick_due(&self) -> Option<(usize, i64)> {
        let clocks = &self.windower.inputs;
        let follows_server = clocks.iter().any(|(_, it)| it.latest.is_some() && !it.is_stamped);
        let input = self.windower.slowest().find(|&it| follows_server && !clocks[it].1.is_stamped);
        input.zip(self.windower.next_closing())
    }

    fn checkpoint(&self) -> Checkpoint {
        let position = |(trail, (_, now)): (&Trail, &(usize, Clock))| {
            let first = trail.marks.front().map(|mark| (mark.sequence, mark.clock_before));
            let (resume, clock) = first.unwrap_or((trail.next, *now));
            Position { resume, clock, uncounted: trail.uncounted }
        };
        Checkpoint {
            resume_after: self.resume_after,
            reported: self.reported,
            lost_before: self.windower.lost_before,
            inputs: self.trails.iter().zip(&self.windower.inputs).map(position).collect(),
            counts: self.windower.counts,
            trouble: self.trouble.clone(),
        }
    }
}
