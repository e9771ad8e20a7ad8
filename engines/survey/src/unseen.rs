//! What a question about documents could not look at, for the answer to say.

use std::collections::BTreeSet;

use crisol_fusion::Tally;
use crisol_gazettes::Gazette;
use crisol_messages::{Period, Result, Scope, Value, Warning};
use crisol_store::{KeyRange, Keys};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// The hidden column that is true of a document with nothing but a title.
pub const NO_TEXT: &str = "_no_text";
/// Each is the name of a counter, and the code of its warning.
pub const UNDATED: &str = "documents_undated";
pub const WITHOUT_TEXT: &str = "documents_without_text";

const SCANS_NAMED_MAX: usize = 5;
const SCANNED_PAGES_NAMED_MAX: usize = 8;

/// Takes a value of the column `scanned_pages`.
pub fn is_scanned(pages: &Value) -> bool {
    matches!(pages, Value::List(pages) if !pages.is_empty())
}

/// The PDFs that have scanned pages.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scanned {
    count: u64,
    /// The first few, each with its pages.
    named: BTreeSet<String>,
}

impl Scanned {
    pub fn note(&mut self, id: &str, pages: &Value) {
        if is_scanned(pages) {
            let mut pages = pages.clone().into_items();
            if pages.len() > SCANNED_PAGES_NAMED_MAX {
                pages.splice(SCANNED_PAGES_NAMED_MAX.., ["…".to_owned()]);
            }
            self.fuse(Self { count: 1, named: [format!("{id} (p. {})", pages.join(", "))].into() });
        }
    }

    pub fn fuse(&mut self, other: Self) {
        self.count += other.count;
        self.named.extend(other.named);
        self.named = std::mem::take(&mut self.named).into_iter().take(SCANS_NAMED_MAX).collect();
    }

    pub fn warning(&self) -> Option<Warning> {
        let (count, named) =
            (self.count, Vec::from_iter(self.named.iter().map(String::as_str)).join("; "));
        let more = if count > self.named.len() as u64 {
            "; and others that have `scanned_pages`"
        } else {
            ""
        };
        let message = format!(
            "{count} PDF(s) have scanned pages, whose words cannot be found: {named}{more}; run OCR on them, \
             as with OCRmyPDF, and ingest them again"
        );
        (count > 0).then(|| Warning::new("documents_scanned", message))
    }
}

/// For the documents that a tally counts.
pub fn counted(tally: &Tally) -> Vec<Warning> {
    let warning = |code, trouble: &str| {
        let count = tally.counter(code);
        (count > 0).then(|| Warning::new(code, format!("{count} document(s) {trouble}")))
    };
    let undated = warning(UNDATED, "have no date, so --from and --to leave them out");
    let without_text = warning(WITHOUT_TEXT, "have no text, so only their titles were looked at");
    undated.into_iter().chain(without_text).collect()
}

/// Joins runs of days, in any order, unless a whole calendar month lies between them.
pub fn date_runs(runs: impl IntoIterator<Item = Period>) -> Vec<Period> {
    let month = |date: Date| i32::from(date.year()) * 12 + i32::from(date.month());
    let mut runs = Vec::from_iter(runs);
    runs.sort_unstable_by_key(|run| run.first);
    runs.dedup_by(|next, run| {
        let joins = month(next.first) - month(run.last) <= 1;
        if joins {
            run.last = run.last.max(next.last);
        }
        joins
    });
    runs
}

pub fn runs_in(keys: &Keys) -> impl Iterator<Item = Period> {
    let runs = if keys.date_runs.is_empty() { keys.date.as_slice() } else { &keys.date_runs };
    runs.iter().map(|&KeyRange { min, max }| Period { first: min, last: max })
}

/// For documents that no crawl vouches for: the parts of the period in which there is none.
/// `runs` are those of [`date_runs`].
pub(super) fn period_not_covered(
    scope: &Scope,
    runs: &[Period],
    source: &str,
    is_empty: bool,
    gazette: &'static dyn Gazette,
) -> Result<Option<Warning>> {
    let Some((start, end)) = runs.first().zip(runs.last()) else { return Ok(None) };
    let span = Period { first: start.first, last: end.last };
    let warning = |days: &str| {
        let Period { first, last } = span;
        let message = format!(
            "{source} has no document for {days}; its documents run from {first} to {last}"
        );
        Warning::new("period_not_covered", message)
    };
    let mut asked = scope.period_within(span);
    if is_empty || asked.overlap(span).is_none() {
        return Ok(Some(warning("that period")));
    }
    // Nobody expects tomorrow's gazette, nor one on every single day.
    let today = gazette.today()?;
    if span.last <= today {
        asked.last = asked.last.min(today);
    }
    let gaps = asked.without(runs.iter().copied()).into_iter().filter(|gap| gap.length() > 1);
    Ok(Period::describe(gaps).map(|days| warning(&days)))
}
