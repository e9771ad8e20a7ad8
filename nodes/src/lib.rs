//! The `crisol` program: its command line, its output, and the list of engines.
//!
//! Internal to Crisol: it has no stable API.

mod ask;
mod bench;
mod cli;
mod crawl;
mod node;
mod output;
mod places;
mod points;
mod progress;
mod registry;
mod scratch;
mod sql;
mod stream;
mod up;
mod watch;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use crisol_messages::api::{self, Request};
use crisol_messages::{Error, Fault, Result};

use self::cli::{CacheAction, Cli, Command, JobsAction};

/// The exit codes. Programs rely on them.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    NoMatch = 1,
    BadInput = 2,
    Unfinished = 3,
}

impl From<Fault> for Exit {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::User => Self::BadInput,
            Fault::System => Self::Unfinished,
        }
    }
}

pub fn main() -> ExitCode {
    // Lets tests inject faults. It does nothing in any other build.
    let _faults = fail::FailScenario::setup();
    // Unhandled, a write past `ulimit -f` kills the process; handled, it is an error like a full disk.
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
    let exit = match Cli::try_parse() {
        Ok(cli) => {
            let format = cli.global.format;
            run(cli).unwrap_or_else(|error| {
                output::print_error(&error, format);
                error.code.fault().into()
            })
        }
        Err(usage) => {
            let _ = usage.print();
            if usage.use_stderr() && cli::asks_for_json(std::env::args_os()) {
                output::print_error_as_json(&cli::usage_error(&usage));
            }
            if usage.use_stderr() { Exit::BadInput } else { Exit::Done }
        }
    };
    ExitCode::from(exit as u8)
}

fn run(cli: Cli) -> Result<Exit> {
    let Cli { mut global, command } = cli;
    global.access.data.clone_from(&global.data);
    if global.cores.len() > 1 && !matches!(command, Command::Bench(_)) {
        return Err(Error::bad_request("--cores takes a list only in `crisol bench`")
            .hint("give one number"));
    }
    let request = match command {
        Command::Job(command) => Request::Run(command.into_question(&global)?),
        Command::Sql(arguments) => return sql::run(*arguments, &global),
        Command::Near(arguments) => return points::near(*arguments, &global),
        Command::Within(arguments) => return points::within(*arguments, &global),
        Command::Cache(CacheAction::Purge { days }) => Request::Purge(days),
        Command::Status => Request::Status,
        Command::Jobs { action: None } => Request::Jobs,
        Command::Jobs { action: Some(JobsAction::Cancel { job }) } => Request::Cancel(job),
        Command::Crawl(arguments) => return crawl::run(*arguments, &global),
        Command::Watch(arguments) => return watch::run(*arguments, &global),
        Command::Stream(command) => return stream::run(*command, &global),
        Command::Node(arguments) => return node::run(*arguments, global).map(|()| Exit::Done),
        Command::Up(arguments) => return up::run(&arguments, &global).map(|()| Exit::Done),
        Command::Bench(command) => return bench::run(*command, &global).map(|()| Exit::Done),
        Command::Schema { name } => return print_schema(&name).map(|()| Exit::Done),
        Command::ManPages { folder } => return cli::write_man_pages(&folder).map(|()| Exit::Done),
        Command::Completions { shell } => {
            return output::print_bytes(&cli::completions(shell)).map(|()| Exit::Done);
        }
    };
    ask::ask(request, &global)
}

fn print_schema(name: &str) -> Result<()> {
    let found = api::schemas().find(|(known, _)| *known == name);
    let (_, schema) = found.ok_or_else(|| Error::internal("an unknown schema"))?;
    output::print_bytes(format!("{:#}\n", schema().as_value()).as_bytes())
}
