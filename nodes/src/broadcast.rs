//! Asking every node, or every coordinator, the same thing.

use std::time::Duration;

use crisol_actors::{BusyJob, Role, TICK};
use crisol_messages::{Error, Result};
use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::sleep;

use crate::link::Link;
use crate::parts::NodeParts;
use crate::stale_answers;

pub(crate) const BROADCAST_MAX: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(crate) enum Broadcast {
    /// Every coordinator, of any version, replies with its jobs.
    Jobs,
    /// Takes a number of days. Every coordinator replies with the answers and bytes that it forgot.
    Purge,
    /// Every node replies with the jobs that its threads work on.
    BusyJobs,
    /// Every node replies once it has forgotten its stale answers.
    Forget,
}

impl Broadcast {
    fn subject(self, protocol: u32) -> String {
        match self {
            Self::Jobs => "crisol.work.jobs".to_owned(),
            Self::Purge => "crisol.work.purge".to_owned(),
            Self::BusyJobs => format!("crisol.work.v{protocol}.busy"),
            Self::Forget => format!("crisol.work.v{protocol}.forget"),
        }
    }

    /// Replies with what `answer` gives, as JSON. It runs on the pool.
    pub(crate) async fn serve<T: Serialize>(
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

pub(crate) async fn answer_all(node: &NodeParts) -> Result<()> {
    let protocol = node.directory.own().protocol;
    let host = node.host.clone();
    // A younger one may be of a job that began after its coordinator had replied.
    let busy = move |_: &[u8]| Some::<Vec<BusyJob>>(host.busy_jobs.older_than(TICK));
    Broadcast::BusyJobs.serve(&node.link, protocol, busy).await?;
    let forgetting = node.clone();
    let forget = move |_: &[u8]| stale_answers::forget(&forgetting).ok();
    Broadcast::Forget.serve(&node.link, protocol, forget).await?;
    if !node.is_coordinator() {
        return Ok(());
    }
    let (jobs, host) = (node.jobs.clone(), node.host.clone());
    Broadcast::Jobs.serve(&node.link, protocol, move |_: &[u8]| Some(jobs.list())).await?;
    let purge = move |days: &[u8]| match &host.answers {
        Some(answers) => answers.purge(serde_json::from_slice(days).ok()?).ok(),
        None => Some([0, 0]),
    };
    Broadcast::Purge.serve(&node.link, protocol, purge).await
}

/// NATS checks no permission on a reply's subject, so a caller could aim our answer at the catalog
/// or at another node.
pub(crate) fn is_safe_reply(message: &async_nats::Message) -> bool {
    message
        .reply
        .as_ref()
        .is_some_and(|reply| !reply.starts_with('$') && !reply.starts_with("crisol."))
}

impl NodeParts {
    /// The replies, and how many are missing.
    pub(crate) async fn broadcast<T: DeserializeOwned>(
        &self,
        call: Broadcast,
        body: String,
    ) -> Result<(Vec<T>, usize)> {
        let protocol = self.directory.own().protocol;
        let infos = self.directory.infos();
        let asked = infos.iter().filter(|info| match call {
            Broadcast::Jobs | Broadcast::Purge => info.roles.contains(&Role::Coordinator),
            Broadcast::BusyJobs | Broadcast::Forget => info.protocol == protocol,
        });
        let asked = asked.count();
        let (client, inbox) = (&self.link.client, self.link.client.new_inbox());
        let replies = client.subscribe(inbox.clone()).await.map_err(Error::internal)?;
        let sent = client.publish_with_reply(call.subject(protocol), inbox, body.into());
        sent.await.map_err(Error::internal)?;
        let replies: Vec<T> = (replies.take(asked).take_until(sleep(BROADCAST_MAX)))
            .filter_map(async |reply| serde_json::from_slice(&reply.payload).ok())
            .collect()
            .await;
        let silent = asked - replies.len();
        Ok((replies, silent))
    }
}
