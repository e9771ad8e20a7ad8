//! Whether a dataset has all that its followers take it to have, and what a crawl must fetch.

use std::sync::Arc;

use crisol_core::Context;
use crisol_days::{self as days, Coverage, Day};
use crisol_gazettes::{DEFAULT, Gazette};
use crisol_messages::crawl::DayStatus;
use crisol_messages::{DatasetKind, DatasetName, Error, ErrorCode, Period, Result};
use crisol_store::{Dataset, Intent};
use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp, ToSpan};

use crate::search::Search;
use crate::state::{State, Upkeep};
use crate::steps::{CrawlOrder, Trouble};

/// A daily crawl asks again for what these days lack. An older hole is no longer news.
const RECENT_DAYS: i32 = 14;
/// In the gazette's time zone. The BOE is out at about half past seven.
const CRAWL_HOUR: i8 = 8;
const CRAWL_AGAIN_AFTER: SignedDuration = SignedDuration::from_hours(1);

pub(crate) struct Health {
    /// `None` if it cannot be opened.
    pub(crate) dataset: Option<Arc<Dataset>>,
    pub(crate) gazette: &'static dyn Gazette,
    pub(crate) upkeep: Upkeep,
    trouble: Trouble,
    /// The first day that anybody has followed it.
    since: Date,
    today: Date,
    is_crawled: bool,
}

fn date_in(gazette: &dyn Gazette, at: Timestamp) -> Result<Date> {
    Ok(at.in_tz(gazette.time_zone()).map_err(Error::internal)?.date())
}

/// The day that an instant belongs to, if days start at some hour of the gazette's time.
pub(crate) fn day_from(hour: i8, gazette: &dyn Gazette, at: Timestamp) -> Result<Date> {
    let local = at.in_tz(gazette.time_zone()).map_err(Error::internal)?;
    Ok(local.date().saturating_sub(i32::from(local.hour() < hour).days()))
}

impl Health {
    pub(crate) fn of(
        context: &Context,
        state: &State,
        name: &DatasetName,
        now: Timestamp,
    ) -> Result<Self> {
        let upkeep = state.header.datasets.get(name).cloned().unwrap_or_default();
        let starts = state.active(name).map(|(_, search)| search.created_at);
        let start = starts.chain(upkeep.daily_since).min().unwrap_or(now);
        let mut health = Self {
            dataset: None,
            gazette: DEFAULT,
            trouble: Trouble { check_failure: upkeep.check_failure.clone(), ..Trouble::default() },
            upkeep,
            since: date_in(DEFAULT, start)?,
            today: date_in(DEFAULT, now)?,
            is_crawled: false,
        };
        let read = context.store.pin(name, Intent::Use).and_then(|it| health.read(it, start, now));
        match read {
            // It says nothing of the dataset.
            Err(error) if error.code == ErrorCode::Unavailable => return Err(error),
            Err(error) => health.trouble.check_failure = Some(error.message),
            Ok(()) => {}
        }
        Ok(health)
    }

    fn read(&mut self, dataset: Arc<Dataset>, start: Timestamp, now: Timestamp) -> Result<()> {
        let coverage = Coverage::read(&dataset)?;
        self.gazette = coverage.gazette;
        self.since = date_in(self.gazette, start)?;
        self.today = date_in(self.gazette, now)?;
        self.is_crawled = coverage.span().is_some();
        self.trouble.days = self.lacking_days(&coverage);
        // Any crawl that has since read today's summary shows that crawling works again.
        if let Some((failed_at, cause)) = &self.upkeep.crawl_failure {
            let days = days::read_year(&dataset, self.today.year())?;
            let is_mended = days.values().any(|day| day.checked_at > Some(*failed_at));
            self.trouble.crawl_failure = (!is_mended).then(|| cause.clone());
        }
        self.dataset = Some(dataset);
        Ok(())
    }

    /// A day that nobody has crawled counts for as long as it has followers. Today may still come.
    fn lacking_days(&self, coverage: &Coverage) -> Vec<Period> {
        let Some(span) = coverage.span() else { return Vec::new() };
        let recent =
            Period { first: self.today.saturating_sub(RECENT_DAYS.days()), last: self.today };
        let first_recent = recent.days().find(|day| coverage.has(*day)).unwrap_or(self.today);
        let followed =
            Period { first: self.since.min(first_recent).max(span.first), last: self.today };
        let is_in =
            |status, day| coverage.runs_of(status).any(|it| it.overlap(Period::of(day)).is_some());
        let is_expected = |day| self.gazette.publisher().is_some_and(|it| it.expects_issue_on(day));
        let lacks = |&day: &Date| {
            let is_past = day < self.today;
            (is_expected(day)
                && (is_in(DayStatus::NotCrawled, day) || (is_past && !coverage.has(day))))
                || (day >= recent.first && is_in(DayStatus::Incomplete, day))
                || (day >= recent.first.max(self.since)
                    && is_past
                    && is_in(DayStatus::NoGazette, day))
        };
        let mut runs: Vec<Period> = Vec::new();
        for day in followed.days().filter(lacks) {
            match runs.last_mut().filter(|run| run.last.tomorrow().ok() == Some(day)) {
                Some(run) => run.last = day,
                None => runs.push(Period::of(day)),
            }
        }
        runs
    }

    /// As opposed to somebody's own files.
    pub(crate) fn is_of_gazette(&self) -> bool {
        let own_name = self.gazette.dataset();
        self.is_crawled
            || self.upkeep.daily_since.is_some()
            || self.dataset.as_ref().is_some_and(|it| it.name().as_str() == own_name)
    }

    pub(crate) fn trouble(&self) -> Option<Trouble> {
        Some(self.trouble.clone()).filter(|trouble| *trouble != Trouble::default())
    }

    pub(crate) fn trouble_of(&self, search: &Search) -> Option<Trouble> {
        match &search.refusal {
            Some(cause) => {
                Some(Trouble { check_failure: Some(cause.clone()), ..self.trouble.clone() })
            }
            None => self.trouble(),
        }
    }

    /// A crawl that failed or was killed is started again after a while.
    pub(crate) fn is_crawl_due(&self, now: Timestamp) -> Result<bool> {
        let Upkeep { daily_since, crawl_started_at, has_crawl_succeeded, .. } = self.upkeep;
        let (Some(_), Some(started)) = (daily_since, crawl_started_at) else {
            return Ok(daily_since.is_some());
        };
        Ok(day_from(CRAWL_HOUR, self.gazette, started)? < day_from(CRAWL_HOUR, self.gazette, now)?
            || (!has_crawl_succeeded && now.duration_since(started) >= CRAWL_AGAIN_AFTER))
    }

    /// `None` for somebody's own files, which a crawl must not add the gazette to.
    pub(crate) fn crawl_order(&self) -> Result<Option<CrawlOrder>> {
        let holds_documents =
            |it: &&Arc<Dataset>| it.manifest().is_some_and(|it| it.kind == DatasetKind::Documents);
        let Some(dataset) = self.dataset.as_ref().filter(holds_documents) else { return Ok(None) };
        if !self.is_of_gazette() {
            return Ok(None);
        }
        let first = match self.trouble.days.first() {
            Some(lacking) => lacking.first,
            None if self.is_crawled => self.today,
            None => self.since.min(self.today),
        };
        // Whoever crawls only some sections goes on with those.
        let mut sections = Default::default();
        let years = Vec::from_iter(dataset.manifest().into_iter().flat_map(days::years));
        for &year in years.iter().rev().take(2).rev() {
            let has_issue = |day: &Day| !day.editions.is_empty();
            let latest = days::read_year(dataset, year)?.into_values().rfind(has_issue);
            sections = latest.map_or(sections, |day| day.sections);
        }
        let period = Period { first, last: self.today };
        Ok(Some(CrawlOrder { gazette: self.gazette.name().to_owned(), period, sections }))
    }
}
