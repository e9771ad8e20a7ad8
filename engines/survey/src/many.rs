//! Many searches in one pass over some documents, as standing searches need. One engine matches, and
//! another keeps the searches.

use crisol_core::Stop;
use crisol_messages::{Column, Error, Result, Row};
use fixedbitset::FixedBitSet;

use crate::Table;

#[derive(Clone, Copy)]
pub enum Sought<'a> {
    /// As in `find`.
    Words { query: &'a str, is_exact: bool },
    /// As in `screen`.
    Names(&'a [String]),
    /// As in `search`. Unless it is exact, it ignores case and accents.
    Pattern { pattern: &'a str, is_exact: bool },
}

/// A document that a search has found or, for a list, a name in a document.
pub struct Hit {
    /// The match, its context, and the marks in that.
    pub context: Row,
    /// Where that match is in `text`.
    pub place: Option<usize>,
    /// The terms, the name or the texts that matched. A correction is news only if it adds to them.
    pub found: Vec<String>,
    /// As in the list, and whether it is `exact` or a `variant`.
    pub name: Option<(String, &'static str)>,
}

/// Searches go by their places in what was compiled.
pub trait HitSink {
    fn wants(&mut self, search: usize, row: usize) -> Result<bool>;
    fn take(&mut self, search: usize, row: usize, hit: Hit) -> Result<()>;
}

pub trait ManySearches: Send + Sync {
    /// Gives the sink the hits that it wants, document by document.
    fn find(
        &self,
        table: &Table,
        rows: &FixedBitSet,
        sink: &mut dyn HitSink,
        stop: &Stop,
    ) -> Result<()>;
}

pub struct Compiled {
    pub searches: Box<dyn ManySearches>,
    /// These find nothing.
    pub refused: Vec<(usize, Error)>,
}

/// It takes the columns that a query may name.
pub type Compile = fn(&[(usize, Sought)], &[Column]) -> Compiled;
