//! Who is served first.

use crisol_messages::schedule::Policy;

use super::FIRST;
use super::numbers::expected;
use super::world::World;

/// Asks each with its priority, one soon after another, and gives them in the order that they end.
fn endings(policy: Policy, asked: [(&'static str, i32); 4]) -> Vec<&'static str> {
    let (mut world, mut jobs, mut ended) = (World::queueing(policy), Vec::new(), Vec::new());
    for (what, priority) in asked {
        jobs.push((what, world.ask_with(priority, FIRST, what)));
        world.run_for(10);
    }
    while !jobs.is_empty() {
        assert!(world.now_ms < 60_000);
        world.run_for(10);
        let replied = jobs.extract_if(.., |(_, job)| world.reply_within(0, *job).is_some());
        ended.extend(replied.map(|(what, _)| what));
    }
    ended
}

#[test]
fn each_policy_has_its_own_order() {
    let asked = [("n40", 0), ("n60", 0), ("n20", 0), ("n50", 1)];
    assert_eq!(endings(Policy::Fifo, asked), ["n40", "n60", "n20", "n50"]);
    assert_eq!(endings(Policy::Msheft, asked), ["n50", "n60", "n40", "n20"]);
    assert_eq!(endings(Policy::Predicted, asked), ["n50", "n20", "n40", "n60"]);
}

#[test]
fn only_ageing_gets_a_job_past_a_flood_of_higher_priority() {
    for (flood, every_ms) in [("n20", 200), ("n2", 15)] {
        for (policy, is_answered) in [(Policy::Predicted, true), (Policy::Msheft, false)] {
            let mut world = World::queueing(policy);
            let humble = world.ask_with(-5, FIRST, "n4");
            while world.now_ms < 12_000 {
                world.ask_with(5, FIRST, flood);
                world.run_for(every_ms);
            }
            assert_eq!(world.reply_within(0, humble).is_some(), is_answered, "{policy}, {flood}");
        }
    }
}

#[test]
fn a_short_question_overtakes_a_long_one_that_has_less_left() {
    let mut world = World::new(1, 1, 2);
    world.slow_down(FIRST, 20_000);
    let long = world.ask(FIRST, "n6");
    world.run_for(1000);
    world.slow_down(FIRST, 2);
    let short = world.ask(FIRST, "n30");
    assert_eq!(world.reply_within(500, short), Some(Ok(expected(30))));
    assert_eq!(world.reply_within(0, long), None);
}

#[test]
fn short_questions_do_not_starve_a_long_one() {
    let mut world = World::new(1, 1, 1);
    let long = world.ask(FIRST, "n12");
    for _ in 0..600 {
        world.ask(FIRST, "n2");
        world.run_for(60);
    }
    assert_eq!(world.reply_within(0, long), Some(Ok(expected(12))));
}
