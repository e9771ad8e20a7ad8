//! The arithmetic of windows, in milliseconds since the epoch.

use std::ops::Range;

use jiff::Timestamp;
use oxrdf::NamedNode;

/// Its instances are `[k × step, k × step + range)`.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    /// Without one, its content is part of the default graph.
    pub(crate) name: Option<NamedNode>,
    pub(crate) stream: usize,
    pub(crate) range: i64,
    pub(crate) step: i64,
}

impl Window {
    pub(crate) fn end_after(&self, time: i64) -> i64 {
        ((time - self.range).div_euclid(self.step) + 1) * self.step + self.range
    }

    /// The latest instance that has closed by then.
    pub(crate) fn closed_at(&self, time: i64) -> Range<i64> {
        let end = self.end_after(time) - self.step;
        end - self.range..end
    }

    /// The end of the first instance that holds `time` and ends after `after`.
    pub(crate) fn first_end_holding(&self, time: i64, after: i64) -> Option<i64> {
        Some(self.end_after(time.max(after))).filter(|end| end - self.range <= time)
    }

    /// The end of the last instance that has started by then.
    pub(crate) fn last_end(&self, time: i64) -> i64 {
        time.div_euclid(self.step) * self.step + self.range
    }
}

/// A query's windows. It is evaluated whenever any of them closes, on the latest instance of each.
#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    pub(crate) windows: Vec<Window>,
    /// No window starts or ends inside a pane.
    pane: i64,
}

impl Schedule {
    pub(crate) fn new(windows: Vec<Window>) -> Self {
        fn divisor(a: i64, b: i64) -> i64 {
            if b == 0 { a } else { divisor(b, a % b) }
        }
        let lengths = windows.iter().flat_map(|window| [window.range, window.step]);
        Self { pane: lengths.fold(0, divisor), windows }
    }

    pub(crate) fn pane_of(&self, time: i64) -> i64 {
        time.div_euclid(self.pane) * self.pane
    }

    pub(crate) fn on(&self, stream: usize) -> impl Iterator<Item = &Window> {
        self.windows.iter().filter(move |window| window.stream == stream)
    }

    pub(crate) fn end_after(&self, time: i64) -> i64 {
        self.windows.iter().map(|window| window.end_after(time)).min().unwrap_or(time)
    }

    /// Of the evaluation at `end`.
    pub(crate) fn start(&self, end: i64) -> i64 {
        self.windows.iter().map(|window| window.closed_at(end).start).min().unwrap_or(end)
    }
}

/// Events and windows have limits that keep this in range.
pub(crate) fn instant(time: i64) -> Timestamp {
    Timestamp::from_millisecond(time).unwrap_or_default()
}
