//! What the service does on a node, beyond running jobs.

use std::sync::Arc;

use async_trait::async_trait;
use crisol_actors::JobReply;
use crisol_messages::{Answer, Error, JobId, Question, Result};
use crisol_service::Environment;
use crisol_service::requests::{
    AddQuery, CancelJob, ListJobs, ListQueries, PurgeCache, RemoveQuery, Status,
};

use crate::alerts::AlertPublisher;
use crate::broadcast::Broadcast;
use crate::monitor::Monitor;
use crate::parts::NodeParts;
use crate::queries::QueryRunner;

pub(crate) struct InCluster {
    node: NodeParts,
    monitor: Arc<Monitor>,
    queries: Arc<QueryRunner>,
    alerts: Arc<AlertPublisher>,
}

impl InCluster {
    pub(crate) fn start(node: &NodeParts, monitor: Arc<Monitor>) -> Self {
        let queries = QueryRunner::start(node, monitor.clone());
        Self { node: node.clone(), monitor, queries, alerts: AlertPublisher::start(node) }
    }
}

#[async_trait]
impl Environment for InCluster {
    async fn answer(&self, question: &Question, id: JobId) -> Result<Answer> {
        let Self { node, queries, .. } = self;
        if question.is::<Status>() {
            Ok(node.status())
        } else if question.is::<ListJobs>() {
            node.list_jobs().await
        } else if let Some(&CancelJob { job }) = question.get() {
            node.cancel(job).await
        } else if let Some(&PurgeCache { days }) = question.get() {
            node.purge(days).await
        } else if let Some(addition) = question.get::<AddQuery>() {
            queries.add(addition.clone(), id).await
        } else if let Some(RemoveQuery { name }) = question.get() {
            queries.remove(name, id).await
        } else if question.is::<ListQueries>() {
            node.link.patiently("list the queries", || queries.list()).await
        } else {
            Err(Error::internal(format_args!("nothing answers `{}`", question.of.name)))
        }
    }

    async fn after_job(&self, caller: &str, question: &Question, reply: &mut JobReply) {
        if question.of.name == "drop" {
            // A node that misses this finds out from the catalog.
            let _ = self.node.broadcast::<()>(Broadcast::Forget, String::new()).await;
        }
        if let Some(dataset) = question.dataset() {
            self.alerts.after_job(dataset.clone(), &mut reply.answer).await;
        }
        self.monitor.callers.count_work(caller, reply);
        self.monitor.jobs.count_work(question.of.name, reply, &self.node.directory.group_names());
    }
}
