//! The requests about standing searches. All are an administrator's, since a search names addresses
//! and NATS does not say which analyst asks.

use clap::Args;
use crisol_messages::spelling::{self, Several};
use crisol_messages::{DatasetName, Request, RequestType, Result, RowKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::search::{Every, Language, Recipient, Search, SearchId};
use crate::steps::Step;

const fn about_searches(name: &'static str) -> RequestType {
    RequestType::for_admins(name).reaching_searches()
}

/// Add standing searches, which start from now.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AddSearches {
    /// Each has a `name`, a `dataset`, and a `query` or `names`. The other keys are the options of `crisol follow add`.
    pub searches: Vec<NewSearch>,
    /// Change a search of the same name and owner. It keeps its matches and its place in the dataset.
    #[serde(default)]
    pub replace: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSearch {
    pub name: String,
    /// The search that it replaces, if the name changes.
    pub id: Option<SearchId>,
    /// A user of the console.
    pub owner: Option<String>,
    pub dataset: DatasetName,
    /// As in `find`.
    pub query: Option<String>,
    /// As in `screen`.
    #[serde(default, deserialize_with = "spelling::several")]
    #[schemars(with = "Option<Several>")]
    pub names: Vec<String>,
    /// Follow every alert of a watch.
    #[serde(default)]
    pub alerts: bool,
    #[serde(flatten)]
    pub options: SearchOptions,
    #[serde(flatten)]
    pub channels: Channels,
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SearchOptions {
    /// Take the query as a regular expression.
    #[arg(long)]
    pub regex: bool,
    /// Match just that case and those accents.
    #[arg(long)]
    pub exact: bool,
    /// Keep the documents with this whole value; two on one column mean either.
    #[arg(long, value_name = "COLUMN=VALUE")]
    #[serde(deserialize_with = "spelling::several")]
    #[schemars(with = "Option<Several>")]
    pub filter: Vec<String>,
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Channels {
    /// Send the matches to this address (repeatable).
    #[arg(long, value_name = "ADDRESS")]
    #[serde(deserialize_with = "spelling::several")]
    #[schemars(with = "Option<Several>")]
    pub mail: Vec<String>,
    /// Post the matches to this URL, which can be one of Slack or Mattermost (repeatable).
    #[arg(long, value_name = "URL")]
    #[serde(deserialize_with = "spelling::several")]
    #[schemars(with = "Option<Several>")]
    pub webhook: Vec<String>,
    /// Send a message after every run, or a digest every day or week.
    #[arg(long, default_value = "run", ignore_case = true)]
    pub every: Every,
    /// The language of the messages.
    #[arg(long, default_value = "en", env = "CRISOL_LANGUAGE", ignore_case = true)]
    pub language: Language,
}

impl Channels {
    /// Those that a search has.
    pub fn of(search: &Search) -> Self {
        let mut channels =
            Self { every: search.every, language: search.language, ..Self::default() };
        for channel in &search.channels {
            match channel.recipient.clone() {
                Recipient::Mail(address) => channels.mail.push(address),
                Recipient::Webhook(url) => channels.webhook.push(url),
            }
        }
        channels
    }

    pub fn is_empty(&self) -> bool {
        self.mail.is_empty() && self.webhook.is_empty()
    }
}

impl Request for AddSearches {
    const TYPE: RequestType = about_searches("follow_add").large();
}

/// Which standing search.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct Named {
    /// The standing search.
    pub name: String,
    /// The user of the console whose search it is.
    #[arg(long, value_name = "USER")]
    pub owner: Option<String>,
}

/// List the standing searches, with how each stands.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct ListSearches {
    /// Only those of this user of the console.
    #[arg(long, value_name = "USER")]
    pub owner: Option<String>,
}

impl Request for ListSearches {
    const TYPE: RequestType = about_searches("follow_list");

    fn row_kind(&self) -> RowKind {
        RowKind::Searches
    }
}

/// List what a standing search has found, the latest first.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct ListMatches {
    #[command(flatten)]
    #[serde(flatten)]
    pub search: Named,
    #[arg(skip)]
    #[schemars(skip)]
    pub limit: Option<u64>,
}

impl Request for ListMatches {
    const TYPE: RequestType = about_searches("follow_matches");

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        self.limit = limit;
        Ok(())
    }

    fn row_kind(&self) -> RowKind {
        RowKind::Found
    }
}

/// Pause, resume or remove a standing search.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChangeSearch {
    #[serde(flatten)]
    pub search: Named,
    pub change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Pause,
    Resume,
    Remove,
}

impl Request for ChangeSearch {
    const TYPE: RequestType = about_searches("follow_change");
}

/// One step of running the standing searches. It is for `crisol` itself, and may change in any version.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TakeStep {
    #[schemars(with = "serde_json::Value", extend("x-internal" = true))]
    pub step: Step,
}

impl Request for TakeStep {
    const TYPE: RequestType = about_searches("follow_step").large();
}
