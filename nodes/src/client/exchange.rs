//! One request, asked again for as long as it is lost and there is hope.

use std::sync::atomic::Ordering::Relaxed;

use async_nats::service::NATS_SERVICE_ERROR;
use async_nats::{HeaderMap, StatusCode};
use bytes::Bytes;
use crisol_actors::TICK;
use crisol_messages::json_reader::read_error;
use crisol_messages::replies::JobState;
use crisol_messages::work::Progress;
use crisol_messages::{Error, ErrorCode, JobId, JobOptions, Question, Result};
use crisol_service::requests::{FollowJob, NextPage};
use futures_util::StreamExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::door::incoming::{ALIVE_HEADER, CALLER_HEADER, DISPLAY_HEADER};
use crate::link::Link;

const SECOND: u32 = (1000 / TICK.as_millis()) as u32;
/// A job that has outlived this many coordinators may be what ends them.
const LOSSES_MAX: u32 = 4;
/// More than this in a tick is no reply to a probe, but part of a long message.
const CHATTER_BYTES_MAX: u64 = 2 << 10;
/// What arrives may be meant for another subscription, and never end.
const RECEIVING_MAX: u32 = 30 * SECOND;
/// NATS gives each request to any one coordinator, even a frozen one. So while some coordinator is
/// known to live, silence is bad luck, and the request is sent again for this long.
const UNTAKEN_MAX: u32 = 60 * SECOND;

/// What a client knows of its request, in ticks.
#[derive(Default)]
struct Wait {
    /// Since any coordinator last said that it has the job.
    silent: u32,
    /// Since any coordinator last said that, or that it takes requests.
    lifeless: u32,
    since_sent: u32,
    offline: u32,
    receiving: u32,
    /// Whether a coordinator has had it since it was last sent.
    is_taken: bool,
    losses: u32,
    /// The server said that nobody listens.
    is_unheard: bool,
    /// Not even to questions about a job, which a coordinator that stands aside still hears.
    is_deserted: bool,
}

impl Wait {
    /// True if it is time to ask again. `patience` is how long silence may last.
    fn tick(&mut self, is_connected: bool, arrived_bytes: u64, patience: u32) -> Result<bool> {
        self.offline = if is_connected { 0 } else { self.offline + 1 };
        if self.offline > 30 * SECOND {
            return Err(Error::unavailable("lost the connection to NATS").hint("check the server"));
        }
        if !is_connected {
            return Ok(false);
        }
        // On a slow link a page takes seconds, and each copy that is asked for delays the next.
        if arrived_bytes > CHATTER_BYTES_MAX && self.receiving < RECEIVING_MAX {
            self.receiving += 1;
            return Ok(false);
        }
        self.silent += 1;
        self.lifeless += 1;
        self.since_sent += 1;
        // Even where nobody listens, nodes may be about to reconnect, or to stop standing aside.
        let unheard_patience =
            if self.losses > 0 || !self.is_deserted { 6 * SECOND } else { 2 * SECOND };
        if self.lifeless > if self.is_unheard { unheard_patience } else { patience } {
            return Err(Error::unavailable(
                "the cluster has no live coordinator, nor perhaps any other node",
            )
            .hint("start one with `crisol node`, or a whole cluster with `crisol up`"));
        }
        if self.silent > UNTAKEN_MAX {
            let message = "the cluster has a live coordinator, but none has taken the request";
            return Err(Error::unavailable(message).hint("see the nodes' logs"));
        }
        let pause = if self.is_taken { 2 * SECOND } else { SECOND };
        if !self.is_unheard && self.since_sent.min(self.silent) < pause {
            return Ok(false);
        }
        self.losses += u32::from(self.is_taken);
        if self.losses > LOSSES_MAX {
            let message = format!("the job was lost with {LOSSES_MAX} coordinators in a row");
            return Err(Error::unavailable(message).hint("see the nodes' logs"));
        }
        (self.since_sent, self.is_taken, self.is_unheard) = (0, false, false);
        Ok(true)
    }
}

/// The subject and the body that ask after a job, or cancel it.
pub(crate) fn follow(job: JobId, cancel: bool) -> Result<(String, Vec<u8>)> {
    let question = Question::from(FollowJob { job, cancel });
    Ok((question.of.subject(), question.encode(&JobOptions::default())?))
}

/// What `crisol jobs` calls whoever runs this process.
pub(super) fn own_name() -> String {
    let user = std::env::var("USER").unwrap_or_else(|_| rustix::process::getuid().to_string());
    format!("{user}@{}", rustix::system::uname().nodename().to_string_lossy())
}

/// The reply's body. A request that runs as a job must have its id in `options`: by that a coordinator
/// is asked whether it lives, and a write that is asked for twice is made once.
pub(super) async fn exchange(
    link: &Link,
    caller: &str,
    question: &Question,
    options: &JobOptions,
    on_progress: &(dyn Fn(Progress) + Send + Sync),
) -> Result<Bytes> {
    let (subject, body) = (question.of.subject(), question.encode(options)?);
    let (client, body, inbox) = (&link.client, Bytes::from(body), link.client.new_inbox());
    let [answer_inbox, probe_inbox, alive_inbox] =
        ["answer", "job", "alive"].map(|name| format!("{inbox}.{name}"));
    let mut denied = std::pin::pin!(link.denied());
    let mut replies = client.subscribe(format!("{inbox}.*")).await.map_err(Error::internal)?;
    let send = || async {
        let mut headers = HeaderMap::new();
        headers.insert(DISPLAY_HEADER, "1");
        headers.insert(CALLER_HEADER, utf8_percent_encode(caller, NON_ALPHANUMERIC).to_string());
        let sent = client.publish_with_reply_and_headers(
            subject.clone(),
            answer_inbox.clone(),
            headers,
            body.clone(),
        );
        sent.await.map_err(|cause| {
            Error::new(ErrorCode::TooLarge, format!("cannot send the request: {cause}"))
        })
    };
    let ask_who_lives = || async {
        let (subject, body) = follow(JobId::generate(), false)?;
        let mut headers = HeaderMap::new();
        headers.insert(ALIVE_HEADER, "1");
        let inbox = alive_inbox.clone();
        let _ = client.publish_with_reply_and_headers(subject, inbox, headers, body.into()).await;
        Ok::<_, Error>(())
    };
    let job = options.job.filter(|_| question.of.is_job());
    let probe = job.map(|job| follow(job, false)).transpose()?;
    // A page may have to wait for JetStream to elect a leader.
    let patience = if question.is::<NextPage>() { 25 * SECOND } else { 8 * SECOND };

    let received_bytes = || client.statistics().in_bytes.load(Relaxed);
    let mut counted_bytes = received_bytes();
    send().await?;
    let mut wait = Wait { is_deserted: probe.is_none(), ..Wait::default() };
    let mut ticks = interval_at(Instant::now() + TICK, TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            error = &mut denied => return Err(error),
            Some(reply) = replies.next() => {
                if reply.subject.as_str() == alive_inbox {
                    if reply.status.is_none() {
                        wait.lifeless = 0;
                    }
                } else if reply.subject.as_str() == probe_inbox {
                    wait.is_deserted = reply.status == Some(StatusCode::NO_RESPONDERS);
                    if let Ok(JobState { activity, done_bytes, total_bytes, .. }) = serde_json::from_slice(&reply.payload) {
                        (wait.silent, wait.lifeless, wait.is_taken, wait.is_unheard) = (0, 0, true, false);
                        on_progress(Progress { activity, done_bytes, total_bytes, ..Progress::default() });
                    }
                } else if reply.status == Some(StatusCode::NO_RESPONDERS) {
                    wait.is_unheard = true;
                } else if reply.headers.is_some_and(|headers| headers.get(NATS_SERVICE_ERROR).is_some()) {
                    let unknown = |_| Error::unavailable(String::from_utf8_lossy(&reply.payload));
                    return Err(read_error(&reply.payload).unwrap_or_else(unknown));
                } else {
                    return Ok(reply.payload);
                }
            }
            _ = ticks.tick() => {
                let before = std::mem::replace(&mut counted_bytes, received_bytes());
                if wait.tick(link.is_connected(), counted_bytes - before, patience)? {
                    send().await?;
                    ask_who_lives().await?;
                }
                if let Some((subject, body)) = probe.clone().filter(|_| link.is_connected()) {
                    let _ = client.publish_with_reply(subject, probe_inbox.clone(), body.into()).await;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often a request that nobody takes is sent again, and why the client then gives up.
    fn ignored(is_alive: bool) -> (u32, String) {
        let (mut wait, mut sent) = (Wait::default(), 0);
        loop {
            match wait.tick(true, 0, 8 * SECOND) {
                Ok(false) => {}
                Ok(true) if is_alive => (sent, wait.lifeless) = (sent + 1, 0),
                Ok(true) => sent += 1,
                Err(error) => return (sent, error.message),
            }
        }
    }

    #[test]
    fn a_request_that_frozen_coordinators_get_is_repeated_while_another_lives() {
        let (sent, message) = ignored(false);
        assert!(sent == 8 && message.contains("no live coordinator"), "{sent} {message}");
        let (sent, message) = ignored(true);
        assert!(sent == 60 && message.contains("none has taken"), "{sent} {message}");
    }
}
