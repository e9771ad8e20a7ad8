//! Makes an expression of a Rust closure, whose arguments already have the types that it reads.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, IntervalMonthDayNanoArray,
    ListBuilder, StringBuilder, StringViewArray,
};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::{CastOptions, cast, cast_with_options};
use datafusion::arrow::datatypes::{DataType, IntervalMonthDayNano};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use crate::errors::refusal;

/// For a batch of rows. Arrow's offsets end at twice this.
const TEXT_BYTES_MAX: usize = 1 << 30;

type Run = dyn Fn(&[ColumnarValue], usize) -> Result<ArrayRef> + Send + Sync;

/// Two kernels are taken for the same if their names are, so a name must say all that its closure holds.
pub(super) struct Kernel {
    name: String,
    returns: DataType,
    signature: Signature,
    run: Box<Run>,
    is_plain_cast: bool,
}

impl Kernel {
    /// The closure is also given the number of rows.
    pub(super) fn of_columns(
        name: impl Into<String>,
        returns: DataType,
        run: impl Fn(&[ColumnarValue], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        let signature = Signature::variadic_any(Volatility::Immutable);
        Self { name: name.into(), returns, signature, run: Box::new(run), is_plain_cast: false }
    }

    pub(super) fn of_arrays(
        name: impl Into<String>,
        returns: DataType,
        run: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self::of_columns(name, returns, move |columns, rows| {
            run(&columns.iter().map(|column| column.to_array(rows)).collect::<Result<Vec<_>>>()?)
        })
    }

    /// A row with a null gives a null, and is not passed to the closure.
    pub(super) fn of_rows<T: Output>(
        name: impl Into<String>,
        run: impl Fn(Row) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self::of_rows_as(name, T::data_type(), run)
    }

    /// For a type that the closure gives as an integer: days or microseconds.
    pub(super) fn of_rows_as<T: Output>(
        name: impl Into<String>,
        returns: DataType,
        run: impl Fn(Row) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self::of_columns(name, returns.clone(), move |columns, rows| {
            strict_cast(&map_rows(columns, rows, &run)?, &returns)
        })
    }

    /// The optimiser is to put DataFusion's own cast in its place, which it can see through.
    pub(super) fn with_plain_cast(self, is_plain_cast: bool) -> Self {
        Self { is_plain_cast, ..self }
    }

    pub(super) fn call(self, arguments: impl Into<Vec<Expr>>) -> Expr {
        ScalarUDF::from(self).call(arguments.into())
    }
}

/// A value that does not fit is an error.
pub(super) fn strict_cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}

pub(super) fn map_rows<T: Output>(
    columns: &[ColumnarValue],
    rows: usize,
    mut run: impl FnMut(Row) -> Result<T>,
) -> Result<ArrayRef> {
    let inputs = columns.iter().map(Input::new).collect::<Result<Vec<_>>>()?;
    T::collect((0..rows).map(|place| {
        let is_whole = inputs.iter().all(|input| input.is_valid(place));
        is_whole.then(|| run(Row { inputs: &inputs, place })).transpose()
    }))
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.returns == other.returns
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.returns.clone())
    }

    fn simplify(&self, mut args: Vec<Expr>, _: &SimplifyContext) -> Result<ExprSimplifyResult> {
        Ok(match self.is_plain_cast {
            true => ExprSimplifyResult::Simplified(datafusion::logical_expr::cast(
                args.swap_remove(0),
                self.returns.clone(),
            )),
            false => ExprSimplifyResult::Original(args),
        })
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        if call.args.iter().any(|column| matches!(column, ColumnarValue::Array(_))) {
            return (self.run)(&call.args, call.number_rows).map(ColumnarValue::Array);
        }
        ScalarValue::try_from_array(&(self.run)(&call.args, 1)?, 0).map(ColumnarValue::Scalar)
    }
}

struct Input {
    values: Values,
    nulls: Option<NullBuffer>,
    /// 0 for a constant, which has one value for all rows.
    step: usize,
}

enum Values {
    Text(StringViewArray),
    Integer(Int64Array),
    Float(Float64Array),
    Interval(IntervalMonthDayNanoArray),
}

impl Input {
    fn new(column: &ColumnarValue) -> Result<Self> {
        let (array, step) = match column {
            ColumnarValue::Array(array) => (array.clone(), 1),
            ColumnarValue::Scalar(value) => (value.to_array()?, 0),
        };
        let values = match array.data_type() {
            text if text.is_string() => {
                Values::Text(cast(&array, &DataType::Utf8View)?.as_string_view().clone())
            }
            DataType::Float64 => Values::Float(array.as_primitive().clone()),
            DataType::Interval(_) => Values::Interval(array.as_primitive().clone()),
            _ => Values::Integer(strict_cast(&array, &DataType::Int64)?.as_primitive().clone()),
        };
        Ok(Self { values, nulls: array.logical_nulls(), step })
    }

    fn is_valid(&self, place: usize) -> bool {
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(place * self.step))
    }
}

/// The arguments of one call, by their places.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    inputs: &'a [Input],
    place: usize,
}

macro_rules! reader {
    ($name:ident, $variant:ident, $value:ty) => {
        pub(super) fn $name(self, argument: usize) -> $value {
            let Input { values: Values::$variant(values), step, .. } = &self.inputs[argument]
            else {
                unreachable!("an argument is converted to its type when the call is bound")
            };
            values.value(self.place * step)
        }
    };
}

impl<'a> Row<'a> {
    reader!(text, Text, &'a str);
    // Also a date's days, and the microseconds of a timestamp or a time.
    reader!(integer, Integer, i64);
    reader!(float, Float, f64);
    reader!(interval, Interval, IntervalMonthDayNano);

    pub(super) fn count(self) -> usize {
        self.inputs.len()
    }
}

/// What a closure may give for a row.
pub(super) trait Output: Sized {
    fn data_type() -> DataType;
    fn collect(values: impl Iterator<Item = Result<Option<Self>>>) -> Result<ArrayRef>;
}

macro_rules! output {
    ($value:ty, $array:ty, $data_type:expr) => {
        impl Output for $value {
            fn data_type() -> DataType {
                $data_type
            }

            fn collect(values: impl Iterator<Item = Result<Option<Self>>>) -> Result<ArrayRef> {
                Ok(Arc::new(<$array>::from(values.collect::<Result<Vec<_>>>()?)))
            }
        }
    };
}

output!(bool, BooleanArray, DataType::Boolean);
output!(i64, Int64Array, DataType::Int64);
output!(f64, Float64Array, DataType::Float64);
output!(IntervalMonthDayNano, IntervalMonthDayNanoArray, super::values::kinds::INTERVAL);

impl<T: Output> Output for Option<T> {
    fn data_type() -> DataType {
        T::data_type()
    }

    fn collect(values: impl Iterator<Item = Result<Option<Self>>>) -> Result<ArrayRef> {
        T::collect(values.map(|value| value.map(Option::flatten)))
    }
}

/// Also for a closure to call before it makes a text much longer than its arguments.
pub(super) fn check_length(bytes: usize) -> Result<()> {
    if bytes > TEXT_BYTES_MAX {
        return Err(refusal(
            format!("a function would make over {} GiB of text at once", TEXT_BYTES_MAX >> 30),
            "give it shorter texts",
        ));
    }
    Ok(())
}

fn append(texts: &mut StringBuilder, text: Option<String>) -> Result<()> {
    check_length(texts.values_slice().len() + text.as_ref().map_or(0, String::len))?;
    texts.append_option(text);
    Ok(())
}

impl Output for String {
    fn data_type() -> DataType {
        DataType::Utf8
    }

    fn collect(mut values: impl Iterator<Item = Result<Option<Self>>>) -> Result<ArrayRef> {
        let mut texts = StringBuilder::new();
        values.try_for_each(|text| append(&mut texts, text?))?;
        Ok(Arc::new(texts.finish()))
    }
}

impl Output for Vec<Option<String>> {
    fn data_type() -> DataType {
        DataType::new_list(DataType::Utf8, true)
    }

    fn collect(values: impl Iterator<Item = Result<Option<Self>>>) -> Result<ArrayRef> {
        let mut lists = ListBuilder::new(StringBuilder::new());
        for list in values {
            let list = list?;
            let is_valid = list.is_some();
            list.into_iter().flatten().try_for_each(|text| append(lists.values(), text))?;
            lists.append(is_valid);
        }
        Ok(Arc::new(lists.finish()))
    }
}
