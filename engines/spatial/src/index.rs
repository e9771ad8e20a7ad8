//! A segment's R-tree. It holds each distinct point once, as thousands of rows may share one.
//!
//! It is a small tree of blocks, and a tree for each block, so that a question decodes only those that
//! it reaches. The file is the length of the small tree, that tree, and the blocks.

use std::ops::Range;
use std::sync::OnceLock;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use crisol_messages::points::{Degrees, is_on_earth};
use crisol_messages::{DatasetKind, Error, ErrorCode, Result, codec};
use crisol_store::columns::ROW;
use crisol_store::{Segment, SegmentInfo, SideIndex, columns, points};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RStarInsertionStrategy, RTree, RTreeParams};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::sphere::{Distance, GAP_SLACK, Vector, vector};

const BLOCK_POINTS_MAX: usize = 2048;
const LENGTH_BYTES: u64 = 8;

pub struct PointIndex;

impl SideIndex for PointIndex {
    fn name(&self) -> &'static str {
        "rtree"
    }

    fn version(&self) -> u32 {
        2
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Table
    }

    fn covers(&self, segment: &SegmentInfo) -> bool {
        segment.keys.points.is_some()
    }

    fn build(&self, segment: &Segment) -> Result<Vec<u8>> {
        encode(rows_of(segment)?.collect(), BLOCK_POINTS_MAX)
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
struct Block {
    points: RTree<Point, Wide>,
    rows: Vec<RowId>,
}

/// A block's bounds, its number, and where it is among the blocks' bytes.
type Cover = GeomWithData<Rectangle<Vector>, (usize, Range<u64>)>;

pub(crate) fn encode(mut rows: Vec<(Degrees, RowId)>, block_points_max: usize) -> Result<Vec<u8>> {
    rows.retain(|(point, _)| is_on_earth(*point));
    // Adding 0 makes -0 the same point as 0.
    rows.sort_unstable_by_key(|(point, row)| {
        (point.map(|degrees| (degrees + 0.0).to_bits()), row.order)
    });
    let runs = rows.chunk_by(|a, b| a.0 == b.0);
    let mut points = Vec::from_iter(runs.map(|run| (vector(run[0].0), run)));
    let (mut uncut, mut covers, mut blocks) = (vec![&mut points[..]], Vec::new(), Vec::new());
    while let Some(points) = uncut.pop().filter(|points| !points.is_empty()) {
        let bounds = AABB::from_points(points.iter().map(|(point, _)| point));
        if points.len() > block_points_max {
            let width = |axis: &usize| bounds.upper()[*axis] - bounds.lower()[*axis];
            let axis = (0..3).max_by(|a, b| width(a).total_cmp(&width(b))).unwrap_or(0);
            let half = points.len() / 2;
            points.select_nth_unstable_by(half, |a, b| a.0[axis].total_cmp(&b.0[axis]));
            uncut.extend(<[_; 2]>::from(points.split_at_mut(half)));
            continue;
        }
        let (mut rows, start) = (Vec::new(), blocks.len() as u64);
        let points = points.iter().map(|(point, run)| {
            rows.extend(run.iter().map(|(_, row)| *row));
            Point::new(*point, ((rows.len() - run.len()) as u32, rows.len() as u32))
        });
        let points = RTree::bulk_load_with_params(points.collect());
        blocks.extend(codec::encode(&Block { points, rows })?);
        covers.push(Cover::new(bounds.into(), (covers.len(), start..blocks.len() as u64)));
    }
    let covers = codec::encode(&RTree::bulk_load(covers))?;
    Ok([&(covers.len() as u64).to_le_bytes()[..], &covers, &blocks].concat())
}

pub(crate) struct Tree {
    covers: RTree<Cover>,
    blocks_start: u64,
    blocks: Vec<OnceLock<Block>>,
}

/// Gives a range of an index's bytes.
pub(crate) type Bytes<'a> = &'a dyn Fn(Range<u64>) -> Result<Vec<u8>>;

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    codec::decode(bytes).map_err(|cause| Error { code: ErrorCode::DamagedIndex, ..cause })
}

/// The rows at most `distance` from a place, and of those the `k` best.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Reach {
    pub(crate) distance: Distance,
    pub(crate) k: usize,
}

/// Gives the rows within reach of a place: nearest first, and then in order of ingestion.
pub(crate) type Find<'a> = &'a dyn Fn(Vector, Reach) -> Result<Vec<(Distance, RowId)>>;

/// If the index turns out to be damaged, it is rebuilt and `search` runs again.
pub(crate) fn search<T>(
    segment: &Segment,
    passes: impl Fn(RowId) -> bool,
    search: impl Fn(Find) -> Result<T>,
) -> Result<T> {
    segment.with_side(&PointIndex, |side| {
        let bytes = |range| side.read(range, &mut Vec::new()).map(<[u8]>::to_vec);
        let tree = side.parsed(|| Tree::open(&bytes))?;
        search(&|place, reach| tree.find(&bytes, place, reach, &passes))
    })
}

impl Tree {
    pub(crate) fn open(bytes: Bytes) -> Result<Self> {
        let length = bytes(0..LENGTH_BYTES)?.try_into().map_or(0, u64::from_le_bytes);
        let blocks_start = LENGTH_BYTES + length;
        let covers: RTree<Cover> = decode(&bytes(LENGTH_BYTES..blocks_start)?)?;
        let blocks = (0..covers.size()).map(|_| OnceLock::new()).collect();
        Ok(Self { covers, blocks_start, blocks })
    }

    fn block(&self, bytes: Bytes, cover: &Cover) -> Result<&Block> {
        let (number, Range { start, end }) = cover.data;
        if let Some(known) = self.blocks[number].get() {
            return Ok(known);
        }
        let block = decode(&bytes(self.blocks_start + start..self.blocks_start + end)?)?;
        Ok(self.blocks[number].get_or_init(|| block))
    }

    pub(crate) fn find(
        &self,
        bytes: Bytes,
        place: Vector,
        Reach { distance: farthest, k }: Reach,
        passes: impl Fn(RowId) -> bool,
    ) -> Result<Vec<(Distance, RowId)>> {
        let (mut found, mut gap_max) = (Vec::new(), farthest.gap());
        for (cover, gap) in self.covers.nearest_neighbor_iter_with_distance_2(place) {
            if gap > gap_max {
                break;
            }
            let (Block { points, rows }, before) = (self.block(bytes, cover)?, found.len());
            let mut take = |point: &Point| {
                let distance = Distance::between(place, *point.geom());
                let rows = rows[point.data.0 as usize..point.data.1 as usize].iter();
                if distance <= farthest {
                    found.extend(
                        rows.filter(|row| passes(**row)).take(k).map(|row| (distance, *row)),
                    );
                }
                found.len() - before >= k
            };
            if k >= rows.len() / 4 {
                points.locate_within_distance(place, gap_max).for_each(|point| _ = take(point));
            } else {
                for (point, gap) in points.nearest_neighbor_iter_with_distance_2(place) {
                    if gap > gap_max {
                        break;
                    }
                    if take(point) {
                        gap_max = gap_max.min(gap + GAP_SLACK);
                    }
                }
            }
            // Cutting after each block would take time with the square of a large k.
            if found.len() >= k && found.len() - k >= if before < k { 0 } else { k / 8 } {
                gap_max = gap_max.min(found.select_nth_unstable(k - 1).1.0.gap());
                found.truncate(k);
            }
        }
        found.sort_unstable();
        found.truncate(k);
        Ok(found)
    }
}
