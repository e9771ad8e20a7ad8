use std::collections::BTreeMap;

use crisol_messages::{Row, Value, Warning};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::*;

/// Fuses two parts chosen by each of `picks`, until one is left: any order, any grouping.
fn fuse_as_picked<T>(mut parts: Vec<T>, picks: &[usize], fuse: impl Fn(&mut T, T)) -> T {
    let mut picks = picks.iter().cycle();
    while parts.len() > 1 {
        let right = parts.swap_remove(picks.next().unwrap() % parts.len());
        let left = picks.next().unwrap() % parts.len();
        fuse(&mut parts[left], right);
    }
    parts.remove(0)
}

/// Some rows are heavy enough to make partials spill.
fn row() -> impl Strategy<Value = Row> {
    (proptest::option::of(0..6_u64), 0..40_u64, prop_oneof![Just(3), Just(40_000)]).prop_map(
        |(a, b, bytes)| {
            vec![a.into(), Value::Null, (b / 4).into(), b.into(), "x".repeat(bytes).into()]
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..Default::default() })]

    #[test]
    fn rows_fuse_to_the_sorted_whole(
        parts in vec(vec(row(), 0..60), 1..7),
        picks in vec(0..100_usize, 1..12),
        limit in proptest::option::of(0..120_u64),
    ) {
        let blobs = MemoryBlobs::default();
        let partials = parts.iter().map(|rows| {
            let mut partial = SortedRows::new(limit);
            rows.iter().for_each(|row| partial.push(row.clone(), &blobs).unwrap());
            partial
        });
        let fused = fuse_as_picked(partials.collect(), &picks, |a, b| a.fuse(b, &blobs).unwrap());
        let rows: Vec<Row> = RowReader::new(fused.finish(), &blobs).map(Result::unwrap).collect();

        let mut expected = parts.concat();
        expected.sort();
        expected.truncate(limit.map_or(usize::MAX, |limit| limit as usize));
        prop_assert!(rows == expected);
    }

    #[test]
    fn counts_fuse_to_the_counts_of_the_whole(
        parts in vec(vec(0..9_u64, 0..30), 1..7),
        picks in vec(0..100_usize, 1..12),
    ) {
        let partials = parts.iter().map(|values| {
            let mut partial = Counts::default();
            values.iter().for_each(|&value| partial.add(value.into(), 1).unwrap());
            partial
        });
        let fused = fuse_as_picked(partials.collect(), &picks, |a, b| a.fuse(b).unwrap());

        let mut whole = BTreeMap::<u64, u64>::new();
        parts.concat().into_iter().for_each(|value| *whole.entry(value).or_default() += 1);
        let mut expected: Vec<Row> = whole.into_iter().map(|(v, n)| vec![v.into(), n.into()]).collect();
        prop_assert_eq!(&fused.clone().finish(CountOrder::ByValue), &expected);
        expected.sort_by(|a, b| b[1].cmp(&a[1]));
        prop_assert_eq!(fused.finish(CountOrder::LargestFirst), expected);
    }

    #[test]
    fn tallies_fuse_alike_in_any_order(
        amounts in vec(0..5_u64, 1..9),
        picks in vec(0..100_usize, 1..12),
    ) {
        let tallies: Vec<Tally> = amounts.iter().map(|&amount| {
            let mut tally = Tally::default();
            tally.searched = amount;
            tally.count(["odd", "even"][amount as usize % 2], amount);
            tally.warnings.insert(Warning::new("code", amount.to_string()));
            tally
        }).collect();
        let fused = fuse_as_picked(tallies.clone(), &picks, Tally::fuse);
        prop_assert_eq!(fused.searched, amounts.iter().sum::<u64>());
        prop_assert_eq!(fused, fuse_as_picked(tallies, &[0], Tally::fuse));
    }
}

#[test]
fn a_long_list_leaves_memory() {
    let blobs = MemoryBlobs::default();
    let mut rows = SortedRows::new(None);
    (0..100_000_u64).rev().for_each(|n| rows.push(vec![n.into()], &blobs).unwrap());
    let rows = rows.finish();
    assert!(rows.inline.len() < 20_000);
    assert!(
        RowReader::new(rows, &blobs)
            .map(Result::unwrap)
            .eq((0..100_000_u64).map(|n| vec![n.into()]))
    );
}

#[test]
fn each_part_is_admitted_once() {
    let mut received = ReceivedParts::new(2);
    assert!(received.admit(1));
    assert!(!received.admit(1));
    assert!(!received.admit(2));
    assert!(!received.is_complete());
    assert!(received.admit(0));
    assert!(received.is_complete());
}

#[derive(Default)]
struct MemoryBlobs(std::sync::Mutex<Vec<Vec<u8>>>);

impl Blobs for MemoryBlobs {
    fn put(&self, bytes: &[u8]) -> crisol_messages::Result<crisol_messages::BlobId> {
        let mut blobs = self.0.lock().unwrap();
        blobs.push(bytes.to_vec());
        Ok(crisol_messages::BlobId(blobs.len() as u64 - 1))
    }

    fn get(&self, id: crisol_messages::BlobId) -> crisol_messages::Result<Vec<u8>> {
        Ok(self.0.lock().unwrap()[id.0 as usize].clone())
    }
}
