//! Counts of the hits by year, month, section, department and rank, beside their rows.

use std::collections::BTreeMap;

use crisol_fusion::Counts;
use crisol_messages::{Column, ColumnType, Result, Section, Value};
use serde::{Deserialize, Serialize};

use super::added_columns::DATASET;
use super::{CountBy, Table};

const STORED: [&str; 4] = ["date", "section", "department", "rank"];

/// By each of [`STORED`], and by dataset if there are several.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Facets([Counts; STORED.len()], BTreeMap<String, u64>);

pub(super) fn by_dataset<'a>(name: &str, counts: impl Iterator<Item = (&'a str, u64)>) -> Section {
    let columns = Column::list(&[(DATASET, ColumnType::Text), ("count", ColumnType::Integer)]);
    let rows = counts.map(|(dataset, count)| vec![dataset.into(), count.into()]).collect();
    Section { name: name.to_owned(), columns, rows }
}

fn section(name: &str, kind: ColumnType, by: CountBy, counts: Counts) -> Section {
    let columns = Column::list(&[(name, kind), ("count", ColumnType::Integer)]);
    Section { name: format!("by_{name}"), columns, rows: by.rows(counts) }
}

impl Facets {
    /// `rows` ascend.
    pub(super) fn count(
        &mut self,
        table: &Table,
        rows: &[u32],
        dataset: Option<&str>,
    ) -> Result<()> {
        if let Some(name) = dataset.filter(|_| !rows.is_empty()) {
            *self.1.entry(name.to_owned()).or_default() += rows.len() as u64;
        }
        for mut row in table.rows(&STORED, rows)? {
            row[0] = row[0].as_date().map(|date| date.first_of_month()).into();
            self.0.iter_mut().zip(row).try_for_each(|(counts, value)| counts.add(value, 1))?;
        }
        Ok(())
    }

    pub(super) fn fuse(&mut self, other: Self) -> Result<()> {
        other.1.into_iter().for_each(|(name, count)| *self.1.entry(name).or_default() += count);
        self.0.iter_mut().zip(other.0).try_for_each(|(counts, more)| counts.fuse(more))
    }

    pub(super) fn into_sections(self) -> Result<Vec<Section>> {
        let [dates, others @ ..] = self.0;
        let dates: Vec<(Value, u64)> = dates.into_pairs().collect();
        let period = |name, kind, by: CountBy| {
            let mut counts = Counts::default();
            for (date, count) in &dates {
                counts.add(by.keys(&[], std::slice::from_ref(date)).swap_remove(0), *count)?;
            }
            Ok(section(name, kind, by, counts))
        };
        let stored = |(counts, name): (Counts, &&str)| {
            Ok(section(name, ColumnType::Text, CountBy::Stored, counts))
        };
        let years = [period("year", ColumnType::Integer, CountBy::Year)].into_iter();
        let months = period("month", ColumnType::Text, CountBy::Month);
        let datasets = self.1.iter().map(|(name, count)| (name.as_str(), *count));
        let datasets = (!self.1.is_empty()).then(|| Ok(by_dataset("by_dataset", datasets)));
        years
            .chain(others.into_iter().zip(&STORED[1..]).map(stored))
            .chain([months])
            .chain(datasets)
            .collect()
    }
}
