//! How much of a cluster one point of the benchmark gets.

use std::fmt;
use std::num::{NonZeroU16, NonZeroU32};
use std::str::FromStr;

use crisol_messages::schedule::ResourceLimit;
use crisol_messages::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grouping {
    Of(NonZeroU32),
    Flat,
}

impl FromStr for Grouping {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("flat") {
            return Ok(Self::Flat);
        }
        text.parse().map(Self::Of).map_err(|_| Error::bad_request("write a number, or `flat`"))
    }
}

impl fmt::Display for Grouping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Of(size) => size.fmt(f),
            Self::Flat => f.write_str("flat"),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Setup {
    pub(super) nodes: u32,
    /// Of each node.
    pub(super) cores: u32,
    pub(super) grouping: Grouping,
    pub(super) group_fusioners: bool,
    pub(super) copies: u32,
    pub(super) jobs: u32,
}

impl Setup {
    /// The same for any grouping that makes one group.
    pub(super) fn limit(self) -> ResourceLimit {
        let group_size = match self.grouping {
            Grouping::Of(size) => size.get().min(self.nodes),
            Grouping::Flat => self.nodes,
        };
        ResourceLimit {
            nodes: NonZeroU32::new(self.nodes),
            cores: NonZeroU32::new(self.cores),
            group_size: NonZeroU32::new(group_size),
            no_group_fusioners: !self.group_fusioners,
            copies: NonZeroU16::new(self.copies as u16),
        }
    }
}
