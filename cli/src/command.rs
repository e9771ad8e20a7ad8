//! A command: its options, which also give its help, and what it does.

use clap::{ArgMatches, Args, Subcommand};
use crisol_messages::{Endpoint, Error, Result};

use crate::source::find_source;
use crate::{Exit, Global, Session};

pub(crate) type Run = dyn Fn(&ArgMatches, Global) -> Result<Exit>;

pub struct Command {
    pub(crate) name: String,
    /// Defining all the commands takes a tenth of a short search's time, so it waits until it is needed.
    pub(crate) define: Box<dyn Fn(clap::Command) -> clap::Command>,
    pub(crate) run: Box<Run>,
}

impl Command {
    pub fn new<A: Args + 'static>(name: &'static str, run: fn(A, Global) -> Result<Exit>) -> Self {
        Self::parsing(name, A::augment_args, run)
    }

    /// One with commands of its own.
    pub fn group<S: Subcommand + 'static>(
        name: &'static str,
        run: fn(S, Global) -> Result<Exit>,
    ) -> Self {
        let define = |command| {
            S::augment_subcommands(command).subcommand_required(true).arg_required_else_help(true)
        };
        Self::parsing(name, define, run)
    }

    fn parsing<A: clap::FromArgMatches + 'static>(
        name: &str,
        define: fn(clap::Command) -> clap::Command,
        run: fn(A, Global) -> Result<Exit>,
    ) -> Self {
        let run = move |matches: &ArgMatches, global| {
            run(A::from_arg_matches(matches).map_err(Error::internal)?, global)
        };
        Self { name: name.to_owned(), define: Box::new(define), run: Box::new(run) }
    }

    /// The command that only asks a request and prints its answer, if the request has one.
    pub(crate) fn asking(endpoint: Endpoint) -> Option<Self> {
        let words = endpoint.command?;
        let run = move |matches: &ArgMatches, global: Global| {
            let question =
                (words.read)(matches, &global.options, &|typed| find_source(typed, &global))?;
            Session::open(&global)?.ask_and_print(question)
        };
        let name = endpoint.of.name.replace('_', "-");
        Some(Self { name, define: Box::new(words.define), run: Box::new(run) })
    }

    pub(crate) fn definition(&self) -> clap::Command {
        (self.define)(clap::Command::new(&self.name))
    }
}
