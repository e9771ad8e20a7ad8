//! Warnings, hints and errors, in the reader's language. The engine's own words follow in English.

use askama::Template;
use crisol_messages::{Answer, ErrorCode, Fault};

use super::link::Link;
use crate::failure::{Cause, Failure};
use crate::language::{Texts, fill};
use crate::visit::Visit;

/// A page that shows its coverage says these itself.
const OF_COVERAGE: [&str; 4] =
    ["period_not_covered", "days_not_crawled", "incomplete_days", "partial_days"];
/// It changes nothing in an answer.
const HARMLESS: &str = "index_rebuilt";

#[derive(Template)]
#[template(path = "parts/notices.html")]
pub(crate) struct Notices {
    t: &'static Texts,
    /// Each in a sentence, and in the engine's words.
    warnings: Vec<(&'static str, String)>,
    /// Each with the searches to try instead.
    hints: Vec<(String, Vec<Link>)>,
}

impl Notices {
    pub(crate) fn of(visit: &Visit, answer: &Answer) -> Self {
        Self::without(visit, answer, &[])
    }

    pub(crate) fn beside_coverage(visit: &Visit, answer: &Answer) -> Self {
        Self::without(visit, answer, &OF_COVERAGE)
    }

    fn without(visit: &Visit, answer: &Answer, codes: &[&str]) -> Self {
        let t = visit.texts;
        let warnings = answer.warnings.iter().filter(|it| {
            !it.is_hint() && it.code != HARMLESS && !codes.contains(&it.code.as_str())
        });
        let warnings = warnings
            .map(|it| (t.known_term(&it.code).unwrap_or(t.warning), it.message.clone()))
            .collect();
        let mut hints: Vec<(String, Vec<Link>)> = Vec::new();
        for row in answer.section("hints").into_iter().flat_map(|section| &section.rows) {
            let [code, subject, query] = &row[..] else { continue };
            let text = match code.as_text().unwrap_or_default() {
                "hint_words_apart" => fill(t.hint_words_apart, &[&t.number(subject)]),
                "hint_images" => fill(t.hint_images, &[&t.number(subject)]),
                "hint_leave_out" => fill(t.hint_leave_out, &[subject]),
                "hint_or" => fill(t.hint_or, &[subject]),
                _ => fill(t.hint_word_absent, &[subject]),
            };
            let link = query.as_text().map(|query| {
                Link::new(query, visit.address.clone().at_first_page().with("q", query))
            });
            match hints.last_mut().filter(|(last, _)| *last == text) {
                Some((_, links)) => links.extend(link),
                None => hints.push((text, Vec::from_iter(link))),
            }
        }
        Self { t, warnings, hints }
    }
}

/// What happened, and what to do.
#[derive(Template)]
#[template(path = "parts/problem.html")]
pub(crate) struct Problem {
    t: &'static Texts,
    pub(crate) title: &'static str,
    pub(crate) advice: &'static str,
    pub(crate) details: Option<String>,
}

impl Problem {
    pub(crate) fn of(t: &'static Texts, Failure { cause, error }: &Failure) -> Self {
        let (title, advice) = match (cause, error.code) {
            (Cause::NoPage, _) => (t.no_page, t.no_page_help),
            (Cause::OtherSite, _) => (t.other_site, t.other_site_help),
            (_, ErrorCode::UnknownDataset) => (t.no_dataset, t.no_page_help),
            (_, ErrorCode::UnknownDocument) => (t.no_document, t.no_document_help),
            (_, ErrorCode::Expired | ErrorCode::UnknownJob) => (t.expired, t.expired_help),
            (_, ErrorCode::Denied) => (t.denied, t.denied_help),
            (_, ErrorCode::Busy) => (t.busy, t.busy_help),
            (_, ErrorCode::TooLarge) => (t.too_large, t.too_large_help),
            (_, ErrorCode::Timeout) => (t.too_slow, t.too_large_help),
            (_, ErrorCode::Cancelled) => (t.cancelled, t.cancelled_help),
            (_, ErrorCode::Incomplete) => (t.warning, t.cancelled_help),
            (_, code) if code.fault() == Fault::User => (t.bad_request, t.bad_request_help),
            _ => (t.unavailable, t.unavailable_help),
        };
        let details = match error.code {
            _ if *cause == Cause::NoPage => None,
            ErrorCode::Cancelled => None,
            // Their hints are for the command line.
            ErrorCode::UnknownDocument => Some(error.message.clone()),
            _ => Some(error.to_string()),
        };
        Self { t, title, advice, details }
    }
}
