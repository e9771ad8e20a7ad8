//! The request of `crisol export`.

use std::path::PathBuf;

use clap::Args;
use crisol_messages::{DatasetName, Error, Handler, Request, RequestType, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Write every document back as a file, byte for byte; any other dataset as Parquet.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "Example:\n  crisol export boe files/    # writes files/YEAR/ID.xml")]
pub struct ExportRequest {
    pub dataset: DatasetName,
    /// Files of the same names in it are overwritten.
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
}

impl Request for ExportRequest {
    const TYPE: RequestType = RequestType::for_admins("export").handled_by(Handler::LocalEngine);

    fn complete(&mut self, _: Option<u64>) -> Result<()> {
        if self.folder.to_string_lossy().contains("://") {
            return Err(Error::bad_request("`export` writes only to a folder")
                .hint("`crisol backup` can write to a bucket"));
        }
        Ok(())
    }

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.dataset)
    }
}
