//! Printing: answers to stdout, everything else to stderr.

mod csv;
mod human;
mod json;
mod table;
mod text;

use std::io::{self, BufWriter, ErrorKind, Write, stderr, stdout};

use clap::ValueEnum;
use console::{Style, Term};
use crisol_actors::Reply;
use crisol_fusion::RowReader;
use crisol_messages::{Answer, Column, ColumnType, Error, ErrorCode, Result, Row};

pub(crate) use self::human::Subject;
use self::text::{grouped, printable};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Table,
    Json,
    Jsonl,
    Csv,
}

/// An answer's rows as they are fetched. Each holds its values at the answer's `slots`.
type Rows<'a> = &'a mut dyn Iterator<Item = io::Result<Row>>;

pub(crate) fn print_reply(reply: Reply, format: Format, subject: Subject) -> Result<()> {
    let Reply { job, mut answer, blobs } = reply;
    if let (Some(changes), Format::Csv) = (answer.changes, format) {
        let counts = [
            ("added", changes.added),
            ("replaced", changes.replaced),
            ("unchanged", changes.unchanged),
        ];
        let counts = counts.into_iter().chain([("refused", answer.refused.len() as u64)]);
        let (columns, row) = counts
            .map(|(name, count)| (Column::new(name, ColumnType::Integer), count.into()))
            .unzip();
        answer = Answer {
            refused: answer.refused,
            warnings: answer.warnings,
            ..Answer::table(columns, vec![row])
        };
    }
    let rows = std::mem::take(&mut answer.rows);
    let listed = if rows.chunks.is_empty() { rows.inline.len() as u64 } else { answer.total };
    let shown = rows.limit.map_or(listed, |limit| limit.min(listed));
    let rows: Rows =
        &mut RowReader::new(rows, blobs.as_ref()).map(|row| row.map_err(io::Error::other));

    let printed = print(|out| match (format, answer.changes) {
        (Format::Json | Format::Jsonl, Some(changes)) => json::write_changes(out, &answer, changes),
        (Format::Json, None) => json::write_answer(out, job, &answer, rows, shown),
        (Format::Jsonl, None) => json::write_lines(out, &answer, rows),
        (Format::Csv, _) => csv::write(out, &answer, rows),
        (Format::Table, _) => {
            let width = Term::stdout().size_checked().map(|(_, columns)| usize::from(columns));
            human::Page { answer: &answer, subject, shown, width }.write(out, rows)
        }
    });
    if matches!(format, Format::Jsonl | Format::Csv)
        && shown < answer.total
        && printed == Ok(Printed::Whole)
    {
        note("note", &Style::new().bold(), &cut_notice(shown, answer.total));
    }
    print_troubles(&answer, format);
    printed.map(|_| ())
}

fn cut_notice(shown: u64, total: u64) -> String {
    format!("showing the first {} of {} rows; --all shows them all", grouped(shown), grouped(total))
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
        note("warning", &Style::new().yellow().bold(), &warning.message);
    }
    if let Some(failure) = &answer.failure {
        print_error(failure, Format::Table);
    }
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
    let _ = print(|out| json::write_error(out, error));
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

fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Printed> {
    let mut out = BufWriter::with_capacity(64 << 10, stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Ok(()) => Ok(Printed::Whole),
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(Printed::PipeClosed),
        Err(cause) => Err(Error::new(ErrorCode::Io, format!("cannot print the answer: {cause}"))),
    }
}

/// Messages quote file names and content, so they are made printable too.
fn note(label: &str, style: &Style, message: &str) {
    let _ = writeln!(stderr(), "{}: {}", style.apply_to(label).for_stderr(), printable(message));
}
