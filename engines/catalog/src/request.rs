//! The requests that list and look after datasets of any kind.

use clap::Args;
use crisol_messages::{DatasetName, Error, Request, RequestType, Result, RowKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// List the datasets.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "Example:\n  crisol datasets --format json")]
pub struct Datasets {}

impl Request for Datasets {
    const TYPE: RequestType = RequestType::for_readers("datasets");

    fn row_kind(&self) -> RowKind {
        RowKind::Datasets
    }
}

/// List the gazettes that Crisol can read, and which of them it can crawl.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "Example:\n  crisol gazettes")]
pub struct Gazettes {}

impl Request for Gazettes {
    const TYPE: RequestType = RequestType::for_readers("gazettes");
}

/// Show a dataset's columns, dates, segments and sources.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "Example:\n  crisol describe boe")]
pub struct Describe {
    pub dataset: DatasetName,
}

impl Request for Describe {
    const TYPE: RequestType = RequestType::for_readers("describe");

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.dataset)
    }
}

/// Check every hash of a dataset, rebuild any damaged index, and list a crawl's gaps.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "Example:\n  crisol verify boe")]
pub struct Verify {
    pub dataset: DatasetName,
    /// Delete damaged segments with their documents, so that these can be ingested again.
    #[arg(long)]
    #[serde(default)]
    pub drop_damaged: bool,
}

impl Request for Verify {
    const TYPE: RequestType = RequestType::for_admins("verify").reaching_searches();

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.dataset)
    }
}

/// Delete a dataset.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "Example:\n  crisol drop boe --yes")]
pub struct DropDataset {
    pub dataset: DatasetName,
    /// Confirm that it is to be deleted for good.
    #[arg(long)]
    pub yes: bool,
}

impl Request for DropDataset {
    const TYPE: RequestType = RequestType::for_admins("drop").reaching_searches();

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.dataset)
    }

    fn complete(&mut self, _: Option<u64>) -> Result<()> {
        if self.yes {
            return Ok(());
        }
        Err(Error::bad_request(format!("dropping `{}` deletes it for good", self.dataset))
            .hint("add --yes to go ahead; in a request, set `yes` to true"))
    }
}
