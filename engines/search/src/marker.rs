//! Where a query matches in any text, for whoever shows a whole document.

use std::ops::{ControlFlow, Range};

use crisol_core::Stop;
use crisol_messages::Result;

use crate::find::WordMarker;
use crate::pattern::Pattern;
use crate::request::MatchOptions;

pub struct Marker(Kind);

enum Kind {
    Words(Box<WordMarker>),
    Pattern(Box<Pattern>),
}

impl Marker {
    pub fn of_words(query: &str, is_exact: bool) -> Result<Self> {
        Ok(Self(Kind::Words(WordMarker::new(query, is_exact)?.into())))
    }

    pub fn of_pattern(pattern: &str, is_exact: bool) -> Result<Self> {
        let options = MatchOptions::forgiving_unless(is_exact);
        Ok(Self(Kind::Pattern(Pattern::new(pattern, options, true)?.into())))
    }

    /// In order, and apart from each other.
    pub fn marks(&mut self, text: &str, stop: &Stop) -> Result<Vec<Range<usize>>> {
        stop.check()?;
        let pattern = match &mut self.0 {
            Kind::Words(words) => return Ok(words.marks(text)),
            Kind::Pattern(pattern) => pattern,
        };
        let mut marks = Vec::new();
        _ = pattern.each_match(text.as_bytes(), 0..text.len(), stop, |found| {
            marks.extend((!found.is_empty()).then_some(found));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(marks)
    }
}
