//! What every format's reader hands its events to, and tells of those that it cannot read.

use std::fmt::Display;

use arrow_array::RecordBatch;
use crisol_fusion::Tally;
use crisol_inputs::InputFile;
use crisol_messages::{Error, Reading, Result, Warning};
use jiff::Timestamp;

use super::clock::Clock;
use crate::event::{BatchBuilder, Draft, Slot};
use crate::rules::channel_of_provider;
use crate::segments::ROW_OVERHEAD_BYTES;

/// How events are gathered into batches.
#[derive(Clone, Copy)]
pub(crate) struct Batching {
    pub(crate) bytes_max: usize,
    pub(crate) added_at: Option<Timestamp>,
}

impl Batching {
    /// Small enough to be in the processor's cache still when they are checked.
    pub(crate) const CHECKED: Self = Self { bytes_max: 2 << 20, added_at: None };
}

/// For one file.
pub(super) struct EventSink<'a> {
    pub(super) draft: Draft,
    pub(super) clock: Clock,
    pub(super) reading: &'a Reading,
    pub(super) batching: Batching,
    /// Set for an export that has messages in place of named fields.
    pub(super) lacks_fields: bool,
    file: &'a InputFile,
    source: String,
    builder: &'a mut BatchBuilder,
    visit: &'a mut dyn FnMut(RecordBatch) -> Result<()>,
    /// An error of `visit` is the job's, and not the file's.
    failure: Option<Error>,
    events: u64,
    lost: u64,
    is_estimate: bool,
    first_loss: Option<String>,
    doubt: Option<String>,
}

impl<'a> EventSink<'a> {
    pub(super) fn new(
        file: &'a InputFile,
        reading: &'a Reading,
        batching: Batching,
        builder: &'a mut BatchBuilder,
        visit: &'a mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<Self> {
        builder.start_file();
        Ok(Self {
            draft: Draft::default(),
            clock: Clock::new(reading)?,
            reading,
            batching,
            file,
            source: file.path.display().to_string(),
            builder,
            visit,
            lacks_fields: false,
            failure: None,
            events: 0,
            lost: 0,
            is_estimate: false,
            first_loss: None,
            doubt: None,
        })
    }

    /// Takes the draft. The inner error says why it is no event.
    pub(super) fn accept(&mut self) -> Result<Result<(), String>> {
        let time = match self.clock.read(self.draft.get(Slot::Time)) {
            Ok(time) => time,
            Err(cause) => return Ok(Err(cause)),
        };
        let id = self.draft.get(Slot::EventId);
        if id.parse::<u32>().is_err() {
            return Ok(Err(format!("its event id, `{id:.60}`, is not a number")));
        }
        if self.draft.get(Slot::Channel).is_empty() {
            let implied = channel_of_provider(self.draft.get(Slot::Provider));
            self.draft
                .set(Slot::Channel, self.reading.channel.as_deref().or(implied).unwrap_or(""));
        }
        self.builder.push(&self.draft, time, &self.source);
        self.events += 1;
        if self.builder.text_bytes() + self.builder.rows() * ROW_OVERHEAD_BYTES
            >= self.batching.bytes_max
        {
            let batch = self.builder.take()?;
            self.hand_on(batch)?;
        }
        Ok(Ok(()))
    }

    pub(super) fn accept_batch(&mut self, batch: RecordBatch) -> Result<()> {
        self.events += batch.num_rows() as u64;
        self.hand_on(batch)
    }

    fn hand_on(&mut self, batch: RecordBatch) -> Result<()> {
        (self.visit)(batch).inspect_err(|error| self.failure = Some(error.clone()))
    }

    pub(super) fn lose(&mut self, events: u64, cause: impl Display) {
        self.lost += events;
        self.first_loss.get_or_insert_with(|| format!("{cause:.300}"));
    }

    pub(super) fn lose_about(&mut self, events: u64, cause: impl Display) {
        self.is_estimate = true;
        self.lose(events, cause);
    }

    /// Its events were read, but may not be as they were written.
    pub(super) fn doubt(&mut self, cause: impl Display) {
        self.doubt.get_or_insert_with(|| cause.to_string());
    }

    /// How many events the file had, or `None` if it is refused.
    pub(super) fn close(self, read: Result<()>, tally: &mut Tally) -> Result<Option<u64>> {
        let Self { file, source, events, lost, .. } = self;
        self.failure.map_or(Ok(()), Err)?;
        let place = match file.part {
            Some(part) => format!("{source}, in its part from byte {}", part.start),
            None => source.clone(),
        };
        match (read, self.first_loss) {
            (Err(error), _) => {
                tally.refused.insert(file.refusal(error));
                return Ok(None);
            }
            (Ok(()), Some(cause)) if events == 0 && file.part.is_none() => {
                tally.refused.insert(file.refusal(format_args!("no event can be read: {cause}")));
                return Ok(None);
            }
            (Ok(()), Some(cause)) => {
                let about = if self.is_estimate { "about " } else { "" };
                let message = format!(
                    "{place}: {about}{lost} event(s) are lost, and {events} were read: {cause}"
                );
                tally.warnings.insert(Warning::new("events_lost", message));
                tally.count("events_lost", lost);
            }
            (Ok(()), None) => {}
        }
        let doubt =
            self.doubt.map(|cause| Warning::new("events_doubtful", format!("{place}: {cause}")));
        tally.warnings.extend(doubt);
        if self.clock.has_assumed_utc {
            let message = format!(
                "{source} has times with no zone, which were taken as UTC; --time-zone names theirs, \
                 and makes them other events than any that are stored already"
            );
            tally.warnings.insert(Warning::new("time_zone_assumed", message));
        }
        if self.lacks_fields {
            let message = format!(
                "{source} has messages in place of the named fields that most rules ask for; \
                 prefer .evtx or XML"
            );
            tally.warnings.insert(Warning::new("messages_only", message));
        }
        Ok(Some(events))
    }
}

/// Which line of a text each place is on, for places that ascend.
#[derive(Default)]
pub(super) struct LineCounter {
    place: usize,
    ends: usize,
}

impl LineCounter {
    pub(super) fn at(&mut self, text: &str, place: usize) -> usize {
        let place = place.clamp(self.place, text.len());
        self.ends += memchr::memchr_iter(b'\n', &text.as_bytes()[self.place..place]).count();
        self.place = place;
        self.ends + 1
    }
}
