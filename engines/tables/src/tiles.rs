//! Laying out a table along a curve, so that each segment covers a small part of the Earth, or of
//! the values of a clustered table.
//!
//! Rows are ranked along the curve. Each part of the input is first staged as a *draft*, in
//! order of rank, and names some of its ranks as milestones. From those, each task is given one
//! stretch of the curve, which it collects from all drafts and cuts into tiles.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{RecordBatch, UInt32Array};
use arrow_select::take::take_record_batch;
use crisol_ingest::compaction::SEGMENT_SOURCE_BYTES;
use crisol_messages::points::{Degrees, is_on_earth};
use crisol_messages::tables::PointColumns;
use crisol_messages::{Error, Result};
use crisol_store::columns::ROW;
use crisol_store::{PointKeys, columns, points};

use crate::model::ClusterModel;
use crate::schema::TableSchema;

pub(crate) const TILE_ROWS: u64 = 128 << 10;
/// What a row counts for at least, so that compaction takes a tile for a full segment.
pub(crate) const ROW_WEIGHT_BYTES: u64 = SEGMENT_SOURCE_BYTES / TILE_ROWS;
pub(crate) const MILESTONE_ROWS: usize = 1024;
/// For each axis. A cell is some 40 m wide.
const CURVE_BITS: u32 = 20;
/// One box around a stretch of the curve would hold much that it never visits.
const BOXES_MAX: usize = 8;

/// The place on the curve, and `_row`, so that no two are the same.
pub(crate) type Rank = (u64, i64);

/// Hilbert's. Rows with no point come last.
fn place_on_curve(point: Degrees) -> u64 {
    if !is_on_earth(point) {
        return u64::MAX - 1;
    }
    let last = f64::from((1_u32 << CURVE_BITS) - 1);
    let mut x = ((point[1] + 180.0) / 360.0 * last) as u32;
    let mut y = ((point[0] + 90.0) / 180.0 * last) as u32;
    (0..CURVE_BITS).rev().fold(0, |place, bit| {
        let (right, up) = (x >> bit & 1, y >> bit & 1);
        // The lower quadrants are mirrored, without a branch that could not be predicted.
        let (is_turned, is_flipped) = (up.wrapping_sub(1), (right & !up).wrapping_neg());
        let swap = (x ^ y) & is_turned;
        (x, y) = (x ^ swap ^ is_flipped, y ^ swap ^ is_flipped);
        place << 2 | u64::from((3 * right) ^ up)
    })
}

#[derive(Clone, Copy)]
pub(crate) enum Curve<'a> {
    /// The rows stay as they came.
    None,
    /// They are sorted back into the order in which they came.
    Rows,
    Earth(&'a PointColumns),
    Clusters(&'a ClusterModel),
}

/// The rows of a segment.
pub(crate) struct Arranged {
    pub(crate) batch: RecordBatch,
    /// Empty unless they are in order along a curve.
    pub(crate) ranks: Vec<Rank>,
}

impl Arranged {
    pub(crate) fn pick(batch: &RecordBatch, ranked: &[(Rank, u32)]) -> Result<Self> {
        let rows = UInt32Array::from_iter_values(ranked.iter().map(|(_, row)| *row));
        let batch = take_record_batch(batch, &rows).map_err(Error::internal)?;
        Ok(Self { batch, ranks: ranked.iter().map(|(rank, _)| *rank).collect() })
    }

    pub(crate) fn milestones(&self) -> Vec<Rank> {
        self.ranks.iter().step_by(MILESTONE_ROWS).copied().collect()
    }
}

impl<'a> Curve<'a> {
    pub(crate) fn of(schema: &'a TableSchema, model: Option<&'a ClusterModel>) -> Self {
        model.map(Self::Clusters).or(schema.point.as_ref().map(Self::Earth)).unwrap_or(Self::None)
    }

    pub(crate) fn ranked(self, batch: &RecordBatch) -> Result<Vec<(Rank, u32)>> {
        let places = match self {
            Self::None => return Err(Error::internal("tiles need a curve")),
            Self::Rows => vec![0; batch.num_rows()],
            Self::Earth(point) => {
                points::of_rows(batch, point)?.into_iter().map(place_on_curve).collect()
            }
            Self::Clusters(model) => model.places(batch),
        };
        let rows = columns::named(batch, ROW)?.as_primitive::<Int64Type>().values().iter().copied();
        let mut ranked = Vec::from_iter(places.into_iter().zip(rows).zip(0..));
        ranked.sort_unstable();
        Ok(ranked)
    }

    /// Points that are too few to be tiled gain nothing from an order.
    pub(crate) fn arrange(self, batch: RecordBatch, is_draft: bool) -> Result<Arranged> {
        match (self, is_draft) {
            (Self::None, _) | (Self::Rows | Self::Earth(_), false) => {
                Ok(Arranged { batch, ranks: Vec::new() })
            }
            _ => Arranged::pick(&batch, &self.ranked(&batch)?),
        }
    }
}

pub(crate) fn keys(batch: &RecordBatch, point: &PointColumns) -> Result<PointKeys> {
    let mut points = points::of_rows(batch, point)?;
    let swapped = points
        .iter()
        .filter(|&&[lat, lon]| !is_on_earth([lat, lon]) && is_on_earth([lon, lat]))
        .count();
    points.retain(|point| is_on_earth(*point));
    points.sort_by_cached_key(|point| place_on_curve(*point));
    let around = |points: &[Degrees]| {
        let edge = |axis: usize, pick: fn(f64, f64) -> f64, margin: i32| {
            (points.iter().map(|point| point[axis]).fold(f64::NAN, pick) * 1e6) as i32 + margin
        };
        [edge(0, f64::min, -1), edge(1, f64::min, -1), edge(0, f64::max, 1), edge(1, f64::max, 1)]
    };
    let boxes = points.chunks(points.len().div_ceil(BOXES_MAX).max(1)).map(around).collect();
    Ok(PointKeys {
        columns: point.clone(),
        count: points.len() as u64,
        swapped: swapped as u64,
        boxes,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_only_ever_steps_to_a_neighbour() {
        let mut cells = Vec::from_iter((0..16_i32).flat_map(|y| (0..16_i32).map(move |x| [y, x])));
        let middle = |[y, x]: [i32; 2]| [(f64::from(y) - 7.5) * 11.25, (f64::from(x) - 7.5) * 22.5];
        cells.sort_by_key(|&cell| place_on_curve(middle(cell)));
        assert!(
            cells
                .windows(2)
                .all(|it| (it[0][0] - it[1][0]).abs() + (it[0][1] - it[1][1]).abs() == 1)
        );
    }
}
