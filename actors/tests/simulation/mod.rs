//! The real machines on a network that drops, repeats and delays, among nodes that crash and
//! freeze. Every message between nodes is encoded and decoded. A seed replays a run.

mod backlog;
mod numbers;
mod queue;
mod world;

use crisol_messages::work::Message;
use crisol_messages::{Error, ErrorCode, GroupId, NodeId};
use rand::RngExt;
use rand::seq::IndexedRandom;

use self::numbers::expected;
use self::world::{Faults, NOTICE_MS, World};
use crate::Role;

const FIRST: NodeId = NodeId(0);

/// Gives how many of the seed's jobs were answered, and how many failed.
fn weather_a_storm(seed: u64) -> [u32; 2] {
    let mut world = World::new(seed, 1 + seed % 9, 1 + seed as u32 % 2);
    let mut chance = |most: f64| most * f64::from(world.random.random_range(0..4)) / 3.0;
    world.faults = Faults { drop: chance(0.15), repeat: chance(0.3), delay: chance(0.1) };
    let mut jobs = Vec::new();
    for step in 0..5 {
        let Some(&node) = world.alive().choose(&mut world.random) else { break };
        let below = world.random.random_range(0..if seed.is_multiple_of(8) { 50 } else { 12 });
        match world.random.random_range(0..if step == 0 { 1 } else { 5 }) {
            0 | 1 => jobs.push((node, below, world.ask(node, &format!("n{below}")))),
            2 => world.crash(node),
            3 => world.freeze(node, 1 + below * 700),
            _ => world.join(NodeId(100 + step), GroupId(below % 3), 1, &Role::ALL),
        }
        let pause_ms = world.random.random_range(0..200);
        world.run_for(pause_ms);
    }
    let mut outcomes = [0, 0];
    // A client whose coordinator has crashed asks another.
    let alive = world.alive();
    for (_, below, job) in jobs.into_iter().filter(|(node, ..)| alive.contains(node)) {
        match world.reply_within(1_000_000, job).unwrap_or_else(|| panic!("seed {seed} hangs")) {
            Ok(numbers) => {
                assert_eq!(numbers, expected(below), "seed {seed}");
                outcomes[0] += 1;
            }
            Err(code) => {
                assert_eq!(code, ErrorCode::Unavailable, "seed {seed}");
                outcomes[1] += 1;
            }
        }
    }

    world.faults = Faults::default();
    world.join(NodeId(200), GroupId(0), 1, &Role::ALL);
    world.run_for(if seed.is_multiple_of(8) { 45_000 } else { 20_000 });
    assert!(world.is_idle(), "seed {seed} leaves work behind");
    let job = world.ask(world.alive()[0], "n9");
    assert_eq!(world.reply_within(30_000, job), Some(Ok(expected(9))), "seed {seed}, healed");
    outcomes
}

#[test]
fn any_storm_ends_in_the_exact_answer_or_an_error_and_heals() {
    let outcomes: Vec<[u32; 2]> = (0..2000).map(weather_a_storm).collect();
    let [answered, failed] = [0, 1].map(|kind| outcomes.iter().map(|of| of[kind]).sum::<u32>());
    assert!(failed > 0 && answered > 10 * failed, "{answered} answered, {failed} failed");
}

#[test]
fn the_loss_of_any_node_or_group_at_any_moment_costs_a_few_seconds() {
    for seed in 0..400 {
        let mut world = World::new(seed, 8, 1);
        world.join(NodeId(9), GroupId(9), 1, &[Role::Coordinator]);
        world.run_for(NOTICE_MS);
        let job = world.ask(NodeId(9), "n40");
        world.run_for(seed * 7 % 500);
        match seed % 3 {
            0 => world.crash(NodeId(seed % 8)),
            1 => world.freeze(NodeId(seed % 8), 60_000),
            _ => (0..4).for_each(|seat| world.crash(NodeId(seed % 2 * 4 + seat))),
        }
        assert_eq!(world.reply_within(6000, job), Some(Ok(expected(40))), "seed {seed}");
    }
}

#[test]
fn with_no_worker_left_the_job_fails_at_once() {
    let mut world = World::new(1, 4, 1);
    world.join(NodeId(9), GroupId(9), 1, &[Role::Coordinator, Role::Splitter, Role::Fusioner]);
    world.run_for(NOTICE_MS);
    let job = world.ask(NodeId(9), "n900");
    world.run_for(200);
    (0..4).for_each(|node| world.crash(NodeId(node)));
    assert_eq!(world.reply_within(NOTICE_MS + 600, job), Some(Err(ErrorCode::Unavailable)));
}

/// Eight nodes in two groups, and a coordinator apart.
fn with_full_disks(seed: u64, is_full: impl Fn(u64) -> bool) -> Option<world::Reply> {
    let mut world = World::new(seed, 8, 1);
    world.join(NodeId(9), GroupId(9), 1, &[Role::Coordinator]);
    world.run_for(NOTICE_MS);
    let job = world.ask(NodeId(9), "n40");
    world.run_for(seed % 4 * 50);
    (0..8).filter(|&node| is_full(node)).for_each(|node| world.fill_disk(NodeId(node)));
    world.reply_within(10_000, job)
}

#[test]
fn a_job_goes_round_any_three_full_disks_or_a_whole_group_of_them() {
    let sets = (0..256_u64).filter(|set| set.count_ones() <= 3).chain([0x0f, 0xf0]);
    for (seed, set) in (0..).zip(sets) {
        let reply = with_full_disks(seed, |node| set >> node & 1 == 1);
        assert_eq!(reply, Some(Ok(expected(40))), "nodes {set:08b}");
    }
}

#[test]
fn with_every_disk_full_the_job_fails_as_io() {
    for seed in 0..8 {
        assert_eq!(with_full_disks(seed, |_| true), Some(Err(ErrorCode::Io)));
    }
}

#[test]
fn a_slow_task_is_copied_and_no_other_is() {
    let mut world = World::new(1, 4, 1);
    let job = world.ask(FIRST, "n21");
    assert_eq!((world.reply_within(1000, job), world.runs), (Some(Ok(expected(21))), 36));
    world.slow_down(NodeId(2), 600_000);
    let job = world.ask(FIRST, "n21");
    assert_eq!(world.reply_within(4000, job), Some(Ok(expected(21))));
}

#[test]
fn an_error_a_panic_or_a_cancel_ends_only_its_own_job() {
    let mut world = World::new(1, 8, 4);
    let [bad, panicking, cancelled, sound] =
        ["nothing", "n1100", "n900", "n30"].map(|what| world.ask(FIRST, what));
    world.run_for(100);
    let error = Error::new(ErrorCode::Cancelled, "");
    world.tell(FIRST, Message::Cancel { job: cancelled, error });
    let replies =
        [bad, panicking, cancelled, sound].map(|job| world.reply_within(9000, job).unwrap());
    let codes = [ErrorCode::BadRequest, ErrorCode::Internal, ErrorCode::Cancelled];
    assert_eq!((&replies[..3], &replies[3]), (&codes.map(Err)[..], &Ok(expected(30))));
    world.run_for(1000);
    assert!(world.is_idle() && world.runs < 1200, "{} tasks ran", world.runs);
}
