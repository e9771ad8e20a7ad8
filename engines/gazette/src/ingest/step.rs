//! What one round of an ingest hands to the next.

use std::collections::BTreeMap;
use std::sync::Arc;

use crisol_days::withheld::{self, Withheld};
use crisol_fusion::{Parcel, Tally};
use crisol_gazettes::Gazette;
use crisol_gazettes::document::Digest;
use crisol_messages::crawl::CrawlNotes;
use crisol_messages::work::Plan;
use crisol_messages::{Answer, Error, Payload, Result};
use crisol_store::{Dataset, SegmentInfo};
use crisol_survey::unseen::Scanned;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::read::Place;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Step {
    /// Adds what its units bring to what is already taken in, and settles it.
    Read(IngestJob, Arc<FilesRead>),
    Rewrite(Box<Draft>),
}

/// What stays the same through a job's rounds.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct IngestJob {
    pub(super) started_at: Timestamp,
    pub(super) sources: Vec<String>,
    pub(super) notes: Arc<CrawlNotes>,
    /// Of the days in an export's record, if there are any.
    pub(super) exported_days: Option<Parcel>,
    /// `compact`: merge every small segment now.
    pub(super) merge_all: bool,
    /// `--replace`: a PDF or a page replaces one of its name that came from elsewhere.
    pub(super) replaces: bool,
}

impl IngestJob {
    /// The dataset's gazette. A new dataset takes that of the crawl that creates it, or else the
    /// first that its documents are from.
    pub(super) fn gazette(
        &self,
        dataset: &Dataset,
        segments: &[SegmentInfo],
    ) -> Result<&'static dyn Gazette> {
        let stored = crisol_days::gazette_of(dataset.manifest())?;
        match self.notes.gazette.as_deref() {
            Some(crawled) if dataset.manifest().is_none() => crisol_gazettes::named(crawled),
            Some(crawled) if crawled != stored.name() => {
                let (name, stored) = (dataset.name(), stored.name());
                Err(Error::bad_request(format!(
                    "`{name}` holds the gazette {stored}, not {crawled}"
                ))
                .hint("give --into another dataset"))
            }
            None if dataset.manifest().is_none() => {
                let names = Vec::from_iter(segments.iter().flat_map(|it| &it.keys.gazettes));
                let mut all = crisol_gazettes::ALL.iter().copied();
                Ok(all.find(|it| names.iter().any(|name| *name == it.name())).unwrap_or(stored))
            }
            _ => Ok(stored),
        }
    }

    /// The ids that are withheld once this job has committed.
    pub(super) fn withheld(&self, dataset: &Dataset) -> Result<Withheld> {
        if let Some(named) = &self.notes.withheld {
            return Ok(named.clone());
        }
        // A dataset's own list is as recent as its last crawl, and an export's may be old.
        let stored = withheld::read(dataset)?;
        Ok(if stored.is_empty() { self.notes.exported_withheld.clone() } else { stored })
    }
}

/// Everything that a job has read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct FilesRead {
    pub(super) tally: Tally,
    /// By key.
    pub(super) staged: BTreeMap<u64, SegmentInfo>,
    pub(super) incoming: Vec<Incoming>,
    pub(super) scanned: Scanned,
}

/// One file's document. They sort by id, and then in the order of the files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Incoming {
    pub(super) id: Box<str>,
    pub(super) place: Place,
    pub(super) digest: Digest,
    /// The key of its segment. It has none if it was stored already, or a later file has its id.
    pub(super) staged_in: Option<u64>,
    /// As it was staged.
    pub(super) is_withheld: bool,
}

/// A commit that lacks only its rewritten segments.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Draft {
    pub(super) job: IngestJob,
    pub(super) files_read: Arc<FilesRead>,
    pub(super) kept: Vec<SegmentInfo>,
    pub(super) answer: Answer,
}

pub(super) fn read_plan(job: IngestJob, files_read: Arc<FilesRead>) -> Plan {
    Plan {
        step: Payload::new(Step::Read(job, files_read)),
        units: Vec::new(),
        activity: "ingesting".to_owned(),
    }
}
