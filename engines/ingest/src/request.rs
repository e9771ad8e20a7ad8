//! The requests that every engine that ingests takes.

use std::path::PathBuf;

use clap::Args;
use crisol_messages::crawl::CrawlBatch;
use crisol_messages::tables::PointColumns;
use crisol_messages::{BlobId, DatasetKind, DatasetName, Question, Reading, Request, RequestType};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Store the files that `crisol ingest` has uploaded under this job's id.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ingest {
    pub dataset: DatasetName,
    /// What the files hold.
    #[serde(default)]
    pub kind: DatasetKind,
    #[serde(rename = "upload")]
    #[schemars(with = "u64", extend("x-internal" = true))]
    pub files: Files,
    #[serde(flatten)]
    pub table: TableOptions,
}

impl Ingest {
    pub fn uploaded_as(&self, blob: BlobId) -> Question {
        let Self { dataset, kind, table, .. } = self;
        Self {
            dataset: dataset.clone(),
            kind: *kind,
            files: Files::Uploaded(blob),
            table: table.clone(),
        }
        .into()
    }
}

impl Request for Ingest {
    const TYPE: RequestType = RequestType::for_admins("ingest");

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.dataset)
    }
}

/// In JSON it is an upload's number, so no request can have a node read a path.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected the number of an upload")]
pub enum Files {
    /// The content that a client sent ahead, among its job's blobs.
    Uploaded(BlobId),
    #[serde(skip)]
    Paths { paths: Vec<PathBuf>, reading: Reading },
    #[serde(skip)]
    Crawled(CrawlBatch),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TableOptions {
    /// For a table, a PDF or a web page: what to do with a known file that has changed.
    pub revision: Revision,
    /// For a table: the columns of its points.
    pub point: Option<PointColumns>,
}

/// What to do with a file whose name a table knows, but whose content is new.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Revision {
    #[default]
    Refuse,
    Replace,
    Append,
    /// The files are an export, from which the whole dataset is restored.
    Restore,
}

/// Merge a dataset's small segments now; ingest does so by itself as they pile up.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "Example:\n  crisol compact boe")]
pub struct Compact {
    pub dataset: DatasetName,
}

impl Request for Compact {
    const TYPE: RequestType = RequestType::for_admins("compact");

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.dataset)
    }
}
