//! A command: its options, which also give its help, and what it does.

use clap::{ArgMatches, Args, Subcommand};
use crisol_messages::{Endpoint, Error, Result};

use crate::source::find_source;
use crate::{Exit, Global, Session};

pub(crate) type Run = dyn Fn(&ArgMatches, Global) -> Result<Exit>;

pub struct Command {
    pub(crate) definition: clap::Command,
    pub(crate) run: Box<Run>,
}

impl Command {
    pub fn new<A: Args + 'static>(name: &'static str, run: fn(A, Global) -> Result<Exit>) -> Self {
        Self::parsing(A::augment_args(clap::Command::new(name)), run)
    }

    /// One with commands of its own.
    pub fn group<S: Subcommand + 'static>(
        name: &'static str,
        run: fn(S, Global) -> Result<Exit>,
    ) -> Self {
        let definition = S::augment_subcommands(clap::Command::new(name));
        Self::parsing(definition.subcommand_required(true).arg_required_else_help(true), run)
    }

    fn parsing<A: clap::FromArgMatches + 'static>(
        definition: clap::Command,
        run: fn(A, Global) -> Result<Exit>,
    ) -> Self {
        let run = move |matches: &ArgMatches, global| {
            run(A::from_arg_matches(matches).map_err(Error::internal)?, global)
        };
        Self { definition, run: Box::new(run) }
    }

    /// The command that only asks a request and prints its answer, if the request has one.
    pub(crate) fn asking(endpoint: Endpoint) -> Option<Self> {
        let words = endpoint.command?;
        let run = move |matches: &ArgMatches, global: Global| {
            let question =
                (words.read)(matches, &global.options, &|typed| find_source(typed, &global))?;
            Session::open(&global)?.ask_and_print(question)
        };
        let definition = clap::Command::new(endpoint.of.name.replace('_', "-"));
        Some(Self { definition: (words.define)(definition), run: Box::new(run) })
    }
}
