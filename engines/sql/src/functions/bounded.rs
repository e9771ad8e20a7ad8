//! Functions that make text of any length, held to a size before they allocate it.

use std::sync::Arc;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::common::{Result, exec_err};
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
};

/// For a batch of rows.
const OUTPUT_BYTES_MAX: u64 = 64 << 20;

pub(super) fn guarded(function: Arc<ScalarUDF>) -> Arc<ScalarUDF> {
    match function.name() {
        "repeat" | "lpad" | "rpad" => Arc::new(Bounded(function).into()),
        _ => function,
    }
}

/// Its arguments start with a text and a count.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Bounded(Arc<ScalarUDF>);

impl ScalarUDFImpl for Bounded {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.0.return_type(arguments)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let column = |place: usize, kind| {
            Ok::<_, datafusion::error::DataFusionError>(cast(
                &call.args[place].to_array(call.number_rows.max(1))?,
                kind,
            )?)
        };
        let (texts, counts) = (column(0, &DataType::Utf8View)?, column(1, &DataType::Int64)?);
        let bytes = |(text, count): (Option<&str>, Option<i64>)| {
            let unit = if self.name() == "repeat" { text.map_or(0, str::len) } else { 1 };
            (count.unwrap_or(0).max(0) as u64).saturating_mul(unit as u64)
        };
        let rows = texts.as_string_view().iter().zip(counts.as_primitive::<Int64Type>());
        if rows.map(bytes).fold(0, u64::saturating_add) > OUTPUT_BYTES_MAX {
            return exec_err!(
                "{} would make over {} MiB of text at once, which is the limit",
                self.name(),
                OUTPUT_BYTES_MAX >> 20
            );
        }
        self.0.invoke_with_args(call)
    }
}
