//! Printing: answers to stdout, everything else to stderr.

mod alerts;
mod csv;
mod human;
mod table;
mod text;

use std::io::{self, BufWriter, ErrorKind, Write, stderr, stdout};
use std::sync::atomic::{AtomicBool, Ordering};

use clap::ValueEnum;
use console::{Style, Term};
use crisol_messages::json::{self, Rows};
use crisol_messages::{Answer, Error, ErrorCode, JobId, Result, RowKind};

use self::table::Table;
pub(crate) use self::text::counted;
use self::text::{cut_notice, printable};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Jsonl,
    Csv,
    Geojson,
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
    let printed = print(|out| match (format, answer.changes) {
        (Format::Json | Format::Jsonl | Format::Geojson, Some(changes)) => {
            json::write_changes(out, answer, changes)
        }
        (Format::Json, None) => json::write_answer(out, job, answer, rows, shown),
        (Format::Jsonl, None) => json::write_lines(out, answer, rows),
        (Format::Geojson, None) => json::write_features(out, answer, rows),
        (Format::Csv, Some(changes)) => csv::write_changes(out, answer, changes),
        (Format::Csv, None) => csv::write(out, answer, rows),
        (Format::Table, _) => {
            human::Page { answer, row_kind, shown, width: terminal_width() }.write(out, rows)
        }
    });
    print_ending(answer, if printed == Ok(Printed::Whole) { shown } else { answer.total }, format);
    printed.map(|_| ())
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
        Format::Csv => csv::write_more(out, answer, rows, is_first),
        Format::Table => {
            Table { columns, slots, width: terminal_width(), counted: false }.write(out, rows)
        }
        Format::Json | Format::Jsonl => json::write_lines(out, answer, rows),
        Format::Geojson => json::write_features(out, answer, rows),
    });
    printed.map(|_| ())
}

/// What follows the rows, on stderr.
pub(crate) fn print_ending(answer: &Answer, shown: u64, format: Format) {
    if matches!(format, Format::Jsonl | Format::Csv | Format::Geojson) && shown < answer.total {
        print_note(&cut_notice(shown, answer.total));
    }
    print_troubles(answer, format);
}

fn terminal_width() -> Option<usize> {
    Term::stdout().size_checked().map(|(_, columns)| usize::from(columns))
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
        print_warning(&warning.message);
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

pub(crate) fn print_error(error: &Error, format: Format) {
    note("error", &Style::new().red().bold(), &error.message);
    if let Some(hint) = &error.hint {
        note("hint", &Style::new().cyan().bold(), hint);
    }
    if format == Format::Json {
        print_error_as_json(error);
    }
}

pub(crate) fn print_error_as_json(error: &Error) {
    // If stdout fails too, stderr has had the error already.
    let _ = print(|out| json::write_error(out, error, false));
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
    let mut out = BufWriter::with_capacity(64 << 10, stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Ok(()) => Ok(Printed::Whole),
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => {
            IS_STDOUT_CLOSED.store(true, Ordering::Relaxed);
            Ok(Printed::PipeClosed)
        }
        // Fetching the rows can fail too, with an error of its own.
        Err(cause) => Err(cause.downcast().unwrap_or_else(|cause| {
            Error::new(ErrorCode::Io, format!("cannot print the answer: {cause}"))
        })),
    }
}

/// Messages quote file names and content, so they are made printable too.
fn note(label: &str, style: &Style, message: &str) {
    let _ = writeln!(stderr(), "{}: {}", style.apply_to(label).for_stderr(), printable(message));
}
