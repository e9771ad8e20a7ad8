//! `crisol stream`.

mod cluster;
mod printer;
mod replay;

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use crisol_core::inputs::{decode, encoding_of};
use crisol_messages::api::Request;
use crisol_messages::streams::{Definition, ENGINES_MAX, StreamRequest};
use crisol_messages::{Error, Reading, Result, parse_delay_ms, parse_size};

use crate::Exit;
use crate::ask::ask;
use crate::cli::Global;

/// Far above the limit of a query, which says so itself.
const QUERY_FILE_BYTES_MAX: u64 = 1 << 20;

#[derive(Subcommand)]
pub(crate) enum StreamCommand {
    /// Run a query over files of events, with no server
    Run {
        #[command(flatten)]
        query: QueryArgs,
        /// N-Quads or TriG: a file, a folder, or - for stdin. With several streams, STREAM=FILE
        #[arg(value_name = "INPUT", required_unless_present = "explain")]
        inputs: Vec<PathBuf>,
    },
    /// Keep a query running on a cluster, on what is sent from now on
    Add {
        name: String,
        #[command(flatten)]
        query: QueryArgs,
        /// The most that a stream keeps, if it is new; producers then wait [default: 1GiB]
        #[arg(long, value_name = "SIZE", value_parser = parse_size)]
        buffer: Option<u64>,
    },
    /// List a cluster's queries, with their counts
    List,
    /// End a query, and forget its results
    Remove { name: String },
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

#[derive(Args)]
pub(crate) struct QueryArgs {
    /// The query, in RSP-QL or C-SPARQL
    query_file: PathBuf,
    /// Background data, whose subclasses and subproperties apply to the stream (repeatable)
    #[arg(long = "static", value_name = "FILE")]
    background: Vec<PathBuf>,
    /// How many engines share each window [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=ENGINES_MAX as i64))]
    engines: Option<u32>,
    /// How long a window waits for events that are out of order, such as 5s
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = parse_delay_ms)]
    #[arg(alias = "allowed-lateness")]
    lateness: u64,
    /// The most that open windows may hold [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// Show how the stream would be split, and why, and run nothing
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    encoding: EncodingArgs,
}

#[derive(Args)]
pub(crate) struct EncodingArgs {
    /// The encoding of files with no byte order mark [default: UTF-8]
    #[arg(long, value_name = "E")]
    encoding: Option<String>,
}

impl EncodingArgs {
    fn reading(&self) -> Reading {
        Reading { encoding: self.encoding.clone(), ..Reading::default() }
    }
}

impl QueryArgs {
    fn definition(&self) -> Result<Definition> {
        let (reading, path, mut bytes) = (self.encoding.reading(), &self.query_file, Vec::new());
        File::open(path)
            .and_then(|file| file.take(QUERY_FILE_BYTES_MAX).read_to_end(&mut bytes))
            .map_err(|cause| {
            Error::bad_input(format!("cannot read the query {}: {cause}", path.display()))
        })?;
        let in_file = |error: Error| Error {
            message: format!("{}: {}", path.display(), error.message),
            ..error
        };
        let query = decode(&bytes, encoding_of(&reading)?).map_err(in_file)?.into_owned();
        let background = (!self.background.is_empty())
            .then(|| crisol_streams::read_background(&self.background, &reading))
            .transpose()?;
        let (lateness_ms, engines, memory_bytes) = (self.lateness, self.engines, self.memory);
        Ok(Definition { query, background, lateness_ms, engines, memory_bytes })
    }
}

pub(crate) fn run(command: StreamCommand, global: &Global) -> Result<Exit> {
    match command {
        StreamCommand::Run { query, .. } | StreamCommand::Add { query, .. } if query.explain => {
            replay::explain(&query.definition()?, global)
        }
        StreamCommand::Run { query, inputs } => {
            replay::run(&query.definition()?, &inputs, &query.encoding.reading(), global)
        }
        StreamCommand::Add { name, query, buffer } => {
            cluster::add(name, query.definition()?, buffer, global)
        }
        StreamCommand::List => ask(Request::Stream(StreamRequest::List), global),
        StreamCommand::Remove { name } => ask(Request::Stream(StreamRequest::Remove(name)), global),
        StreamCommand::Tail { name, from_start } => cluster::tail(&name, from_start, global),
        StreamCommand::Send { stream, file, close, encoding } => {
            cluster::send(&stream, &file, close, &encoding.reading(), global)
        }
    }
}
