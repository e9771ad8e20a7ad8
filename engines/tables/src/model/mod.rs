//! The model that gives each row of a clustered table its place. Its JSON is a stored format.
//!
//! A row is a point: its columns, or the code that an autoencoder makes of them. Each axis is ranked
//! against a sample, and the ranks' bits are interleaved, which is a Z-order curve. The first three
//! bits are the row's cluster, and so for a code its octant around the sample's medians.

mod fit;
mod scale;

use arrow_array::RecordBatch;
use crisol_core::learning::Layer;
use crisol_messages::{Column, ColumnType, Error, ErrorCode, Result};
use crisol_store::{Dataset, Manifest, lists};
use serde::{Deserialize, Serialize};

pub(crate) use self::fit::Sample;
pub(crate) use self::scale::Order;
use self::scale::Scale;
use crate::request::Method;

pub(crate) const CLUSTERS: usize = 8;
/// With more, the curve would hardly turn along each.
pub(crate) const INPUTS_MAX: usize = 32;
/// The highest bit stays clear, as the last stretch of a curve ends at `u64::MAX`.
const PLACE_BITS: usize = 63;
const LIST: &str = "layout";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ClusterModel {
    pub(crate) method: Method,
    inputs: Vec<Input>,
    /// Sigmoid layers, and a scale for each axis of their code. `sort` has neither.
    encoder: Vec<Layer>,
    axes: Vec<Scale>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Input {
    column: String,
    scale: Scale,
    /// The encoder has a unit for each of its steps, and otherwise one for its rank.
    is_category: bool,
    /// The encoder has one more, for null.
    has_nulls: bool,
}

impl Input {
    fn push_units(&self, step: usize, units: &mut Vec<f32>) {
        let is_null = step == self.scale.null_step();
        if self.is_category {
            units.extend((0..self.scale.null_step()).map(|unit| f32::from(unit == step)));
        } else {
            units.push(if is_null {
                0.5
            } else {
                f32::from(self.scale.rank(step)) / f32::from(u16::MAX)
            });
        }
        units.extend(self.has_nulls.then_some(f32::from(is_null)));
    }
}

pub(crate) fn cluster_at(place: u64) -> i64 {
    (place >> (PLACE_BITS - CLUSTERS.ilog2() as usize)) as i64
}

fn interleave(ranks: &[u16]) -> u64 {
    let (mut place, mut free_bits) = (0, PLACE_BITS);
    for bit in (0..u16::BITS).rev() {
        for rank in ranks.iter().take(free_bits) {
            free_bits -= 1;
            place |= u64::from(rank >> bit & 1) << free_bits;
        }
    }
    place
}

/// Turns a row's units into its code.
fn encode(encoder: &[Layer], units: &mut Vec<f32>, spare: &mut Vec<f32>) {
    for layer in encoder {
        layer.apply(units, spare);
        spare.iter_mut().for_each(|sum| *sum = 1.0 / (1.0 + (-*sum).exp()));
        std::mem::swap(units, spare);
    }
}

impl ClusterModel {
    pub(crate) fn columns(&self) -> Vec<String> {
        self.inputs.iter().map(|input| input.column.clone()).collect()
    }

    /// A column that the table no longer has counts as null.
    pub(crate) fn places(&self, batch: &RecordBatch) -> Vec<u64> {
        let steps = |Input { column, scale, .. }: &Input| match batch.column_by_name(column) {
            Some(array) => scale.steps(array),
            None => vec![scale.null_step() as u16; batch.num_rows()],
        };
        let steps = Vec::from_iter(self.inputs.iter().map(steps));
        let (mut ranks, mut units, mut spare) = (Vec::new(), Vec::new(), Vec::new());
        let place = |row: usize| {
            let inputs = self.inputs.iter().zip(steps.iter().map(|steps| usize::from(steps[row])));
            ranks.clear();
            if self.encoder.is_empty() {
                ranks.extend(inputs.map(|(input, step)| input.scale.rank(step)));
            } else {
                units.clear();
                inputs.for_each(|(input, step)| input.push_units(step, &mut units));
                encode(&self.encoder, &mut units, &mut spare);
                let code = self.axes.iter().zip(&units);
                ranks.extend(code.map(|(axis, &at)| axis.rank(axis.step_of_number(at.into()))));
            }
            interleave(&ranks)
        };
        (0..batch.num_rows()).map(place).collect()
    }

    /// `None` if the table is not clustered.
    pub(crate) fn read(dataset: &Dataset) -> Result<Option<Self>> {
        if dataset.manifest().and_then(|it| it.table.as_ref()?.cluster.as_ref()).is_none() {
            return Ok(None);
        }
        let rows = lists::read(dataset, LIST, &list_columns())?;
        let json = rows.first().and_then(|row| row[0].as_text()).unwrap_or_default();
        serde_json::from_str(json).map(Some).map_err(|cause| {
            let name = dataset.name();
            Error::new(
                ErrorCode::Damaged,
                format!("the layout of `{name}` cannot be read: {cause}"),
            )
            .hint(format!("`crisol cluster-rows {name}` makes a new one"))
        })
    }

    pub(crate) fn remove(manifest: &mut Manifest) {
        manifest.lists.remove(LIST);
    }

    pub(crate) fn stage(&self, dataset: &Dataset, manifest: &mut Manifest) -> Result<()> {
        let json = serde_json::to_string(self).map_err(Error::internal)?;
        lists::stage(dataset, manifest, LIST, &list_columns(), &[vec![json.into()]])
    }
}

fn list_columns() -> Vec<Column> {
    Column::list(&[("model", ColumnType::Text)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_is_the_octant_of_three_ranks() {
        for octant in 0..8 {
            let ranks = [4, 2, 1].map(|axis| if octant & axis == 0 { 0x7fff } else { 0x8000 });
            assert_eq!(cluster_at(interleave(&ranks)), octant);
        }
        assert_eq!(interleave(&[u16::MAX; INPUTS_MAX]), u64::MAX >> 1);
        assert_eq!(interleave(&[]), 0);
    }
}
