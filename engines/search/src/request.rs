//! The request of `crisol search`.

use clap::Args;
use crisol_messages::spelling::{self, Several};
use crisol_messages::{DatasetName, Listing, Request, RequestType, Result, RowKind, Scope, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Find the documents that match a regular expression.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = r"Examples:
  crisol search 'Real Decreto.* indult.*' boe
  crisol search -i --ignore-accents 'energia eolica' boe --from 2015 --by year
  crisol search -i --ignore-accents 'ana vega soto' boe --added-since 24h
  crisol search subvención boe --and Teruel --not Corrección
  crisol search -o '(?P<euros>[0-9.]+,[0-9]{2}) euros' boe --all --format csv
  crisol search -w mar ~/Downloads/boe

Patterns have the syntax of Rust's regex crate, with ^ and $ at line ends.
Put -- before a pattern that starts with a dash.")]
pub struct Search {
    /// A regular expression.
    pub pattern: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub options: MatchOptions,
    /// Give a row for every match, with a column for each named group.
    #[arg(short, long)]
    #[serde(default)]
    pub only_matching: bool,
    /// Keep only documents that also match this (repeatable).
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    #[serde(default, deserialize_with = "spelling::several")]
    #[schemars(with = "Option<Several>")]
    pub and: Vec<String>,
    /// Leave out documents that match this (repeatable).
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    #[serde(default, deserialize_with = "spelling::several")]
    #[schemars(with = "Option<Several>")]
    pub not: Vec<String>,
    /// Look in another column than `text`, such as title, department or xml.
    #[arg(long = "in", value_name = "COLUMN")]
    #[serde(rename = "in")]
    pub column: Option<String>,
    /// Read every document instead of using the index; the answer is the same.
    #[arg(long)]
    #[serde(default)]
    pub no_index: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    #[serde(flatten)]
    pub listing: Listing,
    #[command(flatten)]
    #[serde(rename = "dataset")]
    pub source: Source,
}

#[derive(Clone, Copy, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MatchOptions {
    /// Match capitals and lowercase alike.
    #[arg(short, long)]
    pub ignore_case: bool,
    /// Take the patterns as plain text.
    #[arg(short = 'F', long)]
    pub fixed_strings: bool,
    /// Match whole words only.
    #[arg(short, long)]
    pub word_regexp: bool,
    /// Match letters with and without accents alike, ñ and ç included.
    #[arg(long)]
    pub ignore_accents: bool,
}

impl Request for Search {
    const TYPE: RequestType =
        RequestType { rows_default: Some(100), ..RequestType::for_readers("search") };

    fn dataset(&self) -> Option<&DatasetName> {
        self.source.dataset()
    }

    fn source_mut(&mut self) -> Option<&mut Source> {
        Some(&mut self.source)
    }

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        self.listing.complete(limit)
    }

    fn row_kind(&self) -> RowKind {
        if self.only_matching { RowKind::Matches } else { RowKind::Hits }
    }
}
