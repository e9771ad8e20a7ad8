//! Asking the engine of standing searches.

use std::sync::Arc;

use crisol_follow::steps::{Batch, DatasetStatus, SearchView, Selection, Step};
use crisol_follow::{Match, SearchId, TakeStep};
use crisol_messages::{Answer, DatasetName, Error, JobOptions, Question, Result, Row};
use crisol_service::{Caller, Service};
use serde::de::{DeserializeOwned, IgnoredAny};

/// It asks as an administrator. A door that acts for a reader must keep to that reader's searches.
#[derive(Clone)]
pub struct Following {
    pub service: Arc<dyn Service>,
}

impl Following {
    pub async fn ask(&self, question: impl Into<Question>) -> Result<(Answer, Vec<Row>)> {
        let options = JobOptions { no_cache: true, ..JobOptions::default() };
        self.service.ask_for_rows(&Caller::owner(), question.into(), options).await
    }

    pub async fn step<T: DeserializeOwned>(&self, step: Step) -> Result<Vec<T>> {
        let (_, rows) = self.ask(TakeStep { step }).await?;
        let read = |row: &Row| serde_json::from_str(row.first()?.as_text()?).ok();
        rows.iter().map(read).collect::<Option<_>>().ok_or_else(|| {
            Error::unavailable("the cluster runs standing searches in another way than this Crisol")
                .hint("use the same version on both")
        })
    }

    /// For a step whose reply says nothing.
    pub async fn tell(&self, step: Step) -> Result<()> {
        self.step::<IgnoredAny>(step).await.map(|_| ())
    }

    pub async fn statuses(&self) -> Result<Vec<DatasetStatus>> {
        self.step(Step::Status).await
    }

    pub async fn view(&self, selection: Selection) -> Result<Option<SearchView>> {
        Ok(self.step(Step::Describe(selection)).await?.pop())
    }

    /// What a search has found last.
    pub async fn latest(&self, search: SearchId, limit: usize) -> Result<Vec<Match>> {
        let batches = vec![Batch { search, after: 0, until: u64::MAX, limit }];
        let placed: Vec<(usize, Match)> = self.step(Step::Fetch { batches, by_run: true }).await?;
        Ok(placed.into_iter().map(|(_, found)| found).collect())
    }

    /// Before a query changes: what has come so far is checked with the query that it came under.
    pub async fn catch_up(&self, dataset: &DatasetName) -> Result<()> {
        self.step::<serde_json::Value>(Step::Check(dataset.clone())).await.map(drop)
    }
}
