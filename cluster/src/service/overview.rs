//! `status`, `jobs`, `jobs cancel` and `cache purge`, which are about the whole cluster.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crisol_actors::{AnswerCache, Role};
use crisol_messages::ColumnType::{Boolean, Integer, List, Text};
use crisol_messages::api::{JobState, Request, Terms};
use crisol_messages::{Answer, Column, Error, ErrorCode, JobId, Result, Row, Value, Warning};
use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use super::{Desk, is_safe_reply};
use crate::members::{Card, State};
use crate::rollouts::Rollouts;

/// Every coordinator, of any version, replies with its jobs as JSON.
const JOBS_SUBJECT: &str = "crisol.work.jobs";
/// Takes a number of days, and replies with the answers and bytes that it forgot.
const PURGE_SUBJECT: &str = "crisol.work.purge";
const ROLL_CALL_MAX: Duration = Duration::from_secs(1);

impl Desk {
    pub(super) fn status(&self) -> Answer {
        let mut cards = self.directory.cards();
        let in_order = |text: &String| (text.len(), text.clone());
        cards.sort_by_key(|card| (in_order(&card.group), in_order(&card.name)));
        let rollouts = Rollouts::of(&cards);
        let row = |card: &Card| -> Row {
            vec![
                card.name.as_str().into(),
                card.group.as_str().into(),
                Value::List(card.roles.iter().map(|role| Some(role.to_string())).collect()),
                u64::from(card.cores).into(),
                card.version.as_str().into(),
                u64::from(card.protocol).into(),
                if card.state == State::Draining { "draining" } else { "ready" }.into(),
                Value::Boolean(rollouts.is_outdated(card)),
            ]
        };
        let columns = Column::list(&[
            ("name", Text),
            ("group", Text),
            ("roles", List),
            ("cores", Integer),
            ("version", Text),
            ("protocol", Integer),
            ("state", Text),
            ("outdated", Boolean),
        ]);
        let mut answer = Answer::table(columns, cards.iter().map(row).collect());
        answer.searched = answer.total;
        let protocols = BTreeSet::from_iter(cards.iter().map(|card| card.protocol));
        if protocols.len() > 1 {
            let message = format!(
                "the nodes speak {} protocols, and a job uses only those of one; finish the upgrade",
                protocols.len()
            );
            answer.warnings.push(Warning::new("mixed_protocols", message));
        }
        let outdated = cards.iter().filter(|card| rollouts.is_outdated(card)).count();
        if outdated > 0 {
            let message = format!("{outdated} node(s) lack the latest upgrade; run it again");
            answer.warnings.push(Warning::new("outdated_nodes", message));
        }
        let mut names = BTreeSet::new();
        if let Some(twin) = cards.iter().find(|card| !names.insert(&card.name)) {
            let message =
                format!("several nodes are named {}, unless one has just restarted", twin.name);
            answer.warnings.push(Warning::new("duplicate_names", message));
        }
        if let Err(error) = self.host.roster().check() {
            answer.warnings.push(Warning::new("missing_role", error.message));
        }
        answer
    }

    pub(super) async fn answer_roll_calls(self: &Arc<Self>) -> Result<()> {
        let jobs = |desk: &Self, _: &[u8]| {
            let jobs = Vec::from_iter(desk.jobs().keys().copied());
            Some(Vec::from_iter(jobs.into_iter().filter_map(|job| desk.follow(job, false))))
        };
        let purge = |desk: &Self, days: &[u8]| match &desk.host.answers {
            Some(answers) => answers.purge(serde_json::from_slice(days).ok()?).ok(),
            None => Some([0, 0]),
        };
        self.answer_roll_call(JOBS_SUBJECT, jobs).await?;
        self.answer_roll_call(PURGE_SUBJECT, purge).await
    }

    async fn answer_roll_call<T: Serialize + 'static>(
        self: &Arc<Self>,
        subject: &'static str,
        answer: fn(&Self, &[u8]) -> Option<T>,
    ) -> Result<()> {
        let mut calls = self.link.client.subscribe(subject).await.map_err(Error::internal)?;
        let desk = self.clone();
        tokio::spawn(async move {
            while let Some(call) = calls.next().await {
                let Some(reply) = call.reply.clone().filter(|_| is_safe_reply(&call)) else {
                    continue;
                };
                let asked = desk.clone();
                let json = move || serde_json::to_vec(&answer(&asked, &call.payload)?).ok();
                if let Ok(Some(json)) = tokio::task::spawn_blocking(json).await {
                    let _ = desk.link.client.publish(reply, json.into()).await;
                }
            }
        });
        Ok(())
    }

    /// What every coordinator replies, and a warning with the `consequence` if some do not.
    async fn roll_call<T: DeserializeOwned>(
        &self,
        subject: &'static str,
        body: String,
        consequence: &str,
    ) -> Result<(Vec<T>, Vec<Warning>)> {
        let cards = self.directory.cards();
        let coordinators =
            cards.iter().filter(|card| card.roles.contains(&Role::Coordinator)).count();
        let (client, inbox) = (&self.link.client, self.link.client.new_inbox());
        let replies = client.subscribe(inbox.clone()).await.map_err(Error::internal)?;
        client.publish_with_reply(subject, inbox, body.into()).await.map_err(Error::internal)?;
        let replies: Vec<T> = (replies.take(coordinators).take_until(sleep(ROLL_CALL_MAX)))
            .filter_map(async |reply| serde_json::from_slice(&reply.payload).ok())
            .collect()
            .await;
        let silent = coordinators - replies.len();
        let message = format!("{silent} coordinator(s) did not reply, so {consequence}");
        let warning = (silent > 0).then(|| Warning::new("silent_coordinators", message));
        Ok((replies, warning.into_iter().collect()))
    }

    pub(super) async fn list_jobs(&self) -> Result<Answer> {
        let unlisted = "their jobs are not listed";
        let (jobs, warnings) =
            self.roll_call::<Vec<JobState>>(JOBS_SUBJECT, String::new(), unlisted).await?;
        Ok(Answer { warnings, ..table(jobs.concat()) })
    }

    pub(super) async fn purge(&self, days: u32) -> Result<Answer> {
        let kept = "they may keep their answers";
        let (counts, warnings) =
            self.roll_call::<[u64; 2]>(PURGE_SUBJECT, days.to_string(), kept).await?;
        let sums = [0, 1].map(|which| counts.iter().map(|counts| counts[which]).sum());
        Ok(Answer { warnings, ..AnswerCache::purged(sums) })
    }

    pub(super) async fn cancel(&self, job: JobId) -> Result<Answer> {
        let (subject, body) = Request::Job { job, cancel: true }.encode(&Terms::default())?;
        let request =
            async_nats::Request::new().payload(body.into()).inbox(self.link.client.new_inbox());
        let reply = timeout(ROLL_CALL_MAX, self.link.client.send_request(subject, request)).await;
        let state = reply.ok().and_then(|reply| serde_json::from_slice(&reply.ok()?.payload).ok());
        let state = state.ok_or_else(|| {
            Error::new(ErrorCode::UnknownJob, format!("job {job} is not running"))
                .hint("`crisol jobs` lists those that are")
        })?;
        Ok(table(vec![JobState { activity: "cancelled".to_owned(), ..state }]))
    }
}

fn table(mut jobs: Vec<JobState>) -> Answer {
    jobs.sort_by_key(|state| state.job);
    let row = |state: JobState| -> Row {
        vec![
            state.job.to_string().into(),
            state.kind.into(),
            state.dataset.into(),
            state.activity.into(),
            state.done_bytes.saturating_mul(100).checked_div(state.total_bytes).unwrap_or(0).into(),
            state.elapsed_ms.into(),
            state.coordinator.into(),
            Value::Integer(state.priority.into()),
            state.predicted_ms.map(|ms| ms.ceil() as u64).into(),
            state.predicted_by.into(),
        ]
    };
    let columns = Column::list(&[
        ("job", Text),
        ("kind", Text),
        ("dataset", Text),
        ("activity", Text),
        ("percent", Integer),
        ("elapsed_ms", Integer),
        ("coordinator", Text),
        ("priority", Integer),
        ("predicted_ms", Integer),
        ("predicted_by", Text),
    ]);
    Answer {
        searched: jobs.len() as u64,
        ..Answer::table(columns, jobs.into_iter().map(row).collect())
    }
}
