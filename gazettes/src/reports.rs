//! The reports that have several rows for a document. A reader stores the rows as JSON, in a hidden
//! column.

use crisol_messages::{Error, Result, Value};
use jiff::civil::Date;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub fn encode<T: Serialize>(rows: &[T]) -> Result<Value> {
    let json = (!rows.is_empty()).then(|| serde_json::to_string(rows));
    Ok(json.transpose().map_err(Error::internal)?.into())
}

pub fn decode<T: DeserializeOwned>(json: &str) -> Result<Vec<T>> {
    serde_json::from_str(json).map_err(Error::internal)
}

/// The name that a value has in answers.
pub fn name_of(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

/// What cannot be read is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Appointment {
    pub action: Option<Action>,
    pub person: Option<String>,
    pub post: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    Appointed,
    Dismissed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Award {
    pub buyer: Option<String>,
    pub winner: Option<String>,
    pub winner_nif: Option<String>,
    /// In cents of a euro.
    pub amount: Option<i64>,
    pub doubt: Option<Doubt>,
    pub subject: Option<String>,
    pub lot: Option<String>,
    pub file_number: Option<String>,
    pub awarded_on: Option<Date>,
    pub procedure: Option<String>,
    pub bids: Option<u32>,
}

/// Why an amount may not be what its winner gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doubt {
    Zero,
    UnitPrice,
    /// The ceiling of a framework agreement.
    Framework,
    /// The notice has one amount for several winners or lots, so no row has it.
    Shared,
    Unread,
}

impl Doubt {
    pub fn name(self) -> String {
        if self == Self::UnitPrice { "unit_price".to_owned() } else { name_of(self) }
    }
}

/// A link from a document to another act.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    /// The publisher's label. A link that only the title tells of has none.
    pub relation: Option<String>,
    pub kind: Kind,
    /// Whether the other act is the later one, and so the one that amends, repeals or cites.
    pub is_later: bool,
    pub target: Option<String>,
    pub target_name: Option<String>,
    /// Whether a repeal or an annulment leaves some of the act standing.
    pub in_part: Option<bool>,
    pub note: String,
}

/// What the later act does to the earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Amends,
    Repeals,
    Annuls,
    Suspends,
    Corrects,
    Extends,
    Confirms,
    Implements,
    Challenges,
    Decides,
    Cites,
}

impl Kind {
    pub fn is_change(self) -> bool {
        self <= Self::Extends
    }
}
