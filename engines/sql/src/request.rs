//! The request of `crisol sql`.

use std::path::PathBuf;

use clap::Args;
use crisol_messages::spelling::{self, Typed};
use crisol_messages::{Request, RequestType, Result, RowKind, parse_size};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Answer a query in SQL.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = r#"Examples:
  crisol sql 'select carrier, avg(dep_delay) from flights group by 1 order by 2'
  crisol sql "select minister, count(*) from signatures('boe') group by 1"
  crisol sql "select match, count(*) from matches('boe', 'Ley \d+/\d{4}') group by 1"
  crisol sql "select * from 'sales.xlsx' limit 5"

Every dataset is a table. So are find(), screen(), show(), matches() and each report, as in awards('boe')."#)]
pub struct Sql {
    /// One SELECT.
    pub query: String,
    /// The most to use on each node, such as 512MB; the rest spills to disk [default: half of what is free].
    #[arg(long = "memory", value_name = "SIZE", value_parser = parse_size)]
    #[serde(default, rename = "memory", deserialize_with = "spelling::size")]
    #[schemars(with = "Option<Typed>")]
    pub memory_bytes: Option<u64>,
    /// Show what would run where, instead of the answer.
    #[arg(long)]
    #[serde(default)]
    pub explain: bool,
    #[arg(skip)]
    #[schemars(skip)]
    pub limit: Option<u64>,
    /// Each path that the query names, and the data folder that the command line has read it into.
    #[arg(skip)]
    #[serde(skip)]
    pub files: Vec<(String, PathBuf)>,
}

impl Request for Sql {
    const TYPE: RequestType = RequestType::for_readers("sql");

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        self.limit = limit;
        Ok(())
    }

    fn row_kind(&self) -> RowKind {
        if self.explain { RowKind::Plan } else { RowKind::Rows }
    }
}
