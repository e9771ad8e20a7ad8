use std::fs;

use crisol_messages::schedule::Estimator;

use super::history::FILE_BYTES_MAX;
use super::model::TRAINING_RECORDS_MIN;
use super::*;

fn profile(megabytes: u64, joins: u64) -> Profile {
    let (kind, mode, bytes) = ("sql".to_owned(), "memory".to_owned(), megabytes * 1_000_000);
    let mut profile = Profile { kind, mode, bytes, cores: 2, ..Profile::default() };
    profile.count("joins", joins);
    profile
}

fn records(count: u64, run_ms: fn(f64, f64) -> f64) -> Vec<Record> {
    let record = |n: u64| {
        let (megabytes, joins) = (10 + n * 37 % 500, n % 4);
        Record {
            profile: profile(megabytes, joins),
            run_ms: run_ms(megabytes as f64, joins as f64),
        }
    };
    (0..count).map(record).collect()
}

fn with_joins(megabytes: f64, joins: f64) -> f64 {
    megabytes * (1.0 + 3.0 * joins)
}

#[test]
fn the_network_learns_what_size_cannot_tell_and_is_seeded() {
    let model = TimeModel::trained_on(records(200, with_joins));
    for (megabytes, joins) in [(33, 0), (250, 1), (401, 3)] {
        let forecast = model.forecast(&profile(megabytes, joins)).unwrap();
        assert_eq!(forecast.by, Estimator::Network);
        assert!(forecast.error(with_joins(megabytes as f64, joins as f64)) < 0.15, "{forecast:?}");
    }
    let again = TimeModel::trained_on(records(200, with_joins));
    assert_eq!(again.forecast(&profile(5, 1)), model.forecast(&profile(5, 1)));
    assert_eq!(model.forecast(&Profile { mode: "new".to_owned(), ..profile(5, 1) }), None);
}

#[test]
fn the_network_is_used_only_while_it_beats_the_estimate_by_size() {
    let by = |model: &TimeModel| model.forecast(&profile(100, 1)).unwrap().by;
    let too_few = records(TRAINING_RECORDS_MIN as u64 - 1, with_joins);
    assert_eq!(by(&TimeModel::trained_on(too_few)), Estimator::Size);
    let exactly_by_size = |megabytes, _| megabytes + 0.1;
    assert_eq!(by(&TimeModel::trained_on(records(200, exactly_by_size))), Estimator::Size);

    let mut model = TimeModel::trained_on(records(40, with_joins));
    assert_eq!((by(&model), model.is_due()), (Estimator::Network, false));
    // The machine has changed, and the network is out of date.
    records(200, |megabytes, _| megabytes * 100.0).into_iter().for_each(|it| model.add(it));
    assert_eq!((by(&model), model.is_due()), (Estimator::Size, true));
}

#[test]
fn the_history_is_bounded_keeps_the_latest_and_outlives_damage() {
    let data = tempfile::tempdir().unwrap();
    let (history, all) = (History::new(data.path(), "node"), records(6000, with_joins));
    all.iter().for_each(|record| history.append(record).unwrap());
    let folder = data.path().join("history/node");
    let bytes: u64 =
        folder.read_dir().unwrap().map(|it| it.unwrap().metadata().unwrap().len()).sum();
    assert!(bytes < 2 * FILE_BYTES_MAX + 1000);
    let kept = history.read("sql");
    assert!(kept.len() > 1000 && all.ends_with(&kept));

    let current = fs::read(folder.join("sql.jsonl")).unwrap();
    fs::write(folder.join("sql.jsonl"), [b"{\"pro\xff\n\0\0\n", &current[..]].concat()).unwrap();
    assert_eq!(history.read("sql"), kept);
    assert!(Learner::start(data.path(), ["sql"].into_iter()).forecast(&profile(1, 1)).is_some());
}
