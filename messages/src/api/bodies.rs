//! The body of each request. Keys are the long options' names, and comments go into the schemas.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::{is_default, read, upload_of};
use super::spelling::{Several, Typed};
use super::{Body, Request, Terms};
use crate::tables::{PointColumns, Revision, TableOptions};
use crate::trial::{Allotment, Trial, Workload};
use crate::{
    BlobId, DatasetKind, DatasetName, Days, Error, Files, Ingest, JobId, Listing, MatchOptions,
    Period, Question, Report, ReportKind, Result, Scope, Search, Source, parse_duration,
    parse_instant,
};

survey_body! {
    /// Find the documents that match a regular expression.
    SearchBody {
        dataset: DatasetName,
        /// In the syntax of Rust's `regex` crate.
        pattern: String,
    } optional {
        #[serde(default, skip_serializing_if = "is_default")]
        ignore_case: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        fixed_strings: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        word_regexp: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        ignore_accents: bool,
        /// A row for every match, with a column for each named group.
        #[serde(default, skip_serializing_if = "is_default")]
        only_matching: bool,
        /// Read every document; the answer is the same.
        #[serde(default, skip_serializing_if = "is_default")]
        no_index: bool,
        /// Patterns that a document must match too.
        #[serde(skip_serializing_if = "Option::is_none")]
        and: Option<Several>,
        /// Patterns that a document must not match.
        #[serde(skip_serializing_if = "Option::is_none")]
        not: Option<Several>,
        /// The column to look in, if not `text`.
        #[serde(rename = "in", skip_serializing_if = "Option::is_none")]
        column: Option<String>,
    }
}

impl SearchBody {
    pub(super) fn of(search: Search, terms: &Terms) -> Result<Self> {
        let MatchOptions { ignore_case, fixed_strings, word_regexp, ignore_accents } =
            search.options;
        let body = Self {
            ignore_case,
            fixed_strings,
            word_regexp,
            ignore_accents,
            only_matching: search.only_matching,
            no_index: search.no_index,
            and: Several::of(search.and),
            not: Several::of(search.not),
            column: search.column,
            ..Self::new(search.source.into_dataset()?, search.pattern, terms)
        };
        Ok(body.surveying(search.scope, search.listing))
    }
}

asks!(SearchBody, "crisol.ask.search", |body| {
    let (scope, mut listing) = body.survey()?;
    listing.limit = listing.limit.or((!body.all).then_some(Search::ROWS_DEFAULT));
    let SearchBody { ignore_case, fixed_strings, word_regexp, ignore_accents, .. } = body;
    Request::Run(Question::Search(Search {
        source: Source::Dataset(body.dataset),
        pattern: body.pattern,
        and: Several::items(body.and),
        not: Several::items(body.not),
        options: MatchOptions { ignore_case, fixed_strings, word_regexp, ignore_accents },
        column: body.column,
        only_matching: body.only_matching,
        no_index: body.no_index,
        scope,
        listing,
    }))
});

survey_body! {
    /// List pardons, letters of naturalisation, signed decrees, or documents with images.
    ReportBody {
        dataset: DatasetName,
        report: ReportKind,
    } optional {
        /// For `signatures`: part of a minister's name.
        #[serde(skip_serializing_if = "Option::is_none")]
        minister: Option<String>,
        /// For `signatures`: add orders and resolutions.
        #[serde(default, skip_serializing_if = "is_default")]
        all_acts: bool,
    }
}

impl ReportBody {
    pub(super) fn of(report: Report, terms: &Terms) -> Result<Self> {
        let Report { source, kind, minister, all_acts, scope, listing } = report;
        let body = Self { minister, all_acts, ..Self::new(source.into_dataset()?, kind, terms) };
        Ok(body.surveying(scope, listing))
    }
}

asks!(ReportBody, "crisol.ask.report", |body| {
    let (scope, listing) = body.survey()?;
    let ReportBody { dataset, report: kind, minister, all_acts, .. } = body;
    let source = Source::Dataset(dataset);
    Request::Run(Question::Report(Report { source, kind, minister, all_acts, scope, listing }))
});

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
    /// Show what a crawl has recorded of each day.
    DaysBody {
        dataset: DatasetName,
    } optional {
        /// 2015, `2015-03`, `2015-03-14`, `today` or `A..B`. Otherwise every recorded day.
        #[serde(skip_serializing_if = "Option::is_none")]
        period: Option<Typed>,
        /// Add the ids of each day's stored documents.
        #[serde(default, skip_serializing_if = "is_default")]
        ids: bool,
    }
}

impl DaysBody {
    pub(super) fn of(Days { dataset, period, ids }: Days, terms: &Terms) -> Self {
        Self { period: period.map(Typed::of), ids, ..Self::new(dataset, terms) }
    }
}

asks!(DaysBody, "crisol.ask.days", |DaysBody { dataset, period, ids, .. }| {
    let period = read("period", &period, Period::range)?;
    Request::Run(Question::Days(Days { dataset, period, ids }))
});

body! {
    /// List the nodes.
    StatusBody {}
}
asks!(StatusBody, "crisol.ask.status", |_| Request::Status);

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

body! {
    /// Run one job of `crisol bench scale`, on a part of the cluster.
    BenchBody {
        workload: Workload,
        #[serde(default)]
        allotment: Allotment,
    }
}
asks!(BenchBody, "crisol.admin.bench", |BenchBody { workload, allotment, .. }| {
    Request::Run(Question::Trial(Trial { workload, allotment }))
});

body! {
    /// List the jobs that are running.
    JobsBody {}
}
asks!(JobsBody, "crisol.admin.jobs", |_| Request::Jobs);

body! {
    /// Have every coordinator forget the answers that have been unused for some days.
    PurgeBody { days: u32, }
}
asks!(PurgeBody, "crisol.admin.purge", |PurgeBody { days, .. }| Request::Purge(days));

/// Cancel anybody's job.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CancelBody {
    pub(super) job: JobId,
}

impl Body for CancelBody {
    const SUBJECT: &str = "crisol.admin.cancel";

    fn into_request(self) -> Result<(Request, Terms)> {
        Ok((Request::Cancel(self.job), Terms::default()))
    }
}

/// Get the next page of an answer.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PageBody {
    /// The `next` of the page before.
    pub(super) next: String,
}

impl Body for PageBody {
    const SUBJECT: &str = "crisol.ask.page";

    fn into_request(self) -> Result<(Request, Terms)> {
        Ok((Request::Page(self.next), Terms::default()))
    }
}

/// Follow or cancel a job whose id you chose. Nobody replies if it is not running.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct JobBody {
    pub(super) job: JobId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) cancel: bool,
}

impl Body for JobBody {
    const SUBJECT: &str = "crisol.ask.job";

    fn into_request(self) -> Result<(Request, Terms)> {
        Ok((Request::Job { job: self.job, cancel: self.cancel }, Terms::default()))
    }
}
