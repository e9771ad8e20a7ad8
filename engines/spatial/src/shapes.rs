//! Which areas a point is in. An R-tree of their parts leaves few to be tested.

use std::sync::OnceLock;

use crisol_messages::points::Degrees;
use geo::indexed::IntervalTreeMultiPolygon;
use geo::orient::Direction;
use geo::{Coord, Intersects, LineString, Orient, Polygon};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};
use serde::{Deserialize, Serialize};

/// Longitudes and latitudes, with the first again at the end.
pub(crate) type Ring = Vec<[f64; 2]>;

/// One polygon of an area.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Part {
    pub(crate) area: u32,
    /// The outer one, and then the holes. Longitudes may go past 180 or -180.
    pub(crate) rings: Vec<Ring>,
}

impl Part {
    fn bounds(&self) -> AABB<[f64; 2]> {
        AABB::from_points(&self.rings[0])
    }

    /// The box around it: south, west, north and east.
    pub(crate) fn edges(&self) -> [f64; 4] {
        let ([west, south], [east, north]) = (self.bounds().lower(), self.bounds().upper());
        // Wider by more than the rounding of a turn.
        let wrapped = |lon: f64| (lon + 180.0).rem_euclid(360.0) - 180.0;
        match east - west < 359.0 {
            true => [south, wrapped(west - 1e-9), north, wrapped(east + 1e-9)],
            false => [south, -180.0, north, 180.0],
        }
    }

    fn indexed(&self) -> IntervalTreeMultiPolygon<f64> {
        let holes = self.rings[1..].iter().cloned().map(LineString::from).collect();
        let polygon = Polygon::new(self.rings[0].clone().into(), holes);
        // It counts windings, so a hole must turn the other way.
        IntervalTreeMultiPolygon::new(&polygon.orient(Direction::Default).into())
    }
}

/// A part's bounds with its number, and what to add to a longitude to be among the part's own.
type Cover = GeomWithData<Rectangle<[f64; 2]>, (usize, f64)>;

pub(crate) struct Shapes {
    covers: RTree<Cover>,
    /// Each is indexed when a point first comes within its bounds.
    parts: Vec<(Part, OnceLock<IntervalTreeMultiPolygon<f64>>)>,
}

impl Shapes {
    pub(crate) fn new(parts: Vec<Part>) -> Self {
        let mut covers = Vec::new();
        for (number, part) in parts.iter().enumerate() {
            let ([west, south], [east, north]) = (part.bounds().lower(), part.bounds().upper());
            for turn in [0.0, 360.0, -360.0] {
                let (west, east) = (west - turn - 1e-9, east - turn + 1e-9);
                if west <= 180.0 && east >= -180.0 {
                    let bounds = Rectangle::from_corners([west, south], [east, north]);
                    covers.push(Cover::new(bounds, (number, turn)));
                }
            }
        }
        let parts = parts.into_iter().map(|part| (part, OnceLock::new())).collect();
        Self { covers: RTree::bulk_load(covers), parts }
    }

    /// Puts in `areas` those that have the point, inside or on their border.
    pub(crate) fn around(&self, [lat, lon]: Degrees, areas: &mut Vec<u32>) {
        areas.clear();
        for &Cover { data: (number, turn), .. } in self.covers.locate_all_at_point([lon, lat]) {
            let (part, indexed) = &self.parts[number];
            let point = Coord { x: lon + turn, y: lat + 0.0 };
            if indexed.get_or_init(|| part.indexed()).intersects(&point) {
                areas.push(part.area);
            }
        }
        areas.sort_unstable();
        areas.dedup();
    }
}
