//! `crisol sql`.

mod prompt;

use bytesize::ByteSize;
use clap::Args;
use crisol_messages::api::Request;
use crisol_messages::tables::Sql;
use crisol_messages::{Error, Question, Reading, Result};

use crate::Exit;
use crate::ask::{ask, ask_of_files};
use crate::cli::{Global, TableReadingArgs};
use crate::scratch::Scratch;

#[derive(Args)]
pub(crate) struct SqlArgs {
    /// One SELECT [default: those typed at the prompt, or read from stdin]
    query: Option<String>,
    /// The most to use on each node, such as 512MB; the rest spills to disk [default: half of what is free]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// Show what would run where, instead of the answer
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    reading: TableReadingArgs,
}

pub(crate) fn run(arguments: SqlArgs, global: &Global) -> Result<Exit> {
    let SqlArgs { query, memory, explain, reading } = arguments;
    let Some(query) = query else { return prompt::run(global) };
    let (paths, reading) = (crisol_sql::paths(&query)?, Reading::from(reading));
    let memory_bytes = memory.map(|memory| memory.as_u64());
    let mut sql = Sql { query, explain, memory_bytes, limit: global.limit, files: Vec::new() };
    if paths.is_empty() && reading != Reading::default() {
        return Err(Error::bad_request(
            "each of --sheet, --encoding and the like is for files, and the query names none",
        )
        .hint("leave it out"));
    }
    // A cluster refuses paths.
    if paths.is_empty() || global.server().is_some() {
        return ask(Request::Run(Question::Sql(sql)), global);
    }
    let read = |path: &String| Scratch::of(path.into(), reading.clone(), None, global);
    let files = paths.iter().map(read).collect::<Result<Vec<_>>>()?;
    sql.files = paths.into_iter().zip(files.iter().map(|file| file.data().to_owned())).collect();
    ask_of_files(Question::Sql(sql), &global.data_folder()?, &files, global)
}
