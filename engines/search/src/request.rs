//! The request of `crisol search`.

use clap::Args;
use crisol_messages::spelling::{self, Several};
use crisol_messages::{
    DatasetName, Error, Filters, Listing, Question, Request, RequestType, Result, RowKind, Scope,
    Source,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::find::Sort;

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
    /// newest or oldest; with it, the answer has a cursor [default: oldest].
    #[arg(long, value_name = "ORDER", ignore_case = true, hide_possible_values = true)]
    pub sort: Option<Sort>,
    /// Give the next page: the rows after the `cursor` of an earlier answer.
    #[arg(long, value_name = "CURSOR", conflicts_with = "by")]
    pub after: Option<String>,
    /// For documents: also count the hits by year, section, department and rank.
    #[arg(long)]
    #[serde(default)]
    pub facets: bool,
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

impl MatchOptions {
    pub(crate) fn forgiving_unless(is_exact: bool) -> Self {
        Self { ignore_case: !is_exact, ignore_accents: !is_exact, ..Self::default() }
    }
}

impl Request for Search {
    const TYPE: RequestType =
        RequestType { rows_default: Some(100), ..RequestType::for_readers("search") };

    fn dataset(&self) -> Option<&DatasetName> {
        self.source.datasets().first()
    }

    fn datasets(&self) -> &[DatasetName] {
        self.source.datasets()
    }

    fn source_mut(&mut self) -> Option<&mut Source> {
        Some(&mut self.source)
    }

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        if self.after.is_some() || self.facets {
            self.sort.get_or_insert(Sort::Oldest);
        }
        if self.sort == Some(Sort::Relevance) {
            return Err(Error::bad_request("a pattern has no relevance")
                .hint("sort by newest or oldest, or use `crisol find`"));
        }
        if self.sort.is_some() && self.only_matching {
            return Err(Error::bad_request("--only-matching takes no --sort, --after or --facets")
                .hint("order its rows in SQL, with matches()"));
        }
        self.listing.complete(limit)
    }

    fn row_kind(&self) -> RowKind {
        if self.only_matching { RowKind::Matches } else { RowKind::Hits }
    }

    fn for_public(&self) -> Option<Result<Question>> {
        let scope = Scope { publishable: true, ..self.scope.clone() };
        Some(self.listing.check_for_public().map(|()| Self { scope, ..self.clone() }.into()))
    }
}
