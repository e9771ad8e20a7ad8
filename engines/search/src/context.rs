//! The words around a match.

use std::ops::Range;

use crisol_messages::ColumnType::Text;
use crisol_messages::{Column, Highlight, Row};

/// On each side of a match, within its line.
const CONTEXT_BYTES: usize = 80;
/// So much text on each side of a match settles its context, and the matches in that.
pub(crate) const MARGIN_BYTES: usize = 2 * CONTEXT_BYTES;
/// In positions of [`columns`].
pub(crate) const HIGHLIGHT: Highlight = Highlight { context: 1, marks: 2 };

/// The first of a finder's own columns.
pub(crate) fn columns() -> Vec<Column> {
    Column::list(&[("match", Text), ("context", Text), ("_marks", Text)])
}

/// The values of [`columns`]. Of the `marks`, those in the context are kept.
pub(crate) fn values(text: &[u8], found: &Range<usize>, marks: &[Range<usize>]) -> Row {
    let part = |range: Range<usize>| String::from_utf8_lossy(&text[range]).into_owned();
    let context = context(text, found);
    let within = marks.iter().filter(|it| context.start <= it.start && it.end <= context.end);
    let marks = within.map(|mark| mark.start - context.start..mark.end - context.start);
    vec![part(found.clone()).into(), part(context.clone()).into(), Highlight::write_marks(marks)]
}

/// The match with some of its line on each side, cut between words where it can be.
fn context(text: &[u8], found: &Range<usize>) -> Range<usize> {
    let is_inside_character = |at: &usize| text.get(*at).is_some_and(|byte| byte & 0xc0 == 0x80);
    let earliest = found.start.saturating_sub(CONTEXT_BYTES);
    let before = &text[earliest..found.start];
    let start = match memchr::memrchr(b'\n', before) {
        None if earliest == 0 => 0,
        cut => earliest + cut.or_else(|| memchr::memchr(b' ', before)).map_or(0, |at| at + 1),
    };
    let after = &text[found.end..text.len().min(found.end + CONTEXT_BYTES)];
    let end = match memchr::memchr(b'\n', after) {
        None if after.len() < CONTEXT_BYTES => text.len(),
        cut => found.end + cut.or_else(|| memchr::memrchr(b' ', after)).unwrap_or(after.len()),
    };
    let start = (start..found.start).find(|at| !is_inside_character(at)).unwrap_or(found.start);
    start..(found.end..=end).rfind(|at| !is_inside_character(at)).unwrap_or(found.end)
}
