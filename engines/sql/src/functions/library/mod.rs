//! The functions that are DuckDB's. Any other name is left to DataFusion.

pub(super) mod aggregates;
mod date_formats;
mod date_parts;
mod dates;
mod formats;
mod json;
mod lists;
mod nulls;
mod numbers;
pub(super) mod patterns;
mod places;
mod rounding;
mod sliding;
mod summaries;
mod texts;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::binding::call::Function;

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
