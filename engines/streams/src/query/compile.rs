//! From a query's text to its program.

use crisol_core::Stop;
use crisol_messages::{Error, Result, Warning};
use spargebra::Query;

use super::wrapping::{self, Unwrapped};
use super::{Operator, Program, WINDOW_COLUMNS, algebra, explain, split, stages, with_deep_stack};
use crate::background::Background;
use crate::evaluate::{self, Work};
use crate::route::Routes;
use crate::window::Schedule;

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
}
