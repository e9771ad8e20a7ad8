//! `crisol stream`.

#[cfg(feature = "cluster")]
mod cluster;
mod printer;
mod query_file;
mod replay;

use std::path::PathBuf;

use clap::Subcommand;
use crisol_messages::{Question, Result};
use crisol_service::requests::{AddQuery, ListQueries, QueryOptions, RemoveQuery};

use self::query_file::{EncodingArgs, QueryArgs};
use crate::{Exit, Global, Session};

/// Run continuous queries on streams of RDF
#[derive(Subcommand)]
#[command(after_help = "\
Examples:
  crisol stream run alert.rq events.nq --static services.ttl --engines 5
  crisol stream add alert alert.rq --static services.ttl    # this and the rest need --server
  crisol stream send metrics events.nq --close
  crisol stream tail alert --from-start")]
pub(super) enum StreamCommand {
    /// Run a query over files of events, with no server
    Run {
        #[command(flatten)]
        query: QueryArgs,
        #[command(flatten)]
        options: QueryOptions,
        /// N-Quads or TriG: a file, a folder, or - for stdin. With several streams, STREAM=FILE
        #[arg(value_name = "INPUT", required_unless_present = "explain")]
        inputs: Vec<PathBuf>,
    },
    /// Keep a query running on a cluster, on what is sent from now on
    Add {
        #[command(flatten)]
        request: AddQuery,
        #[command(flatten)]
        query: QueryArgs,
    },
    List(ListQueries),
    Remove(RemoveQuery),
    /// Print a query's results as they come, until Ctrl-C, --limit rows or --timeout
    Tail {
        name: String,
        /// Begin with the results that the cluster still keeps
        #[arg(long)]
        from_start: bool,
    },
    /// Send a file's events to a stream
    Send {
        /// The last word of its IRI
        stream: String,
        /// N-Quads or TriG, or - for stdin. A .nt or .ttl file takes its time of arrival
        file: PathBuf,
        /// Then close the open windows, as the end of a replay does
        #[arg(long)]
        close: bool,
        #[command(flatten)]
        encoding: EncodingArgs,
    },
}

pub(super) fn run(command: StreamCommand, global: Global) -> Result<Exit> {
    let global = &global;
    match command {
        StreamCommand::Run { query, options, .. }
        | StreamCommand::Add { query, request: AddQuery { options, .. } }
            if query.explain =>
        {
            replay::explain(&query.definition(options)?, global)
        }
        StreamCommand::Run { query, options, inputs } => {
            replay::run(&query.definition(options)?, &inputs, &query.encoding.reading(), global)
        }
        StreamCommand::Add { request, query } => add(request, &query, global),
        StreamCommand::List(request) => Session::open(global)?.ask_and_print(request.into()),
        StreamCommand::Remove(request) => Session::open(global)?.ask_and_print(request.into()),
        #[cfg(feature = "cluster")]
        StreamCommand::Tail { name, from_start } => cluster::tail(&name, from_start, global),
        #[cfg(feature = "cluster")]
        StreamCommand::Send { stream, file, close, encoding } => {
            cluster::send(&stream, &file, close, &encoding.reading(), global)
        }
        #[cfg(not(feature = "cluster"))]
        _ => Session::open(global).and(Err(crisol_service::no_cluster())),
    }
}

fn add(request: AddQuery, files: &QueryArgs, global: &Global) -> Result<Exit> {
    let definition = files.definition(request.options)?;
    let doubts = match definition.background {
        None => crisol_streams::Replay::new(&definition, 1)?.heading().warnings,
        Some(_) => Vec::new(),
    };
    let request =
        AddQuery { query: definition.query, background: definition.background, ..request };
    let question = Question::checked(request, &global.options)?;
    Session::open(global)?.amend_and_print(question, |answer| answer.warnings.extend(doubts))
}
