//! Distances on a sphere.
//!
//! A point is a unit vector, so poles and the antimeridian are nothing special. The *gap* between two
//! is their squared chord: it grows with their distance, is cheap, and serves only to leave points
//! out. Answers are ranked by [`Distance`].

use crisol_messages::points::{Degrees, RADIUS_KM, STEPS_PER_KM, steps_between};
pub(crate) use crisol_messages::points::{Vector, vector};
use serde::{Deserialize, Serialize};

/// Covers the error of a gap, and one step of a distance.
pub(crate) const GAP_SLACK: f64 = 1e-12;

/// In steps of [`STEPS_PER_KM`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Distance(pub(crate) u64);

impl Distance {
    pub(crate) const ANY: Self = Self(u64::MAX);

    pub(crate) fn between(a: Vector, b: Vector) -> Self {
        Self(steps_between(a, b))
    }

    pub(crate) fn of_km(km: f64) -> Self {
        Self((km * STEPS_PER_KM).round() as u64)
    }

    pub(crate) fn km(self) -> f64 {
        self.0 as f64 / STEPS_PER_KM
    }

    /// No point within this distance has a larger one.
    pub(crate) fn gap(self) -> f64 {
        let half_angle = (self.km() / RADIUS_KM).min(std::f64::consts::PI) / 2.0;
        (2.0 * half_angle.sin()).powi(2) + GAP_SLACK
    }
}

/// A number that nearby points tend to share the first bits of.
pub(crate) fn z_order(point: Vector) -> u32 {
    const BITS: u32 = 10;
    let [x, y, z] = point.map(|axis| ((axis + 1.0) / 2.0 * f64::from((1 << BITS) - 1)) as u32);
    let three = |bit: u32| (x >> bit & 1) << 2 | (y >> bit & 1) << 1 | (z >> bit & 1);
    (0..BITS).rev().fold(0, |order, bit| order << 3 | three(bit))
}

/// A box of latitudes and longitudes that does not cross the antimeridian.
pub(crate) struct Patch {
    edges: [f64; 4],
    /// The sine and cosine of each edge.
    turns: [(f64, f64); 4],
}

impl Patch {
    pub(crate) fn of_millionths(edges: [i32; 4]) -> Self {
        let edges = edges.map(|edge| f64::from(edge) / 1e6);
        Self { edges, turns: edges.map(|edge| edge.to_radians().sin_cos()) }
    }

    /// From a point, given in both forms, to the nearest point of the patch.
    pub(crate) fn gap(&self, [_, lon]: Degrees, [x, y, z]: Vector) -> f64 {
        let [south, west, north, east] = self.turns;
        // The point's part in the plane of the patch's nearest meridian.
        let across = if (self.edges[1]..=self.edges[3]).contains(&lon) {
            (x * x + y * y).sqrt()
        } else {
            (x * west.1 + y * west.0).max(x * east.1 + y * east.0)
        };
        let is_abreast =
            across > 0.0 && z * south.1 >= across * south.0 && z * north.1 <= across * north.0;
        let cosine = if is_abreast {
            (across * across + z * z).sqrt()
        } else {
            (across * south.1 + z * south.0).max(across * north.1 + z * north.0)
        };
        2.0 - 2.0 * cosine
    }

    pub(crate) fn meets(&self, edges: [f64; 4]) -> bool {
        overlap(self.edges, edges)
    }
}

pub(crate) fn is_in_box([lat, lon]: Degrees, edges: [f64; 4]) -> bool {
    lon.abs() <= 180.0 && overlap([lat, lon, lat, lon], edges)
}

/// Whether a patch has a point in a box. A box whose west exceeds its east crosses the antimeridian.
fn overlap([low, left, high, right]: [f64; 4], [south, west, north, east]: [f64; 4]) -> bool {
    let (is_past_west, is_before_east) = (right >= west, left <= east);
    let is_between =
        if west <= east { is_past_west && is_before_east } else { is_past_west || is_before_east };
    // 180 and -180 are one meridian, and every meridian reaches the poles.
    let share_antimeridian =
        (right >= 180.0 && west <= -180.0) || (left <= -180.0 && east >= 180.0);
    let share_pole = high.min(north) >= 90.0 || low.max(south) <= -90.0;
    high >= south && low <= north && (is_between || share_antimeridian || share_pole)
}
