//! One request: who makes it, in what language, and how it asks the service.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Extension;
use crisol_messages::{
    Answer, CallerRole, Endpoint, Error, ErrorCode, JobOptions, Question, Result, Source,
};
use crisol_service::{Caller, Reply, Service, ask_until_dropped};
use serde_json::{Value as Json, json};

use crate::address::Address;
use crate::console::{Console, EndedJob, Rows};
use crate::language::Texts;

/// A page checks the commit of a description against that of its own answer.
const DESCRIPTION_TIME: Duration = Duration::from_secs(1);

/// How a handler takes it.
pub(crate) type Visiting = Extension<Arc<Visit>>;

pub(crate) struct Visit {
    pub(crate) console: Arc<Console>,
    /// `None` for somebody who has not logged in.
    pub(crate) user: Option<Caller>,
    /// The secret in the cookie, whether or not it still counts.
    pub(crate) session: Option<String>,
    /// What limits on rates are counted by.
    pub(crate) client: String,
    pub(crate) texts: &'static Texts,
    pub(crate) address: Address,
}

pub(crate) type Asked = (Question, JobOptions);

impl Visit {
    pub(crate) fn home(&self) -> Address {
        Address::new(format!("{}/", self.console.settings.prefix()))
    }

    /// A page of the console itself. No dataset can be named `-`.
    pub(crate) fn own_page(&self, name: &str) -> Address {
        self.home().join("-").join(name)
    }

    /// `/health` is taken, so the dataset of that name is at `/health/`.
    pub(crate) fn dataset_page(&self, dataset: &str) -> Address {
        let page = self.home().join(dataset);
        if dataset == "health" { page.join("") } else { page }
    }

    pub(crate) fn is_admin(&self) -> bool {
        self.user.as_ref().is_some_and(|user| user.role == CallerRole::Admin)
    }

    /// For pages that start work without a question, or show what others asked.
    pub(crate) fn require(&self, role: CallerRole) -> Result<&Caller> {
        let refusal = || match self.user {
            Some(_) => Error::new(ErrorCode::Denied, "your login does not allow this")
                .hint("ask an administrator"),
            None => Error::new(ErrorCode::Denied, "this needs a login").hint("log in"),
        };
        self.user.as_ref().filter(|user| user.role >= role).ok_or_else(refusal)
    }

    pub(crate) fn service(&self) -> Arc<dyn Service> {
        if self.user.is_some() { &self.console.service } else { &self.console.public }.clone()
    }

    /// A key whose value is null is left out.
    pub(crate) fn question(&self, name: &str, mut body: Json) -> Result<Asked> {
        body.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
        let feature =
            if ["alerts", "around", "detect"].contains(&name) { "events" } else { "tables" };
        let endpoint = self.console.endpoint(name).ok_or_else(|| Error::left_out(feature))?;
        // The form that took an upload has limited it.
        let parse =
            if endpoint.of.is_sent_ahead { Endpoint::parse_any_size } else { Endpoint::parse };
        parse(endpoint, body.to_string().as_bytes())
    }

    /// The job is cancelled if the client goes away.
    pub(crate) async fn reply(&self, (question, mut options): Asked) -> Result<Reply> {
        let public = || Caller { name: "the public".to_owned(), role: CallerRole::Reader };
        let caller = self.user.clone().unwrap_or_else(public);
        options.no_cache |= self.console.settings.no_cache;
        let (kind, dataset) = (question.of.name, question.dataset().map(ToString::to_string));
        let reply =
            ask_until_dropped(self.service(), caller, question, options, Arc::new(|_| ())).await?;
        if reply.answer.stats.tasks > 0 {
            self.console.note_ended(EndedJob { kind, dataset, stats: reply.answer.stats.clone() });
        }
        Ok(reply)
    }

    /// For an answer whose rows are few.
    pub(crate) async fn ask(&self, name: &str, body: Json) -> Result<Rows> {
        self.reply(self.question(name, body)?).await?.into_rows().await
    }

    /// For a page whose address may name several datasets of documents, with commas between them.
    pub(crate) async fn describe_all(&self, datasets: &str) -> Result<Arc<Rows>> {
        if !datasets.contains(',') {
            return self.describe(datasets, None).await;
        }
        let unknown = |error: Error| Error { code: ErrorCode::UnknownDataset, ..error };
        for name in Source::of_names([datasets]).map_err(unknown)?.datasets() {
            self.describe(name.as_str(), None).await?;
        }
        let facts = vec![("dataset".to_owned(), datasets.into())];
        Ok(Arc::new((Answer { facts, ..Answer::default() }, Vec::new())))
    }

    /// Nearly every page needs it, so it is kept for a moment. With a `commit`, one of that commit is
    /// kept for good.
    pub(crate) async fn describe(&self, dataset: &str, commit: Option<u64>) -> Result<Arc<Rows>> {
        if dataset.parse::<crisol_messages::DatasetName>().is_err() {
            return Err(Error::new(
                ErrorCode::UnknownDataset,
                format!("there is no dataset `{dataset:.80}`"),
            ));
        }
        let key = (dataset.to_owned(), self.user.is_none());
        let is_current = |(asked, rows): &(Instant, Arc<Rows>)| match commit {
            Some(commit) => rows.0.fact("commit") == Some(&commit.into()),
            None => asked.elapsed() < DESCRIPTION_TIME,
        };
        if let Some((_, known)) = self.console.descriptions.get(&key).filter(is_current) {
            return Ok(known);
        }
        let described = Arc::new(self.ask("describe", json!({"dataset": dataset})).await?);
        self.console.descriptions.insert(key, (Instant::now(), described.clone()));
        Ok(described)
    }
}
