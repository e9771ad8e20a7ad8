//! What came with a document, and is not in its own bytes. Its JSON is a stored format.

use crisol_messages::{Error, Result, Value};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// As its address or its issue gives it.
    pub published_on: Option<Date>,
    /// The other files of its act, such as annexes.
    pub companions: Vec<String>,
    /// Set if its file holds other documents too.
    pub part: Option<Part>,
}

/// With its source, the parts of a file make up that file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// The name that an export gives the file.
    pub file: String,
    /// Tells the file from another version of it.
    pub hash: String,
    pub place: usize,
    pub count: usize,
    pub before: String,
    pub after: String,
}

impl Origin {
    pub fn decode(stored: &Value) -> Result<Self> {
        let decoded = stored.as_text().map(serde_json::from_str).transpose();
        Ok(decoded.map_err(Error::internal)?.unwrap_or_default())
    }

    /// Null if nothing came with the document.
    pub fn encode(&self) -> Result<Value> {
        let json = (*self != Self::default()).then(|| serde_json::to_string(self));
        Ok(json.transpose().map_err(Error::internal)?.into())
    }
}
