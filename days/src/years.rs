//! Where a dataset keeps its record: a list for each year.

use crisol_gazettes::{DEFAULT, Gazette};
use crisol_messages::Result;
use crisol_store::{Dataset, Manifest, lists};

use crate::{Day, Year};

const YEAR_LIST: &str = "days_";

/// The gazette whose calendar a dataset's days go by.
pub fn gazette_of(manifest: Option<&Manifest>) -> Result<&'static dyn Gazette> {
    manifest.and_then(|it| it.gazette.as_deref()).map_or(Ok(DEFAULT), crisol_gazettes::named)
}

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
    let gazette = gazette_of(Some(manifest))?;
    let rows = Vec::from_iter(days.values().map(|day| day.to_row(gazette)));
    lists::stage(dataset, manifest, &format!("{YEAR_LIST}{year}"), &Day::columns(), &rows)
}
