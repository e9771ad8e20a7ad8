use crisol_messages::points::Degrees;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::index::{Reach, RowId, Tree, encode};
use crate::sphere::{Distance, Patch, vector};

/// Often on a coarse grid, which makes ties, and reaches the poles and the antimeridian.
fn point() -> impl Strategy<Value = Degrees> {
    let grid = (-3..=3, -4..=4).prop_map(|(y, x)| [f64::from(y * 30), f64::from(x * 45)]);
    prop_oneof![
        grid,
        Just([-0.0, 0.0]),
        Just([0.0, -0.0]),
        (-90.0..=90.0, -180.0..=180.0).prop_map(Degrees::from)
    ]
}

/// Vincenty's formula for a sphere, from the angles.
fn km(a: Degrees, b: Degrees) -> f64 {
    let [(sin_a, cos_a), (sin_b, cos_b), (sin, cos)] =
        [a[0], b[0], b[1] - a[1]].map(|angle| angle.to_radians().sin_cos());
    let across = (cos_b * sin).hypot(cos_a * sin_b - sin_a * cos_b * cos);
    6371.0088 * across.atan2(sin_a * sin_b + cos_a * cos_b * cos)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_tree_finds_what_brute_force_does(
        points in prop::collection::vec(point(), 0..300),
        place in point(),
        k in prop_oneof![1_usize..8, 1_usize..320],
        radius_km in prop_oneof![Just(0.0), Just(30_000.0), 0.0..20_000.0],
        one_in in 1_u32..4,
        block_points in 1_usize..100,
    ) {
        let id = |position: u32| RowId { order: position.into(), position };
        let file = encode(points.iter().copied().zip((0..).map(id)).collect(), block_points).unwrap();
        let bytes = |range: std::ops::Range<u64>| Ok(file[range.start as usize..range.end as usize].to_vec());
        let tree = Tree::open(&bytes).unwrap();
        let reach = Reach { distance: Distance::of_km(radius_km), k };
        let found = tree.find(&bytes, vector(place), reach, |row| row.position % one_in == 0).unwrap();

        let all = points.iter().map(|&point| Distance::between(vector(place), vector(point))).zip((0..).map(id));
        let mut all = Vec::from_iter(all.step_by(one_in as usize).filter(|it| it.0 <= reach.distance));
        all.sort();
        all.truncate(k);
        prop_assert_eq!(found.len(), all.len());
        for (found, expected) in found.iter().zip(all) {
            prop_assert_eq!(*found, expected);
            prop_assert!((found.0.km() - km(place, points[found.1.position as usize])).abs() < 2e-9);
        }
    }

    #[test]
    fn a_patch_is_as_near_as_the_nearest_of_its_points(a in point(), b in point(), place in point()) {
        let edges = [a[0].min(b[0]), a[1].min(b[1]), a[0].max(b[0]), a[1].max(b[1])];
        let edges = edges.map(|edge| (edge * 1e6) as i32);
        let along = |axis: usize, step: i32| {
            let (low, high) = (f64::from(edges[axis]), f64::from(edges[axis + 2]));
            (low + (high - low) * f64::from(step) / 60.0) / 1e6
        };
        let samples = (0..=60).flat_map(|y| (0..=60).map(move |x| [along(0, y), along(1, x)]));
        let nearest = samples.map(|sample| km(place, sample)).fold(f64::MAX, f64::min);
        let gap = Patch::of_millionths(edges).gap(place, vector(place));
        prop_assert!(gap <= Distance::of_km(nearest).gap());
        // No point of a patch is 400 km from every sample.
        prop_assert!(nearest < 400.0 || gap >= Distance::of_km(nearest - 400.0).gap());
    }
}
