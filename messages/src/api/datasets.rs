//! The requests that list, fill and look after datasets of any kind.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::{is_default, read, upload_of};
use super::spelling::Typed;
use super::{Body, Request, Terms};
use crate::tables::{PointColumns, Revision, TableOptions};
use crate::{
    BlobId, DatasetKind, DatasetName, Error, Files, Ingest, JobId, Question, Result, parse_duration,
};

body! {
    /// List the datasets.
    DatasetsBody {}
}
asks!(DatasetsBody, "crisol.ask.datasets", |_| Request::Run(Question::Datasets));

body! {
    /// Show a dataset's columns, dates, segments and sources.
    DescribeBody { dataset: DatasetName, }
}
asks!(DescribeBody, "crisol.ask.describe", |DescribeBody { dataset, .. }| {
    Request::Run(Question::Describe { dataset })
});

body! {
    /// Store the files that `crisol ingest` has uploaded under this job's id.
    IngestBody {
        dataset: DatasetName,
        upload: u64,
    } optional {
        /// What the files hold.
        #[serde(default, skip_serializing_if = "is_default")]
        kind: DatasetKind,
        /// For a table: what to do with a known file that has changed.
        #[serde(default, skip_serializing_if = "is_default")]
        revision: Revision,
        /// For a table: the columns of its points.
        #[serde(skip_serializing_if = "Option::is_none")]
        point: Option<PointColumns>,
    }
}

impl IngestBody {
    pub(super) fn of(
        Ingest { dataset, kind, files, table }: Ingest,
        terms: &Terms,
    ) -> Result<Self> {
        let TableOptions { revision, point } = table;
        Ok(Self { kind, revision, point, ..Self::new(dataset, upload_of(&files)?, terms) })
    }
}

asks!(IngestBody, "crisol.admin.ingest", |body| {
    let IngestBody { dataset, upload, kind, revision, point, .. } = body;
    let (files, table) = (Files::Uploaded(BlobId(upload)), TableOptions { revision, point });
    Request::Run(Question::Ingest(Ingest { dataset, kind, files, table }))
});

body! {
    /// Merge a dataset's small segments.
    CompactBody { dataset: DatasetName, }
}
asks!(CompactBody, "crisol.admin.compact", |CompactBody { dataset, .. }| {
    Request::Run(Question::Compact { dataset })
});

body! {
    /// Check every hash of a dataset, and restore what can be.
    VerifyBody {
        dataset: DatasetName,
        /// Delete damaged segments with their documents.
        #[serde(default, skip_serializing_if = "is_default")]
        drop_damaged: bool,
    }
}
asks!(VerifyBody, "crisol.admin.verify", |VerifyBody { dataset, drop_damaged, .. }| {
    Request::Run(Question::Verify { dataset, drop_damaged })
});

body! {
    /// Delete a dataset for good.
    DropBody {
        dataset: DatasetName,
        /// Must be true.
        yes: bool,
    }
}
asks!(DropBody, "crisol.admin.drop", |DropBody { dataset, yes, .. }| {
    if !yes {
        return Err(Error::bad_request(format!("dropping `{dataset}` deletes it for good"))
            .hint("set `yes` to true to go ahead"));
    }
    Request::Run(Question::Drop { dataset })
});
