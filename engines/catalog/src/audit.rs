//! Holding a crawl's record against the documents that are really there.

use std::collections::{BTreeMap, HashSet};

use crisol_days as days;
use crisol_days::{Coverage, Day, Year};
use crisol_gazettes::Gazette;
use crisol_messages::ColumnType::{self, List, Text};
use crisol_messages::crawl::DayStatus;
use crisol_messages::{Answer, Column, Error, ErrorCode, Period, Result, Row, Section, Warning};
use crisol_store::{Dataset, Manifest};
use jiff::Timestamp;
use jiff::civil::Date;

/// A longer run of days that were never crawled is one row.
const LISTED_RUN_MAX: usize = 31;

/// The record as it should be.
pub(crate) struct Audit {
    gazette: &'static dyn Gazette,
    years: BTreeMap<i16, Year>,
}

impl Audit {
    /// `sound` lists only what can be read, and `stored` has the ids in its segments.
    pub(crate) fn of(dataset: &Dataset, sound: &Manifest, stored: &[String]) -> Result<Self> {
        let stored: HashSet<&str> = stored.iter().map(String::as_str).collect();
        let checked = |year| {
            let mut days = days::read_year(dataset, year)?;
            days.values_mut().for_each(|day| day.find_missing(|id| stored.contains(id)));
            Ok((year, days))
        };
        let years = days::years(sound).map(checked).collect::<Result<_>>()?;
        Ok(Self { gazette: days::gazette_of(Some(sound))?, years })
    }

    /// For a commit that drops files.
    pub(crate) fn stage(&self, dataset: &Dataset, manifest: &mut Manifest) -> Result<()> {
        let mut coverage = Coverage::empty(self.gazette);
        for (&year, days) in &self.years {
            days::stage_year(dataset, manifest, year, days)?;
            coverage.set_year(year, days)?;
        }
        coverage.stage(dataset, manifest)
    }

    fn days(&self) -> impl Iterator<Item = &Day> {
        self.years.values().flat_map(Year::values)
    }

    fn day(&self, date: Date) -> Option<&Day> {
        self.years.get(&date.year())?.get(&date)
    }

    /// Adds the gaps to an answer. Gives an error if any is in a day that a crawl asked for.
    pub(crate) fn report(&self, dataset: &str, answer: &mut Answer) -> Result<Option<Error>> {
        let Some((first, last)) = self.days().next().zip(self.days().last()) else {
            return Ok(None);
        };
        let span = Period { first: first.date, last: last.date };
        let gazette = self.gazette;
        let first_day = gazette.first_day();
        let status = |date| {
            self.day(date).map_or(DayStatus::unrecorded(date, first_day), |it| it.status(gazette))
        };
        let statuses = Vec::from_iter(span.days().map(|date| (date, status(date))));
        answer.sections.push(DayStatus::tally(statuses.iter().map(|&(_, status)| status)));
        answer.sections.push(self.gaps(&statuses));
        answer.warnings.extend(self.missed_edition());
        let mut warn = |code, dates: Vec<Date>, trouble: &str| {
            let message = describe(dates).map(|days| format!("{trouble} {days}; crawl them"));
            answer.warnings.extend(message.map(|message| Warning::new(code, message)));
        };
        let holes = span.days().filter(|&date| date >= first_day && self.day(date).is_none());
        warn("days_not_crawled", holes.collect(), "between its crawls, none asked for");
        warn(
            "days_unsettled",
            self.read_too_early()?,
            "an edition may have come after the crawl of",
        );
        warn(
            "no_gazette_on_weekday",
            self.years.values().flat_map(|year| days::doubtful_days(year, gazette)).collect(),
            "only the publisher's word says that there was no gazette on",
        );

        let has_gap = |day: &&Day| {
            matches!(day.status(gazette), DayStatus::Incomplete | DayStatus::NotCrawled)
        };
        Ok(describe(self.days().filter(has_gap).map(|day| day.date)).map(|days| {
            Error::new(ErrorCode::Incomplete, format!("`{dataset}` has gaps on {days}"))
                .hint("crawl them to fetch what is missing")
        }))
    }

    /// The days whose summary was not final when it was read, and would be now.
    fn read_too_early(&self) -> Result<Vec<Date>> {
        let mut early = Vec::new();
        for day in self.days() {
            if day.was_read_early(self.gazette)?
                && self.gazette.is_settled(day.date, Timestamp::now())?
            {
                early.push(day.date);
            }
        }
        Ok(early)
    }

    fn gaps(&self, statuses: &[(Date, DayStatus)]) -> Section {
        let row = |first: Date, last: Date, status: DayStatus| -> Row {
            let day = self.day(first).cloned().unwrap_or(Day::not_crawled(first));
            vec![
                first.into(),
                last.into(),
                status.name().into(),
                day.missing.into(),
                day.note.into(),
            ]
        };
        let mut rows = Vec::new();
        for run in statuses.chunk_by(|(_, a), (_, b)| a == b) {
            match run[0] {
                (first, status @ DayStatus::NotCrawled) if run.len() > LISTED_RUN_MAX => {
                    rows.push(row(first, run[run.len() - 1].0, status))
                }
                (_, DayStatus::NotCrawled | DayStatus::Incomplete) => {
                    rows.extend(run.iter().map(|&(date, status)| row(date, date, status)))
                }
                _ => {}
            }
        }
        let (from, to) = (("from", ColumnType::Date), ("to", ColumnType::Date));
        let columns = [from, to, ("status", Text), ("missing", List), ("note", Text)];
        Section { name: "gaps".to_owned(), columns: Column::list(&columns), rows }
    }

    /// Issue numbers run from 1 through a year, so one that no day between two others has was missed.
    fn missed_edition(&self) -> Option<Warning> {
        let mut missed = Vec::new();
        for days in self.years.values() {
            let read = Vec::from_iter(days.values().filter(|day| day.checked_at.is_some()));
            for run in read.chunk_by(|a, b| a.date.tomorrow().ok() == Some(b.date)) {
                let numbered = run.iter().flat_map(|day| {
                    day.editions.iter().filter_map(|number| Some((number.parse().ok()?, day.date)))
                });
                let mut numbers: Vec<(u32, Date)> = numbered.collect();
                numbers.extend((run[0].date.day_of_year() == 1).then_some((0, run[0].date)));
                numbers.sort_unstable();
                let skips = numbers.windows(2).filter(|pair| pair[1].0 - pair[0].0 > 1);
                missed.extend(skips.map(|pair| (pair[0], pair[1])));
            }
        }
        let &((before, first), (after, last)) = missed.first()?;
        let message = format!(
            "the issue numbers skip in {} place(s), first from {before} on {first} to {after} on \
             {last}, so an edition may be missing; crawl those days with --refresh",
            missed.len()
        );
        Some(Warning::new("missed_edition", message))
    }
}

fn describe(dates: impl IntoIterator<Item = Date>) -> Option<String> {
    Period::describe(dates.into_iter().map(Period::of))
}
