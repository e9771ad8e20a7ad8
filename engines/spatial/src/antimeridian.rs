//! Polygons that cross longitude 180 without being cut there.
//!
//! In RFC 7946 an edge is straight in degrees, so one from 170 to -170 goes the long way round. Yet
//! files that have such edges nearly always mean the short way.

use geo::{LineString, Winding};

use crate::shapes::Ring;

/// An edge this long in longitude is taken as the standard says.
const PLAIN_DEGREES_MAX: f64 = 270.0;
/// With its closing position.
const BOX_POSITIONS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    Plain,
    /// Its longitudes now go on past 180 or -180.
    Crossing,
    /// It has an edge of over 180 degrees, which stays as it is.
    Wide,
}

/// How far east an edge goes. One from side to side of the map runs along a parallel, and counts as none.
fn step(&[[from, _], [to, _]]: &[[f64; 2]; 2]) -> f64 {
    if from.abs() == 180.0 && to.abs() == 180.0 { 0.0 } else { to - from }
}

/// `None` if going the short way would not bring the ring back to its start.
fn the_short_way(ring: &Ring) -> Option<Ring> {
    let (mut turns, mut unwrapped) = (0.0, vec![ring[0]]);
    for &[[from, _], [to, lat]] in ring.array_windows() {
        if (to - from).abs() > 180.0 {
            turns -= (to - from).signum();
        }
        unwrapped.push([to + 360.0 * turns, lat]);
    }
    (turns == 0.0).then_some(unwrapped)
}

/// The first ring is the outer one.
pub(crate) fn unwrap(rings: &mut [Ring]) -> Reading {
    let Some((outer, holes)) = rings.split_first_mut() else { return Reading::Plain };
    let long = Vec::from_iter(outer.array_windows().map(step).filter(|it| it.abs() > 180.0));
    if long.is_empty() {
        return Reading::Plain;
    }
    // A box can mean either, and the standard has the one that runs anticlockwise.
    let is_wide_box = outer.len() <= BOX_POSITIONS && LineString::from(outer.clone()).is_ccw();
    let may_cross = !is_wide_box && long.iter().all(|it| it.abs() > PLAIN_DEGREES_MAX);
    let Some(unwrapped) = the_short_way(outer).filter(|_| may_cross) else { return Reading::Wide };
    *outer = unwrapped;
    let west = outer.iter().map(|[lon, _]| *lon).fold(f64::INFINITY, f64::min);
    for hole in holes {
        *hole = the_short_way(hole).unwrap_or_else(|| hole.clone());
        let turns = ((hole[0][0] - west) / 360.0).floor();
        hole.iter_mut().for_each(|[lon, _]| *lon -= 360.0 * turns);
    }
    Reading::Crossing
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_box(first: f64, second: f64) -> Ring {
        vec![[first, -9.0], [second, -9.0], [second, 9.0], [first, 9.0], [first, -9.0]]
    }

    #[test]
    fn only_what_plainly_crosses_is_unwrapped() {
        let mut rings = [of_box(170.0, -170.0), of_box(-175.0, -172.0)];
        assert_eq!(unwrap(&mut rings), Reading::Crossing);
        assert_eq!(rings, [of_box(170.0, 190.0), of_box(185.0, 188.0)]);
        for (first, second, reading) in [
            (-180.0, 180.0, Reading::Plain),
            (170.0, 190.0, Reading::Plain),
            (-179.0, 179.0, Reading::Wide),
            (100.0, -100.0, Reading::Wide),
        ] {
            let mut rings = [of_box(first, second)];
            assert_eq!(unwrap(&mut rings), reading);
            assert_eq!(rings, [of_box(first, second)]);
        }
    }
}
