//! A segment's R-tree. It holds each distinct point once, as thousands of rows may share one.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use crisol_core::columns::{self, ROW};
use crisol_core::points;
use crisol_messages::points::{Degrees, is_on_earth};
use crisol_messages::{DatasetKind, Error, ErrorCode, Result, codec};
use crisol_store::{Segment, SegmentInfo, SideIndex};
use rstar::primitives::GeomWithData;
use rstar::{RStarInsertionStrategy, RTree, RTreeParams};
use serde::{Deserialize, Serialize};

use crate::sphere::{Distance, GAP_SLACK, Vector, vector};

pub struct PointIndex;

impl SideIndex for PointIndex {
    fn name(&self) -> &'static str {
        "rtree"
    }

    fn version(&self) -> u32 {
        1
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Table
    }

    fn covers(&self, segment: &SegmentInfo) -> bool {
        segment.keys.points.is_some()
    }

    fn build(&self, segment: &Segment) -> Result<Vec<u8>> {
        codec::encode(&Tree::new(rows_of(segment)?.collect()))
    }
}

/// A row of a segment. They sort in order of ingestion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct RowId {
    pub(crate) order: i64,
    pub(crate) position: u32,
}

/// Each row with its point, be it possible or not.
pub(crate) fn rows_of(segment: &Segment) -> Result<impl Iterator<Item = (Degrees, RowId)> + use<>> {
    let (points, orders) = match &segment.info().keys.points {
        Some(keys) => {
            let batch = read_all(segment, &[&keys.columns.lat, &keys.columns.lon, ROW])?;
            let orders = columns::named(&batch, ROW)?.as_primitive::<Int64Type>().values().to_vec();
            (points::of_rows(&batch, &keys.columns)?, orders)
        }
        None => Default::default(),
    };
    let ids = (0..).zip(orders).map(|(position, order)| RowId { order, position });
    Ok(points.into_iter().zip(ids))
}

pub(crate) fn read_all(segment: &Segment, names: &[&str]) -> Result<RecordBatch> {
    segment.read_cached(names)?.map_or_else(|| segment.read(names, None), Ok)
}

/// Wide nodes are fewer to build and to load.
#[derive(Serialize, Deserialize)]
struct Wide;

impl RTreeParams for Wide {
    const MIN_SIZE: usize = 4;
    const MAX_SIZE: usize = 16;
    const REINSERTION_COUNT: usize = 2;
    type DefaultInsertionStrategy = RStarInsertionStrategy;
}

/// With where its rows start and end.
type Point = GeomWithData<Vector, (u32, u32)>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Tree {
    points: RTree<Point, Wide>,
    rows: Vec<RowId>,
}

/// The rows at most `distance` from a place, and of those the `k` best.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Reach {
    pub(crate) distance: Distance,
    pub(crate) k: usize,
}

impl Tree {
    pub(crate) fn new(mut rows: Vec<(Degrees, RowId)>) -> Self {
        rows.retain(|(point, _)| is_on_earth(*point));
        rows.sort_unstable_by_key(|(point, row)| (point.map(f64::to_bits), row.order));
        let mut end = 0;
        let points = rows.chunk_by(|a, b| a.0 == b.0).map(|run| {
            end += run.len() as u32;
            Point::new(vector(run[0].0), (end - run.len() as u32, end))
        });
        let points = RTree::bulk_load_with_params(points.collect());
        Self { points, rows: rows.into_iter().map(|(_, row)| row).collect() }
    }

    pub(crate) fn of(segment: &Segment) -> Result<std::sync::Arc<Self>> {
        segment.with_side(&PointIndex, |side| {
            side.parsed(|| {
                codec::decode(side.read(0..side.bytes(), &mut Vec::new())?)
                    .map_err(|cause| Error { code: ErrorCode::DamagedIndex, ..cause })
            })
        })
    }

    /// Nearest first, and then in order of ingestion.
    pub(crate) fn find(
        &self,
        place: Vector,
        Reach { distance: farthest, k }: Reach,
        passes: impl Fn(RowId) -> bool,
    ) -> Vec<(Distance, RowId)> {
        let (mut found, mut gap_max) = (Vec::new(), farthest.gap());
        let mut take = |point: &Point| {
            let distance = Distance::between(place, *point.geom());
            let rows = self.rows[point.data.0 as usize..point.data.1 as usize].iter();
            if distance <= farthest {
                found.extend(rows.filter(|row| passes(**row)).take(k).map(|row| (distance, *row)));
            }
            found.len() >= k
        };
        if k >= self.rows.len() {
            self.points.locate_within_distance(place, gap_max).for_each(|point| _ = take(point));
        } else {
            for (point, gap) in self.points.nearest_neighbor_iter_with_distance_2(place) {
                if gap > gap_max {
                    break;
                }
                if take(point) {
                    gap_max = gap_max.min(gap + GAP_SLACK);
                }
            }
        }
        found.sort_unstable();
        found.truncate(k);
        found
    }
}
