//! Counts of the hits by year, month, section, department and rank, beside their rows.

use crisol_fusion::Counts;
use crisol_messages::{Column, ColumnType, Result, Section, Value};
use serde::{Deserialize, Serialize};

use super::{CountBy, Table};

const STORED: [&str; 4] = ["date", "section", "department", "rank"];

/// By each of [`STORED`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Facets([Counts; STORED.len()]);

fn section(name: &str, kind: ColumnType, by: CountBy, counts: Counts) -> Section {
    let columns = Column::list(&[(name, kind), ("count", ColumnType::Integer)]);
    Section { name: format!("by_{name}"), columns, rows: by.rows(counts) }
}

impl Facets {
    /// `rows` ascend.
    pub(super) fn count(&mut self, table: &Table, rows: &[u32]) -> Result<()> {
        for mut row in table.rows(&STORED, rows)? {
            row[0] = row[0].as_date().map(|date| date.first_of_month()).into();
            self.0.iter_mut().zip(row).try_for_each(|(counts, value)| counts.add(value, 1))?;
        }
        Ok(())
    }

    pub(super) fn fuse(&mut self, other: Self) -> Result<()> {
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
        years.chain(others.into_iter().zip(&STORED[1..]).map(stored)).chain([months]).collect()
    }
}
