//! A short question among fifty long scans, whatever is known of their times.

use std::time::Duration;

use crisol_core::learning::Forecaster;
use crisol_messages::JobId;
use crisol_messages::schedule::{Estimator, Forecast, Profile, Record};

use super::FIRST;
use super::numbers::expected;
use super::world::World;

const SCAN_TASK_MS: u64 = 600;
/// The short question alone takes about 60 ms.
const AT_ONCE_MS: u64 = 150;
/// From just after the scans' arrival until they have long been ageing.
const MOMENTS_MS: [u64; 7] = [10, 300, 1000, 5000, 20_000, 90_000, 200_000];

/// For the short question, `n8`, and for a scan, `n20`.
#[derive(Clone, Copy)]
struct Predictions {
    short_ms: Option<u64>,
    scan_ms: Option<u64>,
}

impl Forecaster for Predictions {
    fn forecast(&self, profile: &Profile) -> Option<Forecast> {
        let ms = if profile.rows == 8 { self.short_ms } else { self.scan_ms };
        Some(Forecast { time: Duration::from_millis(ms?), by: Estimator::Size })
    }
    fn record(&self, _: Record) {}
}

fn ask_scans(world: &mut World, scans: usize) -> Vec<JobId> {
    Vec::from_iter((0..scans).map(|_| world.ask_at_pace(SCAN_TASK_MS, FIRST, "n20")))
}

fn time_to_answer(world: &mut World, job: JobId) -> u64 {
    let asked_ms = world.now_ms;
    assert_eq!(world.reply_within(600_000, job), Some(Ok(expected(8))));
    world.now_ms - asked_ms
}

fn assert_answered_within(most_ms: u64, predictions: Predictions) {
    let times_ms = MOMENTS_MS.map(|after_ms| {
        let mut world = World::predicting(predictions);
        ask_scans(&mut world, 50);
        world.run_for(after_ms);
        let short = world.ask_at_pace(5, FIRST, "n8");
        time_to_answer(&mut world, short)
    });
    assert!(times_ms.iter().all(|&ms| ms <= most_ms), "{times_ms:?}");
}

#[test]
fn a_predicted_question_waits_for_no_scan_that_has_no_prediction() {
    assert_answered_within(AT_ONCE_MS, Predictions { short_ms: Some(25), scan_ms: None });
}

#[test]
fn a_predicted_question_waits_for_no_scan_that_has_aged() {
    assert_answered_within(AT_ONCE_MS, Predictions { short_ms: Some(25), scan_ms: Some(10_000) });
}

/// It has two rounds.
#[test]
fn with_no_predictions_a_question_waits_for_one_task_in_each_round() {
    let unknown = Predictions { short_ms: None, scan_ms: None };
    assert_answered_within(2 * SCAN_TASK_MS + AT_ONCE_MS, unknown);
}

#[test]
fn scans_that_were_predicted_to_be_short_are_found_out_together() {
    let wrong = Predictions { short_ms: Some(25), scan_ms: Some(10) };
    assert_answered_within(2 * SCAN_TASK_MS + AT_ONCE_MS, wrong);
}

#[test]
fn a_question_amid_unpredicted_scans_waits_for_a_task_of_each_and_no_more() {
    let mut world = World::predicting(Predictions { short_ms: None, scan_ms: None });
    ask_scans(&mut world, 10);
    world.run_for(20);
    let short = world.ask_at_pace(5, FIRST, "n8");
    world.run_for(20);
    ask_scans(&mut world, 10);
    let time_ms = time_to_answer(&mut world, short);
    assert!(time_ms <= 20 * SCAN_TASK_MS / 2, "{time_ms}");
}

#[test]
fn a_scan_ends_although_short_questions_keep_every_core_busy() {
    let mut world = World::predicting(Predictions { short_ms: Some(350), scan_ms: None });
    let scan = ask_scans(&mut world, 1)[0];
    while world.reply_within(0, scan).is_none() {
        assert!(world.now_ms < 120_000);
        world.ask_at_pace(50, FIRST, "n8");
        world.run_for(150);
    }
    assert_eq!(world.reply_within(0, scan), Some(Ok(expected(20))));
}

#[test]
fn another_callers_question_waits_for_no_scan_whatever_is_predicted() {
    for (short_ms, scan_ms) in [(None, None), (Some(25), Some(10)), (Some(60_000), Some(10_000))] {
        let mut world = World::predicting(Predictions { short_ms, scan_ms });
        ask_scans(&mut world, 200);
        world.run_for(3000);
        world.caller = "another";
        for _ in 0..5 {
            let short = world.ask_at_pace(5, FIRST, "n8");
            let time_ms = time_to_answer(&mut world, short);
            assert!(time_ms <= AT_ONCE_MS, "{time_ms} with {short_ms:?} and {scan_ms:?}");
            world.run_for(700);
        }
    }
}

#[test]
fn one_scan_gets_as_many_cores_as_another_callers_two_hundred() {
    let time_among = |scans| {
        let mut world = World::predicting(Predictions { short_ms: None, scan_ms: Some(10_000) });
        ask_scans(&mut world, scans);
        world.run_for(3000);
        world.caller = "another";
        let (own, asked_ms) = (ask_scans(&mut world, 1)[0], world.now_ms);
        assert_eq!(world.reply_within(600_000, own), Some(Ok(expected(20))));
        world.now_ms - asked_ms
    };
    let (alone_ms, shared_ms) = (time_among(0), time_among(200));
    // Each caller has about one of the two cores.
    assert!((15..=23).contains(&(shared_ms * 10 / alone_ms)), "{shared_ms} against {alone_ms}");
}
