//! Reads each file in a child process with limits. A PDF is a program, and can loop, recurse or
//! inflate without end, which no thread could be stopped from.

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use crisol_messages::{Error, Result};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};

const ARGUMENT: &str = "--read-pdf";
const REFUSED: u8 = 2;
/// Processor time, so that a busy machine refuses nothing. A real file takes a hundredth of it.
const SECONDS_BASE: u64 = 15;
const SECONDS_PER_MIB: u64 = 5;
const MEMORY_BYTES_MAX: u64 = 1 << 30;
const CONTENT_BYTES_MAX: usize = 128 << 20;

fn seconds_for(pdf: &[u8]) -> u64 {
    SECONDS_BASE + SECONDS_PER_MIB * ((pdf.len() as u64) >> 20)
}

/// Gives the JSON of its `Content`. The outer error is the machine's, and the inner one the file's.
pub fn read(pdf: &[u8]) -> Result<Result<String>> {
    // On Linux, that path still works after an upgrade has replaced the program.
    let program: PathBuf = match cfg!(target_os = "linux") {
        true => "/proc/self/exe".into(),
        false => std::env::current_exe().map_err(Error::internal)?,
    };
    let failed = |cause: io::Error| Error::io("run", &program, &cause);
    let mut command = Command::new(&program);
    command.arg(ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(failed)?;
    // The child takes all its input before it writes. If it dies first, its status says why.
    _ = child.stdin.take().map(|mut input| input.write_all(pdf));
    let output = child.wait_with_output().map_err(failed)?;
    let text = String::from_utf8(output.stdout).unwrap_or_default();
    let is_signal = |signal: Signal| output.status.signal() == Some(signal.as_raw());
    let cause = match output.status.code() {
        Some(0) => return Ok(Ok(text)),
        Some(code) if code == i32::from(REFUSED) => return Ok(Err(Error::bad_input(text))),
        _ if is_signal(Signal::XCPU) => {
            format!("reading it takes over the limit of {} s", seconds_for(pdf))
        }
        _ if [Signal::INT, Signal::TERM, Signal::HUP].into_iter().any(is_signal) => {
            return Err(Error::unavailable("the reading of a PDF was stopped").hint("try again"));
        }
        _ => format!("it is damaged, or needs over {} MiB of memory", MEMORY_BYTES_MAX >> 20),
    };
    Ok(Err(Error::bad_input(cause).hint("if a viewer opens it, print it to a new PDF")))
}

fn limit(resource: Resource, most: u64) {
    let maximum = getrlimit(resource).maximum;
    // Not every system has every limit.
    _ = setrlimit(resource, Rlimit { current: Some(most.min(maximum.unwrap_or(most))), maximum });
}

/// The program calls it first. `None` unless it was started by [`read`].
pub fn serve_if_asked() -> Option<ExitCode> {
    std::env::args_os().nth(1).filter(|argument| argument == ARGUMENT)?;
    let mut pdf = Vec::new();
    if io::stdin().read_to_end(&mut pdf).is_err() {
        return Some(ExitCode::FAILURE);
    }
    limit(Resource::Core, 0);
    limit(Resource::Cpu, seconds_for(&pdf));
    limit(Resource::Data, MEMORY_BYTES_MAX);
    let json = crate::file::read(pdf).and_then(|content| {
        let json = serde_json::to_string(&content).map_err(Error::internal)?;
        let too_long = || format!("its text is over the limit of {} MiB", CONTENT_BYTES_MAX >> 20);
        Some(json)
            .filter(|it| it.len() <= CONTENT_BYTES_MAX)
            .ok_or_else(|| Error::bad_input(too_long()))
    });
    let (text, code) = json.map_or_else(|error| (error.to_string(), REFUSED), |json| (json, 0));
    Some(io::stdout().write_all(text.as_bytes()).map_or(ExitCode::FAILURE, |()| code.into()))
}
