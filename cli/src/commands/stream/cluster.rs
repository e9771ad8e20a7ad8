//! `crisol stream send` and `tail`.

use std::path::Path;

use crisol_messages::json_reader::read_rows;
use crisol_messages::{Answer, Column, ColumnType, Error, Reading, Result, Value, Warning};
use crisol_nodes::Heard;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::printer::Printer;
use crate::exit::exit_of;
use crate::output::{Format, print_bytes, print_note, print_table, print_warning};
use crate::{Exit, Global, Session};

pub(super) fn send(
    stream: &str,
    file: &Path,
    close: bool,
    reading: &Reading,
    global: &Global,
) -> Result<Exit> {
    let session = Session::open(global)?;
    let client = session.client()?;
    let (mut producer, mut has_said) = (client.producer(stream, global.options.timeout)?, false);
    let on_full = &mut || {
        if !std::mem::replace(&mut has_said, true) {
            print_note(
                "the stream is full, so this waits for its queries; see `crisol stream list`",
            );
        }
    };
    let (cores, bytes_max) = (global.topology().cores.get() as usize, producer.message_bytes_max());
    let post = &mut |file, text| producer.send(file, text, on_full);
    let tally = crisol_streams::post_file(file, reading, cores, bytes_max, post)?;
    if close {
        producer.end(on_full)?;
    }
    let columns =
        ["events", "triples", "waited_ms"].map(|name| Column::new(name, ColumnType::Integer));
    let row = [tally.searched, tally.counter("triples"), producer.held_back.as_millis() as u64];
    let answer = tally.finish(Answer::table(columns.to_vec(), vec![row.map(Value::from).to_vec()]));
    print_table(&answer, global.format).map(|()| exit_of(&answer))
}

/// A result, as any client reads it.
#[derive(Deserialize)]
struct Published<'a> {
    window_end: String,
    columns: Vec<Column>,
    #[serde(borrow)]
    rows: &'a RawValue,
    warnings: Vec<Warning>,
    error: Option<Warning>,
}

pub(super) fn tail(name: &str, from_start: bool, global: &Global) -> Result<Exit> {
    global.refuse_workbook()?;
    let (mut printer, mut exit) = (Printer::new(global.format, global.options.limit), Exit::Done);
    let mut hear = |heard: Heard| {
        match heard {
            Heard::Listening => {
                print_note(&format!("waiting for the windows of `{name}` to close"))
            }
            Heard::Missed(count) => {
                print_warning(&format!("{count} result(s) were missed here"));
                exit = Exit::Unfinished;
            }
            Heard::Result(json) => {
                let Published { window_end, columns, rows, warnings, error } =
                    serde_json::from_slice(json).map_err(Error::internal)?;
                let rows = read_rows(rows.get(), &columns).map_err(Error::internal)?;
                warnings.iter().for_each(|warning| print_warning(&warning.message));
                if let Some(error) = error {
                    print_warning(&format!(
                        "the window that ends at {window_end} failed: {}",
                        error.message
                    ));
                    exit = Exit::Unfinished;
                }
                if global.format == Format::Json {
                    // A line for each window. A line break within a string is escaped.
                    let line = json.iter().filter(|&&byte| byte != b'\n').chain(b"\n");
                    print_bytes(&Vec::from_iter(line.copied()))?;
                    printer.count(rows.len() as u64);
                } else {
                    printer.print(Answer::table(columns, rows))?;
                }
            }
        }
        Ok(printer.wants_more())
    };
    Session::open(global)?
        .client()?
        .tail(name, from_start, global.options.timeout, &mut hear)
        .map(|()| exit)
}
