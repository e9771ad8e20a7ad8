use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

use crisol_messages::RowKind;
use crisol_messages::work::Progress;
use indicatif::{HumanDuration, ProgressFinish, ProgressState, ProgressStyle};

use crate::output::print_note;

/// Work that is over sooner shows no bar.
const DELAY: Duration = Duration::from_millis(250);
const TEMPLATE: &str = "{msg} {wide_bar:.cyan/dim} {percent:>3}%  {elapsed} so far{left}";

/// A bar on stderr, if that is a terminal. Dropping it clears it.
pub struct ProgressBar {
    started: Instant,
    bar: Option<indicatif::ProgressBar>,
    /// Set if each new activity also gets a line that stays, on a terminal or not.
    last_noted: Option<String>,
}

impl Default for ProgressBar {
    fn default() -> Self {
        Self { started: Instant::now(), bar: None, last_noted: None }
    }
}

impl ProgressBar {
    pub(crate) fn of(row_kind: RowKind) -> Self {
        Self { last_noted: (row_kind == RowKind::Clusters).then(String::new), ..Self::default() }
    }

    pub(crate) fn update(&mut self, progress: Progress) {
        if let Some(last) = self.last_noted.as_mut().filter(|last| **last != progress.activity) {
            last.clone_from(&progress.activity);
            match &self.bar {
                Some(bar) => bar.suspend(|| print_note(last)),
                None => print_note(last),
            }
        }
        self.show(progress.done_bytes, progress.total_bytes, |_| progress.activity);
    }

    /// `message` is given the time so far.
    pub fn show(&mut self, done: u64, total: u64, message: impl FnOnce(Duration) -> String) {
        if self.started.elapsed() < DELAY || total == 0 || !stderr().is_terminal() {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(TEMPLATE)
                .unwrap_or_else(|_| ProgressStyle::default_bar())
                .with_key("left", time_left);
            let bar = indicatif::ProgressBar::no_length()
                .with_style(style)
                .with_elapsed(self.started.elapsed());
            bar.enable_steady_tick(DELAY);
            bar.with_finish(ProgressFinish::AndClear)
        });
        bar.set_message(message(self.started.elapsed()));
        bar.set_length(total);
        bar.set_position(done);
    }
}

/// Nothing until there is something to go by.
fn time_left(state: &ProgressState, out: &mut dyn std::fmt::Write) {
    if state.pos() > 0 {
        let _ = write!(out, ", {:#} left", HumanDuration(state.eta()));
    }
}
