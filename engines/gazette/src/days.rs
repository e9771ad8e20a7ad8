//! `days`: a crawl's record, a row for each day. A crawl asks it to learn what is missing.

use std::collections::{BTreeMap, BTreeSet};

use crisol_core::{Analysis, Claim, Context, Engine, Round, Stop, segment_units};
use crisol_days as days;
use crisol_days::{Coverage, Day};
use crisol_gazettes::document::Field;
use crisol_messages::ColumnType::{self, Boolean, Instant, Integer, List, Text};
use crisol_messages::crawl::DayStatus;
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{
    Answer, Column, DatasetKind, Endpoint, Error, ErrorCode, Payload, Period, Question, Result,
    Row, Value,
};
use crisol_store::{Dataset, Intent, SegmentInfo, columns};
use jiff::civil::Date;

use crate::request::Days;

/// Every id of the period is in memory at once.
const DAYS_WITH_IDS_MAX: usize = 366;

pub struct DaysEngine;

impl Engine for DaysEngine {
    fn name(&self) -> &'static str {
        "days"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::of::<Days>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let Days { dataset, .. } = question.get()?;
        Some(vec![(dataset.clone(), Intent::Use)])
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Documents
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let question = question.claimed::<Days>()?;
        let dataset = context.dataset()?;
        let period = period(question, dataset)?;
        if question.ids && period.length() > DAYS_WITH_IDS_MAX {
            let message = format!("--ids is for {DAYS_WITH_IDS_MAX} days at most");
            return Err(Error::new(ErrorCode::TooLarge, message).hint("ask for a year at a time"));
        }
        let units = if question.ids { segment_units(dataset, |info| info) } else { Vec::new() };
        let step = Payload::new((period, question.ids));
        Ok(Plan { step, units, activity: "listing".to_owned() })
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let (period, with_ids): (Period, bool) = step.take()?;
        Ok(Box::new(Listing { context, dates: period.days().collect(), with_ids }))
    }
}

fn period(question: &Days, dataset: &Dataset) -> Result<Period> {
    let zone = days::gazette_of(dataset.manifest())?.time_zone();
    let typed =
        question.period.as_deref().map(|typed| Period::range_in(typed, zone)).transpose()?;
    let period = typed.or(Coverage::read(dataset)?.span());
    let period = period.ok_or_else(|| {
        Error::bad_request(format!("nothing has been crawled into `{}`", dataset.name()))
            .hint("`crisol crawl` makes the record of days")
    })?;
    let today = days::gazette_of(dataset.manifest())?.today()?;
    period.overlap(Period { first: Date::MIN, last: today }).ok_or_else(|| {
        Error::bad_request(format!("no day of {period} can have been crawled"))
            .hint(format!("ask for days up to {today}"))
    })
}

fn may_hold(segment: &SegmentInfo, dates: &BTreeSet<Date>) -> bool {
    let range = segment.keys.date.as_ref();
    range.is_some_and(|range| dates.range(range.min..=range.max).next().is_some())
}

/// A segment's documents that bear one of some dates.
pub(crate) fn ids_by_day(
    dataset: &Dataset,
    segment: &SegmentInfo,
    dates: &BTreeSet<Date>,
) -> Result<Vec<(Date, String)>> {
    if !may_hold(segment, dates) {
        return Ok(Vec::new());
    }
    let names = [Field::Date.name(), Field::Id.name()];
    let rows = columns::rows(&dataset.open_segment(segment)?.read(&names, None)?, &names, None)?;
    let dated = rows.iter().filter_map(|row| Some((row[0].as_date()?, row[1].to_string())));
    Ok(dated.filter(|(date, _)| dates.contains(date)).collect())
}

struct Listing {
    context: Context,
    dates: BTreeSet<Date>,
    with_ids: bool,
}

fn row(day: Day, status: DayStatus, is_doubtful: bool) -> Row {
    vec![
        day.date.into(),
        status.name().into(),
        day.editions.into(),
        day.ids.len().into(),
        day.missing.into(),
        day.without_xml.into(),
        Vec::from_iter(day.sections.0).into(),
        day.checked_at.into(),
        day.note.into(),
        day.withheld.into(),
        Value::Boolean(is_doubtful),
    ]
}

impl Analysis for Listing {
    type Work = SegmentInfo;
    type Partial = Vec<(Date, String)>;

    fn is_needed(&self, segment: &SegmentInfo) -> bool {
        may_hold(segment, &self.dates)
    }

    fn scan(&self, segment: SegmentInfo, _: &Stop) -> Result<Self::Partial> {
        ids_by_day(self.context.dataset()?, &segment, &self.dates)
    }

    fn empty(&self) -> Self::Partial {
        Vec::new()
    }

    fn fuse(&self, left: &mut Self::Partial, right: Self::Partial) -> Result<()> {
        left.extend(right);
        Ok(())
    }

    fn finish(&self, mut stored: Self::Partial) -> Result<Outcome> {
        stored.sort_unstable();
        let mut ids: BTreeMap<Date, Vec<String>> = BTreeMap::new();
        stored.into_iter().for_each(|(date, id)| ids.entry(date).or_default().push(id));

        let gazette = days::gazette_of(self.context.dataset()?.manifest())?;
        let (mut rows, dates) = (Vec::new(), Vec::from_iter(&self.dates));
        for dates in dates.chunk_by(|a, b| a.year() == b.year()) {
            let mut year = days::read_year(self.context.dataset()?, dates[0].year())?;
            let doubtful = days::doubtful_days(&year, gazette);
            for &date in dates {
                let day = year.remove(date).unwrap_or(Day::not_crawled(*date));
                let status = day.status(gazette);
                let mut row = row(day, status, doubtful.contains(date));
                row.extend(
                    self.with_ids.then(|| Value::from(ids.remove(date).unwrap_or_default())),
                );
                rows.push(row);
            }
        }
        let mut columns = Column::list(&[
            ("date", ColumnType::Date),
            ("status", Text),
            ("editions", List),
            ("listed", Integer),
            ("missing", List),
            ("without_xml", List),
            ("sections", List),
            ("checked_at", Instant),
            ("note", Text),
            ("withheld", List),
            ("doubtful", Boolean),
        ]);
        columns.extend(self.with_ids.then(|| Column::new("ids", List)));
        let searched = rows.len() as u64;
        Ok(Outcome::Answer(Box::new(Answer { searched, ..Answer::table(columns, rows) })))
    }
}
