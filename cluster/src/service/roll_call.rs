//! Asking every node, or every coordinator, the same thing.

use std::time::Duration;

use crisol_actors::{BusyJob, Role, TICK};
use crisol_messages::{Error, Result};
use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::sleep;

use super::{Desk, is_safe_reply};
use crate::link::Link;
use crate::node::Joined;
use crate::stale_answers;

pub(super) const ROLL_CALL_MAX: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(super) enum RollCall {
    /// Every coordinator, of any version, replies with its jobs.
    Jobs,
    /// Takes a number of days. Every coordinator replies with the answers and bytes that it forgot.
    Purge,
    /// Every node replies with the jobs that its threads work on.
    BusyJobs,
    /// Every node replies once it has forgotten its stale answers.
    Forget,
}

impl RollCall {
    fn subject(self, protocol: u32) -> String {
        match self {
            Self::Jobs => "crisol.work.jobs".to_owned(),
            Self::Purge => "crisol.work.purge".to_owned(),
            Self::BusyJobs => format!("crisol.work.v{protocol}.busy"),
            Self::Forget => format!("crisol.work.v{protocol}.forget"),
        }
    }

    /// Replies with what `answer` gives, as JSON. It runs on the pool.
    pub(super) async fn serve<T: Serialize>(
        self,
        link: &Link,
        protocol: u32,
        answer: impl Fn(&[u8]) -> Option<T> + Clone + Send + 'static,
    ) -> Result<()> {
        let client = link.client.clone();
        let mut calls = client.subscribe(self.subject(protocol)).await.map_err(Error::internal)?;
        tokio::spawn(async move {
            while let Some(call) = calls.next().await {
                let Some(reply) = call.reply.clone().filter(|_| is_safe_reply(&call)) else {
                    continue;
                };
                let answer = answer.clone();
                let json = move || serde_json::to_vec(&answer(&call.payload)?).ok();
                if let Ok(Some(json)) = tokio::task::spawn_blocking(json).await {
                    let _ = client.publish(reply, json.into()).await;
                }
            }
        });
        Ok(())
    }
}

/// Those that a node of any role answers.
pub(crate) async fn answer_node_roll_calls(node: &Joined) -> Result<()> {
    let protocol = node.directory.own().protocol;
    let host = node.host.clone();
    // A younger one may be of a job that began after its coordinator had replied.
    let busy = move |_: &[u8]| Some::<Vec<BusyJob>>(host.busy_jobs.older_than(TICK));
    RollCall::BusyJobs.serve(&node.link, protocol, busy).await?;
    let forgetting = node.clone();
    let forget = move |_: &[u8]| stale_answers::forget(&forgetting).ok();
    RollCall::Forget.serve(&node.link, protocol, forget).await
}

impl Desk {
    /// The replies, and how many are missing.
    pub(super) async fn roll_call<T: DeserializeOwned>(
        &self,
        call: RollCall,
        body: String,
    ) -> Result<(Vec<T>, usize)> {
        let protocol = self.directory.own().protocol;
        let cards = self.directory.cards();
        let asked = cards.iter().filter(|card| match call {
            RollCall::Jobs | RollCall::Purge => card.roles.contains(&Role::Coordinator),
            RollCall::BusyJobs | RollCall::Forget => card.protocol == protocol,
        });
        let asked = asked.count();
        let (client, inbox) = (&self.link.client, self.link.client.new_inbox());
        let replies = client.subscribe(inbox.clone()).await.map_err(Error::internal)?;
        let sent = client.publish_with_reply(call.subject(protocol), inbox, body.into());
        sent.await.map_err(Error::internal)?;
        let replies: Vec<T> = (replies.take(asked).take_until(sleep(ROLL_CALL_MAX)))
            .filter_map(async |reply| serde_json::from_slice(&reply.payload).ok())
            .collect()
            .await;
        let silent = asked - replies.len();
        Ok((replies, silent))
    }
}
