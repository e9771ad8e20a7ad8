//! Gathering what is fetched, and storing it while more comes.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use crisol_gazettes::Oddity;
use crisol_ingest::{Files, Ingest};
use crisol_messages::crawl::{CrawlBatch, Found, Visit};
use crisol_messages::{Answer, Changes, DatasetKind, Error, Period, Result, Warning};
use futures_util::FutureExt;
use futures_util::future::{Fuse, FusedFuture};
use jiff::Timestamp;
use jiff::civil::Date;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use crate::fetch::Event;
use crate::plan::CrawlPlan;

/// With the time that a write takes, this is what a `kill -9` can lose.
const WRITE_EVERY: Duration = Duration::from_secs(3);
/// Two full segments. Fetching waits while this much is held for the next write.
const HELD_BYTES_MAX: usize = 90 << 20;

#[derive(Default)]
pub struct CrawlProgress {
    /// The latest day whose summary was asked for.
    pub date: Option<Date>,
    pub days_reached: u64,
    pub days: u64,
    pub documents: u64,
    pub failures: u64,
    /// Those that have ended, well or not.
    pub requests: u64,
    /// Those of the days reached.
    requests_known: u64,
}

impl CrawlProgress {
    /// If the days to come are like those so far.
    pub fn requests_expected(&self) -> u64 {
        self.requests_known.max(1) * self.days / self.days_reached.max(1)
    }
}

#[derive(Default)]
struct CrawlState {
    batch: CrawlBatch,
    held_bytes: usize,
    /// How many documents of each day have each.
    oddities: BTreeMap<Oddity, BTreeMap<Date, u64>>,
    progress: CrawlProgress,
    answer: Answer,
}

impl CrawlState {
    fn record(&mut self, event: Event) {
        let progress = &mut self.progress;
        progress.requests += u64::from(!matches!(event, Event::ListFailed(_)));
        match event {
            Event::Day(visit, documents) => {
                (progress.date, progress.days_reached) =
                    (Some(visit.date), progress.days_reached + 1);
                progress.requests_known += 1 + documents as u64;
                self.batch.notes.visits.push(visit);
            }
            Event::Document(download, date, oddities) => {
                for oddity in oddities {
                    *self.oddities.entry(oddity).or_default().entry(date).or_default() += 1;
                }
                progress.documents += 1;
                self.held_bytes += download.xml.len();
                self.batch.documents.push(download);
            }
            Event::ListFailed(refusal) | Event::DocumentFailed(refusal) => {
                progress.failures += 1;
                self.answer.refused.push(refusal);
            }
        }
    }

    fn is_empty(&self) -> bool {
        let CrawlBatch { documents, notes, .. } = &self.batch;
        documents.is_empty() && notes.visits.is_empty() && notes.withheld.is_none()
    }

    fn count(&mut self, written: Answer) {
        let (total, new) =
            (self.answer.changes.get_or_insert_default(), written.changes.unwrap_or_default());
        total.added += new.added;
        total.replaced += new.replaced;
        total.unchanged += new.unchanged;
        self.answer.refused.extend(written.refused);
        self.answer.warnings.extend(written.warnings);
    }

    fn into_answer(mut self) -> Answer {
        for (oddity, counts) in self.oddities {
            let (code, what) = match oddity {
                Oddity::NoText => (
                    "documents_without_text",
                    "have no text in their XML, so a search sees only their titles",
                ),
                Oddity::OtherDate => (
                    "documents_misdated",
                    "bear another date or none, and --from and --to go by that",
                ),
            };
            let days = Period::describe(counts.keys().copied().map(Period::of)).unwrap_or_default();
            let message = format!(
                "{} document(s) {what}; they are listed on {days}",
                counts.values().sum::<u64>()
            );
            self.answer.warnings.push(Warning::new(code, message));
        }
        self.answer
    }
}

/// Runs until `fetching` has ended, perhaps with why it did so early, and all of it is stored.
pub(crate) async fn gather(
    plan: &CrawlPlan<'_>,
    fetching: impl Future<Output = Option<Error>>,
    mut events: mpsc::Receiver<Event>,
    mut on_progress: impl FnMut(&CrawlProgress),
) -> Result<Answer> {
    let mut state = CrawlState::default();
    (state.answer.changes, state.progress.days) =
        (Some(Changes::default()), plan.dates.len() as u64);
    // The first write records every day as owed, so that a crawl cut short leaves them as gaps.
    let owed = |&date| Visit { date, at: Timestamp::now(), found: Found::Nothing };
    state.batch.notes.visits.extend(plan.dates.iter().map(owed));
    state.batch.notes.withheld.clone_from(&plan.withheld);

    let (mut fetching, mut writing) = (pin!(fetching.fuse()), pin!(Fuse::terminated()));
    let (mut due, mut has_more) = (Instant::now() + WRITE_EVERY, true);
    loop {
        let is_full = state.held_bytes >= HELD_BYTES_MAX;
        let can_write = writing.is_terminated() && !state.is_empty();
        if can_write && (is_full || !has_more || Instant::now() >= due) {
            let site = plan.settings.base_url.to_string();
            state.batch.notes.gazette = Some(plan.settings.gazette.name().to_owned());
            let files = Files::Crawled(CrawlBatch { site, ..std::mem::take(&mut state.batch) });
            let ingest = Ingest {
                dataset: plan.settings.dataset.clone(),
                kind: DatasetKind::Documents,
                files,
                table: Default::default(),
            };
            writing.set(plan.client.ask(ingest.into()).fuse());
            (due, state.held_bytes) = (Instant::now() + WRITE_EVERY, 0);
            continue;
        }
        tokio::select! {
            cause = &mut fetching, if !fetching.is_terminated() => state.answer.failure = cause,
            event = events.recv(), if has_more && !is_full => match event {
                Some(event) => {
                    state.record(event);
                    on_progress(&state.progress);
                }
                None => has_more = false,
            },
            written = &mut writing, if !writing.is_terminated() => state.count(written?.0),
            () = sleep_until(due), if can_write => {}
            else => return Ok(state.into_answer()),
        }
    }
}
