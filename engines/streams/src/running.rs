//! A query that runs on a cluster.
//!
//! Its state is never stored. The inputs keep every message from the first that the last window
//! needed, so another node rebuilds the open windows, and that last one for `ISTREAM` and `DSTREAM`.

use std::collections::VecDeque;
use std::sync::Arc;

use crisol_core::continuous::{Ask, Content, ContinuousQueries, Delivery, Emit, RunningQuery};
use crisol_fusion::{Blobs, Parcel};
use crisol_messages::streams::{
    Checkpoint, Clock, Definition, Position, StreamCounts, WindowResult, is_name_character,
};
use crisol_messages::{Result, codec};
use twox_hash::XxHash3_64;

use crate::engine::Source;
use crate::held::HeldMessages;
use crate::input::message::{self, Message};
use crate::input::{Event, Sink, scoped};
use crate::jump::{Dated, Later, Verdict};
use crate::report::{Reporter, warnings};
use crate::route::Chunk;
use crate::window::instant;
use crate::windower::Windower;

pub struct RdfQueries;

impl ContinuousQueries for RdfQueries {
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
    ) -> Result<Box<dyn RunningQuery>> {
        let mut windower = Windower::new(definition, cores)?;
        windower.inputs = checkpoint.inputs.iter().map(|input| input.clock).enumerate().collect();
        for (_, clock) in windower.inputs.iter_mut().filter(|(_, clock)| !clock.is_stamped) {
            // A checkpoint may lack it, and the server's time arrives as it happens.
            clock.arrived = clock.latest;
        }
        (windower.done, windower.lost_before) = (checkpoint.resume_after, checkpoint.lost_before);
        windower.counts = checkpoint.counts;
        let input = |(position, held_bytes_max): (Position, u64)| Input {
            held: HeldMessages::new(held_bytes_max),
            waiting: VecDeque::new(),
            next: position.resume,
            uncounted: position.uncounted,
            unjudged: position.waiting.unwrap_or((position.uncounted, 0)),
        };
        Ok(Box::new(Running {
            definition: definition.clone(),
            reporter: Reporter::new(windower.program.clone()),
            inputs: checkpoint.inputs.into_iter().zip(held_bytes_max).map(input).collect(),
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
    inputs: Vec<Input>,
    resume_after: Option<i64>,
    reported: Option<i64>,
    /// The counts as of the last result's warnings.
    told: StreamCounts,
    trouble: Option<String>,
}

struct Input {
    held: HeldMessages,
    /// The first has an event that waits for later ones to show whether its date is right.
    waiting: VecDeque<Received>,
    next: u64,
    uncounted: u64,
    /// The first event that no node has counted as late or as set aside, if it is.
    unjudged: (u64, usize),
}

/// A message whose triples have gone to the router.
struct Received {
    sequence: u64,
    arrived: i64,
    bytes: u64,
    read: Read,
    chunk: Arc<Chunk>,
    /// How many of its events have been taken or set aside.
    judged: usize,
    /// The input's clock before the first of those.
    clock_before: Option<Clock>,
}

enum Read {
    /// Each has a group of the chunk, from `first_group` on.
    Events {
        times: Vec<i64>,
        first_group: u32,
        is_stamped: bool,
        is_heartbeat: bool,
        unstamped: u64,
    },
    Malformed(String),
    Tick,
    End,
    Overflow,
    Foreign,
}

impl Input {
    fn is_over_its_room(&self) -> bool {
        let waiting_bytes: u64 = self.waiting.iter().map(|message| message.bytes).sum();
        self.held.held_bytes + waiting_bytes > self.held.held_bytes_max
    }

    /// What the waiting messages say of the time. They stay in the input, so only so many can wait.
    fn later(&self, follows_server: bool) -> impl Iterator<Item = Later> {
        let mut bytes = 0;
        self.waiting.iter().flat_map(move |message| {
            let (times, is_end) = match &message.read {
                Read::Events { times, .. } => (&times[..], false),
                Read::Tick if follows_server => (std::slice::from_ref(&message.arrived), false),
                read => (&[][..], matches!(read, Read::End)),
            };
            bytes += message.bytes;
            let is_last = is_end || bytes > self.held.held_bytes_max / 4;
            times.iter().map(|&time| Later::Time(time)).chain(is_last.then_some(Later::Nothing))
        })
    }
}

impl Running {
    fn read(&self, input: usize, messages: &[Delivery]) -> (Vec<Read>, Arc<Chunk>) {
        let (mut router, mut groups) = (self.windower.router(input), 0);
        let read = |delivery: &Delivery| {
            let (text, scope) = match delivery.content {
                Content::Rdf { text, scope } => (text, scope),
                Content::Tick => return Read::Tick,
                Content::End => return Read::End,
                Content::Overflow => return Read::Overflow,
                Content::Foreign => return Read::Foreign,
            };
            let Message { events, is_stamped, unstamped } =
                match message::read(text, delivery.arrived_ms) {
                    Ok(message) => message,
                    Err(cause) => return Read::Malformed(cause),
                };
            let scope = match scope {
                Some(scope) => format!("u{}", scope.replace(|c| !is_name_character(c), "-")),
                None => format!("m{input}-{}", delivery.sequence),
            };
            let first_group = groups;
            let is_heartbeat = events.iter().all(|(_, quads)| quads.is_empty());
            let route = |(time, quads): (i64, Vec<_>)| {
                quads.into_iter().for_each(|quad| router.add(groups, scoped(quad, &scope)));
                groups += 1;
                time
            };
            let times = events.into_iter().map(route).collect();
            Read::Events { times, first_group, is_stamped, is_heartbeat, unstamped }
        };
        (messages.iter().map(read).collect(), Arc::new(router.finish()))
    }

    /// Counts a message that no node has read before.
    fn count(&mut self, input: usize, sequence: u64, read: &Read) {
        let Windower { counts, program, .. } = &mut self.windower;
        let stream = &program.streams[input].name;
        match read {
            Read::Events { times, unstamped, .. } => {
                counts.events += times.len() as u64;
                counts.unstamped += unstamped;
            }
            Read::Malformed(cause) => {
                counts.malformed += 1;
                self.trouble = Some(format!("message {sequence} of `{stream}`: {cause}"));
            }
            Read::Overflow => {
                counts.overflows += 1;
                self.trouble = Some(format!(
                    "`{stream}` was full before message {sequence}: anything then published to it without JetStream was lost"
                ));
            }
            Read::Tick | Read::End | Read::Foreign => {}
        }
    }

    /// Applies the waiting messages in order, until an event must wait for more.
    fn admit(&mut self, input: usize) {
        while let Some(mut message) = self.inputs[input].waiting.pop_front() {
            if !self.admit_events(input, &mut message) {
                return self.inputs[input].waiting.push_front(message);
            }
            match message.read {
                Read::Tick if !self.windower.inputs[input].1.is_stamped => {
                    self.windower.advance(input, message.arrived, Some(message.arrived));
                }
                Read::End => self.windower.end(input),
                _ => {}
            }
            let Input { held, unjudged, .. } = &mut self.inputs[input];
            held.add(message.bytes);
            *unjudged = (message.sequence + 1, 0).max(*unjudged);
        }
    }

    /// False if one of them must wait.
    fn admit_events(&mut self, input: usize, message: &mut Received) -> bool {
        let Received { sequence, arrived, .. } = *message;
        let Read::Events { ref times, first_group, is_stamped, is_heartbeat, .. } = message.read
        else {
            return true;
        };
        let windower = &mut self.windower;
        let state = &mut self.inputs[input];
        let clock_before = *message.clock_before.get_or_insert(windower.inputs[input].1);
        while let Some((&time, rest)) = times[message.judged..].split_first() {
            let clock = windower.inputs[input].1;
            let dated = Dated { time, arrived, is_heartbeat };
            // A first event closes none of its own windows, so waiting costs it nothing. But the
            // server's clock, or another input, may be ready to close them.
            let is_awaited = !is_stamped || windower.inputs.len() > 1;
            let verdict = if clock.latest.is_none() && is_awaited && dated.stands_alone() {
                Verdict::Take
            } else {
                let rest = rest.iter().map(|&time| Later::Time(time));
                let later = rest.chain(state.later(!clock.is_stamped));
                windower.judge(input).verdict(dated, later)
            };
            let triples = Some((message.chunk.clone(), first_group + message.judged as u32));
            let event = Event { time, is_new: true, triples };
            let counts = windower.counts;
            match verdict {
                Verdict::Wait => return false,
                Verdict::Take => {
                    windower.add(input, event, Some(arrived));
                    windower.inputs[input].1.is_stamped = is_stamped;
                    let pane = windower.program.schedule.pane_of(time);
                    state.held.need(sequence, clock_before, pane);
                }
                Verdict::SetAside => windower.set_aside(&event),
            }
            if (sequence, message.judged) < state.unjudged {
                windower.counts = counts;
            } else if verdict == Verdict::SetAside {
                let stream = &windower.program.streams[input].name;
                self.trouble = Some(format!(
                    "message {sequence} of `{stream}`: an event dated {} is far ahead of the others, and was set aside",
                    instant(time)
                ));
            }
            message.judged += 1;
            state.unjudged = state.unjudged.max((sequence, message.judged));
        }
        true
    }

    fn release(&mut self) {
        let schedule = &self.windower.program.schedule;
        let needed_from = self.resume_after.map(|after| schedule.start(schedule.end_after(after)));
        let time = needed_from.max(self.windower.lost_before);
        self.inputs.iter_mut().for_each(|input| input.held.release_before(time));
    }

    /// Gives up the oldest windows until the rest fit. Were it to wait instead, the events that
    /// would close them could never get in.
    fn shed(&mut self) {
        loop {
            let is_over_memory = self.windower.is_over_memory();
            let over = self.inputs.iter().filter(|it| is_over_memory || it.is_over_its_room());
            let Some(oldest) = over.filter_map(|it| Some(it.held.first()?.last_pane)).min() else {
                return;
            };
            self.windower.lose_before(oldest + 1);
            self.resume_after = self.resume_after.or(self.windower.done);
            self.release();
        }
    }
}

impl RunningQuery for Running {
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
            let Delivery { sequence, arrived_ms: arrived, bytes, .. } = *delivery;
            if sequence >= self.inputs[input].uncounted {
                self.count(input, sequence, &read);
            }
            let state = &mut self.inputs[input];
            self.windower.counts.missing += sequence.saturating_sub(state.next);
            state.next = sequence + 1;
            state.uncounted = state.uncounted.max(state.next);
            let chunk = chunk.clone();
            state.waiting.push_back(Received {
                sequence,
                arrived,
                bytes,
                read,
                chunk,
                judged: 0,
                clock_before: None,
            });
        }
        self.admit(input);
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
                result.answer.warnings.extend(warnings(*told, *counts, windower.details));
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
        let position = |(input, &(_, now)): (&Input, &(usize, Clock))| {
            let held = input.held.first().map(|mark| (mark.sequence, mark.clock_before));
            let waiting =
                input.waiting.front().map(|it| (it.sequence, it.clock_before.unwrap_or(now)));
            let (resume, clock) = held.or(waiting).unwrap_or((input.next, now));
            let waiting = Some(input.unjudged).filter(|&it| it != (input.uncounted, 0));
            Position { resume, clock, uncounted: input.uncounted, waiting }
        };
        Checkpoint {
            resume_after: self.resume_after,
            reported: self.reported,
            lost_before: self.windower.lost_before,
            inputs: self.inputs.iter().zip(&self.windower.inputs).map(position).collect(),
            counts: self.windower.counts,
            trouble: self.trouble.clone(),
        }
    }
}
