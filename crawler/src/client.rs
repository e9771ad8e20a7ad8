//! Where a crawl stores: a client of the service like any other.

use std::sync::Arc;

use crisol_messages::{Answer, JobOptions, Question, Result, Row};
use crisol_service::{Caller, Service};

pub struct ServiceClient {
    pub service: Arc<dyn Service>,
    pub caller: Caller,
    pub priority: i32,
}

impl ServiceClient {
    pub(crate) async fn ask(&self, question: Question) -> Result<(Answer, Vec<Row>)> {
        let options = JobOptions { priority: self.priority, ..JobOptions::default() };
        self.service.ask_for_rows(&self.caller, question, options).await
    }
}
