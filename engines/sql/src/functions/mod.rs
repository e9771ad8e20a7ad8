//! SQL's operators and functions: DuckDB's where it has them, and DataFusion's for the rest.

mod binding;
mod bounded;
mod kernel;
mod library;
mod native;
mod values;
mod zeros;

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::DataType;
use datafusion::common::internal_err;
use datafusion::execution::{SessionStateBuilder, SessionStateDefaults};
use datafusion::logical_expr::planner::ExprPlanner;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, Volatility};
use datafusion::prelude::SessionConfig;

pub(crate) use self::binding::comparisons::length as interval_length;
use self::binding::types::TypeNames;
pub(crate) use self::binding::{Binder, COLUMN_OR, STORED, TYPED, unions};
use self::kernel::Kernel;
use self::native::{NATIVE, NATIVE_AGGREGATES};
pub(crate) use self::values::kinds::{Kind, name as type_name};
pub(crate) use self::values::writing::texts;
pub(crate) use self::zeros::OneZero;

/// A later function takes a name from an earlier one.
static SCALARS: LazyLock<Vec<Arc<ScalarUDF>>> = LazyLock::new(|| {
    let own = library::names().chain(binding::MARKS).map(placeholder);
    NATIVE.values().cloned().chain(own).collect()
});

static AGGREGATES: LazyLock<Vec<Arc<AggregateUDF>>> = LazyLock::new(|| {
    NATIVE_AGGREGATES.values().cloned().chain(library::aggregates::placeholders()).collect()
});

/// It only lets DataFusion plan a call, which is then bound.
fn placeholder(name: &str) -> Arc<ScalarUDF> {
    let kernel = Kernel::of_arrays(name, DataType::Null, |_| internal_err!("a call was not bound"));
    Arc::new(kernel.into())
}

/// What every session starts from. It has no file format, so no query can read a file.
pub(crate) fn state_builder(binder: Binder, config: SessionConfig) -> SessionStateBuilder {
    let own: Arc<dyn ExprPlanner> = Arc::new(binder);
    let planners = [own].into_iter().chain(SessionStateDefaults::default_expr_planners());
    SessionStateBuilder::new()
        .with_config(config)
        .with_scalar_functions(SCALARS.clone())
        .with_aggregate_functions(AGGREGATES.clone())
        .with_window_functions(SessionStateDefaults::default_window_functions())
        .with_higher_order_functions(SessionStateDefaults::default_higher_order_functions())
        .with_table_function_list(SessionStateDefaults::default_table_functions())
        .with_expr_planners(planners.collect())
        .with_type_planner(Arc::new(TypeNames))
}

pub(crate) fn names() -> Vec<String> {
    let state = state_builder(Binder::default(), SessionConfig::new()).build();
    let names = state.scalar_functions().keys().filter(|it| !binding::MARKS.contains(&it.as_str()));
    names
        .chain(state.aggregate_functions().keys())
        .chain(state.window_functions().keys())
        .cloned()
        .collect()
}

fn is_named(wanted: &str, name: &str, aliases: &[String]) -> bool {
    wanted == name || aliases.iter().any(|alias| alias == wanted)
}

pub(crate) fn is_aggregate(function: &str) -> bool {
    AGGREGATES.iter().any(|it| is_named(function, it.name(), it.aliases()))
}

fn volatility(function: &str) -> Volatility {
    const CLOCKS: [&str; 3] = ["now", "localtimestamp", "age"];
    let name = function.trim_matches(['"', '`']).to_lowercase();
    // The commonest of all need no look-up, which spares a cached answer the making of the lists.
    if ["count", "sum", "avg", "min", "max"].contains(&name.as_str()) {
        return Volatility::Immutable;
    }
    match library::find(&name) {
        Some(own) if CLOCKS.contains(&own.name()) => Volatility::Stable,
        Some(_) => Volatility::Immutable,
        None => NATIVE
            .values()
            .find(|it| is_named(&name, it.name(), it.aliases()))
            .map_or(Volatility::Immutable, |it| it.signature().volatility),
    }
}

pub(crate) fn is_repeatable(function: &str) -> bool {
    volatility(function) == Volatility::Immutable
}

pub(crate) fn is_random(function: &str) -> bool {
    volatility(function) == Volatility::Volatile
}
