//! From a query's text to all that runs it.

mod algebra;
mod explain;
pub(crate) mod split;
pub(crate) mod stages;
mod tokens;
mod wrapping;

use crisol_core::Stop;
use crisol_messages::{Error, Result, Warning};
use oxrdf::NamedNode;
use spargebra::Query;
use spargebra::term::TriplePattern;

use self::split::Split;
use self::stages::Stages;
use self::wrapping::Unwrapped;
pub(crate) use self::wrapping::{Operator, Stream};
use crate::background::Background;
use crate::evaluate::{self, Work};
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
    pub(crate) fn compile(text: &str, background: Option<&str>) -> Result<Self> {
        with_deep_stack(|| Self::compile_here(text, background))
    }

    fn compile_here(text: &str, background: Option<&str>) -> Result<Self> {
        let Unwrapped { operator, streams, windows, query } = wrapping::unwrap(text)?;
        let (pattern, template) = match query.clone() {
            Query::Select { pattern, .. } => (pattern, None),
            Query::Construct { pattern, template, .. } => (pattern, Some(template)),
            Query::Ask { .. } | Query::Describe { .. } => {
                return Err(Error::bad_request("a continuous query cannot be ASK or DESCRIBE")
                    .hint("use SELECT or CONSTRUCT"));
            }
        };
        let background_names = query.dataset().and_then(|it| it.named.clone()).unwrap_or_default();
        let mut sources =
            query.dataset().into_iter().flat_map(|it| &it.default).chain(&background_names);
        if let (Some(source), None) = (sources.next(), background) {
            return Err(Error::bad_request(format!(
                "the query reads FROM {source}, and Crisol fetches nothing"
            ))
            .hint("give that data with --static"));
        }
        let mut stages = stages::cut(pattern)?;
        let split = split::split(&mut stages.engines.pattern, &windows, &background_names)?;
        algebra::each_pattern(&mut stages.engines.pattern, &mut algebra::cut_long_group);
        let key_slot = split.key.as_ref().ok().map(|key| stages.engines.slot(key));
        let warning =
            split.static_pattern.as_ref().filter(|_| background.is_none()).map(|pattern| {
                let message = format!(
                    "{} is outside every window, and there is no --static for it to match",
                    explain::tidy(pattern)
                );
                Warning::new("no_static_data", message)
            });
        let background = Background::parse(background.unwrap_or_default())?;
        let routes =
            (0..streams.len()).map(|it| Routes::new(it, &split.needs, &background)).collect();
        let mut program = Self {
            query: stages.engines.query(&query),
            schedule: Schedule::new(windows),
            is_quiet_when_idle: false,
            warning,
            operator,
            streams,
            background,
            background_names,
            stages,
            split,
            key_slot,
            template,
            routes,
        };
        if let Some(name) = program.columns().into_iter().find(|it| WINDOW_COLUMNS.contains(it)) {
            return Err(Error::bad_request(format!("every answer has a column `{name}` already"))
                .hint("rename the variable"));
        }
        // This also finds what only running it can, such as an unknown function.
        let mut idle = evaluate::scan(&program, &Work::default(), 1, &[0], &Stop::default())?;
        let rows = evaluate::finish(&program, 0, idle.pop().unwrap_or_default())?;
        program.is_quiet_when_idle =
            !program.stages.reads_clock && (rows.is_empty() || operator != Operator::Rstream);
        Ok(program)
    }

    pub(crate) fn columns(&self) -> Vec<&str> {
        match self.template {
            Some(_) => TRIPLE_COLUMNS.to_vec(),
            None => self.stages.shape.variables.iter().map(|it| it.as_str()).collect(),
        }
    }
}
