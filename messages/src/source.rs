//! What a question is about: a dataset, or files that are read in place.

use std::path::PathBuf;

use clap::{ArgMatches, Args, Command, FromArgMatches};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::reading::ReadingArgs;
use crate::{DatasetName, Error, Reading, Result};

/// In JSON it is a dataset's name, so no request can have a node read a path.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(from = "DatasetName")]
#[schemars(with = "DatasetName", inline, description = "")]
pub enum Source {
    Dataset(DatasetName),
    Path { path: PathBuf, reading: Reading },
}

impl Source {
    pub fn dataset(&self) -> Option<&DatasetName> {
        match self {
            Self::Dataset(name) => Some(name),
            Self::Path { .. } => None,
        }
    }

    /// For asking a cluster.
    pub fn into_dataset(self) -> Result<DatasetName> {
        match self {
            Self::Dataset(name) => Ok(name),
            Self::Path { path, .. } => Err(Error::bad_request(format!(
                "a cluster can be asked only about datasets, and `{}` is a path",
                path.display()
            ))
            .hint("ingest it first, or leave --server out")),
        }
    }
}

impl From<DatasetName> for Source {
    fn from(name: DatasetName) -> Self {
        Self::Dataset(name)
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.clone().into_dataset().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

#[derive(Args)]
struct SourceArgs {
    /// A dataset, or a file or folder to read in place
    source: PathBuf,
    #[command(flatten)]
    reading: ReadingArgs,
}

/// A typed word is a path, until the command line finds a dataset of that name.
impl FromArgMatches for Source {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let SourceArgs { source, reading } = SourceArgs::from_arg_matches(matches)?;
        Ok(Self::Path { path: source, reading: reading.into() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|source| *self = source)
    }
}

impl Args for Source {
    fn augment_args(command: Command) -> Command {
        SourceArgs::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        SourceArgs::augment_args_for_update(command)
    }
}
