//! A query's program: all that runs it.

mod algebra;
mod compile;
mod explain;
pub(crate) mod split;
pub(crate) mod stages;
mod tokens;
mod wrapping;

use crisol_messages::Warning;
use oxrdf::NamedNode;
use spargebra::Query;
use spargebra::term::TriplePattern;

use self::split::Split;
use self::stages::Stages;
pub(crate) use self::wrapping::{Operator, Stream};
use crate::background::Background;
use crate::route::Routes;
use crate::window::Schedule;

/// The columns that come before a query's own.
pub(crate) const WINDOW_COLUMNS: [&str; 2] = ["window_start", "window_end"];
const TRIPLE_COLUMNS: [&str; 4] = ["subject", "predicate", "object", "triple"];
/// Oxigraph recurses once for each operator, in large frames. Only what is used takes memory.
const STACK_BYTES: usize = 128 << 20;

pub(crate) fn with_deep_stack<T>(run: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, run)
}

pub(crate) struct Program {
    pub(crate) operator: Operator,
    pub(crate) streams: Vec<Stream>,
    pub(crate) schedule: Schedule,
    pub(crate) background: Background,
    /// The graphs, beside the default one, that hold the static data.
    pub(crate) background_names: Vec<NamedNode>,
    pub(crate) stages: Stages,
    pub(crate) split: Split,
    /// What each engine runs.
    pub(crate) query: Query,
    /// Where the key is in that query's solutions.
    pub(crate) key_slot: Option<usize>,
    pub(crate) template: Option<Vec<TriplePattern>>,
    /// For each stream.
    pub(crate) routes: Vec<Routes>,
    /// An empty window that follows another gives no row.
    pub(crate) is_quiet_when_idle: bool,
    pub(crate) warning: Option<Warning>,
}

impl Program {
    pub(crate) fn columns(&self) -> Vec<&str> {
        match self.template {
            Some(_) => TRIPLE_COLUMNS.to_vec(),
            None => self.stages.modifiers.variables.iter().map(|it| it.as_str()).collect(),
        }
    }
}
