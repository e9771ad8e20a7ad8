//! The command line. These definitions also give the help, the man pages and the completions.

mod access;
mod ingest;
mod jobs;
mod layout;
mod reading;
mod report;
mod search;
mod source;
mod survey;

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{FalseyValueParser, PossibleValuesParser};
use clap::{Args, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use crisol_actors::Topology;
use crisol_cluster::Secret;
use crisol_messages::{Error, JobId, Result, api, parse_duration};

pub(crate) use self::access::AccessArgs;
use self::jobs::JobCommand;
pub(crate) use self::reading::{PointArgs, ReadingArgs, TableReadingArgs};
pub(crate) use self::source::source;
use crate::bench::BenchCommand;
use crate::crawl::CrawlArgs;
use crate::node::NodeArgs;
use crate::output::Format;
use crate::points::{NearArgs, WithinArgs};
use crate::sql::SqlArgs;
use crate::stream::StreamCommand;
use crate::up::UpArgs;
use crate::watch::WatchArgs;

pub(crate) const CORES_MAX: i64 = 1024;

/// Search and report on Spain's official gazette (BOE), on every core at hand.
#[derive(Parser)]
#[command(
    name = "crisol",
    version,
    max_term_width = 100,
    after_help = r#"Examples:
  crisol crawl 2015-03
  crisol ingest boe ~/Downloads/boe
  crisol search 'Real Decreto.* indult.*' boe
  crisol report signatures boe --by minister
  crisol sql "select minister, count(*) from signatures('boe') group by 1"
  crisol near examples/tables/wells.csv --at 40.4,-3.7 -k 5
  crisol detect Security.evtx --rules examples/rules

Exit codes: 0 done, 1 search matched nothing, 2 bad usage or input, 3 could not finish."#
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Job(Box<JobCommand>),
    /// Answer a query in SQL; with none, open a prompt
    #[command(after_help = r#"Examples:
  crisol sql 'select carrier, avg(dep_delay) from flights group by 1 order by 2'
  crisol sql "select minister, count(*) from signatures('boe') group by 1"
  crisol sql "select match, count(*) from matches('boe', 'Ley \d+/\d{4}') group by 1"
  crisol sql "select * from 'sales.xlsx' limit 5"

Every dataset is a table. So are pardons(), nationality(), signatures(), faults() and matches()."#)]
    Sql(Box<SqlArgs>),
    /// List the rows of a table that are nearest to a place
    #[command(after_help = r#"Examples:
  crisol near cases --at 30.59,114.30 -k 1000
  crisol near cases --at -33.9,-70.7 -k 10 --where "sex = 'female'" --format geojson
  crisol near cities --queries shops.csv -k 1"#)]
    Near(Box<NearArgs>),
    /// List the rows of a table that lie in a circle or a box
    #[command(after_help = "\
Examples:
  crisol within cases --at 30.59,114.30 --radius 25km
  crisol within cities --box 36,-9.3,43.8,3.3 --by countrycode
  crisol within cases --queries clinics.csv --radius 2mi --by query")]
    Within(Box<WithinArgs>),
    /// Manage the answers that are kept for repeated questions
    #[command(subcommand, after_help = "Example:\n  crisol cache purge 30")]
    Cache(CacheAction),
    /// Download the gazette of a period, or what is missing of it, and store it
    #[command(after_help = "\
Examples:
  crisol crawl 2015
  crisol crawl 2024-11..2025-02 --section 1,3
  crisol crawl today    # from a daily timer; it also catches up on the last days

Stop it at any time: running it again goes on from there. It exits with 3 if it leaves gaps.")]
    Crawl(Box<CrawlArgs>),
    /// Check the event logs that are dropped in a folder, and store their alerts
    #[command(after_help = "\
Examples:
  crisol watch /srv/logs --rules sigma/rules/windows --level high
  crisol watch /srv/logs --once    # with the rule files that are in the folder

Stop it at any time: running it again goes on from there. `crisol alerts` lists what it found.")]
    Watch(Box<WatchArgs>),
    /// Run continuous queries on streams of RDF
    #[command(
        subcommand,
        after_help = "\
Examples:
  crisol stream run alert.rq events.nq --static services.ttl --engines 5
  crisol stream add alert alert.rq --static services.ttl    # this and the rest need --server
  crisol stream send metrics events.nq --close
  crisol stream tail alert --from-start"
    )]
    Stream(Box<StreamCommand>),
    /// Start a NATS server and some nodes on this machine, until Ctrl-C
    #[command(after_help = "\
Example:
  crisol up --nodes 8
  crisol --server nats://127.0.0.1:4222 ingest boe ~/Downloads/boe    # in another terminal")]
    Up(UpArgs),
    /// Run one node of a cluster, until SIGTERM or Ctrl-C
    #[command(after_help = "\
Examples:
  crisol node --server nats://lab1:4222
  crisol node --config /etc/crisol/node.toml --check

An option goes before its variable, and that before the config file.")]
    Node(Box<NodeArgs>),
    /// List a cluster's nodes
    #[command(after_help = "Example:\n  crisol status --server nats://lab1:4222")]
    Status,
    /// List the jobs that a cluster is running, or cancel one
    #[command(
        after_help = "Examples:\n  crisol jobs\n  crisol jobs cancel 01JFX3T0Q8ZK4W5M6N7P8R9S0V"
    )]
    Jobs {
        #[command(subcommand)]
        action: Option<JobsAction>,
    },
    /// Measure how Crisol scales, or how long jobs wait
    #[command(
        subcommand,
        after_help = "Examples:\n  crisol bench scale boe --out results\n  crisol bench schedule --out results"
    )]
    Bench(Box<BenchCommand>),
    /// Print the JSON Schema of a request over NATS, or of a reply
    #[command(after_help = "Example:\n  crisol schema search")]
    Schema {
        #[arg(value_parser = PossibleValuesParser::new(api::schemas().map(|(name, _)| name)))]
        name: String,
    },
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "\
Examples:
  source <(crisol completions bash)
  crisol completions fish > ~/.config/fish/completions/crisol.fish")]
    Completions { shell: Shell },
    /// Write a man page for each command into a folder
    #[command(after_help = "Example:\n  crisol man-pages ~/.local/share/man/man1")]
    ManPages {
        /// It is made if it is missing
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

#[derive(Subcommand)]
pub(crate) enum JobsAction {
    /// Stop a job; a write that is stopped changes nothing
    Cancel { job: JobId },
}

#[derive(Subcommand)]
pub(crate) enum CacheAction {
    /// Forget the answers that have been unused for so many days; 0 forgets all
    Purge { days: u32 },
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command", next_display_order = 100)]
pub(crate) struct Global {
    /// The folder that holds the datasets [default: `crisol` in the platform's data folder]
    #[arg(long, global = true, env = "CRISOL_DATA", value_name = "DIR")]
    pub(crate) data: Option<PathBuf>,
    /// How to print the answer
    #[arg(long, global = true, default_value = "table", ignore_case = true)]
    pub(crate) format: Format,
    /// Show at most N rows; counts still cover everything [default: 100 for search, else all]
    #[arg(long, global = true, value_name = "N")]
    pub(crate) limit: Option<u64>,
    /// Show every row
    #[arg(long, global = true, conflicts_with = "limit")]
    all: bool,
    /// Compute the answer again, and do not keep it; a node then keeps none
    #[arg(long, global = true, env = "CRISOL_NO_CACHE", value_parser = FalseyValueParser::new())]
    pub(crate) no_cache: bool,
    /// On a cluster, a job with a higher number is served first
    #[arg(
        long,
        global = true,
        value_name = "N",
        default_value = "0",
        allow_negative_numbers = true
    )]
    pub(crate) priority: i32,
    /// Give up after this long, such as 30s [default: on a cluster, 10m for a question]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_duration)]
    pub(crate) timeout: Option<Duration>,
    /// How many of this machine's cores to use [default: all]
    #[arg(long, global = true, env = "CRISOL_CORES", value_name = "N", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=CORES_MAX))]
    pub(crate) cores: Vec<u32>,
    /// Divide the cores into groups, as on a cluster. For testing that it changes no answer
    #[arg(long, global = true, hide = true, default_value = "1")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=CORES_MAX))]
    groups: u32,
    #[command(flatten)]
    pub(crate) access: AccessArgs,
}

impl Global {
    pub(crate) fn server(&self) -> Option<&Secret> {
        self.access.server()
    }

    pub(crate) fn data_folder(&self) -> Result<PathBuf> {
        let folder = self.data.clone().or_else(|| Some(dirs::data_dir()?.join("crisol")));
        let hint = "name a folder with --data or CRISOL_DATA";
        match folder {
            None => Err(Error::bad_request("this user has no data folder").hint(hint)),
            Some(folder) if folder.is_file() => {
                Err(Error::bad_request(format!("{} is a file", folder.display())).hint(hint))
            }
            Some(folder) => Ok(folder),
        }
    }

    pub(crate) fn topology(&self) -> Topology {
        let at_least_one = |count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN);
        Topology {
            cores: at_least_one(self.cores.first().copied().unwrap_or_else(machine_cores)),
            groups: at_least_one(self.groups),
        }
    }
}

pub(crate) fn machine_cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}

pub(crate) fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "crisol", &mut script);
    script
}

pub(crate) fn write_man_pages(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .map_err(|cause| Error::io("write to", folder, &cause))
}

/// For a command line that could not be parsed.
pub(crate) fn asks_for_json(arguments: impl Iterator<Item = OsString>) -> bool {
    let arguments: Vec<String> =
        arguments.map(|argument| argument.to_string_lossy().to_lowercase()).collect();
    arguments.iter().any(|argument| argument == "--format=json")
        || arguments.windows(2).any(|pair| pair == ["--format", "json"])
}

pub(crate) fn usage_error(usage: &clap::Error) -> Error {
    let text = usage.to_string();
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Error::bad_request(cause.split_whitespace().collect::<Vec<_>>().join(" "))
        .hint("see `crisol --help`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_well_defined_and_shows_an_example() {
        Cli::command().debug_assert();
        for command in Cli::command().get_subcommands() {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(
                examples.contains(&format!("crisol {}", command.get_name())),
                "{}",
                command.get_name()
            );
        }
    }
}
