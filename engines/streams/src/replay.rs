//! Running a query over files, with no server.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use bytesize::ByteSize;
use crisol_core::continuous::{Ask, Emit};
use crisol_fusion::Tally;
use crisol_messages::streams::{Definition, StreamCounts, WindowResult};
use crisol_messages::{Answer, Error, ErrorCode, Reading, Refusal, Result};
use jiff::Timestamp;

use crate::input::{Event, EventFile, Origin};
use crate::jump::{Dated, Later, Verdict};
use crate::query::Stream;
use crate::report::{Reporter, Types, heading, warnings};
use crate::route::Chunk;
use crate::windower::{Batch, Windower};

/// All are open at once, to be merged by time.
const FILES_MAX: usize = 500;

pub struct Replay {
    windower: Windower,
    files: Vec<EventFile<Chunk>>,
    cores: usize,
    tally: Tally,
}

impl Replay {
    pub fn new(definition: &Definition, cores: usize) -> Result<Self> {
        let windower = Windower::new(definition, cores)?;
        Ok(Self { windower, files: Vec::new(), cores, tally: Tally::default() })
    }

    pub fn explain(&self) -> Answer {
        let mut answer = self.windower.program.explain(self.windower.engines);
        answer.stats.counters.insert("engines".to_owned(), self.windower.engines.into());
        answer
    }

    /// Its columns, before any row has given them a type, and any doubt about the query.
    pub fn heading(&self) -> Answer {
        let program = &self.windower.program;
        Answer { warnings: program.warning.iter().cloned().collect(), ..heading(program) }
    }

    /// Each is a path, or `STREAM=PATH`.
    pub fn open(&mut self, inputs: &[PathBuf], reading: &Reading) -> Result<()> {
        let program = self.windower.program.clone();
        let mut is_fed = vec![false; program.streams.len()];
        for input in inputs {
            let (stream, path) = feed(&program.streams, input)?;
            is_fed[stream] = true;
            for origin in Origin::find(&path, reading, &mut self.tally)? {
                if self.files.len() == FILES_MAX {
                    let message = format!("a replay can have {FILES_MAX} files at most");
                    return Err(Error::new(ErrorCode::TooLarge, message)
                        .hint("join them, in order of time"));
                }
                let scope = format!("f{}", self.files.len());
                match EventFile::open(origin.clone(), scope, reading) {
                    Ok(file) => {
                        self.files.push(file);
                        self.windower.inputs.push((stream, Default::default()));
                    }
                    Err(error) if inputs.len() > 1 && error.code == ErrorCode::BadInput => {
                        let (source, message) = (origin.to_string(), error.message);
                        self.tally.refused.insert(Refusal { source, message });
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        match is_fed.iter().position(|is_fed| !is_fed).map(|stream| &program.streams[stream].name) {
            Some(name) => Err(Error::bad_request(format!("the stream `{name}` has no input"))
                .hint(format!("add {name}=FILE"))),
            None => Ok(()),
        }
    }

    /// Emits every window in order, and gives the whole answer but for its rows. A window that
    /// fails ends it.
    pub fn run(self, ask: Ask, emit: Emit) -> Result<Answer> {
        let (mut answer, mut types, mut windows) = (self.heading(), Types::default(), 0);
        let mut reporter = Reporter::new(self.windower.program.clone());
        let mut emit = |mut result: WindowResult| {
            if let Some(error) = result.answer.failure.take() {
                let message = format!("at {}: {}", result.end, error.message);
                return Err(Error { message, ..error });
            }
            result.answer.rows.inline.iter().for_each(|row| types.add(row));
            (answer.total, windows) = (answer.total + result.answer.total, windows + 1);
            emit(result)
        };
        // Reading goes on while windows are evaluated. It may be waiting on a pipe, so after an
        // error nobody waits for it.
        let (sender, batches) = mpsc::sync_channel(1);
        let reader =
            thread::spawn(move || self.read(&|batch| sender.send(batch).map_err(Error::internal)));
        batches.iter().try_for_each(|batch| reporter.run(&batch, ask, &mut emit))?;
        let mut tally = reader.join().map_err(|_| Error::internal("the reader panicked"))??;
        tally.count("windows", windows);
        types.apply(&mut answer);
        Ok(tally.finish(answer))
    }

    fn read(self, send: &dyn Fn(Batch) -> Result<()>) -> Result<Tally> {
        let Self { mut windower, mut files, cores, mut tally } = self;
        let mut waiting = Vec::from_iter(files.iter().map(|_| VecDeque::new()));
        loop {
            let Some(input) = windower.slowest().next() else { break };
            let file = &mut files[input];
            let events = file.read(cores, &|| windower.router(input))?;
            let arrived = Timestamp::now().as_millisecond();
            windower.counts.events += events.iter().filter(|event| event.is_new).count() as u64;
            waiting[input].extend(events.into_iter().map(|event| (event, arrived)));
            admit(&mut windower, input, file, &mut waiting[input]);
            if file.has_ended() {
                windower.end(input);
            }
            std::iter::from_fn(|| windower.close()).try_for_each(send)?;
            if windower.is_over_memory() {
                let limit = ByteSize(windower.memory_bytes_max);
                let (what, remedy) = match file.has_waiting_graphs() {
                    true => (
                        "open windows, and graphs whose time has not come yet,",
                        "put each time beside its graph",
                    ),
                    false => ("open windows", "shorten the range or the lateness"),
                };
                return Err(Error::new(ErrorCode::TooLarge, format!("{what} hold over {limit}"))
                    .hint(format!("allow more with --memory, or {remedy}")));
            }
        }
        let mut counts = windower.counts;
        for file in files {
            tally.count("triples", file.triples);
            counts.unstamped += file.unstamped;
            file.add_refusals(&mut tally);
        }
        tally.searched = counts.events;
        tally.count("late_events", counts.late);
        tally.count("future_events", counts.future);
        tally.count("engines", windower.engines.into());
        tally.warnings.extend(warnings(StreamCounts::default(), counts, windower.details));
        Ok(tally)
    }
}

/// Takes or sets aside a file's events, each with its time of arrival, until one must wait for more.
fn admit(
    windower: &mut Windower,
    input: usize,
    file: &EventFile<Chunk>,
    waiting: &mut VecDeque<(Event<Chunk>, i64)>,
) {
    let end = file.has_ended().then_some(Later::Nothing);
    let is_live = file.is_live();
    while let Some((event, arrived)) = waiting.pop_front() {
        let dated = Dated { time: event.time, arrived, is_heartbeat: event.triples.is_none() };
        let later = waiting.iter().map(|(event, _)| Later::Time(event.time)).chain(end);
        match windower.judge(input).verdict(dated, later) {
            Verdict::Take => windower.add(input, event, is_live.then_some(arrived)),
            Verdict::SetAside => windower.set_aside(&event),
            Verdict::Wait => return waiting.push_front((event, arrived)),
        }
    }
}

/// The stream that an input feeds, and its path.
fn feed(streams: &[Stream], input: &std::path::Path) -> Result<(usize, PathBuf)> {
    let named = |(place, stream): (usize, &Stream)| {
        let names =
            [&stream.name, stream.iri.as_str(), &stream.iri.to_string(), &stream.as_written];
        let path =
            names.iter().find_map(|name| input.to_str()?.strip_prefix(*name)?.strip_prefix('='))?;
        Some((place, PathBuf::from(path)))
    };
    let names_another = input.to_string_lossy().contains('=') && !input.exists();
    let only = || (streams.len() == 1 && !names_another).then(|| (0, input.to_owned()));
    streams.iter().enumerate().find_map(named).or_else(only).ok_or_else(|| {
        let names = Vec::from_iter(streams.iter().map(|stream| stream.name.as_str())).join(", ");
        Error::bad_request(format!("`{}` names no stream of the query", input.display()))
            .hint(format!("write it as STREAM=FILE, with one of: {names}"))
    })
}
