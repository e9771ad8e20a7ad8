//! The `crisol` program: its command line, its output, and the list of engines.
//!
//! Internal to Crisol: it has no stable API.

mod cli;
mod output;
mod progress;
mod registry;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use crisol_actors::Embedded;
use crisol_messages::{Fault, Question, Result};
use crisol_store::Store;

use self::cli::{Cli, Command};
use self::progress::ProgressBar;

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
    let Cli { global, command } = cli;
    let command = match command {
        Command::Completions { shell } => {
            return output::print_bytes(&cli::completions(shell)).map(|()| Exit::Done);
        }
        Command::Job(command) => command,
    };
    let store = Arc::new(Store::new(&global.data_folder()?));
    let question = command.into_question(&global, &store)?;
    let is_search = matches!(question, Question::Search(_));
    let subject = output::Subject::of(&question);

    let engine = Embedded::start(registry::registry(), store, global.topology());
    let mut bar = ProgressBar::new();
    let mut reply = engine.ask(question, |progress| bar.update(progress))?;
    drop((bar, engine));

    let answer = &mut reply.answer;
    answer.rows.limit = global.limit.or(answer.rows.limit);
    let exit = match &answer.failure {
        Some(failure) => failure.code.fault().into(),
        None if !answer.refused.is_empty() => Exit::BadInput,
        None if is_search && answer.total == 0 => Exit::NoMatch,
        None => Exit::Done,
    };
    output::print_reply(reply, global.format, subject)?;
    Ok(exit)
}
