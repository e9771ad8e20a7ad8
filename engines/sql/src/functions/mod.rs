//! DataFusion's functions, with guards where it would give a wrong number or exhaust memory.

mod bounded;
mod exact;
mod zeros;

use std::sync::{Arc, LazyLock};

use datafusion::execution::{SessionState, SessionStateBuilder, SessionStateDefaults};
use datafusion::logical_expr::{ScalarUDF, Volatility};

pub(crate) use self::exact::ExactIntegers;
pub(crate) use self::zeros::OneZero;

/// Each makes a list of any length from a few bytes of text.
const UNBOUNDED: [&str; 4] = ["range", "generate_series", "array_repeat", "array_resize"];

/// What every session starts from. It has no file format, so no query can read a file.
pub(crate) static BASE: LazyLock<SessionState> = LazyLock::new(|| {
    let is_bounded = |function: &Arc<ScalarUDF>| !UNBOUNDED.contains(&function.name());
    let scalars = SessionStateDefaults::default_scalar_functions().into_iter().filter(is_bounded);
    SessionStateBuilder::new()
        .with_scalar_functions(scalars.map(bounded::guarded).collect())
        .with_aggregate_functions(SessionStateDefaults::default_aggregate_functions())
        .with_window_functions(SessionStateDefaults::default_window_functions())
        .with_higher_order_functions(SessionStateDefaults::default_higher_order_functions())
        .with_table_function_list(SessionStateDefaults::default_table_functions())
        .with_expr_planners(SessionStateDefaults::default_expr_planners())
        .build()
});

pub(crate) fn names() -> impl Iterator<Item = String> {
    BASE.scalar_functions()
        .keys()
        .chain(BASE.aggregate_functions().keys())
        .chain(BASE.window_functions().keys())
        .cloned()
}

pub(crate) fn is_repeatable(function: &str) -> bool {
    let name = function.trim_matches(['"', '`']).to_lowercase();
    // The commonest of all need no look-up, which spares a cached answer the making of `BASE`.
    ["count", "sum", "avg", "min", "max"].contains(&name.as_str())
        || BASE
            .scalar_functions()
            .get(&name)
            .is_none_or(|it| it.signature().volatility == Volatility::Immutable)
}
