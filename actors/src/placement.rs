//! Which group gets which unit.

use std::cmp::Reverse;

use crisol_messages::GroupId;
use crisol_messages::work::Unit;
use twox_hash::XxHash3_64;

/// How far above its fair share of bytes a group may go. A job lasts as long as its fullest
/// group, so this much of every other is wasted.
const SLACK: f64 = 1.01;

/// A key's home is the one for which this is highest.
pub(crate) fn affinity(home: u64, key: u64) -> u64 {
    XxHash3_64::oneshot_with_seed(home, &key.to_le_bytes())
}

/// For groups with their cores, each one's units, in their given order.
///
/// Rendezvous hashing keeps a unit on its group as groups come and go, and the bound on bytes keeps
/// any group from being the straggler.
pub fn place(units: Vec<Unit>, groups: &[(GroupId, u32)]) -> Vec<Vec<Unit>> {
    let total_bytes = units.iter().map(|unit| unit.bytes).sum::<u64>() as f64;
    let total_cores = f64::from(groups.iter().map(|(_, cores)| cores).sum::<u32>());
    let fair_share = |&(_, cores): &(GroupId, u32)| total_bytes * f64::from(cores) / total_cores;
    let mut room: Vec<f64> = groups.iter().map(|group| fair_share(group) * SLACK).collect();
    let mut shares = vec![Vec::new(); groups.len()];
    for unit in units {
        let bytes = unit.bytes as f64;
        let liking = |&index: &usize| affinity(groups[index].0.0, unit.key);
        let preferred = (0..groups.len()).filter(|&index| room[index] >= bytes).max_by_key(liking);
        let roomiest = || (0..groups.len()).min_by_key(|&index| Reverse(room[index] as i64));
        if let Some(index) = preferred.or_else(roomiest) {
            room[index] -= bytes;
            shares[index].push(unit);
        }
    }
    shares
}

#[cfg(test)]
mod tests {
    use crisol_messages::Payload;

    use super::*;

    fn homes(groups: u64) -> Vec<Vec<u64>> {
        let units = (0..1000).map(|key| Unit { key, bytes: 50, work: Payload::new(()) });
        let group = |id| (GroupId(id), 4);
        let shares = place(units.collect(), &(0..groups).map(group).collect::<Vec<_>>());
        shares.into_iter().map(|share| share.into_iter().map(|unit| unit.key).collect()).collect()
    }

    #[test]
    fn shares_are_even_and_a_new_group_moves_few_units() {
        let (before, after) = (homes(4), homes(5));
        assert_eq!(after.concat().len(), 1000);
        assert!(after.iter().all(|share| share.len() <= 202));
        let stayed = before
            .iter()
            .zip(&after)
            .flat_map(|(old, new)| old.iter().filter(|key| new.contains(key)));
        assert!(stayed.count() >= 750);
    }
}
