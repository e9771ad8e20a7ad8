//! The requests of `crisol report`, `crisol show` and `crisol days`.

use clap::{Args, ValueEnum};
use crisol_messages::spelling::{self, Typed};
use crisol_messages::{
    DatasetName, Error, Filters, Listing, Period, Question, Request, RequestType, Result, RowKind,
    Scope, Source,
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// List appointments, contracts, links between acts, pardons, signed decrees and more.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "\
Examples:
  crisol report appointments boe --filter action=dismissed
  crisol report awards boe --by winner --limit 20
  crisol report references boe --changes 'Ley 35/2006'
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
    /// references: only what has changed this act, given by its name, id or address.
    #[arg(long, value_name = "ACT")]
    pub changes: Option<String>,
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
    /// Royal decrees with their monarch and minister, and presidential documents
    Signatures,
    /// Documents with an image in place of a table or formula
    Faults,
    /// Who was appointed or dismissed, and the post
    Appointments,
    /// Who won which contract from whom, and for how much
    Awards,
    /// Which act changes, repeals or cites which
    References,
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
        if self.kind != ReportKind::Signatures && (self.all_acts || self.minister.is_some()) {
            return Err(Error::bad_request(
                "--minister and --all-acts belong to the signatures report",
            )
            .hint("leave them out, or run `crisol report signatures`"));
        }
        self.source.check_single()?;
        self.changes.as_deref().map_or(Ok(()), |act| self.check_changes(act))?;
        self.listing.complete(limit)
    }

    fn row_kind(&self) -> RowKind {
        use ReportKind::{Appointments, Awards, References};
        if matches!(self.kind, Appointments | Awards | References) {
            RowKind::Entries
        } else {
            RowKind::Documents
        }
    }

    fn for_public(&self) -> Option<Result<Question>> {
        let scope = Scope { publishable: true, ..self.scope.clone() };
        Some(self.listing.check_for_public().map(|()| Self { scope, ..self.clone() }.into()))
    }
}

impl Report {
    fn check_changes(&self, act: &str) -> Result<()> {
        let Scope { added_since, after_commit, .. } = self.scope;
        if self.kind != ReportKind::References {
            Err(Error::bad_request("--changes belongs to the references report")
                .hint("leave it out, or run `crisol report references`"))
        } else if self.scope.has_period() || added_since.is_some() || after_commit.is_some() {
            // An act lists its later changes itself, so a period would hide some that are within it.
            Err(Error::bad_request("--changes cannot be kept to a period")
                .hint("leave the period out; the rows come oldest first"))
        } else if !act.contains(|c: char| c.is_ascii_digit()) {
            Err(Error::bad_request(format!("`{act:.100}` has no number or date")).hint(
                "give --changes a name such as 'Ley 35/2006', or an id that `crisol find` shows",
            ))
        } else {
            Ok(())
        }
    }
}

/// Read a document, with the acts that it changes or is changed by.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "\
Examples:
  crisol show BOE-A-2006-20764 boe
  crisol show 'https://www.boe.es/buscar/act.php?id=BOE-A-2006-20764' boe")]
pub struct Show {
    /// Its id or CELEX number, in any case, or the publisher's address of it.
    pub id: String,
    /// Give a row for each heading, paragraph and row of a table, instead of one for the document.
    #[arg(long)]
    #[serde(default)]
    pub blocks: bool,
    /// Give only the bytes of a PDF, in the column `original`.
    #[arg(skip)]
    #[serde(default)]
    pub original: bool,
    /// Only what can be published: no withheld document, and none of this machine's paths.
    #[arg(long)]
    #[serde(default)]
    pub publishable: bool,
    #[arg(skip)]
    #[schemars(skip)]
    pub limit: Option<u64>,
    #[command(flatten)]
    #[serde(rename = "dataset")]
    pub source: Source,
}

impl Request for Show {
    const TYPE: RequestType = RequestType::for_readers("show");

    fn dataset(&self) -> Option<&DatasetName> {
        self.source.dataset()
    }

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        self.limit = limit;
        self.source.check_single()
    }

    fn row_kind(&self) -> RowKind {
        if self.blocks { RowKind::Blocks } else { RowKind::Other }
    }

    fn for_public(&self) -> Option<Result<Question>> {
        Some(Ok(Self { publishable: true, ..self.clone() }.into()))
    }
}

/// Show what a crawl has recorded of each day.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "Examples:\n  crisol days boe 2015-03\n  crisol days boe --format csv")]
pub struct Days {
    pub dataset: DatasetName,
    /// 2015, 2015-03, 2015-03-14, today or A..B [default: every recorded day].
    #[arg(value_parser = typed_period)]
    #[serde(default, deserialize_with = "read_period")]
    #[schemars(with = "Option<Typed>")]
    pub period: Option<String>,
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

/// It stays as typed, since `today` is that of the dataset's gazette.
fn typed_period(text: &str) -> Result<String> {
    Period::range(text).map(|_| text.to_owned())
}

fn read_period<'de, D: Deserializer<'de>>(json: D) -> Result<Option<String>, D::Error> {
    spelling::typed(json, typed_period)
}
