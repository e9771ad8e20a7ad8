//! `crisol bench scale`: the same questions on more and more of a cluster.

mod options;
mod page;
mod plot;
mod points;
mod runner;
mod setup;
mod studies;

use std::fs;

use crisol_cli::output::print_table;
use crisol_cli::{Global, ProgressBar};
use crisol_messages::{Answer, Error, ErrorCode, Result, Section};

pub(crate) use self::options::ScaleArgs;
use self::points::Point;
use self::runner::Runner;
use self::studies::Axes;
use super::report::{csv, write_files};
use crate::request::Workload;

const REPORTS: [&str; 4] = ["pardons", "nationality", "signatures", "faults"];

pub(super) fn run(arguments: ScaleArgs, global: &Global) -> Result<()> {
    let ScaleArgs { dataset, out, pattern, runs, .. } = &arguments;
    let search = Workload::Search { dataset: dataset.clone(), pattern: pattern.clone() };
    // Clap drops a requirement that conflicts with another option, as --emulate does with --copies.
    if arguments.task_ms.is_some() && arguments.emulate.is_none() {
        return Err(Error::bad_request("--task-ms needs --emulate"));
    }
    let runner = Runner::open(&arguments, &search, global).map_err(|error| match error.code {
        ErrorCode::BadPattern => error.hint("escape special characters with \\"),
        _ => error,
    })?;
    fs::create_dir_all(out).map_err(|cause| Error::io("create", out, &cause))?;

    let report = |name: &'static str| {
        (name, Workload::Report { dataset: dataset.clone(), report: name.to_owned() })
    };
    let reports = REPORTS.into_iter().filter(|_| arguments.emulate.is_none()).map(report);
    let questions = Vec::from_iter([("search", search)].into_iter().chain(reports));
    let studies = Axes::of(&arguments, &global.cores, &runner)?.studies();

    let (mut points, mut bar) = (Vec::<Point>::new(), ProgressBar::default());
    let total = questions.len() * studies.iter().map(|study| study.setups().count()).sum::<usize>();
    for (question, workload) in &questions {
        let mut timings = points::Timings::new(&runner, workload, *runs);
        for study in &studies {
            for (series, setup) in study.setups() {
                bar.show(points.len() as u64, total as u64, |_| {
                    format!("{question}, by {}", study.name)
                });
                points.push(timings.point(question, study, series, setup)?);
            }
        }
    }
    drop(bar);

    let page = page::write(dataset, pattern, &runner.method(), &studies, &points)?;
    let files = [("scale.csv", csv(&points)?), ("scale.html", page.into_bytes())];
    let Section { columns, rows, .. } = write_files(out, &files)?;
    print_table(&Answer::table(columns, rows), global.format)
}
