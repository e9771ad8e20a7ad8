//! What an answer's rows may lack.

use crisol_messages::{Answer, Row, Value};

use crate::text::grouped;

/// A fact that is a count.
pub fn count(answer: &Answer, fact: &str) -> u64 {
    answer.fact(fact).and_then(Value::as_integer).unwrap_or(0) as u64
}

/// `None` if every row is shown.
pub fn cut_notice(answer: &Answer, shown: u64) -> Option<String> {
    let total = grouped(answer.total);
    match count(answer, "skipped") {
        _ if shown >= answer.total => None,
        0 => Some(format!(
            "showing the first {} of {total} rows; --all shows them all",
            grouped(shown)
        )),
        _ if shown == 0 => Some("no rows follow that cursor".to_owned()),
        skipped => Some(format!(
            "showing rows {} to {} of {total}",
            grouped(skipped + 1),
            grouped(skipped + shown)
        )),
    }
}

/// A workbook is passed on without the terminal's messages, so it keeps what its rows may lack.
pub(crate) fn notes(answer: &Answer, shown: u64) -> Vec<Row> {
    let note = |name: &str, text: String| vec![name.into(), text.into()];
    let cut = cut_notice(answer, shown).map(|notice| note("note", notice));
    let warnings = answer.warnings.iter().filter(|warning| !warning.is_hint());
    let warnings = warnings.map(|warning| note("warning", warning.message.clone()));
    let refused =
        answer.refused.iter().map(|it| note("refused", format!("{}: {}", it.source, it.message)));
    let failure = answer.failure.iter().map(|failure| note("error", failure.to_string()));
    let facts = answer
        .facts
        .iter()
        .filter(|(name, _)| !["cursor", "skipped", "together"].contains(&name.as_str()));
    let facts = facts.map(|(name, value)| vec![name.as_str().into(), value.clone()]);
    cut.into_iter().chain(warnings).chain(refused).chain(failure).chain(facts).collect()
}
