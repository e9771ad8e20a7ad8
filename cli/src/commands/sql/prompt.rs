//! The prompt. Each query runs in a process of its own, so that Ctrl-C stops it and not the prompt.

use std::collections::BTreeSet;
use std::io::{IsTerminal, stdin};
use std::process::{Command, Stdio};
use std::sync::Arc;

use crisol_catalog::{Datasets, Describe};
use crisol_messages::{Error, Result, Row};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor, Helper, Highlighter, Hinter};

use crate::{Exit, Global, Session};

const HISTORY_FILE: &str = "sql_history";
const HISTORY_LINES: usize = 1000;
/// It has to fit in an argument.
const QUERY_BYTES_MAX: usize = 100 << 10;
const EXIT_WORDS: [&str; 5] = ["exit", "quit", "\\q", ".exit", ".quit"];

#[derive(Helper, Highlighter, Hinter)]
struct Words(BTreeSet<String>);

impl Completer for Words {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        end: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..end].trim_end_matches(is_of_word).len();
        let typed = line[start..end].to_lowercase();
        let fits = |word: &&String| word.trim_start_matches('"').to_lowercase().starts_with(&typed);
        Ok((start, self.0.iter().filter(fits).cloned().collect()))
    }
}

impl Validator for Words {
    fn validate(&self, typed: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let text = typed.input();
        let is_whole =
            crisol_sql::is_finished(text) || crisol_sql::is_blank(text) || is_exit_word(text);
        Ok(if is_whole { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

fn is_of_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl Words {
    /// The language's own, and the names of datasets and of their columns.
    fn of(global: &Global) -> Result<Self> {
        let (session, mut words) =
            (Session::open(global)?, BTreeSet::from_iter(crisol_sql::words()));
        let names = |rows: Vec<Row>| rows.into_iter().map(|row| row[0].to_string());
        for dataset in names(session.ask_for_rows(Datasets {})?.1) {
            let described = session.ask_for_rows(Describe { dataset: dataset.parse()? });
            let columns = described.into_iter().flat_map(|(_, rows)| names(rows));
            words.extend(columns.filter(|name| !name.contains(char::is_control)).map(|name| {
                let is_plain =
                    name.starts_with(char::is_alphabetic) && name.chars().all(is_of_word);
                if is_plain { name } else { format!("\"{}\"", name.replace('"', "\"\"")) }
            }));
            words.insert(dataset);
        }
        Ok(Self(words))
    }
}

pub(super) fn run(global: &Global) -> Result<Exit> {
    let config = Config::builder().completion_type(CompletionType::List);
    let config = config.max_history_size(HISTORY_LINES).map_err(unreadable)?.build();
    let mut editor = Editor::<Words, FileHistory>::with_config(config).map_err(unreadable)?;
    let (data, is_typed) = (global.data_folder()?, stdin().is_terminal());
    let history = data.join(HISTORY_FILE);
    if is_typed {
        editor.set_helper(Some(Words::of(global)?));
        // A prompt without its history still serves.
        let _ = (std::fs::create_dir_all(data), editor.load_history(&history));
        let _ = signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default());
        eprintln!(
            "End a query with ; and Enter. Tab completes, Ctrl-C cancels, and Ctrl-D leaves."
        );
    }
    let mut text = String::new();
    loop {
        let line = match editor.readline(if is_typed { "sql> " } else { "" }) {
            Ok(line) if crisol_sql::is_blank(&text) && is_exit_word(&line) => {
                return Ok(Exit::Done);
            }
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) if crisol_sql::is_blank(&text) => return Ok(Exit::Done),
            Err(ReadlineError::Eof) => return answer(&text),
            Err(cause) => return Err(unreadable(cause)),
        };
        if is_typed {
            let _ = (editor.add_history_entry(&line), editor.append_history(&history));
        }
        for piece in (line + "\n").split_inclusive(';') {
            text += piece;
            if text.len() > QUERY_BYTES_MAX {
                return Err(Error::bad_request("a query at the prompt can have 100 KiB at most")
                    .hint("end each with a semicolon"));
            }
            if piece.ends_with(';') && crisol_sql::is_finished(&text) {
                let query = std::mem::take(&mut text);
                let is_empty = crisol_sql::is_blank(query.trim_end_matches(';'));
                match if is_empty { Exit::Done } else { answer(query.trim_start())? } {
                    failed @ (Exit::BadInput | Exit::Unfinished) if !is_typed => return Ok(failed),
                    _ => {}
                }
            }
        }
    }
}

fn is_exit_word(line: &str) -> bool {
    EXIT_WORDS.contains(&line.trim().trim_end_matches(';').to_lowercase().as_str())
}

fn answer(query: &str) -> Result<Exit> {
    let options = std::env::args_os().skip(1).filter(|option| option != "--");
    let status = std::env::current_exe().and_then(|program| {
        Command::new(program).args(options).args(["--", query]).stdin(Stdio::null()).status()
    });
    let status =
        status.map_err(|cause| Error::bad_request(format!("cannot run the query: {cause}")))?;
    Ok(match status.code() {
        Some(0) => Exit::Done,
        Some(2) => Exit::BadInput,
        _ => Exit::Unfinished,
    })
}

fn unreadable(cause: ReadlineError) -> Error {
    Error::bad_input(format!("cannot read the query: {cause}")).hint("give it as an argument")
}
