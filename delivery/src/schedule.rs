//! When a process that keeps running checks and delivers.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crisol_follow::steps::DatasetStatus;
use crisol_messages::{DatasetName, Result};

use crate::Runner;

/// A crawl or a large ingest commits every few seconds, and is to give one message.
const QUIET_TIME: Duration = Duration::from_secs(7);
/// A crawl of years takes days, and must not hold the morning's news back.
const HOLD_TIME_MAX: Duration = Duration::from_secs(3600);
const CHECK_AGAIN_AFTER: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Schedule(HashMap<DatasetName, Seen>);

struct Seen {
    commit: u64,
    changed_at: Instant,
    /// Since when it has had messages that wait for it to be quiet.
    held_since: Option<Instant>,
    check_failed_at: Option<Instant>,
}

impl Schedule {
    /// Checks the dataset if it has changed. Gives whether it is time to deliver its messages.
    pub async fn check(
        &mut self,
        runner: &Runner,
        status: &DatasetStatus,
        is_being_filled: bool,
    ) -> Result<bool> {
        let now = Instant::now();
        let fresh = Seen {
            commit: status.commit,
            changed_at: now,
            held_since: None,
            check_failed_at: None,
        };
        let seen = self.0.entry(status.dataset.clone()).or_insert(fresh);
        if seen.commit != status.commit || is_being_filled {
            (seen.commit, seen.changed_at) = (status.commit, now);
        }
        if status.is_behind && seen.check_failed_at.is_none_or(|at| now - at >= CHECK_AGAIN_AFTER) {
            seen.check_failed_at = Some(now);
            runner.check(&status.dataset).await?;
            seen.check_failed_at = None;
        }
        seen.held_since = seen.held_since.or(Some(now)).filter(|_| status.has_messages);
        let is_due = |since: &mut Instant| {
            now - seen.changed_at >= QUIET_TIME || now - *since >= HOLD_TIME_MAX
        };
        Ok(seen.held_since.take_if(is_due).is_some())
    }
}
