//! `crisol screen`, whose list is a file.

mod headers;
mod table;

use std::io::Read;
use std::mem::take;
use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args, FromArgMatches};
use crisol_inputs::{decode, encoding_of};
use crisol_messages::{Error, ErrorCode, Question, Reading, Result, Source, Warning};
use crisol_search::{NAMES_MAX, Screen, too_many_names};

use crate::source::find_source;
use crate::{Command, Exit, Global, Session};

/// A million names take a tenth of it.
const LIST_BYTES_MAX: u64 = 256 << 20;
const TEXT_EXTENSIONS: [&str; 5] = ["", "txt", "text", "lst", "list"];

#[derive(Args)]
struct ScreenArgs {
    /// A text file with a name to a line, a table such as a workbook or CSV, or - for stdin
    list: PathBuf,
    /// The table's column of names, or several to join [default: one called name, nombre or the like]
    #[arg(long, value_name = "NAME,…")]
    column: Option<String>,
    /// For a workbook: the sheet's name, or its number from 1
    #[arg(long, value_name = "S")]
    sheet: Option<String>,
    /// For a table: the row that names the columns, from 1, or 0 for none [default: found]
    #[arg(long, value_name = "N")]
    header_row: Option<u32>,
    #[command(flatten)]
    screen: Screen,
}

pub(super) fn command() -> Command {
    let define = Box::new(ScreenArgs::augment_args);
    Command {
        name: "screen".to_owned(),
        define,
        run: Box::new(|words, global| run(words, &global)),
    }
}

fn run(words: &ArgMatches, global: &Global) -> Result<Exit> {
    let ScreenArgs { list, column, sheet, header_row, mut screen } =
        ScreenArgs::from_arg_matches(words).map_err(Error::internal)?;
    // The options for reading files are the list's.
    let reading = match &mut screen.source {
        Source::Path { reading, .. } => Reading { sheet, header_row, ..take(reading) },
        _ => Reading::default(),
    };
    screen.source = find_source(screen.source, global)?;
    let (names, warnings) = read_list(&list, column.as_deref(), reading, global)?;
    screen.names = names;
    let question = Question::checked(screen, &global.options)?;
    Session::open(global)?.amend_and_print(question, |answer| answer.warnings.extend(warnings))
}

pub(super) fn read_list(
    list: &Path,
    column: Option<&str>,
    reading: Reading,
    global: &Global,
) -> Result<(Vec<String>, Vec<Warning>)> {
    let extension = list.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_text = TEXT_EXTENSIONS.contains(&extension.as_str());
    match is_text && column.is_none() && reading.delimiter.is_none() {
        true => Ok((lines(list, &reading)?, Vec::new())),
        false => table::names(list, column, reading, global),
    }
}

fn lines(path: &Path, reading: &Reading) -> Result<Vec<String>> {
    let refuse = |cause: std::io::Error| {
        Error::bad_input(format!("cannot read {}: {cause}", path.display()))
    };
    let file: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(std::io::stdin()),
        false => Box::new(std::fs::File::open(path).map_err(refuse)?),
    };
    let mut bytes = Vec::new();
    if file.take(LIST_BYTES_MAX + 1).read_to_end(&mut bytes).map_err(refuse)? as u64
        > LIST_BYTES_MAX
    {
        let message = format!("the list is over the limit of {} MiB", LIST_BYTES_MAX >> 20);
        return Err(Error::new(ErrorCode::TooLarge, message).hint("screen it in parts"));
    }
    let text = decode(&bytes, encoding_of(reading)?).map_err(|error| {
        Error::new(error.code, format!("{}: {}", path.display(), error.message))
            .hint("save it as UTF-8, or name its encoding, as in --encoding windows-1252")
    })?;
    let lines = || text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let header = lines().next().is_some_and(headers::is_for_names).into();
    if lines().skip(header).nth(NAMES_MAX).is_some() {
        return Err(too_many_names());
    }
    // Each would be looked for with its other cells, and so never found.
    if lines().take(20).all(|line| line.contains('\t') || line.contains(';'))
        && lines().nth(1).is_some()
    {
        return Err(Error::bad_input(format!("{} has several columns", path.display()))
            .hint("name the one to screen with --column, or give a name to a line"));
    }
    Ok(lines().skip(header).map(str::to_owned).collect())
}
