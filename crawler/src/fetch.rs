//! Going through the days: each one's summary, and then its documents, a few at a time.

use std::sync::Arc;

use crisol_gazettes::Oddity;
use crisol_messages::crawl::{Download, Found, Visit};
use crisol_messages::{Error, Period, Refusal, Result};
use jiff::Timestamp;
use jiff::civil::Date;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::plan::{CrawlPlan, RecordedDay};
use crate::site::Site;

/// Requests under way, and so connections.
const REQUESTS_MAX: usize = 4;

pub(crate) enum Event {
    /// With how many of its documents are to be fetched.
    Day(Visit, usize),
    /// With the day that lists it.
    Document(Download, Date, Vec<Oddity>),
    /// A summary, or `robots.txt`.
    ListFailed(Refusal),
    DocumentFailed(Refusal),
}

pub(crate) fn channel() -> (mpsc::Sender<Event>, mpsc::Receiver<Event>) {
    mpsc::channel(REQUESTS_MAX)
}

struct Fetcher<'a> {
    plan: &'a CrawlPlan<'a>,
    site: Arc<Site>,
    events: mpsc::Sender<Event>,
    /// Tasks of their own, so that waiting for an ingest never holds a reply half read.
    requests: JoinSet<()>,
}

/// Fails only if no later request could do better. Dropping it drops the requests under way.
pub(crate) async fn fetch_days(
    plan: &CrawlPlan<'_>,
    site: Site,
    events: mpsc::Sender<Event>,
) -> Result<()> {
    let mut fetcher = Fetcher { plan, site: site.into(), events, requests: JoinSet::new() };
    for dates in plan.dates.chunk_by(|a, b| a.year() == b.year()) {
        let period = Period { first: dates[0], last: dates[dates.len() - 1] };
        let mut known = plan.known(Some(period), true).await?;
        for &date in dates {
            fetcher.visit(date, known.remove(&date)).await?;
        }
    }
    fetcher.wait_for_fewer_than(1).await
}

impl Fetcher<'_> {
    async fn visit(&mut self, date: Date, known: Option<RecordedDay>) -> Result<()> {
        self.wait_for_fewer_than(REQUESTS_MAX).await?;
        let (at, had_gazette) =
            (Timestamp::now(), known.as_ref().is_some_and(|day| day.has_gazette));
        let mut ids = Vec::new();
        let found = match self.site.summary(date, had_gazette).await {
            Ok(summary) => {
                let wanted =
                    summary.items.iter().filter(|item| self.plan.wants(date, item, known.as_ref()));
                ids.extend(wanted.map(|item| item.id.clone()));
                Found::Summary(summary, self.plan.settings.sections.clone())
            }
            Err(cause) => {
                let refusal = Refusal { source: date.to_string(), message: cause.clone() };
                let _ = self.events.send(Event::ListFailed(refusal)).await;
                Found::Failure(cause)
            }
        };
        let _ = self.events.send(Event::Day(Visit { date, at, found }, ids.len())).await;

        for id in ids {
            self.wait_for_fewer_than(REQUESTS_MAX).await?;
            let (site, events) = (self.site.clone(), self.events.clone());
            self.requests.spawn(async move {
                let event = match site.document(&id, date).await {
                    Ok((download, oddities)) => Event::Document(download, date, oddities),
                    Err(cause) => {
                        let message = format!("{cause} (listed on {date})");
                        Event::DocumentFailed(Refusal { source: id, message })
                    }
                };
                let _ = events.send(event).await;
            });
        }
        Ok(())
    }

    async fn wait_for_fewer_than(&mut self, requests: usize) -> Result<()> {
        while self.requests.len() >= requests {
            self.requests.join_next().await.transpose().map_err(Error::internal)?;
        }
        self.site.check()
    }
}
