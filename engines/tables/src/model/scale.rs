//! Where a value stands among a sample of its column.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, new_null_array};
use arrow_schema::DataType;
use crisol_messages::{ColumnType, Value};
use crisol_store::columns;
use serde::{Deserialize, Serialize};

/// As in Parquet's statistics, only the start of a text counts.
const TEXT_BYTES_MAX: usize = 64;

/// How a column's values are compared. It still holds if a later file widens the column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Order {
    Number,
    Time,
    Text,
}

impl Order {
    pub(crate) fn of(kind: ColumnType) -> Option<Self> {
        match kind {
            ColumnType::Integer | ColumnType::Float | ColumnType::Decimal => Some(Self::Number),
            ColumnType::Date | ColumnType::Instant => Some(Self::Time),
            ColumnType::Text | ColumnType::Boolean => Some(Self::Text),
            ColumnType::List | ColumnType::Bytes | ColumnType::Object => None,
        }
    }

    /// Floats or texts. What cannot be one is null.
    fn comparable(self, array: &ArrayRef) -> ArrayRef {
        let steps: &[DataType] = match self {
            Self::Number => &[DataType::Float64],
            Self::Time => {
                &[columns::data_type(ColumnType::Instant), DataType::Int64, DataType::Float64]
            }
            Self::Text => &[DataType::Utf8],
        };
        steps.iter().fold(array.clone(), |array, to| {
            arrow_cast::cast(&array, to).unwrap_or_else(|_| new_null_array(to, array.len()))
        })
    }

    /// They sort as the column does.
    pub(crate) fn values(self, array: &ArrayRef) -> Vec<Value> {
        let array = self.comparable(array);
        match self {
            Self::Text => texts(&array).map(Value::from).collect(),
            _ => numbers(&array).map(Value::from).collect(),
        }
    }
}

fn texts(array: &ArrayRef) -> impl Iterator<Item = Option<&str>> {
    let texts = array.as_string::<i32>().iter();
    texts.map(|text| text.map(|text| &text[..text.floor_char_boundary(TEXT_BYTES_MAX)]))
}

/// JSON has no infinity and no NaN.
fn numbers(array: &ArrayRef) -> impl Iterator<Item = Option<f64>> {
    let numbers = array.as_primitive::<Float64Type>().iter();
    numbers.map(|number| Some(number.filter(|it| !it.is_nan())?.clamp(f64::MIN, f64::MAX) + 0.0))
}

/// Steps that each hold about as much of the sample. Equal values share one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scale {
    order: Order,
    /// The top of each step, in whichever of these suits the order.
    numbers: Vec<f64>,
    texts: Vec<String>,
    /// The share of the sample below each step's middle, out of 2¹⁶. The last step is that of null.
    ranks: Vec<u16>,
}

impl Scale {
    pub(crate) fn of(order: Order, mut sample: Vec<Value>, steps_max: usize) -> Self {
        sample.retain(|value| *value != Value::Null);
        sample.sort_unstable();
        let count = sample.len();
        let mut tops = Vec::from_iter(sample.chunk_by(Value::eq).map(|equal| &equal[0]));
        if tops.len() > steps_max {
            tops = (1..=steps_max).map(|step| &sample[step * count / steps_max - 1]).collect();
            tops.dedup();
        }
        let (numbers, texts, ranks) = Default::default();
        let (mut scale, mut start) = (Self { order, numbers, texts, ranks }, 0);
        for top in tops {
            let end = sample.partition_point(|value| value <= top);
            scale.ranks.push((((start + end) << 15) / count) as u16);
            start = end;
            match top {
                Value::Float(number) => scale.numbers.push(number.get()),
                text => scale.texts.push(text.to_string()),
            }
        }
        scale.ranks.push(u16::MAX);
        scale
    }

    /// Also how many steps there are for values.
    pub(crate) fn null_step(&self) -> usize {
        self.numbers.len() + self.texts.len()
    }

    pub(crate) fn rank(&self, step: usize) -> u16 {
        self.ranks.get(step).copied().unwrap_or(u16::MAX)
    }

    /// A value beyond the sample's is in the nearest step.
    fn step_among<T>(&self, tops: &[T], is_below: impl Fn(&T) -> bool) -> usize {
        tops.partition_point(is_below).min(tops.len().saturating_sub(1))
    }

    pub(crate) fn step_of_number(&self, number: f64) -> usize {
        self.step_among(&self.numbers, |top| *top < number)
    }

    fn step_of_text(&self, text: &str) -> usize {
        self.step_among(&self.texts, |top| top.as_str() < text)
    }

    pub(crate) fn step(&self, value: &Value) -> usize {
        match value {
            Value::Float(number) => self.step_of_number(number.get()),
            Value::Text(text) => self.step_of_text(text),
            _ => self.null_step(),
        }
    }

    pub(crate) fn steps(&self, array: &ArrayRef) -> Vec<u16> {
        let array = self.order.comparable(array);
        let or_null = |step: Option<usize>| step.unwrap_or(self.null_step()) as u16;
        match self.order {
            Order::Text => {
                texts(&array).map(|it| or_null(it.map(|it| self.step_of_text(it)))).collect()
            }
            _ => numbers(&array).map(|it| or_null(it.map(|it| self.step_of_number(it)))).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{Float64Array, StringArray};

    use super::*;

    #[test]
    fn the_upper_half_of_the_ranks_starts_at_the_median() {
        let sample = Vec::from_iter((0..1000).map(|n| Value::from(f64::from(n * n))));
        let scale = Scale::of(Order::Number, sample.clone(), 16);
        let is_upper = |value: &&Value| scale.rank(scale.step(value)) >= 1 << 15;
        assert_eq!(Vec::from_iter(sample.iter().filter(is_upper).cloned()), sample[500..]);
    }

    #[test]
    fn odd_values_and_a_widened_column_have_a_step() {
        let odd = [Some(f64::NEG_INFINITY), Some(-0.0), Some(0.0), Some(7.0), Some(f64::NAN), None];
        let odd: ArrayRef = Arc::new(Float64Array::from(odd.to_vec()));
        let scale = Scale::of(Order::Number, Order::Number.values(&odd), 16);
        assert_eq!(scale.steps(&odd), [0, 1, 1, 2, 3, 3]);
        let widened: ArrayRef = Arc::new(StringArray::from(vec!["7", "1e9", "n/d"]));
        assert_eq!(scale.steps(&widened), [2, 2, 3]);
        let stored = serde_json::to_string(&scale).unwrap();
        assert_eq!(serde_json::from_str::<Scale>(&stored).unwrap(), scale);
    }
}
