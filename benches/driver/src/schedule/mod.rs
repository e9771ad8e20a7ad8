//! `crisol bench schedule`: the same arrivals under each queue policy.

mod data;
mod figures;
mod page;
mod questions;
mod runs;
mod wilcoxon;

use std::fs;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{Args, value_parser};
use crisol_cli::output::{print_note, print_table};
use crisol_cli::{Global, ProgressBar, Session, temporary_folder};
use crisol_messages::schedule::Policy;
use crisol_messages::{Answer, Error, Result};
use rand::SeedableRng;
use rand::rngs::StdRng;

use self::figures::RunFigures;
use self::runs::{Runner, Timetable};
use super::report::{csv, write_files};

/// For each job of a repeat.
const TRAINING_QUESTIONS: usize = 8;
const MEASURED_QUESTIONS: usize = 3;

#[derive(Args)]
pub(crate) struct ScheduleArgs {
    /// The folder for schedule.html and three CSV files, which are overwritten
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many times each policy runs, each time on other arrivals
    #[arg(long, value_name = "N", default_value = "12", value_parser = value_parser!(u32).range(1..=100))]
    repeats: u32,
    /// The jobs of a repeat
    #[arg(long, value_name = "N", default_value = "100", value_parser = value_parser!(u32).range(5..=1000))]
    jobs: u32,
    /// The jobs' run times, added up, as a share of the time in which they arrive
    #[arg(long, default_value = "0.9", value_parser = |text: &str| number(text, 0.1..=100.0))]
    load: f64,
    /// Multiplies the data, which is some 400 MB of files
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = |text: &str| number(text, 0.001..=100.0))]
    size: f64,
    /// Picks the questions and their arrivals
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
}

fn number(text: &str, range: RangeInclusive<f64>) -> Result<f64, String> {
    let number = text.replace(',', ".").parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("give a number from {} to {}", range.start(), range.end()))
}

pub(super) fn run(arguments: &ScheduleArgs, global: &Global) -> Result<()> {
    let ScheduleArgs { ref out, repeats, load, size, seed, .. } = *arguments;
    if global.server().is_some() || global.cores.len() > 1 {
        return Err(Error::bad_request(
            "this benchmark runs in this process, on one number of cores",
        )
        .hint("leave out --server and CRISOL_SERVER, and give --cores one number at most"));
    }
    fs::create_dir_all(out).map_err(|cause| Error::io("create", out, &cause))?;
    let (folder, topology) = (temporary_folder(global)?, global.topology());
    let data = folder.path().join("data");
    print_note("making the data; the whole benchmark takes some minutes");
    data::ingest(
        &Session::in_folder(&data, (global.registry)(), topology, global)?,
        folder.path(),
        size,
    )?;

    let (run_jobs, mut random) = (arguments.jobs as usize, StdRng::seed_from_u64(seed));
    let questions = questions::questions(
        run_jobs * (TRAINING_QUESTIONS + MEASURED_QUESTIONS),
        &(global.registry)(),
        &mut random,
    )?;
    let (training, measured) = questions.split_at(run_jobs * TRAINING_QUESTIONS);
    let steps = training.len()
        + Runner::steps_alone(measured.len())
        + Policy::ALL.len() * run_jobs * repeats as usize;
    let (mut runner, mut bar, mut done) = (Runner::new(&data, global), ProgressBar::default(), 0);
    let mut advance = |activity: &str, jobs: usize| {
        bar.show(done as u64, steps as u64, |_| activity.to_owned());
        done += jobs;
    };
    runner.learn(training, &mut || advance("learning", 1))?;
    let alone = runner.time_alone(measured, &mut || advance("timing each question alone", 1))?;
    let (mut jobs, mut policies) = (Vec::new(), Policy::ALL);
    for repeat in 1..=repeats {
        let timetable = Timetable::new(&alone, run_jobs, load, &mut random);
        for policy in policies {
            advance(&format!("repeat {repeat}, {policy}"), run_jobs);
            jobs.extend(runner.run_timetable((repeat, policy), &timetable, measured, &alone)?);
        }
        // So that none always goes first.
        policies.rotate_left(1);
    }
    drop(bar);

    let runs = Vec::from_iter(jobs.chunks(run_jobs).map(RunFigures::of));
    let (policies, errors) = (figures::policies(&runs), figures::errors(&alone));
    let method = format!(
        "Measured in one process on {} cores, with data of size {size} and seed {seed}. The predictor \
         learnt from {} questions. Each of {repeats} repeats then drew {run_jobs} of {} others, which \
         arrived at random at a load of {load}, the same under every policy.",
        topology.cores,
        training.len(),
        measured.len()
    );
    let files = [
        ("schedule.html", page::write(&method, &runs, &policies, &errors)?.into_bytes()),
        ("schedule.csv", csv(&runs)?),
        ("jobs.csv", csv(&jobs)?),
        ("predictions.csv", csv(&alone)?),
    ];
    let sections = vec![errors, write_files(out, &files)?];
    print_table(
        &Answer { sections, ..Answer::table(policies.columns, policies.rows) },
        global.format,
    )
}
