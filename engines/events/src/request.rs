//! The requests about event logs.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::Args;
use crisol_core::Registry;
use crisol_ingest::Files;
use crisol_messages::spelling::{self, Several};
use crisol_messages::{DatasetName, Error, Request, RequestType, Result, RowKind, Scope, Source};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::level::Level;

/// Where a watch stores its alerts, unless it is told otherwise.
pub const ALERTS_DATASET: &str = "alerts";

/// Packed rules hold a list of these as JSON: add fields, never rename one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleFile {
    pub name: String,
    pub text: String,
}

/// In JSON they are packed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a string")]
pub enum Rules {
    /// JSON, then zstd, then base64, so that thousands fit in one request.
    Packed(String),
    #[serde(skip)]
    Paths(Vec<PathBuf>),
    #[serde(skip)]
    Given(Vec<RuleFile>),
}

/// Which alerts are given back, and how. A name that is no column's is that of an event's own field.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AlertListing {
    /// Only alerts that pass this SQL condition on their columns and their events' fields.
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// Count by columns, by events' fields, or by tactic, technique, tag, year or month.
    #[arg(long, value_name = "COLUMN,…")]
    #[serde(deserialize_with = "spelling::several", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Option<Several>")]
    pub by: Vec<String>,
    /// Add columns or events' fields to each row; `fields` has all of an event's.
    #[arg(long, value_name = "COLUMN,…", conflicts_with = "by")]
    #[serde(deserialize_with = "spelling::several")]
    #[schemars(with = "Option<Several>")]
    pub with: Vec<String>,
    #[arg(skip)]
    #[schemars(skip)]
    pub limit: Option<u64>,
}

impl AlertListing {
    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        if !self.by.is_empty() && !self.with.is_empty() {
            return Err(Error::bad_request("`by` and `with` cannot both be given"));
        }
        (self.by, self.with) = (spelling::names(&self.by), spelling::names(&self.with));
        self.limit = limit;
        Ok(())
    }

    pub(crate) fn is_repeatable(&self, registry: &Registry) -> bool {
        let is_repeatable =
            |condition| registry.filters().is_ok_and(|it| it.is_repeatable(condition));
        self.condition.as_deref().is_none_or(is_repeatable)
    }
}

/// Check Windows event logs against Sigma rules.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "\
Examples:
  crisol detect Security.evtx --rules examples/rules
  crisol detect pc1/ pc2/ --rules sigma/rules/windows --level high --with CommandLine,TargetUserName
  crisol detect logs --rules examples/rules --by computer,tactic --from 2030-03-14T08:00
  crisol detect logs --rules examples/rules --where \"IpAddress like '192.%'\"

A rule file can be one line, such as  regex: (?i)mimikatz")]
pub struct Detect {
    /// Sigma files, or folders of them.
    #[arg(long = "rules", value_name = "PATH", required = true, num_args = 1..)]
    #[serde(skip)]
    pub rule_paths: Vec<PathBuf>,
    /// The YAML of a rule file, or of several. Never a path.
    #[arg(skip)]
    #[serde(rename = "rules")]
    #[serde(default, deserialize_with = "spelling::several")]
    #[schemars(with = "Option<Several>")]
    pub rule_texts: Vec<String>,
    /// In place of `rules`: a JSON list of `{"name", "text"}`, as zstd, in base64.
    #[arg(skip)]
    pub packed_rules: Option<String>,
    /// Only rules of this level or higher: informational, low, medium, high or critical.
    #[arg(long, default_value = "informational")]
    #[serde(default)]
    pub level: Level,
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    #[serde(flatten)]
    pub listing: AlertListing,
    #[command(flatten)]
    #[serde(rename = "dataset", deserialize_with = "Source::several")]
    #[schemars(with = "Several")]
    pub source: Source,
    /// More datasets, or more files and folders, to check together with it.
    #[arg(value_name = "MORE")]
    #[serde(skip)]
    pub more: Vec<PathBuf>,
}

impl Detect {
    pub(crate) fn rules(&self) -> Result<Rules> {
        let file = |(place, text)| RuleFile { name: format!("rules[{place}]"), text };
        match (&self.rule_paths[..], &self.rule_texts[..], &self.packed_rules) {
            ([], [], Some(packed)) => Ok(Rules::Packed(packed.clone())),
            ([], texts @ [_, ..], None) => {
                Ok(Rules::Given(texts.iter().cloned().enumerate().map(file).collect()))
            }
            (paths @ [_, ..], [], None) => Ok(Rules::Paths(paths.to_vec())),
            _ => Err(Error::bad_request("give either `rules` or `packed_rules`")),
        }
    }
}

impl Request for Detect {
    const TYPE: RequestType = RequestType::for_readers("detect").sent_ahead();

    fn dataset(&self) -> Option<&DatasetName> {
        self.source.datasets().first()
    }

    fn datasets(&self) -> &[DatasetName] {
        self.source.datasets()
    }

    fn find_more_sources(&mut self, find: &dyn Fn(Source) -> Result<Source>) -> Result<()> {
        let mut names = self.source.datasets().to_vec();
        for path in &self.more {
            let found = find(Source::Path { path: path.clone(), reading: Default::default() })?;
            if found.datasets().is_empty() != names.is_empty() {
                return Err(Error::bad_request(format!(
                    "of `{}` and the first source, one is a dataset and the other is a path",
                    path.display()
                ))
                .hint("give only datasets, or only files and folders; a folder named as a dataset is ./NAME"));
            }
            names.extend_from_slice(found.datasets());
        }
        if !names.is_empty() {
            self.source = Source::of_names(names.iter().map(DatasetName::as_str))?;
        }
        Ok(())
    }

    fn source_mut(&mut self) -> Option<&mut Source> {
        Some(&mut self.source)
    }

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        self.rules()?;
        self.listing.complete(limit)
    }

    fn row_kind(&self) -> RowKind {
        RowKind::Alerts
    }
}

/// List the alerts that `crisol watch` has stored.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "\
Examples:
  crisol alerts --level high --from today
  crisol alerts --added-since 24h --by rule")]
pub struct Alerts {
    /// Only alerts of this level or higher: informational, low, medium, high or critical.
    #[arg(long, default_value = "informational")]
    #[serde(default)]
    pub level: Level,
    /// The dataset that the watch was given with --into.
    #[arg(long, default_value = ALERTS_DATASET)]
    #[serde(default = "usual_dataset", deserialize_with = "dataset_or_usual")]
    #[schemars(with = "Option<DatasetName>")]
    pub dataset: DatasetName,
    /// List the files that were checked instead.
    #[arg(long, conflicts_with_all = ["level", "from", "to", "added_since", "after_commit", "by", "with", "condition"])]
    #[serde(default)]
    pub files: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    #[serde(flatten)]
    pub listing: AlertListing,
}

impl Request for Alerts {
    const TYPE: RequestType = RequestType::for_readers("alerts");

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.dataset)
    }

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        self.listing.complete(limit)
    }

    fn row_kind(&self) -> RowKind {
        if self.files { RowKind::Other } else { RowKind::Alerts }
    }
}

fn usual_dataset() -> DatasetName {
    DatasetName::known(ALERTS_DATASET)
}

fn dataset_or_usual<'de, D: Deserializer<'de>>(json: D) -> Result<DatasetName, D::Error> {
    Ok(Option::deserialize(json)?.unwrap_or_else(usual_dataset))
}

/// Check the files that `crisol watch` has uploaded under this job's id, and store their alerts.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Watch {
    pub dataset: DatasetName,
    #[serde(rename = "packed_rules")]
    #[schemars(with = "String")]
    pub rules: Rules,
    #[serde(rename = "upload")]
    #[schemars(with = "u64", extend("x-internal" = true))]
    pub files: Files,
    #[schemars(extend("x-internal" = true))]
    pub turn: Turn,
}

impl Request for Watch {
    const TYPE: RequestType = RequestType::for_admins("watch").large();

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.dataset)
    }

    fn row_kind(&self) -> RowKind {
        RowKind::NewAlerts
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    pub level: Level,
    pub batch_events: NonZeroU32,
    /// One for each file, oldest first.
    pub stamps: Vec<Stamp>,
    /// Files of the record that are no longer there.
    pub gone: Vec<String>,
    /// The names of the rule files that are named after a log.
    pub paired: Vec<String>,
    /// Whether the cluster is to publish the new alerts.
    #[serde(default)]
    pub publish: bool,
}

/// A file as it was when it was checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stamp {
    pub file: String,
    pub bytes: u64,
    #[schemars(with = "String")]
    pub modified: Timestamp,
}
