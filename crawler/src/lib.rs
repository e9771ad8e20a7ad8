//! `crawl`: downloading the gazette, and handing it to ingests every few seconds.
//!
//! A crawl keeps no state of its own. It asks the dataset what is missing, and each ingest publishes
//! documents together with the record of their days.
//!
//! Internal to Crisol: it has no stable API.

mod agenda;
mod gather;
mod manners;
mod publisher;
mod robots;
mod rounds;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use crisol_messages::crawl::Sections;
use crisol_messages::{
    Answer, DatasetName, Error, ErrorCode, Period, Question, Refusal, Result, Row,
};
pub use reqwest::Url;

pub use self::gather::CrawlProgress;
pub use self::publisher::parse_base_url;

pub struct Settings {
    pub period: Period,
    pub dataset: DatasetName,
    pub sections: Sections,
    pub refresh: bool,
    pub base_url: Url,
    /// Requests a second.
    pub rate: f64,
    pub retries: u32,
    /// How long the publisher may be silent.
    pub patience: Duration,
}

impl Settings {
    /// The hint for a crawl that did not finish.
    pub fn how_to_go_on(&self) -> &'static str {
        if self.refresh {
            "what it fetched is stored; --refresh starts over, so give it the days that are left"
        } else {
            "what it fetched is stored; run it again to fetch the rest"
        }
    }
}

/// Runs a question, in this process or on a cluster, and gives its answer with all its rows.
pub type Ask = dyn Fn(Question) -> Result<(Answer, Vec<Row>)> + Send + Sync;

#[derive(Clone)]
struct Archive(Arc<Ask>);

impl Archive {
    async fn ask(&self, question: Question) -> Result<(Answer, Vec<Row>)> {
        let ask = self.0.clone();
        tokio::task::spawn_blocking(move || ask(question)).await.map_err(Error::internal)?
    }
}

/// If `stop` ends first, what has been fetched is stored, and its error is the answer's failure.
pub async fn crawl(
    settings: Settings,
    ask: Arc<Ask>,
    stop: impl Future<Output = Error>,
    on_progress: impl FnMut(&CrawlProgress),
) -> Result<Answer> {
    let archive = Archive(ask);
    let publisher = publisher::Publisher::new(&settings)?;
    let period = agenda::possible_part(settings.period)?;
    let mut stop = pin!(stop);
    let read = tokio::select! {
        withheld = publisher.withheld() => withheld,
        error = &mut stop => Err(error),
    };
    let withheld = read.as_ref().ok().cloned().flatten();
    let agenda = agenda::Agenda::draw_up(&settings, &archive, period, withheld).await?;
    let (sender, events) = rounds::channel();
    let fetching = async {
        // The days are still recorded as owed.
        if let Err(error) = read {
            if matches!(error.code, ErrorCode::Unavailable | ErrorCode::Denied) {
                let refusal =
                    Refusal { source: "robots.txt".into(), message: error.message.clone() };
                let _ = sender.send(rounds::Event::ListFailed(refusal)).await;
            }
            return Some(error);
        }
        tokio::select! {
            made = rounds::make(&agenda, publisher, sender) => made.err(),
            error = stop => Some(error),
        }
    };
    let mut answer = gather::gather(&agenda, fetching, events, on_progress).await?;
    agenda.conclude(&mut answer).await?;
    Ok(answer)
}
