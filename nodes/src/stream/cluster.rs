//! `crisol stream add`, `send` and `tail`.

use std::collections::HashMap;
use std::path::Path;

use crisol_cluster::{Client, Heard, RemoteReply};
use crisol_messages::api::Terms;
use crisol_messages::streams::{Addition, Definition, check_name};
use crisol_messages::{Answer, Column, ColumnType, Error, Reading, Result, Value, Warning};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::printer::Printer;
use crate::Exit;
use crate::ask::{exit_of, no_cluster};
use crate::cli::Global;
use crate::output::{
    Format, Subject, print_answer, print_bytes, print_note, print_table, print_warning,
};

fn connect(global: &Global) -> Result<Client> {
    Client::connect(&global.access.access().ok_or_else(no_cluster)?)
}

pub(super) fn add(
    name: String,
    definition: Definition,
    buffer_bytes: Option<u64>,
    global: &Global,
) -> Result<Exit> {
    check_name(&name)?;
    let (client, terms) = (connect(global)?, Terms { timeout: global.timeout, ..Terms::default() });
    let mut doubts = Vec::new();
    if definition.background.is_none() {
        doubts = crisol_streams::Replay::new(&definition, 1)?.heading().warnings;
    }
    let addition = Addition { name, definition, background: None, buffer_bytes };
    let RemoteReply { job, mut answer, shown, mut rows } = client.add_query(addition, terms)?;
    answer.warnings.extend(doubts);
    print_answer(job, &answer, shown, &mut rows, global.format, Subject::Other).map(|()| Exit::Done)
}

pub(super) fn send(
    stream: &str,
    file: &Path,
    close: bool,
    reading: &Reading,
    global: &Global,
) -> Result<Exit> {
    let client = connect(global)?;
    let (mut producer, mut has_said) = (client.producer(stream, global.timeout)?, false);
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
    rows: Vec<HashMap<String, &'a RawValue>>,
    warnings: Vec<Warning>,
    error: Option<Warning>,
}

pub(super) fn tail(name: &str, from_start: bool, global: &Global) -> Result<Exit> {
    let (mut printer, mut exit) = (Printer::new(global.format, global.limit), Exit::Done);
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
                    let row = |row: &HashMap<_, _>| {
                        columns
                            .iter()
                            .map(|it| value(row.get(&it.name).copied(), it.kind))
                            .collect()
                    };
                    printer
                        .print(Answer::table(columns.clone(), rows.iter().map(row).collect()))?;
                }
            }
        }
        Ok(printer.wants_more())
    };
    connect(global)?.tail(name, from_start, global.timeout, &mut hear).map(|()| exit)
}

/// A number keeps its digits, and an instant is printed as in a replay.
fn value(json: Option<&RawValue>, kind: ColumnType) -> Value {
    let of_text = |text: String| {
        let instant = (kind == ColumnType::Instant).then(|| text.parse::<Timestamp>().ok());
        instant.flatten().map_or(Value::Text(text), Value::from)
    };
    match json.map(RawValue::get) {
        None | Some("null") => Value::Null,
        Some(flag @ ("true" | "false")) => Value::Boolean(flag == "true"),
        Some(json) => {
            serde_json::from_str(json).map_or_else(|_| Value::Decimal(json.to_owned()), of_text)
        }
    }
}
