//! The order of a list whose finder ranks its hits, and the place in it at which a page starts.

use crisol_messages::{Row, Value};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// Hits go by rank, then by date, id and dataset. Undated documents come last in either direction.
#[derive(Clone, Debug, Default)]
pub struct Order {
    pub is_newest_first: bool,
    /// False if every hit has the same rank.
    pub has_ranks: bool,
    /// Only the hits after this one are listed.
    pub after: Option<HitKey>,
}

/// A hit's place in an order. It does not depend on what else the dataset holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HitKey {
    pub rank: i64,
    pub date: Option<Date>,
    pub id: String,
    /// The place of its dataset among those that are asked.
    pub dataset: u8,
}

/// How many values of [`Order::sort_values`] start a row.
pub(super) const SORT_VALUES: usize = 3;

impl Order {
    /// Values that sort in this order.
    pub(super) fn sort_values(
        &self,
        rank: i64,
        date: &Value,
        id: &Value,
        dataset: u8,
    ) -> [Value; SORT_VALUES] {
        let id = id.as_text().unwrap_or_default().bytes();
        let id = match self.is_newest_first {
            // The byte after it puts `A-10` before `A-1`.
            true => id.map(|byte| !byte).chain([u8::MAX, dataset]).collect(),
            false => id.chain([0, dataset]).collect(),
        };
        [Value::Integer(rank), Value::Integer(self.place_of(date.as_date())), Value::Bytes(id)]
    }

    /// A number that rises along the order.
    pub(super) fn place_of(&self, date: Option<Date>) -> i64 {
        let day = |date| i64::from(crisol_store::columns::epoch_days(date));
        date.map_or(i64::MAX, |date| if self.is_newest_first { -day(date) } else { day(date) })
    }
}

impl HitKey {
    /// Of a listed row, which has its date and id after its sort values.
    pub(super) fn of(row: &Row) -> Self {
        Self {
            rank: row[0].as_integer().unwrap_or_default(),
            date: row[SORT_VALUES].as_date(),
            id: row[SORT_VALUES + 1].to_string(),
            dataset: match &row[SORT_VALUES - 1] {
                Value::Bytes(id) => id.last().copied().unwrap_or(0),
                _ => 0,
            },
        }
    }
}
