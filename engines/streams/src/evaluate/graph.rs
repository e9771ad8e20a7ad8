//! A set of triples, of terms' numbers.

use std::sync::OnceLock;

/// Orders of subject, predicate and object. Whichever are known lead in one of them.
const ORDERS: [[usize; 3]; 4] = [[1, 0, 2], [1, 2, 0], [0, 2, 1], [2, 0, 1]];

/// Each order is sorted when it is first needed. Most queries need only the first.
#[derive(Default)]
pub(crate) struct Graph([OnceLock<Vec<u128>>; ORDERS.len()]);

fn pack(triple: [u32; 3], order: [usize; 3]) -> u128 {
    order.iter().fold(0, |packed, &place| packed << 32 | u128::from(triple[place]))
}

fn unpack(packed: u128, order: [usize; 3]) -> [u32; 3] {
    let mut triple = [0; 3];
    for (place, shift) in order.into_iter().zip([64, 32, 0]) {
        triple[place] = (packed >> shift) as u32;
    }
    triple
}

fn sorted(triples: impl Iterator<Item = [u32; 3]>, order: [usize; 3]) -> Vec<u128> {
    let mut packed: Vec<u128> = triples.map(|triple| pack(triple, order)).collect();
    packed.sort_unstable();
    packed.dedup();
    packed
}

impl Graph {
    pub(crate) fn new(triples: Vec<[u32; 3]>) -> Self {
        let mut graph = Self::default();
        graph.0[0] = sorted(triples.into_iter(), ORDERS[0]).into();
        graph
    }

    pub(crate) fn matching(
        &self,
        pattern: [Option<u32>; 3],
    ) -> impl Iterator<Item = [u32; 3]> + use<'_> {
        let index = match pattern {
            [None, Some(_), Some(_)] => 1,
            [Some(_), None, _] => 2,
            [None, None, Some(_)] => 3,
            _ => 0,
        };
        let order = ORDERS[index];
        let triples = self.0[index].get_or_init(|| {
            let first = if index == 0 { None } else { self.0[0].get() };
            sorted(first.into_iter().flatten().map(|&it| unpack(it, ORDERS[0])), order)
        });
        let [low, high] = [0, u32::MAX].map(|any| pack(pattern.map(|it| it.unwrap_or(any)), order));
        let from_low = triples[triples.partition_point(|&it| it < low)..].iter();
        from_low.take_while(move |&&it| it <= high).map(move |&it| unpack(it, order))
    }
}
