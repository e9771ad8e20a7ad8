//! What a question is about: a dataset, or files that are read in place.

use std::path::PathBuf;

use clap::{ArgMatches, Args, Command, FromArgMatches};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::reading::ReadingArgs;
use crate::{DatasetName, Error, ErrorCode, Reading, Result, spelling};

const DATASETS_MAX: usize = 64;

/// In JSON it is a dataset's name, so no request can have a node read a path.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(from = "DatasetName")]
#[schemars(with = "DatasetName", inline, description = "")]
pub enum Source {
    Dataset(DatasetName),
    /// Two or more, all different. A request that takes them reads its source with [`Self::several`].
    Datasets(Vec<DatasetName>),
    Path {
        path: PathBuf,
        reading: Reading,
    },
}

impl Source {
    pub fn dataset(&self) -> Option<&DatasetName> {
        match self {
            Self::Dataset(name) => Some(name),
            _ => None,
        }
    }

    pub fn datasets(&self) -> &[DatasetName] {
        match self {
            Self::Dataset(name) => std::slice::from_ref(name),
            Self::Datasets(names) => names,
            Self::Path { .. } => &[],
        }
    }

    /// Each word is a dataset's name, or several with commas between them.
    pub fn of_names<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut names: Vec<DatasetName> = Vec::new();
        for word in words.into_iter().flat_map(|word| word.split(',')) {
            let name = word.parse()?;
            if names.len() == DATASETS_MAX {
                let message = format!("a question can ask {DATASETS_MAX} datasets together");
                return Err(Error::new(ErrorCode::TooLarge, message).hint("ask fewer"));
            }
            names.extend((!names.contains(&name)).then_some(name));
        }
        match &names[..] {
            [] => Err(Error::bad_request("no dataset is named")),
            [only] => Ok(Self::Dataset(only.clone())),
            _ => Ok(Self::Datasets(names)),
        }
    }

    /// Serde's reader for a name or a list of them.
    pub fn several<'de, D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let words = spelling::several(json)?;
        Self::of_names(words.iter().map(String::as_str)).map_err(serde::de::Error::custom)
    }

    /// For a request that cannot ask several.
    pub fn check_single(&self) -> Result<()> {
        if self.datasets().len() > 1 { Err(not_for_several()) } else { Ok(()) }
    }

    /// For asking a cluster.
    pub fn into_dataset(self) -> Result<DatasetName> {
        match self {
            Self::Dataset(name) => Ok(name),
            Self::Datasets(_) => Err(not_for_several()),
            Self::Path { path, .. } => Err(Error::bad_request(format!(
                "a cluster can be asked only about datasets, and `{}` is a path",
                path.display()
            ))
            .hint("ingest it first, or leave --server out")),
        }
    }
}

fn not_for_several() -> Error {
    Error::bad_request("this question takes one dataset")
        .hint("only find, search, screen and detect take several")
}

impl From<DatasetName> for Source {
    fn from(name: DatasetName) -> Self {
        Self::Dataset(name)
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Datasets(names) => names.serialize(serializer),
            _ => self
                .clone()
                .into_dataset()
                .map_err(serde::ser::Error::custom)?
                .serialize(serializer),
        }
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
