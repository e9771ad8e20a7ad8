//! A source that is stored without the lines that its document's `text` has too.
//!
//! Nearly every line of a text file is a line of its text. In the stored source such a line is one NUL
//! for the next line of the text, two for the line after that, and so on. Line ends stay as they were.
//! A segment has such sources only if none of its sources has a NUL of its own.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::builder::BinaryBuilder;
use arrow_array::{ArrayRef, StringArray};
use crisol_messages::{Error, Result};

use crate::columns;

/// The column of documents that has their sources.
pub const SOURCE: &str = "xml";
pub(crate) const TEXT: &str = "text";
const MARK: u8 = 0;

/// Where each line is, without its `\n`.
fn lines(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]);
    ends.map(move |end| std::mem::replace(&mut start, end + 1)..end)
}

/// Whether a stored source refers to its text, and so whether a source would be taken to.
pub fn has_any(source: &[u8]) -> bool {
    memchr::memchr(MARK, source).is_some()
}

/// Whether a stored source has no letter, digit or sign beyond those lines.
pub fn are_all(stored: &[u8]) -> bool {
    stored.iter().all(|&byte| byte == MARK || byte.is_ascii_whitespace())
}

/// What is stored of a source that has no NUL.
pub fn without(source: &str, text: &str) -> String {
    let shared = Vec::from_iter(lines(text.as_bytes()).map(|line| &text[line]));
    let (mut stored, mut next, mut unmatched) = (String::new(), 0, 0);
    for place in lines(source.as_bytes()) {
        let line = source[place.clone()].trim_end_matches('\r');
        // A line that differs has left a line in the text or none, and the text may add a title.
        let is_it = |skipped: &usize| !line.is_empty() && shared.get(next + skipped) == Some(&line);
        if let Some(skipped) = [0, unmatched, unmatched + 1].into_iter().find(is_it) {
            stored.extend(std::iter::repeat_n(char::from(MARK), skipped + 1));
            (next, unmatched) = (next + skipped + 1, 0);
        } else {
            stored.push_str(line);
            unmatched += usize::from(!line.trim().is_empty());
        }
        stored.push_str(&source[place.start + line.len()..source.len().min(place.end + 1)]);
    }
    stored
}

/// Puts the whole source in `source`.
pub fn restore(mut stored: &[u8], text: &[u8], source: &mut Vec<u8>) -> Result<()> {
    source.clear();
    let mut shared = lines(text);
    while let Some(at) = memchr::memchr(MARK, stored) {
        let marks = stored[at..].iter().take_while(|&&byte| byte == MARK).count();
        let line = shared.nth(marks - 1);
        let line = line.ok_or_else(|| Error::internal("a source has more lines than its text"))?;
        source.extend_from_slice(&stored[..at]);
        source.extend_from_slice(&text[line]);
        stored = &stored[at + marks..];
    }
    source.extend_from_slice(stored);
    Ok(())
}

/// Restores the sources of a batch that also has their texts.
pub(crate) fn restored(batch: &RecordBatch) -> Result<RecordBatch> {
    let (stored, texts) = (columns::texts(batch, SOURCE)?, columns::texts(batch, TEXT)?);
    let bytes = stored.value_data().len() + texts.value_data().len();
    let mut sources = BinaryBuilder::with_capacity(batch.num_rows(), bytes);
    let mut source = Vec::new();
    for row in 0..batch.num_rows() {
        restore(stored.value(row).as_bytes(), texts.value(row).as_bytes(), &mut source)?;
        sources.append_value(&source);
    }
    let sources = StringArray::try_from_binary(sources.finish()).map_err(Error::internal)?;
    let mut arrays: Vec<ArrayRef> = batch.columns().to_vec();
    arrays[batch.schema().index_of(SOURCE).map_err(Error::internal)?] = Arc::new(sources);
    RecordBatch::try_new(batch.schema(), arrays).map_err(Error::internal)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn any_source_comes_back_whatever_its_text(
            source in "((a|ñb| |)(\n|\r\n|\r|)){0,12}",
            text in "((a|ñb| |)\n?){0,12}",
        ) {
            let mut restored = Vec::new();
            restore(without(&source, &text).as_bytes(), text.as_bytes(), &mut restored).unwrap();
            prop_assert_eq!(restored, source.as_bytes());
        }
    }

    #[test]
    fn only_the_lines_that_differ_are_kept() {
        let stored = without("Uno\r\n\r\ndos  y\r\n tres\r\nfin\n", "Uno\ndos y\ntres\nfin");
        assert_eq!(stored, "\0\r\n\r\ndos  y\r\n tres\r\n\0\0\0\n");
    }
}
