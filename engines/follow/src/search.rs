//! A standing search, as it is stored. Its JSON is a stored format: add fields, and never rename one.

use std::collections::BTreeSet;

use clap::ValueEnum;
use crisol_messages::{DatasetKind, DatasetName, Filters, JobId, Scope};
use crisol_store::{Dataset, Manifest};
use crisol_survey::many::Sought;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Never given twice.
pub type SearchId = u64;
/// Numbers the checks that have recorded matches, from 1.
pub type Run = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub target: Target,
    /// Each as `COLUMN=VALUE`.
    pub filter: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Words {
        query: String,
        exact: bool,
    },
    Names(Vec<String>),
    Pattern {
        pattern: String,
        exact: bool,
    },
    /// Every alert that a watch stores.
    Alerts,
}

/// What its matches are, which decides their columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MatchKind {
    Documents,
    Names,
    Alerts,
}

impl Query {
    pub(crate) fn sought(&self) -> Option<Sought<'_>> {
        Some(match self.target {
            Target::Words { ref query, exact } => Sought::Words { query, is_exact: exact },
            Target::Names(ref names) => Sought::Names(names),
            Target::Pattern { ref pattern, exact } => Sought::Pattern { pattern, is_exact: exact },
            Target::Alerts => return None,
        })
    }

    pub(crate) fn filters(&self) -> Filters {
        Filters { filter: self.filter.clone() }
    }

    pub fn kind(&self) -> MatchKind {
        match self.target {
            Target::Words { .. } | Target::Pattern { .. } => MatchKind::Documents,
            Target::Names(_) => MatchKind::Names,
            Target::Alerts => MatchKind::Alerts,
        }
    }
}

impl MatchKind {
    pub(crate) fn dataset_kind(self) -> DatasetKind {
        if self == Self::Alerts { DatasetKind::Alerts } else { DatasetKind::Documents }
    }
}

/// How often a search's channels may get its matches.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Every {
    #[default]
    Run,
    Day,
    Week,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    #[default]
    En,
    Es,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub name: String,
    /// A user of the console.
    pub owner: Option<String>,
    pub dataset: DatasetName,
    pub kind: MatchKind,
    pub every: Every,
    pub language: Language,
    pub is_paused: bool,
    pub created_at: Timestamp,
    /// In the addresses of its feed and of its matches.
    pub secret: String,
    /// For webhooks, in Base64.
    pub signing_key: String,
    pub channels: Vec<Channel>,
    pub(crate) mark: Mark,
    pub matches: u64,
    /// How many of its matches, oldest first, its owner has seen.
    pub read: u64,
    /// The runs whose matches some channel has yet to get, in order, each with their number.
    pub(crate) waiting: Vec<(Run, u64)>,
    /// Why this version cannot run its query.
    pub refusal: Option<String>,
    /// Of alerts.
    #[serde(default)]
    pub unsubscribed: BTreeSet<Recipient>,
}

impl Search {
    /// How many matches a channel has yet to get.
    pub fn pending(&self, channel: &Channel) -> u64 {
        self.waiting_after(channel.delivered).map(|(_, count)| count).sum()
    }

    pub(crate) fn waiting_after(&self, run: Run) -> impl Iterator<Item = (Run, u64)> {
        self.waiting.iter().copied().filter(move |(waiting, _)| *waiting > run)
    }

    pub(crate) fn forget_delivered(&mut self) {
        let slowest = self.channels.iter().map(|channel| channel.delivered).min();
        self.waiting.retain(|(run, _)| slowest.is_some_and(|slowest| *run > slowest));
    }

    /// Below the console's address.
    pub fn feed_path(&self) -> String {
        format!("/-/feed/{}", self.secret)
    }

    /// As the Standard Webhooks libraries take it.
    pub fn webhook_secret(&self) -> String {
        format!("whsec_{}", self.signing_key)
    }
}

/// How much of its dataset a search has seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Mark {
    /// The dataset's own.
    created_at: Option<Timestamp>,
    commit: u64,
    /// For alerts, whose rows have no commit.
    added_before: Option<Timestamp>,
}

impl Mark {
    pub(crate) fn of(dataset: &Dataset) -> Self {
        let manifest = dataset.manifest();
        let alerts = manifest.filter(|it| it.kind == DatasetKind::Alerts);
        Self {
            created_at: manifest.and_then(|it| it.created_at),
            commit: if alerts.is_some() { 0 } else { dataset.commit() },
            added_before: alerts.map(Manifest::after_all_added),
        }
    }

    /// The rows that it has not seen. If the dataset has been made again or has gone back, the numbers
    /// mean nothing, and those are all of them.
    pub(crate) fn unseen(self, now: Self) -> Scope {
        if self.created_at != now.created_at || self.commit > now.commit {
            return Scope::default();
        }
        let after_commit = now.added_before.is_none().then_some(self.commit);
        Scope { after_commit, added_since: self.added_before, ..Scope::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recipient {
    Mail(String),
    Webhook(String),
}

/// The path of a webhook is often its secret, so only its site is shown.
impl std::fmt::Display for Recipient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Mail(address) => f.write_str(address),
            Self::Webhook(url) => {
                let site = url::Url::parse(url).map(|url| url.origin().ascii_serialization());
                write!(f, "{}/…", site.unwrap_or_default())
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Channel {
    pub recipient: Recipient,
    /// In the address that unsubscribes it.
    pub token: String,
    /// It has accepted the matches of every run up to this one.
    pub(crate) delivered: Run,
    /// How many messages it has accepted.
    pub(crate) accepted: u64,
    /// A digest's period counts from this.
    pub(crate) caught_up_at: Timestamp,
    /// Whether the last that it heard was that matches may be missing.
    pub(crate) knows_of_trouble: bool,
    /// Set before a message is sent, so that a repeat is the same message.
    pub(crate) sending: Option<Sending>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sending {
    pub(crate) until: Run,
    pub(crate) is_troubled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: String,
    /// In a row.
    pub attempts: u32,
    pub at: Timestamp,
    /// No pass tries a channel twice.
    pub(crate) pass: JobId,
}
