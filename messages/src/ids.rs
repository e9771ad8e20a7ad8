use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ulid::Ulid;

use crate::{Error, Result};

/// Sorts by time of creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct JobId(Ulid);

impl TryFrom<String> for JobId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl JobId {
    pub fn generate() -> Self {
        Self(Ulid::generate())
    }
}

impl FromStr for JobId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self).map_err(|_| {
            Error::bad_request(format!("`{text}` is not a job's id"))
                .hint("an id is a ULID, of 26 letters and digits")
        })
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A mini-cluster of up to four nodes that share one task queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GroupId(pub u64);

/// A host of actors. Each start of a node has a new one, so a node never forgets what it was told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u64);

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// Names bytes that were too many for a message. It means something only within its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlobId(pub u64);

/// Matches `[a-z][a-z0-9_]*`, or is [`Self::of_searches`], so it is safe in a path or a subject.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct DatasetName(String);

impl DatasetName {
    pub(crate) const LENGTH_MAX: usize = 64;
    const OF_SEARCHES: &str = "_follow";

    /// Where standing searches are kept. It is not listed, and only some requests can name it.
    pub fn of_searches() -> Self {
        Self::known(Self::OF_SEARCHES)
    }

    pub fn is_of_searches(&self) -> bool {
        self.0 == Self::OF_SEARCHES
    }

    /// For a name that is written in the source.
    pub fn known(name: &'static str) -> Self {
        Self(name.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for DatasetName {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        let well_formed = name.len() <= Self::LENGTH_MAX
            && name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'_');
        if !well_formed && name != Self::OF_SEARCHES {
            return Err(Error::bad_request(format!("`{name}` is not a dataset name")).hint(format!(
                "use up to {} lowercase letters, digits and underscores, starting with a letter",
                Self::LENGTH_MAX
            )));
        }
        Ok(Self(name))
    }
}

impl FromStr for DatasetName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for DatasetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dataset_name_cannot_be_a_path() {
        assert!("boe_2015".parse::<DatasetName>().is_ok());
        for name in ["", "..", "a/b", "Boe", "2015", "a.b", &"a".repeat(65)] {
            assert!(name.parse::<DatasetName>().is_err(), "{name}");
        }
    }
}
