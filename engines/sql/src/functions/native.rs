//! The functions that DataFusion has itself.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF};

use super::bounded;

/// Each makes a list of any length from a few bytes of text.
const UNBOUNDED: [&str; 4] = ["range", "generate_series", "array_repeat", "array_resize"];

/// By their first names.
pub(super) static NATIVE: LazyLock<HashMap<String, Arc<ScalarUDF>>> = LazyLock::new(|| {
    let is_bounded = |function: &Arc<ScalarUDF>| !UNBOUNDED.contains(&function.name());
    let scalars = SessionStateDefaults::default_scalar_functions().into_iter().filter(is_bounded);
    scalars.map(|function| (function.name().to_owned(), bounded::guarded(function))).collect()
});

pub(super) static NATIVE_AGGREGATES: LazyLock<HashMap<String, Arc<AggregateUDF>>> =
    LazyLock::new(|| {
        let aggregates = SessionStateDefaults::default_aggregate_functions().into_iter();
        aggregates.map(|function| (function.name().to_owned(), function)).collect()
    });
