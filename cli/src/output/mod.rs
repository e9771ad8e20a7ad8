//! Printing: answers to stdout, everything else to stderr.

mod alerts;
pub(crate) mod destination;
mod document;
mod hits;
mod human;
mod pager;
mod summary;
mod table;
mod text;

use std::io::{self, ErrorKind, Write, stderr, stdout};
use std::sync::atomic::{AtomicBool, Ordering};

use clap::ValueEnum;
use console::{Style, Term};
use crisol_formats::notes::cut_notice;
use crisol_formats::{csv, workbook};
use crisol_messages::json::{self, Rows};
use crisol_messages::{
    Answer, Changes, Column, ColumnType, Error, ErrorCode, JobId, Result, Row, RowKind, Value,
    Warning,
};

use self::table::Table;
pub(crate) use self::text::counted;
use self::text::printable;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Jsonl,
    Csv,
    Geojson,
    Xlsx,
}

/// `rows` gives `shown` rows.
pub(crate) fn print_answer(
    job: JobId,
    answer: &Answer,
    shown: u64,
    rows: Rows,
    format: Format,
    row_kind: RowKind,
) -> Result<()> {
    let write = |out: &mut dyn Write| match (format, answer.changes) {
        (Format::Json | Format::Jsonl | Format::Geojson, Some(changes)) => {
            json::write_changes(out, answer, changes)
        }
        (Format::Json, None) => json::write_answer(out, job, answer, rows, shown),
        (Format::Jsonl, None) => json::write_lines(out, answer, rows),
        (Format::Geojson, None) => json::write_features(out, answer, rows),
        (Format::Csv | Format::Xlsx, Some(changes)) => {
            let (table, row) = changes_as_table(answer, changes);
            let rows = &mut std::iter::once(Ok(row));
            match format {
                Format::Csv => csv::write(out, &table, rows, destination::is_new_file()),
                _ => workbook::write(out, &table, rows, 1),
            }
        }
        (Format::Csv, None) => csv::write(out, answer, rows, destination::is_new_file()),
        (Format::Xlsx, None) => workbook::write(out, answer, rows, shown),
        (Format::Table, _) => {
            human::Page { answer, row_kind, shown, width: terminal_width() }.write(out, rows)
        }
    };
    let is_paged =
        format == Format::Table && row_kind == RowKind::Blocks && destination::is_terminal();
    let printed = outcome(if is_paged { pager::write(write) } else { destination::write(write) });
    print_ending(answer, if printed == Ok(Printed::Whole) { shown } else { answer.total }, format);
    printed.map(|_| ())
}

fn changes_as_table(answer: &Answer, changes: Changes) -> (Answer, Row) {
    let Changes { added, replaced, unchanged } = changes;
    let names = ["added", "replaced", "unchanged", "refused"];
    let columns = names.map(|name| Column::new(name, ColumnType::Integer)).to_vec();
    let row = [added, replaced, unchanged, answer.refused.len() as u64].map(Value::from).to_vec();
    let (warnings, refused) = (answer.warnings.clone(), answer.refused.clone());
    (Answer { warnings, refused, ..Answer::table(columns, Vec::new()) }, row)
}

pub(crate) fn endless_workbook() -> Error {
    Error::bad_request(
        "a workbook holds one whole answer, and this command gives one after another",
    )
    .hint("use --format csv")
}

/// Some rows of an answer that comes bit by bit.
pub(crate) fn print_more_rows(
    answer: &Answer,
    rows: Rows,
    format: Format,
    is_first: bool,
) -> Result<()> {
    let Answer { columns, slots, .. } = answer;
    let printed = print(|out| match format {
        Format::Csv => csv::write_more(out, answer, rows, is_first.then(destination::is_new_file)),
        Format::Table => {
            Table { columns, slots, width: terminal_width(), counted: false }.write(out, rows)
        }
        Format::Json | Format::Jsonl => json::write_lines(out, answer, rows),
        Format::Geojson => json::write_features(out, answer, rows),
        Format::Xlsx => Err(io::Error::other(endless_workbook())),
    });
    printed.map(|_| ())
}

/// What follows the rows, on stderr.
pub(crate) fn print_ending(answer: &Answer, shown: u64, format: Format) {
    if !matches!(format, Format::Table | Format::Json) {
        cut_notice(answer, shown).iter().for_each(|notice| print_note(notice));
    }
    print_troubles(answer, format);
}

fn terminal_width() -> Option<usize> {
    let size = destination::is_terminal().then(|| Term::stdout().size_checked()).flatten();
    size.map(|(_, columns)| usize::from(columns))
}

/// For an answer that the command made itself.
pub fn print_table(answer: &Answer, format: Format) -> Result<()> {
    let rows = &mut answer.rows.inline.iter().cloned().map(Ok);
    print_answer(JobId::generate(), answer, answer.total, rows, format, RowKind::Other)
}

fn print_troubles(answer: &Answer, format: Format) {
    for refusal in &answer.refused {
        note(
            "refused",
            &Style::new().red().bold(),
            &format!("{}: {}", refusal.source, refusal.message),
        );
    }
    for warning in answer.warnings.iter().filter(|_| format != Format::Json) {
        match warning {
            Warning { message, .. } if warning.is_hint() => print_hint(message),
            Warning { message, .. } => print_warning(message),
        }
    }
    if let Some(failure) = &answer.failure {
        print_error(failure, Format::Table);
    }
}

pub(crate) fn print_interruption() {
    if Term::stderr().is_term() {
        let _ = writeln!(stderr());
    }
    print_warning(
        "interrupted: the job is cancelled, and whatever it printed or exported is partial",
    );
}

pub fn print_note(message: &str) {
    note("note", &Style::new().bold(), message);
}

pub(crate) fn print_warning(message: &str) {
    note("warning", &Style::new().yellow().bold(), message);
}

fn print_hint(message: &str) {
    note("hint", &Style::new().cyan().bold(), message);
}

pub(crate) fn print_error(error: &Error, format: Format) {
    note("error", &Style::new().red().bold(), &error.message);
    if let Some(hint) = &error.hint {
        print_hint(hint);
    }
    if format == Format::Json {
        print_error_as_json(error);
    }
}

pub(crate) fn print_error_as_json(error: &Error) {
    // If stdout fails too, stderr has had the error already.
    let _ = destination::buffered(stdout().lock(), |out| json::write_error(out, error, false));
}

pub(crate) fn print_bytes(bytes: &[u8]) -> Result<()> {
    print(|out| out.write_all(bytes)).map(|_| ())
}

#[derive(PartialEq, Eq)]
enum Printed {
    Whole,
    /// The reader had seen enough, as `head` does.
    PipeClosed,
}

static IS_STDOUT_CLOSED: AtomicBool = AtomicBool::new(false);

/// For a command that would otherwise go on for ever.
pub(crate) fn is_stdout_closed() -> bool {
    IS_STDOUT_CLOSED.load(Ordering::Relaxed)
}

fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Printed> {
    outcome(destination::write(write))
}

fn outcome(written: io::Result<()>) -> Result<Printed> {
    match written {
        Ok(()) => Ok(Printed::Whole),
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => {
            IS_STDOUT_CLOSED.store(true, Ordering::Relaxed);
            Ok(Printed::PipeClosed)
        }
        // Fetching the rows can fail too, with an error of its own.
        Err(cause) => Err(cause.downcast().unwrap_or_else(|cause| {
            Error::new(ErrorCode::Io, format!("cannot {}: {cause}", destination::name()))
        })),
    }
}

/// Messages quote file names and content, so they are made printable too.
fn note(label: &str, style: &Style, message: &str) {
    let _ = writeln!(stderr(), "{}: {}", style.apply_to(label).for_stderr(), printable(message));
}
