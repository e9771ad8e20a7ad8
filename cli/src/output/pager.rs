//! Showing a long text a screen at a time.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use super::destination;

/// `less` shows colours, does not fold a wide table, and leaves at once if the text fits on one screen.
const LESS_OPTIONS: &str = "FRSX";

/// Through `PAGER` or `less`. With neither, or with an empty `PAGER`, the text is just printed.
pub(super) fn write(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let line = std::env::var("PAGER").unwrap_or("less 2>/dev/null".to_owned());
    if line.trim().is_empty() {
        return destination::write(write);
    }
    // 127 is the shell's code for a program that it cannot find.
    let script = format!("trap : INT\n{line}\nif [ $? = 127 ]; then cat; fi");
    let mut command = Command::new("sh");
    command.args(["-c", &script]).stdin(Stdio::piped());
    if std::env::var_os("LESS").is_none() {
        command.env("LESS", LESS_OPTIONS);
    }
    // Ctrl-C is the pager's, and the shell must not get the terminal back before the pager ends.
    signal_hook::flag::register(signal_hook::consts::SIGINT, std::sync::Arc::default())?;
    let mut pager = command.spawn()?;
    let written = pager.stdin.take().map_or(Ok(()), |input| destination::buffered(input, write));
    pager.wait().and(written)
}
