//! The files that define a continuous query.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use clap::Args;
use crisol_inputs::{decode, encoding_of};
use crisol_messages::streams::Definition;
use crisol_messages::{Error, Reading, Result};
use crisol_service::requests::QueryOptions;

/// Far above the limit of a query, which says so itself.
const QUERY_FILE_BYTES_MAX: u64 = 1 << 20;

#[derive(Args)]
pub(crate) struct QueryArgs {
    /// The query, in RSP-QL or C-SPARQL
    query_file: PathBuf,
    /// Background data, whose subclasses and subproperties apply to the stream (repeatable)
    #[arg(long = "static", value_name = "FILE")]
    background: Vec<PathBuf>,
    /// Show how the stream would be split, and why, and run nothing
    #[arg(long)]
    pub(super) explain: bool,
    #[command(flatten)]
    pub(super) encoding: EncodingArgs,
}

#[derive(Args)]
pub(crate) struct EncodingArgs {
    /// The encoding of files with no byte order mark [default: UTF-8]
    #[arg(long, value_name = "E")]
    encoding: Option<String>,
}

impl EncodingArgs {
    pub(super) fn reading(&self) -> Reading {
        Reading { encoding: self.encoding.clone(), ..Reading::default() }
    }
}

impl QueryArgs {
    pub(super) fn definition(&self, options: QueryOptions) -> Result<Definition> {
        let (reading, path, mut bytes) = (self.encoding.reading(), &self.query_file, Vec::new());
        File::open(path)
            .and_then(|file| file.take(QUERY_FILE_BYTES_MAX).read_to_end(&mut bytes))
            .map_err(|cause| {
            Error::bad_input(format!("cannot read the query {}: {cause}", path.display()))
        })?;
        let in_file = |error: Error| Error {
            message: format!("{}: {}", path.display(), error.message),
            ..error
        };
        let query = decode(&bytes, encoding_of(&reading)?).map_err(in_file)?.into_owned();
        let background = (!self.background.is_empty())
            .then(|| crisol_streams::read_background(&self.background, &reading))
            .transpose()?;
        Ok(options.define(query, background))
    }
}
