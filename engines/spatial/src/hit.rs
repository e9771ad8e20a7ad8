//! A row that answers a place.

use crisol_fusion::{Blobs, Parcel};
use crisol_messages::Result;

use crate::index::RowId;
use crate::sphere::Distance;

/// They sort as the answer does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Hit {
    pub(crate) place: u32,
    pub(crate) distance: Distance,
    pub(crate) row: RowId,
    pub(crate) segment: u32,
}

const WORDS: usize = 4;

/// As fixed words. Millions pass from round to round on one core, where the general codec would take
/// longer than finding them did.
pub(crate) fn pack(hits: &[Hit], blobs: &dyn Blobs) -> Result<Parcel> {
    let words = |&Hit { place, distance, row, segment }: &Hit| -> [_; WORDS] {
        let both = u64::from(place) << 32 | u64::from(segment);
        [both, distance.0, row.order as u64, row.position.into()].map(u64::to_le_bytes)
    };
    Parcel::of_bytes(
        Vec::from_iter(hits.iter().map(words)).into_flattened().into_flattened(),
        blobs,
    )
}

pub(crate) fn unpack(parcel: &Parcel, blobs: &dyn Blobs) -> Result<Vec<Hit>> {
    let hit = |words: &[_; WORDS]| {
        let [both, distance, order, position] = words.map(u64::from_le_bytes);
        let row = RowId { order: order as i64, position: position as u32 };
        Hit { place: (both >> 32) as u32, distance: Distance(distance), row, segment: both as u32 }
    };
    Ok(parcel.bytes(blobs)?.as_chunks().0.as_chunks().0.iter().map(hit).collect())
}
