//! Aggregates that need all the values of their group. Workers send the values on, so they are exact.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, new_empty_array};
use datafusion::arrow::compute::kernels::aggregate::sum_checked;
use datafusion::arrow::compute::{SortOptions, concat, filter, is_not_null, sort_to_indices};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Float64Type, Int64Type};
use datafusion::arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility,
};

/// What an array takes beside its values, roughly.
const ARRAY_BYTES: usize = 160;

/// A quantile is held as the bits of its fraction, which counts from the top if it is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Summary {
    /// A quantile that may lie between two values.
    Between(u64),
    /// A quantile that is one of the values.
    Among(u64),
    /// Of several values that are as common, the first.
    Mode,
    Entropy,
    /// The median distance from the median.
    Deviation,
    Skewness,
    Kurtosis,
    Product,
    Sum,
    Mean,
    /// Of structs of a value and its key: the value with the first key.
    ByKey {
        descending: bool,
    },
}

pub(super) fn comparable_rows(values: &ArrayRef) -> Result<Rows> {
    let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
    Ok(converter.convert_columns(std::slice::from_ref(values))?)
}

impl Summary {
    fn returns(self, values: &DataType) -> DataType {
        match (self, values) {
            (Self::ByKey { .. }, DataType::Struct(fields)) => fields[0].data_type().clone(),
            (Self::Among(_) | Self::Mode | Self::Sum, _) => values.clone(),
            _ => DataType::Float64,
        }
    }

    /// Numbers are doubles, or for a sum integers.
    pub(super) fn of(self, values: &ArrayRef, returns: &DataType) -> Result<ScalarValue> {
        let values = filter(values, &is_not_null(values)?)?;
        let count = values.len();
        if count == 0 {
            return ScalarValue::try_from(returns);
        }
        let first_in_order = |keys: &ArrayRef, descending, rank: usize| -> Result<usize> {
            let options = SortOptions { descending, nulls_first: false };
            Ok(sort_to_indices(keys, Some(options), Some(rank + 1))?.value(rank) as usize)
        };
        match self {
            Self::Among(fraction) => {
                let fraction = f64::from_bits(fraction);
                let above = (count as f64 - fraction.abs() * count as f64).floor() as usize;
                let rank = (count - above).max(1) - 1;
                ScalarValue::try_from_array(
                    &values,
                    first_in_order(&values, fraction.is_sign_negative(), rank)?,
                )
            }
            Self::ByKey { descending } => {
                let pairs = values.as_struct();
                let keys = comparable_rows(pairs.column(1))?;
                let is_better = |a: usize, b: usize| match descending {
                    true => keys.row(a) > keys.row(b),
                    false => keys.row(a) < keys.row(b),
                };
                let best =
                    (0..count).fold(0, |best, it| if is_better(it, best) { it } else { best });
                ScalarValue::try_from_array(pairs.column(0), best)
            }
            Self::Mode => {
                let most = tally(&values)?.into_iter().max_by_key(|&(first, n)| (n, count - first));
                ScalarValue::try_from_array(&values, most.map_or(0, |(first, _)| first))
            }
            Self::Entropy => {
                let bits = |(_, n): (usize, usize)| {
                    n as f64 / count as f64 * (count as f64 / n as f64).log2()
                };
                Ok(tally(&values)?.into_iter().map(bits).sum::<f64>().into())
            }
            Self::Sum if *returns == DataType::Int64 => {
                Ok(sum_checked(values.as_primitive::<Int64Type>())?.into())
            }
            _ => Ok(self.of_doubles(values.as_primitive::<Float64Type>().values().to_vec()).into()),
        }
    }

    fn of_doubles(self, mut numbers: Vec<f64>) -> Option<f64> {
        let count = numbers.len() as f64;
        let mean = numbers.iter().sum::<f64>() / count;
        let moment = |power| numbers.iter().map(|it| (it - mean).powi(power)).sum::<f64>() / count;
        match self {
            Self::Between(fraction) => Some(quantile(&mut numbers, f64::from_bits(fraction))),
            Self::Deviation => {
                let median = quantile(&mut numbers, 0.5);
                numbers.iter_mut().for_each(|number| *number = (*number - median).abs());
                Some(quantile(&mut numbers, 0.5))
            }
            Self::Skewness => (count > 2.0 && moment(2) > 0.0).then(|| {
                (count * (count - 1.0)).sqrt() / (count - 2.0) * moment(3) / moment(2).powf(1.5)
            }),
            Self::Kurtosis => (count > 3.0 && moment(2) > 0.0).then(|| {
                let excess = (count + 1.0) * moment(4) / moment(2).powi(2) - 3.0 * (count - 1.0);
                (count - 1.0) * excess / ((count - 2.0) * (count - 3.0))
            }),
            Self::Product => Some(numbers.iter().product()),
            Self::Sum => Some(numbers.iter().sum()),
            _ => Some(mean),
        }
    }

    pub(super) fn function(self, name: &str) -> Arc<AggregateUDF> {
        let signature = Signature::variadic_any(Volatility::Immutable);
        Arc::new(Collecting { name: name.to_owned(), summary: self, signature }.into())
    }
}

fn quantile(numbers: &mut [f64], fraction: f64) -> f64 {
    let fraction = if fraction.is_sign_negative() { 1.0 + fraction } else { fraction };
    let place = (numbers.len() - 1) as f64 * fraction;
    let (_, &mut low, above) = numbers.select_nth_unstable_by(place as usize, f64::total_cmp);
    match above.iter().copied().min_by(f64::total_cmp) {
        Some(high) if place.fract() != 0.0 && high != low => low + (high - low) * place.fract(),
        _ => low,
    }
}

/// For each distinct value, where it first comes and how often, in the order in which they come.
fn tally(values: &ArrayRef) -> Result<Vec<(usize, usize)>> {
    let rows = comparable_rows(values)?;
    let mut counts = HashMap::new();
    for (place, row) in rows.iter().enumerate() {
        counts.entry(row).or_insert((place, 0)).1 += 1;
    }
    let mut counts = Vec::from_iter(counts.into_values());
    counts.sort_unstable();
    Ok(counts)
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Collecting {
    name: String,
    summary: Summary,
    signature: Signature,
}

impl AggregateUDFImpl for Collecting {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(self.summary.returns(&arguments[0]))
    }

    fn state_fields(&self, arguments: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let values = DataType::new_list(arguments.input_fields[0].data_type().clone(), true);
        Ok(vec![Field::new(format_state_name(arguments.name, "values"), values, true).into()])
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, arguments: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Collected {
            summary: self.summary,
            data_type: arguments.expr_fields[0].data_type().clone(),
            parts: VecDeque::new(),
            bytes: 0,
            value: None,
        }))
    }
}

#[derive(Debug)]
struct Collected {
    summary: Summary,
    data_type: DataType,
    /// With their nulls, since a window's frame drops rows by their number.
    parts: VecDeque<ArrayRef>,
    bytes: usize,
    /// A window asks again for each row, even if its frame is the same.
    value: Option<ScalarValue>,
}

impl Collected {
    fn push(&mut self, part: ArrayRef) {
        self.bytes += crisol_store::columns::memory_bytes(&part) + ARRAY_BYTES;
        self.parts.push_back(part);
        self.value = None;
    }

    fn take_all(&mut self) -> Result<ArrayRef> {
        self.bytes = 0;
        let parts = std::mem::take(&mut self.parts);
        match parts.is_empty() {
            true => Ok(new_empty_array(&self.data_type)),
            false => Ok(concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)))?),
        }
    }
}

impl Accumulator for Collected {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.push(values[0].clone());
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        states[0].as_list::<i32>().iter().flatten().for_each(|part| self.push(part));
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let all = self.take_all()?;
        self.push(all.slice(values[0].len(), all.len() - values[0].len()));
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![SingleRowListArrayBuilder::new(self.take_all()?).build_list_scalar()])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        if let Some(value) = &self.value {
            return Ok(value.clone());
        }
        let all = self.take_all()?;
        let value = self.summary.of(&all, &self.summary.returns(&self.data_type))?;
        self.push(all);
        Ok(self.value.insert(value).clone())
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.bytes
    }
}
