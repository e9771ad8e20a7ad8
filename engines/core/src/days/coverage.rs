//! The recorded days as a few runs of one status, small enough for every question to read.

use crisol_messages::crawl::{DayStatus, FIRST_DAY};
use crisol_messages::{Column, ColumnType, Error, Period, Result, Row, Scope, Warning, today};
use crisol_store::{Dataset, Manifest};
use jiff::civil::Date;

use super::Year;
use crate::lists;

const LIST: &str = "coverage";

/// In order. No run crosses a year's end, and a day with no gazette counts as complete.
#[derive(Clone, Debug, Default)]
pub struct Coverage(Vec<(Period, DayStatus)>);

fn columns() -> Vec<Column> {
    Column::list(&[
        ("from", ColumnType::Date),
        ("to", ColumnType::Date),
        ("status", ColumnType::Text),
    ])
}

impl Coverage {
    /// Empty for a dataset that no crawl has written to.
    pub fn read(dataset: &Dataset) -> Result<Self> {
        let run = |row: Row| {
            let period = row[0].as_date().zip(row[1].as_date());
            let (first, last) = period.ok_or_else(|| Error::internal("a run has no dates"))?;
            Ok((Period { first, last }, row[2].as_text().unwrap_or_default().parse()?))
        };
        lists::read(dataset, LIST, &columns())?
            .into_iter()
            .map(run)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn stage(&self, dataset: &Dataset, manifest: &mut Manifest) -> Result<()> {
        let row = |(run, status): &(Period, DayStatus)| {
            vec![run.first.into(), run.last.into(), status.name().into()]
        };
        lists::stage(dataset, manifest, LIST, &columns(), &Vec::from_iter(self.0.iter().map(row)))
    }

    pub fn set_year(&mut self, year: i16, days: &Year) {
        self.0.retain(|(run, _)| run.first.year() != year);
        let others = self.0.len();
        for (&date, day) in days {
            let status = match day.status() {
                DayStatus::NoGazette => DayStatus::Complete,
                status => status,
            };
            match self.0[others..].last_mut() {
                Some((run, of)) if *of == status && date.yesterday().ok() == Some(run.last) => {
                    run.last = date
                }
                _ => self.0.push((Period::of(date), status)),
            }
        }
        self.0.sort_by_key(|(run, _)| run.first);
    }

    /// From the first recorded day to the last.
    pub fn span(&self) -> Option<Period> {
        Some(Period { first: self.0.first()?.0.first, last: self.0.last()?.0.last })
    }

    pub fn runs_of(&self, status: DayStatus) -> impl Iterator<Item = Period> {
        self.0.iter().filter(move |(_, of)| *of == status).map(|&(run, _)| run)
    }

    /// What an answer over these days may lack.
    pub fn warnings(&self, scope: &Scope, dataset: &str) -> Result<Vec<Warning>> {
        let Some(span) = self.span() else { return Ok(Vec::new()) };
        // An open end reaches as far as the crawl, unless the period lies wholly beyond that.
        let (from, to) = (scope.from.unwrap_or(FIRST_DAY), scope.to.unwrap_or(Date::MAX));
        let bounds = span.overlap(Period { first: from, last: to });
        let first = scope.from.or(bounds.map(|bounds| bounds.first)).unwrap_or(from).max(FIRST_DAY);
        let last = scope.to.or(bounds.map(|bounds| bounds.last)).unwrap_or(to);
        let last = if last > span.last { last.min(today()?) } else { last };
        let asked = Period { first, last };
        let within = |statuses: &[DayStatus]| -> Vec<Period> {
            let runs = self.0.iter().filter(|(_, status)| statuses.contains(status));
            runs.filter_map(|(run, _)| run.overlap(asked)).collect()
        };
        let warning = |code, runs: Vec<Period>, trouble: &str| {
            let message = format!(
                "the answer may lack documents, as `{dataset}` {trouble} {}; crawl them to fetch \
                 what is missing",
                Period::describe(runs)?
            );
            Some(Warning::new(code, message))
        };
        let gaps = within(&[DayStatus::Incomplete, DayStatus::NotCrawled]);
        let mut warnings = vec![
            warning("incomplete_days", gaps, "is incomplete on"),
            warning("partial_days", within(&[DayStatus::Partial]), "has only some sections of"),
        ];
        // Somebody who crawls two years and names no period means those two.
        if scope.from.is_some() || scope.to.is_some() {
            let holes = holes(asked, within(&DayStatus::ALL));
            warnings.push(warning("days_not_crawled", holes, "has no crawl of"));
        }
        Ok(warnings.into_iter().flatten().collect())
    }
}

/// What is left of a period without some runs within it, which are in order.
fn holes(period: Period, runs: Vec<Period>) -> Vec<Period> {
    let after = |run: &Period| run.last.tomorrow().unwrap_or(Date::MAX);
    let before = |run: &Period| run.first.yesterday().unwrap_or(Date::MIN);
    let firsts = [period.first].into_iter().chain(runs.iter().map(after));
    let lasts = runs.iter().map(before).chain([period.last]);
    let holes = firsts.zip(lasts).map(|(first, last)| Period { first, last });
    holes.filter(|hole| hole.first <= hole.last).collect()
}
