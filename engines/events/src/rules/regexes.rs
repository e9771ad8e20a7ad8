//! Compiling the rules' regexes, within a bound on the memory of them all.

use std::sync::atomic::{AtomicUsize, Ordering};

use crisol_messages::{Error, ErrorCode, Result};
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

const ONE_BYTES_MAX: usize = 4 << 20;
const ALL_BYTES_MAX: usize = 128 << 20;

#[derive(Default)]
pub(super) struct Regexes {
    bytes: AtomicUsize,
}

impl Regexes {
    pub(super) fn compile(&self, pattern: &str, flags: syntax::Config) -> Result<Regex, String> {
        self.check().map_err(|error| error.message)?;
        let config = Regex::config().nfa_size_limit(Some(ONE_BYTES_MAX));
        let built = Regex::builder().configure(config).syntax(flags).build(pattern);
        let bytes = match &built {
            Ok(regex) => regex.memory_usage(),
            // It has taken as long as one of that size.
            Err(cause) => cause.size_limit().unwrap_or(0),
        };
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
        built.map_err(|cause| {
            let cause =
                cause.syntax_error().map_or("it is too large".to_owned(), ToString::to_string);
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("the regex `{pattern:.80}` cannot be used: {cause}")
        })
    }

    /// Past the bound no rule is run, since which ones fitted would depend on the threads.
    pub(super) fn check(&self) -> Result<()> {
        if self.bytes.load(Ordering::Relaxed) > ALL_BYTES_MAX {
            let message = format!("the rules' regexes compile to over {} MiB", ALL_BYTES_MAX >> 20);
            return Err(Error::new(ErrorCode::TooLarge, message).hint("run them a part at a time"));
        }
        Ok(())
    }
}
