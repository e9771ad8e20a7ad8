//! `crisol bench`.

mod arrivals;
mod engine;
mod report;
mod request;
mod scale;
mod schedule;

use clap::Subcommand;
use crisol_cli::{Command, Exit, Global};
use crisol_messages::{Error, Result};

pub use self::engine::TimedEngine;
use self::scale::ScaleArgs;
use self::schedule::ScheduleArgs;

/// Measure how Crisol scales, or how long jobs wait
#[derive(Subcommand)]
#[command(
    after_help = "Examples:\n  crisol bench scale boe --out results\n  crisol bench schedule --out results"
)]
enum BenchCommand {
    /// Time the four reports and a search on more and more cores, nodes, jobs and data
    #[command(after_help = "\
Examples:
  crisol bench scale boe --out results                             # in this process
  crisol bench scale boe --out results --cores 1,2,4 --copies 1,10
  crisol bench scale boe --out results --server nats://lab1:4222   # on parts of a real cluster
  crisol bench scale boe --out results --emulate 64                # 64 nodes with timed workers

--cores is a list here, of cores for each node. Every list starts from 1, which is the baseline.")]
    Scale(ScaleArgs),
    /// Run a mixed workload under each queue policy, and compare how long its jobs wait
    #[command(after_help = "\
Examples:
  crisol bench schedule --out results
  crisol bench schedule --out results --size 0.1 --jobs 40 --repeats 6    # a quick look

It runs in this process, on data that it makes in a temporary folder, and takes some minutes.")]
    Schedule(ScheduleArgs),
}

pub fn command() -> Command {
    Command::group("bench", |command, global| run(command, &global).map(|()| Exit::Done))
}

fn run(command: BenchCommand, global: &Global) -> Result<()> {
    if global.options.timeout.is_some() {
        return Err(Error::bad_request("a benchmark takes no --timeout")
            .hint("ask for fewer points, --runs or --repeats"));
    }
    match command {
        BenchCommand::Scale(arguments) => scale::run(arguments, global),
        BenchCommand::Schedule(arguments) => schedule::run(&arguments, global),
    }
}
