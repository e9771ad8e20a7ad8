//! The ids that the publisher's `robots.txt` named when a crawl last read it.

use std::collections::BTreeSet;

use crisol_messages::{Column, ColumnType, Result};
use crisol_store::{Dataset, Manifest, lists};

pub const LIST: &str = "withheld";

pub type Withheld = BTreeSet<String>;

fn columns() -> Vec<Column> {
    Column::list(&[("id", ColumnType::Text)])
}

pub fn read(dataset: &Dataset) -> Result<Withheld> {
    Ok(lists::read(dataset, LIST, &columns())?.iter().map(|row| row[0].to_string()).collect())
}

pub fn stage(dataset: &Dataset, manifest: &mut Manifest, ids: &Withheld) -> Result<()> {
    let rows = Vec::from_iter(ids.iter().map(|id| vec![id.as_str().into()]));
    lists::stage(dataset, manifest, LIST, &columns(), &rows)
}
