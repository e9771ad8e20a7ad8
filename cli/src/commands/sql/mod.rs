//! `crisol sql`.

mod prompt;

use clap::{ArgMatches, Args, FromArgMatches};
use crisol_messages::reading::TableReadingArgs;
use crisol_messages::{Error, Question, Reading, Result};
use crisol_sql::{Attached, Sql};

use super::places::read_areas;
use crate::scratch::{Scratch, ask_of_files};
use crate::{Command, Exit, Global, Session};

#[derive(Args)]
struct SqlArgs {
    #[command(flatten)]
    sql: Sql,
    #[command(flatten)]
    reading: TableReadingArgs,
}

pub(super) fn command() -> Command {
    let define = |command| {
        SqlArgs::augment_args(command)
            .about("Answer a query in SQL; with none, open a prompt")
            .mut_arg("query", |query| {
                query
                    .required(false)
                    .help("One SELECT [default: those typed at the prompt, or read from stdin]")
            })
    };
    Command {
        name: "sql".to_owned(),
        define: Box::new(define),
        run: Box::new(|words, global| run(words, &global)),
    }
}

fn run(words: &ArgMatches, global: &Global) -> Result<Exit> {
    if !words.contains_id("query") {
        if words.contains_id("typed_params") {
            return Err(Error::bad_request("--param needs a query").hint("give one"));
        }
        global.refuse_workbook()?;
        return prompt::run(global);
    }
    let SqlArgs { mut sql, reading } = SqlArgs::from_arg_matches(words).map_err(Error::internal)?;
    sql.take_typed_params();
    let (paths, attached) = crisol_sql::paths(&sql)?;
    sql.attached = attached.into_iter().map(read_attached).collect::<Result<_>>()?;
    let reading = Reading::from(reading);
    if paths.is_empty() && reading != Reading::default() {
        return Err(Error::bad_request(
            "each of --sheet, --encoding and the like is for files, and the query names none",
        )
        .hint("leave it out"));
    }
    // A cluster refuses paths.
    if paths.is_empty() || global.server().is_some() {
        return Session::open(global)?.ask_and_print(Question::checked(sql, &global.options)?);
    }
    let read = |path: &String| Scratch::of(path.into(), reading.clone(), None, global);
    let files = paths.iter().map(read).collect::<Result<Vec<_>>>()?;
    sql.files = paths.into_iter().zip(files.iter().map(|file| file.data().to_owned())).collect();
    ask_of_files(Question::checked(sql, &global.options)?, global.store(None)?, &files, global)
}

fn read_attached(attached: Attached) -> Result<(String, String)> {
    match attached {
        #[cfg(feature = "events")]
        Attached::Rules(path) => {
            let rules = crisol_events::Rules::Paths(vec![path.clone().into()]);
            Ok((path, crisol_events::pack_rules(rules)?))
        }
        #[cfg(not(feature = "events"))]
        Attached::Rules(_) => Err(Error::left_out("events")),
        Attached::Areas(path) => read_areas(path.as_ref()).map(|geojson| (path, geojson)),
    }
}
