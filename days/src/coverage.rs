//! The recorded days as a few runs of like days, small enough for every question to read.

use crisol_gazettes::Gazette;
use crisol_messages::ColumnType::{self, Boolean, Integer, Text};
use crisol_messages::crawl::DayStatus;
use crisol_messages::{Column, Error, Period, Result, Row, Scope, Value, Warning};
use crisol_store::{Dataset, Manifest, lists};
use jiff::Timestamp;
use jiff::civil::Date;

use super::{Day, Year, doubtful_days, gazette_of, read_year, years};

const LIST: &str = "coverage";

pub struct Coverage {
    pub gazette: &'static dyn Gazette,
    /// In order. No run crosses a year's end.
    runs: Vec<(Period, DayState)>,
}

/// What an answer needs to know of a day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct DayState {
    /// A day that surely had no gazette counts as complete.
    status: DayStatus,
    /// Its summary was read while it could still grow.
    was_read_early: bool,
    withheld: u64,
    without_xml: u64,
}

impl DayState {
    fn of(day: &Day, is_doubtful: bool, gazette: &'static dyn Gazette) -> Result<Self> {
        let status = match day.status(gazette) {
            DayStatus::NoGazette if !is_doubtful => DayStatus::Complete,
            status => status,
        };
        Ok(Self {
            status,
            was_read_early: day.was_read_early(gazette)?,
            withheld: day.withheld.len() as u64,
            without_xml: day.without_xml.len() as u64,
        })
    }
}

fn columns() -> Vec<Column> {
    Column::list(&[
        ("from", ColumnType::Date),
        ("to", ColumnType::Date),
        ("status", Text),
        ("read_early", Boolean),
        ("withheld", Integer),
        ("without_xml", Integer),
    ])
}

impl Coverage {
    pub fn empty(gazette: &'static dyn Gazette) -> Self {
        Self { gazette, runs: Vec::new() }
    }

    /// Empty for a dataset that no crawl has written to.
    pub fn read(dataset: &Dataset) -> Result<Self> {
        Self::read_as(dataset, gazette_of(dataset.manifest())?)
    }

    /// For a dataset that may have no manifest yet.
    pub fn read_as(dataset: &Dataset, gazette: &'static dyn Gazette) -> Result<Self> {
        let mut runs = Vec::new();
        for row in lists::read(dataset, LIST, &columns())? {
            // The first release kept only the status here, and its days have the rest.
            let Value::Boolean(was_read_early) = row[3] else {
                return Self::derive(dataset, gazette);
            };
            let period = row[0].as_date().zip(row[1].as_date());
            let (first, last) = period.ok_or_else(|| Error::internal("a run has no dates"))?;
            let status = row[2].as_text().unwrap_or_default().parse()?;
            let [withheld, without_xml] = [4, 5].map(|at| row[at].as_integer().unwrap_or(0) as u64);
            let state = DayState { status, was_read_early, withheld, without_xml };
            runs.push((Period { first, last }, state));
        }
        Ok(Self { gazette, runs })
    }

    fn derive(dataset: &Dataset, gazette: &'static dyn Gazette) -> Result<Self> {
        let mut coverage = Self::empty(gazette);
        for year in dataset.manifest().into_iter().flat_map(years) {
            coverage.set_year(year, &read_year(dataset, year)?)?;
        }
        Ok(coverage)
    }

    pub fn stage(&self, dataset: &Dataset, manifest: &mut Manifest) -> Result<()> {
        let row = |(run, state): &(Period, DayState)| -> Row {
            vec![
                run.first.into(),
                run.last.into(),
                state.status.name().into(),
                Value::Boolean(state.was_read_early),
                state.withheld.into(),
                state.without_xml.into(),
            ]
        };
        lists::stage(
            dataset,
            manifest,
            LIST,
            &columns(),
            &Vec::from_iter(self.runs.iter().map(row)),
        )
    }

    pub fn set_year(&mut self, year: i16, days: &Year) -> Result<()> {
        self.runs.retain(|(run, _)| run.first.year() != year);
        let others = self.runs.len();
        let doubtful = doubtful_days(days, self.gazette);
        for (&date, day) in days {
            let state = DayState::of(day, doubtful.contains(&date), self.gazette)?;
            match self.runs[others..].last_mut() {
                Some((run, of)) if *of == state && date.yesterday().ok() == Some(run.last) => {
                    run.last = date
                }
                _ => self.runs.push((Period::of(date), state)),
            }
        }
        self.runs.sort_by_key(|(run, _)| run.first);
        Ok(())
    }

    /// From the first recorded day to the last.
    pub fn span(&self) -> Option<Period> {
        Some(Period { first: self.runs.first()?.0.first, last: self.runs.last()?.0.last })
    }

    pub fn has(&self, date: Date) -> bool {
        let next = self.runs.partition_point(|(run, _)| run.last < date);
        self.runs.get(next).is_some_and(|(run, _)| run.first <= date)
    }

    pub fn runs_of(&self, status: DayStatus) -> impl Iterator<Item = Period> {
        self.runs.iter().filter(move |(_, state)| state.status == status).map(|&(run, _)| run)
    }

    /// The days within its span that are not whole, each run with its status.
    pub fn gaps(&self) -> Vec<(Period, &'static str)> {
        let never_asked =
            self.span().map(|span| span.without(self.runs.iter().map(|&(run, _)| run)));
        let never_asked =
            never_asked.into_iter().flatten().chain(self.runs_of(DayStatus::NotCrawled));
        let with = |status, name| self.runs_of(status).map(move |run| (run, name));
        (never_asked.map(|run| (run, "not_crawled")))
            .chain(with(DayStatus::Incomplete, "incomplete"))
            .chain(with(DayStatus::Partial, "partial"))
            .collect()
    }

    /// The years in which a listed document is not stored.
    pub fn years_with_absences(&self) -> impl Iterator<Item = i16> {
        let lacks = |state: &DayState| state.status == DayStatus::Incomplete || state.withheld > 0;
        self.runs.iter().filter(move |(_, state)| lacks(state)).map(|(run, _)| run.first.year())
    }

    /// What an answer over these days may lack.
    pub fn warnings(&self, scope: &Scope, dataset: &str) -> Result<Vec<Warning>> {
        let Some(span) = self.span() else { return Ok(Vec::new()) };
        let asked = scope.period_within(span);
        let first_day = self.gazette.first_day();
        let last = span.last.max(self.gazette.today()?);
        let possible = asked.overlap(Period { first: first_day, last });
        let runs = Vec::from_iter(
            self.runs.iter().filter_map(|(run, state)| Some((run.overlap(possible?)?, *state))),
        );
        let days = |test: &dyn Fn(&DayState) -> bool| {
            Vec::from_iter(runs.iter().filter(|(_, state)| test(state)).map(|&(run, _)| run))
        };
        let with = |status| days(&|state| state.status == status);

        let mut warnings = Vec::new();
        let mut may_lack = |code, runs: Vec<Period>, trouble: &str| {
            warnings.extend(Period::describe(runs).map(|days| {
                let message = format!(
                    "the answer may lack documents, as `{dataset}` {trouble} {days}; crawl them to \
                     fetch what is missing"
                );
                Warning::new(code, message)
            }));
        };
        let gaps = days(&|it| matches!(it.status, DayStatus::Incomplete | DayStatus::NotCrawled));
        may_lack("incomplete_days", gaps, "is incomplete on");
        may_lack("partial_days", with(DayStatus::Partial), "has only some sections of");
        may_lack(
            "no_gazette_on_weekday",
            with(DayStatus::NoGazette),
            "has only the publisher's word that there was no gazette on",
        );
        may_lack(
            "days_unsettled",
            settled_by_now(days(&|state| state.was_read_early), self.gazette)?,
            "was crawled while another edition could still come for",
        );
        // Somebody who crawls two years and names no period means those two.
        if let Some(possible) = possible.filter(|_| scope.has_period()) {
            may_lack("days_not_crawled", possible.without(days(&|_| true)), "has no crawl of");
        }

        let mut lacks = |code, count: fn(&DayState) -> u64, which: &str| {
            let total: u64 = runs.iter().map(|(run, it)| run.length() as u64 * count(it)).sum();
            warnings.extend(Period::describe(days(&|state| count(state) > 0)).map(|days| {
                Warning::new(code, format!("`{dataset}` lacks {total} {which}, on {days}"))
            }));
        };
        lacks(
            "documents_withheld",
            |state| state.withheld,
            "document(s) that the publisher's robots.txt withholds",
        );
        lacks("items_without_xml", |state| state.without_xml, "item(s) that offer no XML");
        if scope.first_day().unwrap_or(span.first).min(asked.last) < first_day {
            warnings.push(before_archive(first_day));
        }
        Ok(warnings)
    }
}

pub fn before_archive(first_day: Date) -> Warning {
    let message =
        format!("the publisher's archive starts on {first_day}, so no crawl has any earlier day");
    Warning::new("before_archive", message)
}

/// Those of some days whose summaries would be final if they were read now.
fn settled_by_now(runs: Vec<Period>, gazette: &'static dyn Gazette) -> Result<Vec<Period>> {
    let mut settled: Vec<Date> = Vec::new();
    for date in runs.into_iter().flat_map(Period::days) {
        if gazette.is_settled(date, Timestamp::now())? {
            settled.push(date);
        }
    }
    Ok(settled.into_iter().map(Period::of).collect())
}
