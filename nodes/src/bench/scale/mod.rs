//! `crisol bench scale`: the same questions on more and more of a cluster.

mod page;
mod plot;
mod points;
mod studies;
mod track;

use std::fs;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use clap::Args;
use crisol_messages::trial::Workload;
use crisol_messages::{Answer, DatasetName, Error, ErrorCode, ReportKind, Result, Section};

use self::points::Point;
use self::studies::{Axes, Grouping};
use self::track::Track;
use super::report::{csv, write_files};
use crate::cli::Global;
use crate::output::print_table;
use crate::progress::ProgressBar;
use crate::up::NODES_MAX;

const REPORTS: [(&str, ReportKind); 4] = [
    ("pardons", ReportKind::Pardons),
    ("nationality", ReportKind::Nationality),
    ("signatures", ReportKind::Signatures),
    ("faults", ReportKind::Faults),
];

#[derive(Args)]
pub(crate) struct ScaleArgs {
    dataset: DatasetName,
    /// The folder for scale.csv and scale.html, which are overwritten
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many nodes [default: up to the cluster's, or to 8 in this process]
    #[arg(long, value_name = "N,…", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(NODES_MAX)))]
    nodes: Vec<u32>,
    /// Nodes to a group, or `flat` for one group of all
    #[arg(long, value_name = "N,…", value_delimiter = ',', default_value = "4,flat")]
    group_size: Vec<Grouping>,
    /// How many times over the data is read [default: 1,10, and none with --emulate]
    #[arg(long, value_name = "N,…", value_delimiter = ',', conflicts_with = "emulate")]
    copies: Vec<NonZeroU16>,
    /// How many jobs at once
    #[arg(long, value_name = "N,…", value_delimiter = ',', default_value = "1,4,8")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=64))]
    jobs: Vec<u32>,
    /// Timed runs of each point, of which the median counts
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZeroU32,
    /// The search; no index can help the default, so it is a full scan
    #[arg(long, default_value = "[0-9]{12}", allow_hyphen_values = true)]
    pattern: String,
    /// Start NATS and so many nodes here, whose workers only wait out the search's task time
    #[arg(long, value_name = "NODES")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(NODES_MAX)))]
    emulate: Option<u32>,
    /// With --emulate, how long a task takes [default: as measured, and 25 at least]
    #[arg(long, value_name = "MS", requires = "emulate")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=4000))]
    task_ms: Option<u64>,
    /// With --emulate, the server program [default: nats-server, on PATH or in /usr/sbin]
    #[arg(long, env = "CRISOL_NATS_SERVER", value_name = "FILE")]
    nats_server: Option<PathBuf>,
}

pub(super) fn run(arguments: ScaleArgs, global: &Global) -> Result<()> {
    let ScaleArgs { dataset, out, pattern, runs, .. } = &arguments;
    let search = Workload::Search { dataset: dataset.clone(), pattern: pattern.clone() };
    // Clap drops a requirement that conflicts with another option, as --emulate does with --copies.
    if arguments.task_ms.is_some() && arguments.emulate.is_none() {
        return Err(Error::bad_request("--task-ms needs --emulate"));
    }
    let track = Track::open(&arguments, &search, global).map_err(|error| match error.code {
        ErrorCode::BadPattern => error.hint("escape special characters with \\"),
        _ => error,
    })?;
    fs::create_dir_all(out).map_err(|cause| Error::io("create", out, &cause))?;

    let report = |(name, report)| (name, Workload::Report { dataset: dataset.clone(), report });
    let reports = REPORTS.into_iter().filter(|_| arguments.emulate.is_none()).map(report);
    let questions = Vec::from_iter([("search", search)].into_iter().chain(reports));
    let studies = Axes::of(&arguments, &global.cores, &track)?.studies();

    let (mut points, mut bar) = (Vec::<Point>::new(), ProgressBar::new());
    let total = questions.len() * studies.iter().map(|study| study.setups().count()).sum::<usize>();
    for (question, workload) in &questions {
        let mut timings = points::Timings::new(&track, workload, *runs);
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

    let page = page::write(dataset, pattern, &track.method(), &studies, &points)?;
    let files = [("scale.csv", csv(&points)?), ("scale.html", page.into_bytes())];
    let Section { columns, rows, .. } = write_files(out, &files)?;
    print_table(&Answer::table(columns, rows), global.format)
}
