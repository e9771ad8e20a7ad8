//! What is recorded of one day.

use std::collections::{BTreeMap, BTreeSet};

use crisol_gazettes::Gazette;
use crisol_messages::crawl::{DayStatus, Found, Sections, Summary, Visit};
use crisol_messages::{Column, ColumnType, Error, Result, Row, Value};
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::withheld::Withheld;

/// The recorded days of one year.
pub type Year = BTreeMap<Date, Day>;

/// An export's record holds it as JSON: add fields, never rename one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Day {
    pub date: Date,
    /// When its summary was last read.
    pub checked_at: Option<Timestamp>,
    pub editions: Vec<String>,
    /// Those of every crawl so far.
    pub sections: Sections,
    /// The items of those sections that offer XML.
    pub ids: Vec<String>,
    /// Those of `ids` that are neither stored nor withheld.
    pub missing: Vec<String>,
    /// Those of `ids` that are not stored, and that the publisher asks crawlers to leave alone.
    pub withheld: Vec<String>,
    pub without_xml: Vec<String>,
    /// How many items other sections have.
    pub left_out: u64,
    /// Why its summary has never been read.
    pub note: Option<String>,
}

impl Day {
    pub fn not_crawled(date: Date) -> Self {
        let (checked_at, editions, sections, ids, missing, without_xml, left_out, note) =
            Default::default();
        let withheld = Vec::new();
        Self {
            date,
            checked_at,
            editions,
            sections,
            ids,
            missing,
            withheld,
            without_xml,
            left_out,
            note,
        }
    }

    /// Whether its summary was read while another edition could still come.
    pub fn was_read_early(&self, gazette: &'static dyn Gazette) -> Result<bool> {
        self.checked_at.map_or(Ok(false), |at| Ok(!gazette.is_settled(self.date, at)?))
    }

    pub fn status(&self, gazette: &'static dyn Gazette) -> DayStatus {
        match self.checked_at {
            _ if self.date < gazette.first_day() && !self.has_gazette() => DayStatus::BeforeArchive,
            None if self.note.is_none() => DayStatus::NotCrawled,
            None => DayStatus::Incomplete,
            Some(_) if self.editions.is_empty() => DayStatus::NoGazette,
            Some(_) if !self.missing.is_empty() => DayStatus::Incomplete,
            Some(_) if self.left_out > 0 => DayStatus::Partial,
            Some(_) => DayStatus::Complete,
        }
    }

    /// A visit that learns less than is known changes nothing. [`Self::withhold`] must follow.
    pub fn take(&mut self, visit: &Visit, is_stored: impl Fn(&str) -> bool) {
        match &visit.found {
            Found::Nothing => {}
            Found::Failure(cause) => self.note = self.checked_at.is_none().then(|| cause.clone()),
            Found::Summary(summary, _) if summary.editions.is_empty() && self.has_gazette() => {}
            Found::Summary(summary, sections) => {
                self.list(summary, sections);
                (self.checked_at, self.note) = (Some(visit.at), None);
                self.find_missing(is_stored);
            }
        }
    }

    pub fn find_missing(&mut self, is_stored: impl Fn(&str) -> bool) {
        let absent = self.ids.iter().filter(|id| !is_stored(id)).cloned();
        (self.withheld, self.missing) = absent.partition(|id| self.withheld.contains(id));
    }

    /// Sorts what is not stored into what is withheld and what is missing.
    pub fn withhold(&mut self, withheld: &Withheld) {
        let absent = BTreeSet::from_iter(self.missing.iter().chain(&self.withheld));
        if absent.is_empty() {
            return;
        }
        let in_order = self.ids.iter().filter(|id| absent.contains(id)).cloned();
        (self.withheld, self.missing) = in_order.partition(|id| withheld.contains(id));
    }

    fn issue_numbers(&self) -> impl Iterator<Item = u32> {
        self.editions.iter().filter_map(|number| number.parse().ok())
    }

    fn has_gazette(&self) -> bool {
        !self.editions.is_empty()
    }

    fn list(&mut self, summary: &Summary, sections: &Sections) {
        let sections =
            if self.has_gazette() { self.sections.union(sections) } else { sections.clone() };
        let wanted = || summary.items.iter().filter(|item| sections.includes(&item.section));
        let ids = |has_xml: bool| {
            wanted().filter(|item| item.has_xml == has_xml).map(|item| item.id.clone()).collect()
        };
        (self.ids, self.without_xml) = (ids(true), ids(false));
        self.left_out = (summary.items.len() - wanted().count()) as u64;
        (self.editions, self.sections) = (summary.editions.clone(), sections);
    }

    /// A stored format.
    pub(super) fn columns() -> Vec<Column> {
        use ColumnType::{Date, Instant, Integer, List, Text};
        Column::list(&[
            ("date", Date),
            ("status", Text),
            ("checked_at", Instant),
            ("editions", List),
            ("sections", List),
            ("ids", List),
            ("missing", List),
            ("without_xml", List),
            ("left_out", Integer),
            ("note", Text),
            ("withheld", List),
        ])
    }

    pub(super) fn to_row(&self, gazette: &'static dyn Gazette) -> Row {
        vec![
            self.date.into(),
            self.status(gazette).name().into(),
            self.checked_at.into(),
            self.editions.clone().into(),
            Vec::from_iter(self.sections.0.iter().cloned()).into(),
            self.ids.clone().into(),
            self.missing.clone().into(),
            self.without_xml.clone().into(),
            self.left_out.into(),
            self.note.clone().into(),
            self.withheld.clone().into(),
        ]
    }

    pub(super) fn from_row(row: Row) -> Result<Self> {
        let misfit = || Error::internal("a recorded day has other columns");
        let [
            date,
            _,
            checked_at,
            editions,
            sections,
            ids,
            missing,
            without_xml,
            left_out,
            note,
            withheld,
        ] = <[Value; 11]>::try_from(row).map_err(|_| misfit())?;
        Ok(Self {
            date: date.as_date().ok_or_else(misfit)?,
            checked_at: checked_at.as_instant(),
            editions: editions.into_items(),
            sections: Sections(sections.into_items().into_iter().collect()),
            ids: ids.into_items(),
            missing: missing.into_items(),
            withheld: withheld.into_items(),
            without_xml: without_xml.into_items(),
            left_out: left_out.as_integer().ok_or_else(misfit)? as u64,
            note: note.as_text().map(str::to_owned),
        })
    }
}

/// The days that should have had an issue, on which the publisher says that there was none, and
/// nothing proves it.
///
/// Issues are numbered from 1 through a year, so the numbers on both sides of a day can.
pub fn doubtful_days(year: &Year, gazette: &'static dyn Gazette) -> BTreeSet<Date> {
    let mut doubtful = BTreeSet::new();
    let mut waiting = Vec::new();
    let mut last_number = 0_u32;
    for day in year.values() {
        let is_expected = gazette.publisher().is_some_and(|it| it.expects_issue_on(day.date));
        if day.status(gazette) == DayStatus::NoGazette && is_expected {
            waiting.push(day.date);
        } else if let Some(first) = day.issue_numbers().min() {
            let is_proven = last_number.checked_add(1) == Some(first);
            doubtful.extend(waiting.drain(..).filter(|_| !is_proven));
            last_number = day.issue_numbers().max().unwrap_or(first);
        }
    }
    doubtful.extend(waiting);
    doubtful
}

#[cfg(test)]
mod tests {
    use crisol_gazettes::DEFAULT;
    use crisol_messages::crawl::Item;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SECTIONS: [&str; 4] = ["1", "2A", "2B", "3"];

    fn summary() -> Summary {
        let item =
            |section: &str| Item { id: section.into(), section: section.into(), has_xml: true };
        Summary { editions: vec!["1".into()], items: SECTIONS.map(item).into() }
    }

    fn found() -> impl Strategy<Value = Found> {
        let sections = prop::collection::btree_set("1|2|2A|3", 0..3).prop_map(Sections);
        prop_oneof![
            Just(Found::Nothing),
            Just(Found::Failure("it broke".into())),
            Just(Found::Summary(Summary::default(), Sections::default())),
            sections.prop_map(|sections| Found::Summary(summary(), sections)),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_visit_hides_a_gap(
            visits in prop::collection::vec(found(), 0..6),
            stored in prop::sample::subsequence(&SECTIONS, 0..=4),
        ) {
            let mut day = Day::not_crawled(DEFAULT.first_day());
            let mut asked_for = Vec::new();
            for found in visits {
                if let Found::Summary(Summary { items, .. }, sections) = &found {
                    let wanted = items.iter().filter(|item| sections.includes(&item.section));
                    asked_for.extend(wanted.map(|item| item.id.clone()));
                }
                let visit = Visit { date: day.date, at: Timestamp::UNIX_EPOCH, found };
                day.take(&visit, |id| stored.contains(&id));

                for id in asked_for.iter().filter(|id| !stored.contains(&id.as_str())) {
                    prop_assert!(day.missing.contains(id));
                    prop_assert_eq!(day.status(DEFAULT), DayStatus::Incomplete);
                }
                prop_assert!(day.status(DEFAULT) != DayStatus::Complete || stored == SECTIONS);
                prop_assert!(day.status(DEFAULT) != DayStatus::NoGazette || asked_for.is_empty());
                prop_assert_eq!(&Day::from_row(day.to_row(DEFAULT)).unwrap(), &day);
            }
        }
    }
}
