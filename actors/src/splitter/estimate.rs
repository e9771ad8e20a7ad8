//! How much time a share has left, by its job's prediction and by what its tasks have taken.

use std::time::Duration;

use crisol_messages::schedule::Urgency;

use super::cut::Cut;
use crate::machine::TICK;

/// A share that has had less time than this may run a task beside those that have the cores.
pub(super) const SHORT: Duration = Duration::from_millis(100);
/// A share of unknown length is taken to need at most this, so it gets one task, which tells its
/// length, before any long job goes on.
const UNKNOWN_MAX: Duration = Duration::from_secs(1);
/// Waiting this many seconds takes one off a job's time.
const AGEING: u32 = 20;
/// Waiting divides a job's time by no more than this, or a backlog would come before every question.
const AGEING_FACTOR_MAX: u32 = 4;
/// A prediction is far off if the job needs this many times as much.
const FAR_OFF: u32 = 4;

impl Cut {
    fn parallel_tasks(&self) -> u32 {
        self.cores().min(self.tasks.len()).max(1) as u32
    }

    /// The run time that its job has had.
    pub(super) fn attained(&self) -> Duration {
        self.share.round.urgency.spent + (self.spent + self.running) / self.parallel_tasks()
    }

    /// At the pace of its finished tasks. A tiny task is nearly all overhead and a huge one stands
    /// for many, so this is the lesser of the estimates by count and by size.
    fn measured_left(&self) -> Duration {
        let fused = self.tasks.len() - self.unfused;
        let by_count = self.unfused as f64 / fused.max(1) as f64;
        let by_size = self.left_bytes as f64 / self.fused_bytes.max(1) as f64;
        self.spent.mul_f64(by_count.min(by_size)) / self.parallel_tasks()
    }

    /// One that overruns is taken to need as much again as it has overrun, so a job that has run
    /// long is long, whatever was predicted.
    fn left(&self) -> Duration {
        self.share.round.urgency.predicted.abs_diff(self.attained()).max(self.measured_left())
    }

    /// Whether it shows that predictions for its engine cannot be trusted at the moment.
    pub(super) fn is_far_over_prediction(&self) -> bool {
        let Urgency { predicted, .. } = self.share.round.urgency;
        let whole = self.attained() + self.measured_left();
        !predicted.is_zero() && whole > TICK.max(predicted * FAR_OFF)
    }

    /// No task has finished, and there is no prediction to trust.
    pub(super) fn has_unknown_length(&self) -> bool {
        self.slowest.is_none() && (self.is_doubted || self.share.round.urgency.predicted.is_zero())
    }

    /// Whether a prediction or a finished task says that it will end in a moment.
    pub(super) fn is_nearly_done(&self) -> bool {
        !self.has_unknown_length() && self.left() < TICK
    }

    /// What it is ranked by. One of unknown length is taken to need as long as it has been there.
    pub(super) fn ranked_time(&self) -> Duration {
        let (left, waited) = (self.left(), TICK * self.ticks.saturating_sub(1));
        if self.has_unknown_length() {
            // One task is enough to measure it, so its others wait until each such share has had one.
            let has_started = self.waiting.len() < self.unfused;
            let assumed =
                if has_started { UNKNOWN_MAX + TICK } else { waited.clamp(SHORT, UNKNOWN_MAX) };
            return left.max(assumed);
        }
        left.saturating_sub(waited / AGEING).max(left / AGEING_FACTOR_MAX)
    }
}
