//! `status`, `jobs`, `jobs cancel` and `cache purge`, which are about the whole cluster.

use std::collections::BTreeSet;
use std::time::UNIX_EPOCH;

use crisol_actors::{AnswerCache, BusyJob};
use crisol_messages::ColumnType::{Boolean, Integer, List, Text};
use crisol_messages::replies::JobState;
use crisol_messages::{Answer, Column, JobId, JobOptions, Question, Result, Row, Value, Warning};
use crisol_service::requests::FollowJob;
use crisol_service::{cancelled, job_table};
use tokio::time::timeout;

use crate::broadcast::{BROADCAST_MAX, Broadcast};
use crate::node_info::{NodeInfo, State};
use crate::parts::NodeParts;
use crate::rollouts::Rollouts;

impl NodeParts {
    pub(crate) fn status(&self) -> Answer {
        let mut infos = self.directory.infos();
        let in_order = |text: &String| (text.len(), text.clone());
        infos.sort_by_key(|info| (in_order(&info.group), in_order(&info.name)));
        let rollouts = Rollouts::of(&infos);
        let row = |info: &NodeInfo| -> Row {
            vec![
                info.name.as_str().into(),
                info.group.as_str().into(),
                Value::List(info.roles.iter().map(|role| Some(role.to_string())).collect()),
                u64::from(info.cores).into(),
                info.version.as_str().into(),
                u64::from(info.protocol).into(),
                state_of(info).into(),
                Value::Boolean(rollouts.is_outdated(info)),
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
        let mut answer = Answer::table(columns, infos.iter().map(row).collect());
        answer.searched = answer.total;
        for info in &infos {
            if let Some(fault) = &info.disk_fault {
                let message = format!(
                    "node {} gets only the work that no other can take: {fault}",
                    info.name
                );
                answer.warnings.push(Warning::new("disk_failing", message));
            }
        }
        let protocols = BTreeSet::from_iter(infos.iter().map(|info| info.protocol));
        if protocols.len() > 1 {
            let message = format!(
                "the nodes speak {} protocols, and a job uses only those of one; finish the upgrade",
                protocols.len()
            );
            answer.warnings.push(Warning::new("mixed_protocols", message));
        }
        let outdated = infos.iter().filter(|info| rollouts.is_outdated(info)).count();
        if outdated > 0 {
            let message = format!("{outdated} node(s) lack the latest upgrade; run it again");
            answer.warnings.push(Warning::new("outdated_nodes", message));
        }
        let mut names = BTreeSet::new();
        if let Some(twin) = infos.iter().find(|info| !names.insert(&info.name)) {
            let message =
                format!("several nodes are named {}, unless one has just restarted", twin.name);
            answer.warnings.push(Warning::new("duplicate_names", message));
        }
        if let Err(error) = self.host.roster().check() {
            answer.warnings.push(Warning::new("missing_role", error.message));
        }
        answer
    }

    pub(crate) async fn list_jobs(&self) -> Result<Answer> {
        let ((jobs, silent), (busy, _)) = tokio::try_join!(
            self.broadcast::<Vec<JobState>>(Broadcast::Jobs, String::new()),
            self.broadcast::<Vec<BusyJob>>(Broadcast::BusyJobs, String::new()),
        )?;
        let mut jobs = jobs.concat();
        let mut listed = BTreeSet::from_iter(jobs.iter().map(|state| state.job));
        let ended = busy.into_iter().flatten().filter(|busy| listed.insert(busy.job));
        jobs.extend(ended.map(|busy| self.stopping(busy)));
        Ok(Answer { warnings: silence(silent, "their jobs are not listed"), ..job_table(jobs) })
    }

    /// A job that no coordinator has, and that still keeps a core.
    fn stopping(&self, busy: BusyJob) -> JobState {
        let coordinator = self.directory.infos().into_iter().find(|it| it.id == busy.coordinator.0);
        let elapsed = UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(busy.asked);
        JobState {
            job: busy.job,
            kind: busy.engine,
            dataset: busy.dataset.map(|dataset| dataset.to_string()),
            coordinator: coordinator.map(|info| info.name).unwrap_or_default(),
            elapsed_ms: elapsed.as_millis() as u64,
            activity: "stopping".to_owned(),
            done_bytes: 0,
            total_bytes: 0,
            priority: busy.priority,
            caller: busy.caller.to_string(),
            core_ms: 0,
            predicted_ms: None,
            predicted_by: None,
        }
    }

    pub(crate) async fn purge(&self, days: u32) -> Result<Answer> {
        let (counts, silent) =
            self.broadcast::<[u64; 2]>(Broadcast::Purge, days.to_string()).await?;
        let sums = [0, 1].map(|which| counts.iter().map(|counts| counts[which]).sum());
        let warnings = silence(silent, "they may keep their answers");
        Ok(Answer { warnings, ..AnswerCache::purged(sums) })
    }

    pub(crate) async fn cancel(&self, job: JobId) -> Result<Answer> {
        let question = Question::from(FollowJob { job, cancel: true });
        let (subject, body) = (question.of.subject(), question.encode(&JobOptions::default())?);
        let request =
            async_nats::Request::new().payload(body.into()).inbox(self.link.client.new_inbox());
        let reply = timeout(BROADCAST_MAX, self.link.client.send_request(subject, request)).await;
        let state = reply.ok().and_then(|reply| serde_json::from_slice(&reply.ok()?.payload).ok());
        cancelled(job, state)
    }
}

fn state_of(info: &NodeInfo) -> &'static str {
    match info {
        NodeInfo { state: State::Draining, .. } => "draining",
        NodeInfo { disk_fault: Some(_), .. } => "disk_failing",
        _ => "ready",
    }
}

fn silence(coordinators: usize, consequence: &str) -> Vec<Warning> {
    let message = format!("{coordinators} coordinator(s) did not reply, so {consequence}");
    Vec::from_iter((coordinators > 0).then(|| Warning::new("silent_coordinators", message)))
}
