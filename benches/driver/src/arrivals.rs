//! Asking many questions on one session.

use std::sync::Arc;
use std::time::Duration;

use crisol_cli::Session;
use crisol_messages::{Answer, JobOptions, Question, Result};
use crisol_service::Caller;
use futures_util::future::join_all;

pub(crate) struct TimedQuestion {
    pub(crate) after: Duration,
    pub(crate) question: Question,
    pub(crate) priority: i32,
}

impl TimedQuestion {
    pub(crate) fn at_once(question: Question) -> Self {
        Self { after: Duration::ZERO, question, priority: 0 }
    }
}

/// Asks each when its time comes, whether or not the earlier ones have ended.
pub(crate) fn ask_on_time(
    session: &Session,
    arrivals: impl IntoIterator<Item = TimedQuestion>,
) -> Result<Vec<Answer>> {
    let ask = async |TimedQuestion { after, question, priority }| {
        if !after.is_zero() {
            tokio::time::sleep(after).await;
        }
        let options = JobOptions { priority, no_cache: true, ..JobOptions::default() };
        Ok(session.service.ask(&Caller::owner(), question, options, Arc::new(|_| ())).await?.answer)
    };
    session.block_on(join_all(arrivals.into_iter().map(ask))).into_iter().collect()
}
