//! From typed words to the command that they name.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches};
use crisol_core::Registry;
use crisol_messages::{Endpoint, Error, ErrorCode, Result};
use crisol_service::requests::endpoints;

use crate::output::{self, Format};
use crate::{Command, Exit, Global, commands, left_out, manuals};

const ABOUT: &str = "Search and report on official gazettes, on every core at hand";
const EXAMPLES: &str = r#"Examples:
  crisol crawl 2015-03
  crisol ingest boe ~/Downloads/boe
  crisol serve
  crisol find '"carta de naturaleza"' boe
  crisol show BOE-A-2006-20764 boe
  crisol screen names.txt boe --output hits.xlsx
  crisol follow add grants 'beca comedor' boe --mail ana@example.org
  crisol report awards boe --by winner
  crisol search 'Real Decreto.* indult.*' boe
  crisol sql "select minister, count(*) from signatures('boe') group by 1"
  crisol near examples/tables/wells.csv --at 40.4,-3.7 -k 5
  crisol detect Security.evtx --rules examples/rules

Exit codes: 0 done, 1 nothing matched, 2 bad usage or input, 3 could not finish."#;

/// The engines and the commands of one build.
pub struct Program {
    registry: fn() -> Registry,
    endpoints: Vec<Endpoint>,
    commands: Vec<Command>,
}

impl Program {
    pub fn new(registry: fn() -> Registry, more: Vec<Command>) -> Self {
        let endpoints = endpoints(&registry());
        let mut asking = endpoints.iter().copied().filter_map(Command::asking);
        // The help lists the first engine's command, and then those that go with it.
        let first = commands::filling().into_iter().chain(asking.next()).chain(commands::reading());
        let commands = first.chain(asking).chain(commands::others());
        let commands = commands.chain(more).chain(left_out::commands()).collect();
        Self { registry, endpoints, commands }
    }

    /// It also gives the help, the man pages and the completions.
    pub fn definition(&self) -> clap::Command {
        manuals::define(self.define(|_| true), &self.endpoints)
    }

    fn define(&self, is_wanted: impl Fn(&&Command) -> bool) -> clap::Command {
        Global::augment_args(clap::Command::new("crisol"))
            .bin_name("crisol")
            .version(env!("CARGO_PKG_VERSION"))
            .about(ABOUT)
            .long_about(None)
            .after_help(EXAMPLES)
            .max_term_width(100)
            .subcommand_required(true)
            .arg_required_else_help(true)
            .next_display_order(0)
            .subcommands(self.commands.iter().filter(is_wanted).map(Command::definition))
    }

    /// Only help and errors speak of commands that the words do not name.
    fn parse(&self, words: &[OsString]) -> clap::error::Result<ArgMatches> {
        let named = self.define(|command| words.iter().any(|word| *word == *command.name));
        named.try_get_matches_from(words).or_else(|_| self.definition().try_get_matches_from(words))
    }

    pub fn main(self) -> ExitCode {
        // Lets tests inject faults. It does nothing in any other build.
        let _faults = fail::FailScenario::setup();
        // Unhandled, a write past `ulimit -f` kills the process; handled, it is an error like a full disk.
        let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
        let parsed = self.parse(&Vec::from_iter(std::env::args_os()));
        let exit = match parsed.and_then(|words| Ok((Global::from_arg_matches(&words)?, words))) {
            Ok((mut global, words)) => {
                let is_format_given =
                    words.value_source("format") == Some(ValueSource::CommandLine);
                let chosen = global.choose_output(is_format_given);
                let format = global.format;
                let exit = chosen.and_then(|()| self.run(&words, global));
                exit.unwrap_or_else(|error| fail_with(error, format))
            }
            Err(usage) => {
                let _ = usage.print();
                if usage.use_stderr() && asks_for_json(std::env::args_os()) {
                    output::print_error_as_json(&usage_error(&usage));
                }
                if usage.use_stderr() { Exit::BadInput } else { Exit::Done }
            }
        };
        ExitCode::from(exit as u8)
    }

    fn run(self, words: &ArgMatches, mut global: Global) -> Result<Exit> {
        let (name, own) = words.subcommand().ok_or_else(|| Error::internal("no command"))?;
        global.registry = self.registry;
        global.access.data.clone_from(&global.data);
        if global.cores.len() > 1 && name != "bench" {
            return Err(Error::bad_request("--cores takes a list only in `crisol bench`")
                .hint("give one number"));
        }
        match self.commands.iter().find(|command| command.name == name) {
            Some(command) => (command.run)(own, global),
            None => manuals::run(words, self.definition(), &self.endpoints).map(|()| Exit::Done),
        }
    }
}

fn fail_with(error: Error, format: Format) -> Exit {
    let error = match error.code {
        ErrorCode::LeftOut => left_out::build_and_run_again(&error.message),
        _ => error,
    };
    output::print_error(&error, format);
    error.code.fault().into()
}

/// For a command line that could not be parsed.
fn asks_for_json(arguments: impl Iterator<Item = OsString>) -> bool {
    let arguments: Vec<String> =
        arguments.map(|argument| argument.to_string_lossy().to_lowercase()).collect();
    arguments.iter().any(|argument| argument == "--format=json")
        || arguments.windows(2).any(|pair| pair == ["--format", "json"])
}

fn usage_error(usage: &clap::Error) -> Error {
    let text = usage.to_string();
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Error::bad_request(cause.split_whitespace().collect::<Vec<_>>().join(" "))
        .hint("see `crisol --help`")
}
