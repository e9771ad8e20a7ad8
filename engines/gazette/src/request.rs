//! The requests of `crisol report` and `crisol days`.

use clap::{Args, ValueEnum};
use crisol_messages::spelling::{self, Typed};
use crisol_messages::{
    DatasetName, Listing, Period, Request, RequestType, Result, RowKind, Scope, Source,
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// List pardons, letters of naturalisation, signed decrees, or documents with images.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "\
Examples:
  crisol report pardons boe --from 2015 --to 2015
  crisol report signatures boe --by minister
  crisol report signatures boe --minister 'vega soto'
  crisol report signatures boe --all-acts --by office
  crisol report faults boe --by department")]
pub struct Report {
    #[arg(value_name = "REPORT", ignore_case = true)]
    #[serde(rename = "report")]
    pub kind: ReportKind,
    /// signatures: only this minister's; part of the name will do, in any case, without accents.
    #[arg(long, value_name = "NAME")]
    pub minister: Option<String>,
    /// signatures: add the orders and resolutions that a minister signs or delegates.
    #[arg(long)]
    #[serde(default)]
    pub all_acts: bool,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportKind {
    /// Decrees that grant a pardon, with the person, court and offences
    Pardons,
    /// Letters of naturalisation, with the person
    Nationality,
    /// Royal decrees signed by the monarch, with the countersigning minister
    Signatures,
    /// Documents with an image in place of a table or formula
    Faults,
}

impl ReportKind {
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Request for Report {
    const TYPE: RequestType = RequestType::for_readers("report");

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
        RowKind::Documents
    }
}

/// Show what a crawl has recorded of each day.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "Examples:\n  crisol days boe 2015-03\n  crisol days boe --format csv")]
pub struct Days {
    pub dataset: DatasetName,
    /// 2015, 2015-03, 2015-03-14, today or A..B [default: every recorded day].
    #[arg(value_parser = Period::range)]
    #[serde(default, serialize_with = "write_period", deserialize_with = "read_period")]
    #[schemars(with = "Option<Typed>")]
    pub period: Option<Period>,
    /// Add the ids of each day's stored documents.
    #[arg(long)]
    #[serde(default)]
    pub ids: bool,
}

impl Request for Days {
    const TYPE: RequestType = RequestType::for_readers("days");

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.dataset)
    }
}

fn write_period<S: Serializer>(period: &Option<Period>, json: S) -> Result<S::Ok, S::Error> {
    period.map(|period| period.to_string()).serialize(json)
}

fn read_period<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Period>, D::Error> {
    spelling::typed(json, Period::range)
}
