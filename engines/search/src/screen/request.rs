//! The request of `crisol screen`.

use clap::Args;
use crisol_messages::spelling::{self, Several};
use crisol_messages::{
    BlobId, DatasetName, Error, ErrorCode, Filters, Listing, Question, Request, RequestType,
    Result, RowKind, Scope, Source,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const NAMES_MAX: usize = 1_000_000;
const PUBLIC_NAMES_MAX: usize = 2000;
const NAME_BYTES_MAX: usize = 1000;

/// Find which of a list of people or companies appear, and where.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "\
Examples:
  crisol screen names.txt boe
  crisol screen suppliers.xlsx boe --column company --from 2020 --output hits.xlsx
  crisol screen names.txt boe --filter quality=exact --by name
  crisol screen names.txt boe --missing")]
pub struct Screen {
    /// The people and companies.
    #[arg(skip)]
    #[serde(
        default,
        deserialize_with = "spelling::several",
        skip_serializing_if = "Vec::is_empty"
    )]
    #[schemars(with = "Option<Several>")]
    pub names: Vec<String>,
    /// The names as a JSON list, if the `crisol` client had to upload them.
    #[arg(skip)]
    #[schemars(with = "Option<u64>", extend("x-internal" = true))]
    pub upload: Option<BlobId>,
    /// List the names that have no hit, instead of the hits.
    #[arg(long, conflicts_with_all = ["by", "with"])]
    #[serde(default)]
    pub missing: bool,
    /// Read every document instead of using the index; the answer is the same.
    #[arg(long)]
    #[serde(default)]
    pub no_index: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    #[serde(flatten)]
    pub filters: Filters,
    #[command(flatten)]
    #[serde(flatten)]
    pub listing: Listing,
    #[command(flatten)]
    #[serde(rename = "dataset", deserialize_with = "Source::several")]
    #[schemars(with = "Several")]
    pub source: Source,
}

pub fn too_many_names() -> Error {
    Error::new(ErrorCode::TooLarge, "the list is over the limit of 1,000,000 names")
        .hint("screen it in parts")
}

pub(crate) fn check_names(names: &[String]) -> Result<()> {
    if names.len() > NAMES_MAX {
        return Err(too_many_names());
    }
    if let Some(place) = names.iter().position(|name| name.len() > NAME_BYTES_MAX) {
        let message = format!(
            "name {} of the list, `{:.40}…`, is over the limit of {NAME_BYTES_MAX} bytes",
            place + 1,
            names[place]
        );
        return Err(Error::new(ErrorCode::TooLarge, message).hint("put each name on its own line"));
    }
    if names.iter().all(|name| name.trim().is_empty()) {
        return Err(Error::bad_input("the list has no names").hint("give a name to a line"));
    }
    Ok(())
}

impl Request for Screen {
    const TYPE: RequestType = RequestType::for_readers("screen").large();

    fn dataset(&self) -> Option<&DatasetName> {
        self.source.datasets().first()
    }

    fn datasets(&self) -> &[DatasetName] {
        self.source.datasets()
    }

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        if self.upload.is_none() {
            check_names(&self.names)?;
        }
        if self.missing && (self.listing.by.is_some() || !self.listing.with.is_empty()) {
            return Err(Error::bad_request("`missing` cannot be given with `by` or `with`"));
        }
        self.listing.complete(limit)
    }

    fn row_kind(&self) -> RowKind {
        if self.missing { RowKind::MissingNames } else { RowKind::Names }
    }

    fn for_public(&self) -> Option<Result<Question>> {
        if self.names.len() > PUBLIC_NAMES_MAX || self.upload.is_some() {
            let message = format!("the public can screen {PUBLIC_NAMES_MAX} names at a time");
            return Some(Err(
                Error::new(ErrorCode::TooLarge, message).hint("screen the list in parts")
            ));
        }
        let scope = Scope { publishable: true, ..self.scope.clone() };
        Some(self.listing.check_for_public().map(|()| Self { scope, ..self.clone() }.into()))
    }
}
