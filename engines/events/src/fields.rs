//! An event's `text`, which is a stored format: its title, and then `Name: value` for each of its own
//! fields. A line that starts with a tab goes on with the value before it. `crisol_survey::event_fields`
//! reads them as columns.

use std::ops::Range;

use memchr::memmem::Finder;

/// Adds a field to the lines that follow a title.
pub(crate) fn push(text: &mut String, name: &str, value: &str) {
    text.push('\n');
    push_name(text, name);
    text.push_str(": ");
    // Branchless, and for short values quicker than a call.
    if !value.bytes().fold(false, |has_lines, byte| has_lines | (byte == b'\n')) {
        return text.push_str(value);
    }
    let mut rest = value;
    while let Some(end) = memchr::memchr(b'\n', rest.as_bytes()) {
        text.push_str(&rest[..=end]);
        text.push('\t');
        rest = &rest[end + 1..];
    }
    text.push_str(rest);
}

/// Sigma's rules spell `New Value` as `NewValue`.
fn push_name(text: &mut String, name: &str) {
    if name.bytes().fold(true, |is_plain, byte| is_plain & (byte > b' ') & (byte != b':')) {
        text.push_str(name);
    } else {
        text.extend(name.chars().filter(|&letter| letter > ' ' && letter != ':'));
    }
}

/// Lowercase, but for the few letters whose lowercase has another length. So a place in a text is
/// the same place in its folded copy.
pub(crate) fn push_folded(folded: &mut String, text: &str) {
    if text.is_ascii() {
        let start = folded.len();
        folded.push_str(text);
        folded[start..].make_ascii_lowercase();
    } else {
        folded.extend(text.chars().map(|letter| {
            let mut lower = letter.to_lowercase();
            let single = lower.next().filter(|_| lower.len() == 0);
            single.filter(|lower| lower.len_utf8() == letter.len_utf8()).unwrap_or(letter)
        }));
    }
}

pub(crate) fn fold(text: &str) -> String {
    let mut folded = String::new();
    push_folded(&mut folded, text);
    folded
}

/// Finds where a field's values start in a folded text.
pub(crate) fn finder(name: &str) -> Finder<'static> {
    let mut line = String::new();
    push(&mut line, name, "");
    Finder::new(&fold(&line)).into_owned()
}

/// The value that starts at a place, and whether it has several lines.
pub(crate) fn value_at(text: &[u8], start: usize) -> (Range<usize>, bool) {
    let mut has_lines = false;
    for end in memchr::memchr_iter(b'\n', &text[start..]).map(|end| start + end) {
        if text.get(end + 1) != Some(&b'\t') {
            return (start..end, has_lines);
        }
        has_lines = true;
    }
    (start..text.len(), has_lines)
}

/// Where the first value after a place starts.
pub(crate) fn next_value(text: &[u8], from: usize) -> Option<usize> {
    let line = from + memchr::memchr(b'\n', &text[from..])?;
    Some(line + memchr::memchr(b':', &text[line..])? + 2).filter(|&start| start <= text.len())
}

pub(crate) fn as_written(lines: &str) -> String {
    lines.replace("\n\t", "\n")
}
