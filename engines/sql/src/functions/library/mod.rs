//! The functions that are DuckDB's. Any other name is left to DataFusion.

pub(super) mod aggregates;
mod date_formats;
mod date_parts;
mod dates;
mod formats;
mod json;
mod lists;
mod nulls;
pub(super) mod numbers;
pub(super) mod patterns;
mod rounding;
mod sliding;
mod summaries;
mod texts;

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use datafusion::common::Result;
use datafusion::logical_expr::Expr;

use super::binding::call::Call;

const MANY: usize = usize::MAX;

pub(super) struct Function {
    /// With spaces between them.
    names: &'static str,
    pub(super) arguments: RangeInclusive<usize>,
    pub(super) bind: fn(&Call) -> Result<Expr>,
}

const fn function(
    names: &'static str,
    arguments: RangeInclusive<usize>,
    bind: fn(&Call) -> Result<Expr>,
) -> Function {
    Function { names, arguments, bind }
}

impl Function {
    pub(super) fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }
}

static BY_NAME: LazyLock<HashMap<&str, &Function>> = LazyLock::new(|| {
    let all = [
        date_formats::FUNCTIONS,
        date_parts::FUNCTIONS,
        dates::FUNCTIONS,
        formats::FUNCTIONS,
        json::FUNCTIONS,
        lists::FUNCTIONS,
        nulls::FUNCTIONS,
        numbers::FUNCTIONS,
        patterns::FUNCTIONS,
        rounding::FUNCTIONS,
        texts::FUNCTIONS,
    ];
    let named =
        |function: &'static Function| function.names.split(' ').map(move |it| (it, function));
    all.into_iter().flatten().flat_map(named).collect()
});

pub(super) fn find(name: &str) -> Option<&'static Function> {
    BY_NAME.get(name).copied()
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    BY_NAME.keys().copied()
}
