//! Bringing the record of crawled days up to date, in the commit that stores their documents.

use std::collections::{BTreeSet, HashSet};

use crisol_core::Context;
use crisol_days as days;
use crisol_days::{Coverage, Day, withheld};
use crisol_messages::Result;
use crisol_messages::crawl::Found;
use crisol_store::{Dataset, Manifest};
use jiff::civil::Date;

use super::step::{Incoming, IngestJob};
use crate::days::ids_by_day;

/// The client says only what a summary lists. What is stored is found out here, so that a day is
/// complete on the word of nobody but the dataset. `incoming` is in order.
pub(super) fn update(
    context: &Context,
    manifest: &mut Manifest,
    job: &IngestJob,
    incoming: &[Incoming],
) -> Result<()> {
    let dataset = context.dataset()?;
    let visits = &job.notes.visits;
    let before = withheld::read(dataset)?;
    let withheld = &job.withheld(dataset)?;
    if *withheld != before {
        withheld::stage(dataset, manifest, withheld)?;
    }
    let mut coverage = Coverage::read_as(dataset, job.gazette(dataset, &manifest.segments)?)?;
    let mut years = BTreeSet::from_iter(visits.iter().map(|visit| visit.date.year()));
    // What the dataset has recorded itself goes before an export's record.
    let exported = job.exported_days.as_ref().map(|days| days.open(&*context.blobs));
    let mut exported: Vec<Day> = exported.transpose()?.unwrap_or_default();
    exported.retain(|day| !coverage.has(day.date));
    years.extend(exported.iter().map(|day| day.date.year()));
    if !incoming.is_empty() || *withheld != before {
        years.extend(coverage.years_with_absences());
    }
    let has_arrived = |id: &str| incoming.binary_search_by(|entry| (*entry.id).cmp(id)).is_ok();
    let listed = visits.iter().filter(|visit| matches!(visit.found, Found::Summary(..)));
    let dates = listed.map(|visit| visit.date).chain(exported.iter().map(|day| day.date));
    let stored = stored_on(dataset, &dates.collect())?;
    let is_stored = |id: &str| has_arrived(id) || stored.contains(id);

    let mut has_changed = false;
    for year in years {
        let before = days::read_year(dataset, year)?;
        let mut after = before.clone();
        for day in after.values_mut() {
            day.missing.retain(|id| !has_arrived(id));
            day.withheld.retain(|id| !has_arrived(id));
        }
        for visit in visits.iter().filter(|visit| visit.date.year() == year) {
            let day = after.entry(visit.date).or_insert(Day::not_crawled(visit.date));
            day.take(visit, is_stored);
        }
        for mut day in exported.extract_if(.., |day| day.date.year() == year) {
            day.find_missing(is_stored);
            after.entry(day.date).or_insert(day);
        }
        after.values_mut().for_each(|day| day.withhold(withheld));
        if after != before {
            days::stage_year(dataset, manifest, year, &after)?;
            coverage.set_year(year, &after)?;
            has_changed = true;
        }
    }
    if has_changed { coverage.stage(dataset, manifest) } else { Ok(()) }
}

/// A document that bears another date than its summary's is not found. The crawl does not find it
/// either, so it arrives again.
fn stored_on(dataset: &Dataset, dates: &BTreeSet<Date>) -> Result<HashSet<String>> {
    let mut stored = HashSet::new();
    for segment in dataset.segments() {
        stored.extend(ids_by_day(dataset, segment, dates)?.into_iter().map(|(_, id)| id));
    }
    Ok(stored)
}
