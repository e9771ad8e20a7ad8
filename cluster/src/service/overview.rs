//! `status`, `jobs`, `jobs cancel` and `cache purge`, which are about the whole cluster.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use crisol_actors::{AnswerCache, BusyJob};
use crisol_messages::ColumnType::{Boolean, Integer, List, Text};
use crisol_messages::api::{JobState, Request, Terms};
use crisol_messages::{Answer, Column, Error, ErrorCode, JobId, Result, Row, Value, Warning};
use tokio::time::timeout;

use super::Desk;
use super::roll_call::{ROLL_CALL_MAX, RollCall};
use crate::members::{Card, State};
use crate::rollouts::Rollouts;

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
                state_of(card).into(),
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
        for card in &cards {
            if let Some(fault) = &card.disk_fault {
                let message = format!(
                    "node {} gets only the work that no other can take: {fault}",
                    card.name
                );
                answer.warnings.push(Warning::new("disk_failing", message));
            }
        }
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
        let desk = self.clone();
        let jobs = move |_: &[u8]| {
            let jobs = Vec::from_iter(desk.jobs().keys().copied());
            Some(Vec::from_iter(jobs.into_iter().filter_map(|job| desk.follow(job, false))))
        };
        let host = self.host.clone();
        let purge = move |days: &[u8]| match &host.answers {
            Some(answers) => answers.purge(serde_json::from_slice(days).ok()?).ok(),
            None => Some([0, 0]),
        };
        let protocol = self.directory.own().protocol;
        RollCall::Jobs.serve(&self.link, protocol, jobs).await?;
        RollCall::Purge.serve(&self.link, protocol, purge).await
    }

    pub(super) async fn list_jobs(&self) -> Result<Answer> {
        let ((jobs, silent), (busy, _)) = tokio::try_join!(
            self.roll_call::<Vec<JobState>>(RollCall::Jobs, String::new()),
            self.roll_call::<Vec<BusyJob>>(RollCall::BusyJobs, String::new()),
        )?;
        let mut jobs = jobs.concat();
        let mut listed = BTreeSet::from_iter(jobs.iter().map(|state| state.job));
        let ended = busy.into_iter().flatten().filter(|busy| listed.insert(busy.job));
        jobs.extend(ended.map(|busy| self.stopping(busy)));
        Ok(Answer { warnings: silence(silent, "their jobs are not listed"), ..table(jobs) })
    }

    /// A job that no coordinator has, and that still keeps a core.
    fn stopping(&self, busy: BusyJob) -> JobState {
        let coordinator = self.directory.cards().into_iter().find(|it| it.id == busy.coordinator.0);
        let elapsed = UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(busy.asked);
        JobState {
            job: busy.job,
            kind: busy.engine,
            dataset: busy.dataset.map(|dataset| dataset.to_string()),
            coordinator: coordinator.map(|card| card.name).unwrap_or_default(),
            elapsed_ms: elapsed.as_millis() as u64,
            activity: "stopping".to_owned(),
            done_bytes: 0,
            total_bytes: 0,
            priority: busy.priority,
            predicted_ms: None,
            predicted_by: None,
        }
    }

    pub(super) async fn purge(&self, days: u32) -> Result<Answer> {
        let (counts, silent) =
            self.roll_call::<[u64; 2]>(RollCall::Purge, days.to_string()).await?;
        let sums = [0, 1].map(|which| counts.iter().map(|counts| counts[which]).sum());
        let warnings = silence(silent, "they may keep their answers");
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

fn state_of(card: &Card) -> &'static str {
    match card {
        Card { state: State::Draining, .. } => "draining",
        Card { disk_fault: Some(_), .. } => "disk_failing",
        _ => "ready",
    }
}

fn silence(coordinators: usize, consequence: &str) -> Vec<Warning> {
    let message = format!("{coordinators} coordinator(s) did not reply, so {consequence}");
    Vec::from_iter((coordinators > 0).then(|| Warning::new("silent_coordinators", message)))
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
