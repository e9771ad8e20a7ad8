//! A signature, and the text in which it is looked for.

use std::ops::Range;

/// A document's body, and what its markup says about where signatures can be.
pub(crate) struct SignedText<'a> {
    pub(crate) text: &'a str,
    /// Tables and quotations, in order. A signature there is some other act's.
    pub(crate) set_apart: &'a [Range<usize>],
    /// The paragraphs marked as the monarch's signature and its countersignature.
    pub(crate) royal_signature: Option<Range<usize>>,
}

impl<'a> SignedText<'a> {
    /// Each line in the act's own voice, with the text that follows it.
    pub(super) fn own_lines(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let (text, set_apart) = (self.text, self.set_apart);
        let mut start = 0;
        text.split('\n').filter_map(move |line| {
            let at = start;
            start += line.len() + 1;
            let next_apart = set_apart.get(set_apart.partition_point(|range| range.end <= at));
            let is_own = next_apart.is_none_or(|range| at < range.start);
            is_own.then(|| (line, text.get(start..).unwrap_or_default()))
        })
    }
}

/// Who signed. A part that cannot be read is empty.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Signature {
    pub(super) monarch: Option<String>,
    pub(super) office: String,
    pub(super) minister: String,
    pub(super) delegated: bool,
    /// Who signed in the minister's place.
    pub(super) signer: Option<String>,
}
