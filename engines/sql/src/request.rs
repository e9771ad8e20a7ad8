//! The request of `crisol sql`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use crisol_messages::spelling::{self, Typed};
use crisol_messages::{Error, Request, RequestType, Result, RowKind, parse_size};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Number, Value as Json};

use crate::query::{Parameters, Query};

/// Answer a query in SQL.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = r#"Examples:
  crisol sql 'select carrier, avg(dep_delay) from flights group by 1 order by 2'
  crisol sql "select minister, count(*) from signatures('boe') group by 1"
  crisol sql "select match, count(*) from matches('boe', 'Ley \d+/\d{4}') group by 1"
  crisol sql 'select TargetUserName from logs where IpAddress = $ip' --param ip=192.0.2.7
  crisol sql "select * from 'sales.xlsx' limit 5"

Every dataset is a table. So are find(), screen(), show(), matches(), detect(), within() and each report, as in awards('boe')."#)]
pub struct Sql {
    /// One SELECT.
    pub query: String,
    /// The number or the text that stands for $NAME in the query (repeatable).
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parse_parameter)]
    #[serde(skip)]
    pub typed_params: Vec<(String, String)>,
    /// The values of `$name`, as an object, or of `$1` and `?`, as a list. They are never read as SQL.
    #[arg(skip)]
    #[serde(default, deserialize_with = "read_params", skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "Option<Given>")]
    pub params: Parameters,
    /// By each path that `detect()` or `within()` names: its `packed_rules`, or its GeoJSON as text.
    #[arg(skip)]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attached: BTreeMap<String, String>,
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

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a list or an object")]
#[schemars(inline)]
enum Given {
    Numbered(Vec<Json>),
    Named(Parameters),
}

fn read_params<'de, D: Deserializer<'de>>(json: D) -> Result<Parameters, D::Error> {
    Ok(match Option::deserialize(json)? {
        None => Parameters::new(),
        Some(Given::Named(named)) => named,
        Some(Given::Numbered(values)) => (1_u32..).map(|it| it.to_string()).zip(values).collect(),
    })
}

fn parse_parameter(typed: &str) -> Result<(String, String)> {
    let (name, value) = typed.split_once('=').ok_or_else(|| Error::bad_request("it has no `=`"))?;
    Ok((name.trim().trim_start_matches('$').to_owned(), value.to_owned()))
}

impl Sql {
    pub(crate) fn parse(&self) -> Result<Query> {
        Query::parse(&self.query, &self.params)
    }

    /// Puts the values that were typed among `params`. A number is one that would be printed just so.
    pub fn take_typed_params(&mut self) {
        let value = |text: String| {
            let number = text.parse().ok().filter(|it: &Number| it.to_string() == text);
            number.map_or_else(|| text.into(), Json::Number)
        };
        self.params.extend(self.typed_params.drain(..).map(|(name, text)| (name, value(text))));
    }
}

impl Request for Sql {
    const TYPE: RequestType = RequestType::for_readers("sql").large();

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        self.limit = limit;
        Ok(())
    }

    fn row_kind(&self) -> RowKind {
        if self.explain { RowKind::Plan } else { RowKind::Rows }
    }
}
