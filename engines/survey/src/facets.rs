//! Counts of the hits by year, section, department and rank, beside their rows.

use crisol_fusion::Counts;
use crisol_messages::{Column, ColumnType, Result, Section};
use serde::{Deserialize, Serialize};

use super::{CountBy, Table};

const STORED: [&str; 4] = ["date", "section", "department", "rank"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Facets([Counts; STORED.len()]);

fn count_by(stored: &str) -> (CountBy, Column) {
    match stored {
        "date" => (CountBy::Year, Column::new("year", ColumnType::Integer)),
        name => (CountBy::Stored, Column::new(name, ColumnType::Text)),
    }
}

impl Facets {
    /// `rows` ascend.
    pub(super) fn count(&mut self, table: &Table, rows: &[u32]) -> Result<()> {
        for row in table.rows(&STORED, rows)? {
            for (place, (counts, value)) in self.0.iter_mut().zip(row).enumerate() {
                let key = match place {
                    0 => CountBy::Year.keys(&[], &[value]).swap_remove(0),
                    _ => value,
                };
                counts.add(key, 1)?;
            }
        }
        Ok(())
    }

    pub(super) fn fuse(&mut self, other: Self) -> Result<()> {
        self.0.iter_mut().zip(other.0).try_for_each(|(counts, more)| counts.fuse(more))
    }

    pub(super) fn into_sections(self) -> Vec<Section> {
        let section = |(counts, stored): (Counts, &str)| {
            let (by, column) = count_by(stored);
            Section {
                name: format!("by_{}", column.name),
                columns: vec![column, Column::new("count", ColumnType::Integer)],
                rows: by.rows(counts),
            }
        };
        self.0.into_iter().zip(STORED).map(section).collect()
    }
}
