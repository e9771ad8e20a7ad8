//! Sharing out the core time that a job was offered among the stages of its work.

use std::collections::BTreeMap;
use std::time::Duration;

use crisol_messages::GroupId;
use crisol_messages::effort::{Account, Effort, Usage};

pub fn usage_by_group(account: &Account, wall: Duration) -> BTreeMap<GroupId, Usage> {
    let usage = |(group, &cores): (&GroupId, &u32)| {
        let Effort { items, queue, fetch, scan, fuse, .. } =
            account.efforts.get(group).copied().unwrap_or_default();
        // Stages can overlap, and short tasks can outnumber the cores. Tasks then count first.
        let mut left = wall * cores;
        let mut take = |wanted: Duration| {
            let taken = wanted.min(left);
            left -= taken;
            taken.as_secs_f64()
        };
        let (scan, fetch) = (take(scan), take(fetch));
        // Every core waits while one thread plans or finishes.
        let (plan, fuse) = (take(account.plan * cores), take(fuse + account.finish * cores));
        let (queue, idle) = (take(queue), take(Duration::MAX));
        (*group, Usage { cores, items, core_seconds: [plan, queue, fetch, scan, fuse, idle] })
    };
    account.cores.iter().map(usage).collect()
}

pub fn total_usage<'a>(groups: impl IntoIterator<Item = &'a Usage>) -> Usage {
    let mut total = Usage::default();
    for group in groups {
        total.cores += group.cores;
        total.items += group.items;
        total.core_seconds.iter_mut().zip(group.core_seconds).for_each(|(sum, more)| *sum += more);
    }
    total
}

/// For a benchmark: 1 − speed-up ÷ growth in cores. Each side is a speed and its cores.
pub fn scaling_inefficiency(
    (speed, cores): (f64, u32),
    (base_speed, base_cores): (f64, u32),
) -> f64 {
    1.0 - (speed / base_speed) / (f64::from(cores) / f64::from(base_cores))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stages_add_up_to_what_was_offered_and_give_the_headline_figures() {
        let seconds = Duration::from_secs;
        let effort = |items, scan| Effort {
            items,
            scan: seconds(scan),
            fetch: seconds(2),
            queue: seconds(3),
            fuse: seconds(1),
            tasks: 1,
        };
        let [busy, overrun, unused] = [0, 1, 2].map(GroupId);
        let account = Account {
            plan: seconds(1),
            finish: seconds(2),
            cores: [(busy, 4), (overrun, 1), (unused, 5)].into(),
            efforts: [(busy, effort(700, 18)), (overrun, effort(300, 30))].into(),
        };
        let usage = usage_by_group(&account, seconds(10));
        assert_eq!(usage[&busy].core_seconds, [4.0, 3.0, 2.0, 18.0, 9.0, 4.0]);
        assert_eq!(usage[&overrun].core_seconds, [0.0, 0.0, 0.0, 10.0, 0.0, 0.0]);
        assert_eq!(usage[&unused].core_seconds, [5.0, 0.0, 0.0, 0.0, 10.0, 35.0]);
        let total = total_usage(usage.values());
        assert_eq!([total.efficiency(), total.inefficiency()], [10.0, 0.7]);
    }

    #[test]
    fn scaling_is_zero_when_ideal_and_below_zero_when_better() {
        let on_four = |speed| scaling_inefficiency((speed, 8), (100.0, 2));
        assert_eq!([100.0, 400.0, 1600.0].map(on_four), [0.75, 0.0, -3.0]);
    }
}
