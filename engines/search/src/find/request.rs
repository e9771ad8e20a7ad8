//! The request of `crisol find`.

use clap::{Args, ValueEnum};
use crisol_messages::spelling::Several;
use crisol_messages::{
    DatasetName, Error, ErrorCode, Filters, Listing, Question, Request, RequestType, Result,
    RowKind, Scope, Source,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const QUERY_BYTES_MAX: usize = 32 << 10;

/// Find the documents that have some words, in any case and with or without accents.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = r#"In a query:
  beca comedor            both words, anywhere in the document
  "carta de naturaleza"   those words in that order
  subvenci*               a word that starts so
  ceuta OR melilla        either; brackets make a group
  -corrección             without that word
  title:indult*           in that column only
  =ONCE                   with just that case and those accents

Examples:
  crisol find '"Ana Vega Soto"' boe
  crisol find 'puerto ceuta OR melilla' boe --from 2015 --sort relevance
  crisol find 'subvenci* -title:corrección' boe --filter 'rank=Real Decreto' --facets
  crisol find Acme boe,us_fr
  crisol find indulta boe --all --output indultos.xlsx"#)]
pub struct Find {
    /// Words and "phrases". The empty query finds every document.
    #[arg(allow_hyphen_values = true)]
    pub query: String,
    /// Take every word with just its case and its accents.
    #[arg(long)]
    #[serde(default)]
    pub exact: bool,
    /// The order of the rows.
    #[arg(long, value_name = "ORDER", default_value = "newest", ignore_case = true)]
    #[serde(default)]
    pub sort: Sort,
    /// Give the next page: the rows after the `cursor` of an earlier answer.
    #[arg(long, value_name = "CURSOR", conflicts_with = "by")]
    pub after: Option<String>,
    /// Also count the hits by year, section, department and rank.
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

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    #[default]
    Newest,
    Oldest,
    Relevance,
}

pub(super) fn check_size(query: &str) -> Result<()> {
    if query.len() > QUERY_BYTES_MAX {
        let message = format!("the query is over the limit of {} KiB", QUERY_BYTES_MAX >> 10);
        return Err(Error::new(ErrorCode::TooLarge, message)
            .hint("for a list of names, use `crisol screen`"));
    }
    Ok(())
}

impl Request for Find {
    const TYPE: RequestType =
        RequestType { rows_default: Some(100), ..RequestType::for_readers("find") };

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
        check_size(&self.query)?;
        if self.after.is_some() && self.listing.by.is_some() {
            return Err(Error::bad_request("`after` and `by` cannot both be given"));
        }
        self.listing.complete(limit)
    }

    fn row_kind(&self) -> RowKind {
        RowKind::Hits
    }

    fn for_public(&self) -> Option<Result<Question>> {
        let scope = Scope { publishable: true, ..self.scope.clone() };
        Some(self.listing.check_for_public().map(|()| Self { scope, ..self.clone() }.into()))
    }
}
