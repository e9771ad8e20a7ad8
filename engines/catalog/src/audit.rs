//! Holding a crawl's record against the documents that are really there.

use std::collections::{BTreeMap, HashSet};

use crisol_core::days::{self, Coverage, Day, Year};
use crisol_messages::ColumnType::{self, List, Text};
use crisol_messages::crawl::{DayStatus, is_settled};
use crisol_messages::{Answer, Column, Error, ErrorCode, Period, Result, Row, Section, Warning};
use crisol_store::{Dataset, Manifest};
use jiff::Timestamp;
use jiff::civil::Date;

/// A longer run of days that were never crawled is one row.
const LISTED_RUN_MAX: usize = 31;

/// The record as it should be.
pub(crate) struct Audit(BTreeMap<i16, Year>);

impl Audit {
    /// `sound` lists only what can be read, and `stored` has the ids in its segments.
    pub(crate) fn of(dataset: &Dataset, sound: &Manifest, stored: &[String]) -> Result<Self> {
        let stored: HashSet<&str> = stored.iter().map(String::as_str).collect();
        let checked = |year| {
            let mut days = days::read_year(dataset, year)?;
            days.values_mut().for_each(|day| day.find_missing(|id| stored.contains(id)));
            Ok((year, days))
        };
        days::years(sound).map(checked).collect::<Result<_>>().map(Self)
    }

    /// For a commit that drops files.
    pub(crate) fn stage(&self, dataset: &Dataset, manifest: &mut Manifest) -> Result<()> {
        let mut coverage = Coverage::default();
        for (&year, days) in &self.0 {
            days::stage_year(dataset, manifest, year, days)?;
            coverage.set_year(year, days);
        }
        coverage.stage(dataset, manifest)
    }

    fn days(&self) -> impl Iterator<Item = &Day> {
        self.0.values().flat_map(Year::values)
    }

    fn day(&self, date: Date) -> Option<&Day> {
        self.0.get(&date.year())?.get(&date)
    }

    /// Adds the gaps to an answer. Gives an error if any is in a day that a crawl asked for.
    pub(crate) fn report(&self, dataset: &str, answer: &mut Answer) -> Result<Option<Error>> {
        let Some(span) = span_of(self.days().map(|day| day.date)) else { return Ok(None) };
        let status = |date| self.day(date).map_or(DayStatus::NotCrawled, Day::status);
        let statuses = Vec::from_iter(span.days().map(|date| (date, status(date))));
        answer.sections.push(DayStatus::tally(statuses.iter().map(|&(_, status)| status)));
        answer.sections.push(self.gaps(&statuses));
        let crawl = |period| format!("crisol crawl {period} --into {dataset}");
        answer.warnings.extend(self.missed_edition());
        if let Some(early) = span_of_early_summaries(self.days())? {
            let message = format!(
                "days in {early} were crawled while an edition could still come; `{}` asks again",
                crawl(early)
            );
            answer.warnings.push(Warning::new("days_unsettled", message));
        }

        let has_gap =
            |day: &&Day| matches!(day.status(), DayStatus::Incomplete | DayStatus::NotCrawled);
        let gaps = || self.days().filter(has_gap).map(|day| day.date);
        Ok(span_of(gaps()).map(|all| {
            let message = format!("`{dataset}` has {} incomplete day(s) in {all}", gaps().count());
            Error::new(ErrorCode::Incomplete, message).hint(format!("run `{}`", crawl(all)))
        }))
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

    /// Issue numbers run through a year, so one that no day between two others has was missed.
    fn missed_edition(&self) -> Option<Warning> {
        let mut missed = Vec::new();
        for days in self.0.values() {
            let read = Vec::from_iter(days.values().filter(|day| day.checked_at.is_some()));
            for run in read.chunk_by(|a, b| a.date.tomorrow().ok() == Some(b.date)) {
                let numbered = run.iter().flat_map(|day| {
                    day.editions.iter().filter_map(|number| Some((number.parse().ok()?, day.date)))
                });
                let mut numbers: Vec<(u32, Date)> = numbered.collect();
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

/// Of dates in order.
fn span_of(mut dates: impl Iterator<Item = Date>) -> Option<Period> {
    let first = dates.next()?;
    Some(Period { first, last: dates.last().unwrap_or(first) })
}

/// The days whose summary was not final when it was read, and would be now.
fn span_of_early_summaries<'a>(days: impl Iterator<Item = &'a Day>) -> Result<Option<Period>> {
    let mut early = Vec::new();
    for (date, checked_at) in days.filter_map(|day| Some((day.date, day.checked_at?))) {
        if !is_settled(date, checked_at)? && is_settled(date, Timestamp::now())? {
            early.push(date);
        }
    }
    Ok(span_of(early.into_iter()))
}
