//! The requests for search, the reports, and a crawl's days.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::{is_default, read};
use super::spelling::{Several, Typed};
use super::{Body, Request, Terms};
use crate::{
    DatasetName, Days, Error, JobId, Listing, MatchOptions, Period, Question, Report, ReportKind,
    Result, Scope, Search, Source, parse_duration, parse_instant,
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
