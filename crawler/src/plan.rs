//! Which days a crawl must visit, by what the dataset says of them, and how they stand afterwards.

use std::collections::{BTreeMap, HashSet};

use crisol_days::before_archive;
use crisol_days::withheld::Withheld;
use crisol_gazette::Days;
use crisol_messages::crawl::{DayStatus, Item, Sections};
use crisol_messages::{Answer, Column, Error, ErrorCode, Period, Result, Row, Value, Warning};
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};

use crate::{ServiceClient, Settings};

/// How far a crawl that includes today reaches back, for late editions and for missed runs.
const CATCH_UP_DAYS: i32 = 14;

pub(crate) struct CrawlPlan<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) client: &'a ServiceClient,
    period: Period,
    /// In order.
    pub(crate) dates: Vec<Date>,
    /// The days since the last crawl, if it is too long ago to catch up on.
    out_of_reach: Option<Period>,
    /// What `robots.txt` names, if the site has one.
    pub(crate) withheld: Option<Withheld>,
}

/// What the dataset has of a day.
pub(crate) struct RecordedDay {
    status: DayStatus,
    checked_at: Option<Timestamp>,
    sections: Sections,
    pub(crate) has_gazette: bool,
    /// Only the publisher's word says that it had no gazette.
    is_doubtful: bool,
    withheld: Vec<String>,
    items_without_xml: usize,
    stored: HashSet<String>,
}

impl RecordedDay {
    fn from_row(columns: &[Column], mut row: Row) -> Result<(Date, Self)> {
        let mut take = |name: &str| {
            let slot = columns.iter().position(|column| column.name == name);
            slot.and_then(|slot| row.get_mut(slot)).map_or(Value::Null, std::mem::take)
        };
        let known = Self {
            status: take("status").to_string().parse()?,
            checked_at: take("checked_at").as_instant(),
            sections: Sections(take("sections").into_items().into_iter().collect()),
            has_gazette: !take("editions").into_items().is_empty(),
            is_doubtful: take("doubtful") == Value::Boolean(true),
            withheld: take("withheld").into_items(),
            items_without_xml: take("without_xml").into_items().len(),
            stored: take("ids").into_items().into_iter().collect(),
        };
        Ok((take("date").as_date().ok_or_else(|| Error::internal("a day has no date"))?, known))
    }

    fn is_done(&self, date: Date, settings: &Settings) -> Result<bool> {
        let has_all = match self.status {
            DayStatus::Complete | DayStatus::BeforeArchive => true,
            DayStatus::NoGazette => !self.is_doubtful,
            DayStatus::Partial => self.sections.includes_all(&settings.sections),
            DayStatus::Incomplete | DayStatus::NotCrawled => false,
        };
        Ok(has_all
            && self.checked_at.map_or(Ok(false), |at| settings.gazette.is_settled(date, at))?)
    }
}

impl<'a> CrawlPlan<'a> {
    pub(crate) async fn new(
        settings: &'a Settings,
        client: &'a ServiceClient,
        period: Period,
        withheld: Option<Withheld>,
    ) -> Result<Self> {
        let today = settings.gazette.today()?;
        let mut plan =
            Self { settings, client, period, dates: Vec::new(), out_of_reach: None, withheld };
        let recent = today.saturating_sub(CATCH_UP_DAYS.days());
        let first = if period.last == today { period.first.min(recent) } else { period.first };
        let known = plan.known(Some(Period { first, ..period }), false).await?;

        let crawled = known.iter().find(|(_, known)| known.status != DayStatus::NotCrawled);
        plan.period.first = crawled.map_or(period.first, |(&date, _)| date.min(period.first));
        if crawled.is_none() && period.last == today {
            let last_crawled = plan.known(None, false).await?.into_keys().next_back();
            plan.out_of_reach = last_crawled.map(|last| Period {
                first: last.saturating_add(1.day()),
                last: period.first.saturating_sub(1.day()),
            });
        }
        for date in plan.period.days() {
            let known = known.get(&date).filter(|known| !plan.releases_any_of(known));
            let is_done = known.map(|known| known.is_done(date, settings));
            if plan.refreshes(date) || is_done.transpose()? != Some(true) {
                plan.dates.push(date);
            }
        }
        Ok(plan)
    }

    /// Whether a document that was withheld may now be fetched.
    fn releases_any_of(&self, known: &RecordedDay) -> bool {
        self.withheld.as_ref().is_some_and(|now| known.withheld.iter().any(|id| !now.contains(id)))
    }

    fn refreshes(&self, date: Date) -> bool {
        self.settings.refresh && date >= self.settings.period.first
    }

    pub(crate) fn wants(&self, date: Date, item: &Item, known: Option<&RecordedDay>) -> bool {
        let is_stored = known.is_some_and(|known| known.stored.contains(&item.id));
        let is_withheld = self.withheld.as_ref().is_some_and(|ids| ids.contains(&item.id));
        item.has_xml
            && !is_withheld
            && self.settings.sections.includes(&item.section)
            && (self.refreshes(date) || !is_stored)
    }

    /// Without a period, every recorded day. Nothing, if there is no such dataset or no record yet.
    pub(crate) async fn known(
        &self,
        period: Option<Period>,
        ids: bool,
    ) -> Result<BTreeMap<Date, RecordedDay>> {
        let days = Days {
            dataset: self.settings.dataset.clone(),
            period: period.map(|it| it.to_string()),
            ids,
        };
        match self.client.ask(days.into()).await {
            Err(error) if error.code == ErrorCode::UnknownDataset => Ok(BTreeMap::new()),
            Err(error) if error.code == ErrorCode::BadRequest && period.is_none() => {
                Ok(BTreeMap::new())
            }
            Err(error) => Err(error),
            Ok((answer, rows)) => {
                rows.into_iter().map(|row| RecordedDay::from_row(&answer.columns, row)).collect()
            }
        }
    }

    /// Adds how the days stand, as the dataset tells it, and fails the answer if there are gaps.
    pub(crate) async fn conclude(&self, answer: &mut Answer) -> Result<()> {
        let known = self.known(Some(self.period), false).await?;
        let first_day = self.settings.publisher.first_day();
        let status =
            |date| known.get(&date).map_or(DayStatus::unrecorded(date, first_day), |it| it.status);
        let asked =
            Period { first: self.period.first.min(self.settings.period.first), ..self.period };
        answer.sections.push(DayStatus::tally(asked.days().map(status)));
        answer.warnings.extend((asked.first < first_day).then(|| before_archive(first_day)));

        let is_gap =
            |date: &Date| matches!(status(*date), DayStatus::Incomplete | DayStatus::NotCrawled);
        let gaps = Period::describe(self.period.days().filter(is_gap).map(Period::of));
        // What is missing from other sections is not this crawl's to fetch.
        let has_failed =
            !answer.refused.is_empty() || (gaps.is_some() && self.settings.sections.is_all());
        if has_failed && answer.failure.is_none() {
            let on = gaps.map(|days| format!(", and leaves gaps on {days}")).unwrap_or_default();
            let error = Error::new(
                ErrorCode::Incomplete,
                format!("the crawl could not fetch everything{on}"),
            );
            answer.failure = Some(error.hint(self.settings.how_to_go_on()));
        } else if let (Some(days), None) = (gaps, &answer.failure) {
            let message =
                format!("other sections lack documents on {days}; crawl without --section");
            answer.warnings.push(Warning::new("incomplete_days", message));
        }
        answer.warnings.extend(self.doubts(&known).into_iter().flatten());
        Ok(())
    }

    /// What is no failure, and yet leaves the user with less than they may think.
    fn doubts(&self, known: &BTreeMap<Date, RecordedDay>) -> [Option<Warning>; 4] {
        let visited = || self.dates.iter().filter_map(|date| Some((*date, known.get(date)?)));
        let days = |test: fn(&RecordedDay) -> bool| {
            let found = visited().filter(|(_, known)| test(known));
            Period::describe(found.map(|(date, _)| Period::of(date)))
        };
        let withheld: usize = visited().map(|(_, known)| known.withheld.len()).sum();
        let items: usize = visited().map(|(_, known)| known.items_without_xml).sum();
        [
            days(|known| !known.withheld.is_empty()).map(|days| {
                let message = format!(
                    "{withheld} document(s) are withheld by the publisher's robots.txt, and were not \
                     fetched, on {days}"
                );
                Warning::new("documents_withheld", message)
            }),
            days(|known| known.is_doubtful).map(|days| {
                let explained = self.settings.publisher.explain_no_issue(&days);
                let message = format!("{explained}, and the next crawl of those days asks again");
                Warning::new("no_gazette_on_weekday", message)
            }),
            days(|known| known.items_without_xml > 0).map(|days| {
                let message = format!("{items} item(s) offer no XML, and are left out, on {days}");
                Warning::new("items_without_xml", message)
            }),
            Period::describe(self.out_of_reach).map(|days| {
                let message =
                    format!("since the last crawl, none has asked for {days}; crawl them");
                Warning::new("days_not_crawled", message)
            }),
        ]
    }
}

/// A year or a month may be the current one, or the archive's first.
pub(crate) fn possible_part(settings: &Settings) -> Result<Period> {
    let asked = settings.period;
    let first_day = settings.publisher.first_day();
    let today = settings.gazette.today()?;
    if asked.first > today {
        return Err(Error::bad_request(format!("{} is in the future", asked.first))
            .hint(format!("today is {today} in {}", settings.gazette.time_zone())));
    }
    asked.overlap(Period { first: first_day, last: today }).ok_or_else(|| {
        Error::bad_request(format!("the publisher's archive has no day before {first_day}"))
            .hint("choose a later period")
    })
}
