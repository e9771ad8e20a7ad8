//! `crisol stream run`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use crisol_fusion::{RowReader, SortedRows};
use crisol_messages::streams::{Definition, WindowResult};
use crisol_messages::{Error, ErrorCode, JobId, JobOptions, Reading, Result, RowKind};
use crisol_service::Caller;
use crisol_store::SpillFile;
use crisol_streams::Replay;

use super::printer::Printer;
use crate::exit::exit_of;
use crate::output::{Format, is_stdout_closed, print_answer, print_ending, print_table};
use crate::{Exit, Global, Session};

pub(super) fn explain(definition: &Definition, global: &Global) -> Result<Exit> {
    let replay = Replay::new(definition, global.topology().cores.get() as usize)?;
    print_table(&replay.explain(), global.format).map(|()| Exit::Done)
}

/// JSON lines and CSV come out as windows close. The other formats need the whole answer.
pub(super) fn run(
    definition: &Definition,
    inputs: &[PathBuf],
    reading: &Reading,
    global: &Global,
) -> Result<Exit> {
    let (started, topology) = (Instant::now(), global.topology());
    let mut replay = Replay::new(definition, topology.cores.get() as usize)?;
    replay.open(inputs, reading)?;
    let session =
        Session::in_folder(&global.data_folder()?, (global.registry)(), topology, global)?;
    let (mut tasks, mut groups) = (0, 0);
    let mut ask = |question| {
        let time_left =
            global.options.timeout.map(|timeout| timeout.saturating_sub(started.elapsed()));
        if time_left.is_some_and(|left| left.is_zero()) {
            return Err(Error::new(ErrorCode::Timeout, "the replay did not finish in time")
                .hint("allow more with --timeout"));
        }
        let options = JobOptions { timeout: time_left, ..JobOptions::default() };
        let reply = session.block_on(session.service.ask(
            &Caller::owner(),
            question,
            options,
            Arc::new(|_| ()),
        ))?;
        let mut answer = reply.answer;
        answer.rows.inline = reply.rows.collect::<io::Result<_>>().map_err(Error::internal)?;
        (tasks, groups) = (tasks + answer.stats.tasks, answer.stats.groups.max(groups));
        Ok(answer)
    };

    if matches!(global.format, Format::Jsonl | Format::Csv) {
        let mut printer = Printer::new(global.format, global.options.limit);
        printer.print(replay.heading())?;
        let mut print = |window: WindowResult| {
            printer.print(window.answer)?;
            if is_stdout_closed() {
                Err(Error::new(ErrorCode::Cancelled, "nobody reads"))
            } else {
                Ok(())
            }
        };
        return match replay.run(&mut ask, &mut print) {
            Err(_) if is_stdout_closed() => Ok(Exit::Done),
            answer => answer
                .inspect(|it| print_ending(it, printer.shown, global.format))
                .map(|it| exit_of(&it)),
        };
    }

    let (spill, mut rows, mut kept) = (SpillFile::default(), SortedRows::new(None), 0);
    let mut keep = |window: WindowResult| {
        for row in window.answer.rows.inline {
            if global.options.limit.is_none_or(|limit| kept < limit) {
                rows.push(row, &spill)?;
                kept += 1;
            }
        }
        Ok(())
    };
    let mut answer = replay.run(&mut ask, &mut keep)?;
    (answer.stats.tasks, answer.stats.groups) = (tasks, groups);
    answer.stats.elapsed_ms = started.elapsed().as_micros() as f64 / 1000.0;
    let rows = &mut RowReader::new(rows.finish(), &spill).map(|row| row.map_err(io::Error::other));
    print_answer(JobId::generate(), &answer, kept, rows, global.format, RowKind::Rows)?;
    Ok(exit_of(&answer))
}
