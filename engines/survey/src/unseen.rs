//! What a question about documents could not look at, for the answer to say.

use crisol_fusion::Tally;
use crisol_gazettes::Gazette;
use crisol_messages::{Period, Result, Scope, Warning};
use crisol_store::{KeyRange, Keys};
use jiff::civil::Date;

/// The hidden column that is true of a document with nothing but a title.
pub const NO_TEXT: &str = "_no_text";
/// Each is the name of a counter, and the code of its warning.
pub const UNDATED: &str = "documents_undated";
pub const WITHOUT_TEXT: &str = "documents_without_text";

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
