//! A crawl's record: what each day's summary lists, and what of that is stored.
//!
//! Each year is a list of its own, so that a write costs no more in a dataset of decades. Questions
//! read only the [`Coverage`], which is derived from them.

mod coverage;
mod day;
pub mod withheld;

use std::collections::BTreeMap;

use crisol_messages::{Result, today};
use crisol_store::{Dataset, Manifest, lists};
use jiff::civil::Date;
use serde::Serialize;

pub use self::coverage::{Coverage, before_archive};
pub use self::day::{Day, doubtful_days};

const YEAR_LIST: &str = "days_";

/// The recorded days of one year.
pub type Year = BTreeMap<Date, Day>;

/// The years that have a record, in order.
pub fn years(manifest: &Manifest) -> impl Iterator<Item = i16> {
    manifest.lists.keys().filter_map(|name| name.strip_prefix(YEAR_LIST)?.parse().ok())
}

pub fn read_year(dataset: &Dataset, year: i16) -> Result<Year> {
    let rows = lists::read(dataset, &format!("{YEAR_LIST}{year}"), &Day::columns())?;
    rows.into_iter().map(|row| Day::from_row(row).map(|day| (day.date, day))).collect()
}

/// Stages a year's list and names it in `manifest`. The coverage must be staged afterwards.
pub fn stage_year(
    dataset: &Dataset,
    manifest: &mut Manifest,
    year: i16,
    days: &Year,
) -> Result<()> {
    let rows = Vec::from_iter(days.values().map(Day::to_row));
    lists::stage(dataset, manifest, &format!("{YEAR_LIST}{year}"), &Day::columns(), &rows)
}

/// For a question whose answer may warn of what a crawl lacks, which depends on the day.
pub fn cache_key(question: &impl Serialize) -> Option<Vec<u8>> {
    serde_json::to_vec(&(question, today().ok())).ok()
}
