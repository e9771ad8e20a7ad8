//! From a sample of a table to its model.

use crisol_core::learning::{CODE_WIDTH, Examples, Layer};
use crisol_messages::{Row, Value};
use serde::{Deserialize, Serialize};

use super::{ClusterModel, Input, Order, Scale, encode};
use crate::request::Method;

/// A text column with more values is ranked as a number is, which is also how statistics see it.
const CATEGORIES_MAX: usize = 16;
const STEPS_MAX: usize = 256;
/// A curve of one or two axes can make use of finer steps.
const FEW_AXES_STEPS_MAX: usize = 4096;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub(crate) columns: Vec<(String, Order)>,
    /// How many of them, from the first, the model is to go by.
    pub(crate) chosen: usize,
    /// In order of ingestion.
    pub(crate) rows: Vec<Row>,
}

impl Sample {
    pub(crate) fn column(&self, place: usize) -> impl Iterator<Item = &Value> {
        self.rows.iter().map(move |row| &row[place])
    }

    /// Each with its place in the sample. A constant column tells no rows apart, so it is left out.
    fn inputs(&self) -> Vec<(usize, Input)> {
        let steps_max = if self.chosen < CODE_WIDTH { FEW_AXES_STEPS_MAX } else { STEPS_MAX };
        let input = |(place, (column, order)): (usize, &(String, Order))| {
            let scale = Scale::of(*order, self.column(place).cloned().collect(), steps_max);
            let has_nulls = self.column(place).any(|value| *value == Value::Null);
            let is_category = *order == Order::Text && scale.null_step() <= CATEGORIES_MAX;
            let varies = scale.null_step() + usize::from(has_nulls) > 1;
            varies.then(|| (place, Input { column: column.clone(), scale, is_category, has_nulls }))
        };
        self.columns.iter().take(self.chosen).enumerate().filter_map(input).collect()
    }

    /// `None` if there is nothing to learn.
    pub(crate) fn examples(&self, seed: u64) -> Option<Examples> {
        let (inputs, mut values) = (self.inputs(), Vec::new());
        for row in &self.rows {
            for (place, input) in &inputs {
                input.push_units(input.scale.step(&row[*place]), &mut values);
            }
        }
        (!values.is_empty()).then(|| Examples {
            width: values.len() / self.rows.len(),
            values,
            seed,
        })
    }

    /// With no encoder, the curve goes through the columns themselves.
    pub(crate) fn model(&self, method: Method, encoder: Vec<Layer>) -> ClusterModel {
        let mut axes = Vec::new();
        if let Some(Examples { values, width, .. }) =
            self.examples(0).filter(|_| !encoder.is_empty())
        {
            let (mut codes, mut spare) = (vec![Vec::new(); CODE_WIDTH], Vec::new());
            for mut units in values.chunks(width).map(<[f32]>::to_vec) {
                encode(&encoder, &mut units, &mut spare);
                codes.iter_mut().zip(units).for_each(|(axis, at)| axis.push(f64::from(at).into()));
            }
            axes.extend(codes.into_iter().map(|axis| Scale::of(Order::Number, axis, STEPS_MAX)));
        }
        let inputs = self.inputs().into_iter().map(|(_, input)| input).collect();
        ClusterModel { method, inputs, encoder, axes }
    }
}
