//! How the crawled datasets stand. It is read from their records, so it outlives any node.

use std::time::Duration;

use crisol_days as days;
use crisol_days::Coverage;
use crisol_messages::crawl::DayStatus;
use crisol_messages::{ErrorCode, Period, Result};
use crisol_store::{Dataset, Intent, Store};
use prometheus::{IntGauge, Registry};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::register::register;
use crate::parts::NodeParts;

const LOOK_EVERY: Duration = Duration::from_secs(5);

pub(super) fn watch(registry: &Registry, node: &NodeParts) -> prometheus::Result<()> {
    let gauge = |name, help| register(registry, IntGauge::new(name, help));
    let checked = gauge(
        "crisol_crawl_last_success_timestamp_seconds",
        "When a crawl last read the summary of one of the latest days, or 0.",
    )?;
    let gaps = gauge("crisol_crawl_gaps", "Days that a crawl asked for and lacks.")?;
    let (store, vault) = (node.host.store.clone(), node.vault.clone());
    tokio::spawn(async move {
        let mut seen = None;
        loop {
            let (revision, store) = (vault.revision().await, store.clone());
            if revision.is_some()
                && revision != seen
                && let Ok(Ok(health)) = spawn_blocking(move || CrawlHealth::of_all(&store)).await
            {
                checked.set(health.checked_at_seconds);
                gaps.set(health.incomplete_days as i64);
                seen = revision;
            }
            sleep(LOOK_EVERY).await;
        }
    });
    Ok(())
}

#[derive(Default)]
struct CrawlHealth {
    checked_at_seconds: i64,
    incomplete_days: usize,
}

impl CrawlHealth {
    fn of_all(store: &Store) -> Result<Self> {
        let mut health = Self::default();
        for name in store.names()? {
            match store.pin(&name, Intent::Use).and_then(|dataset| health.add(&dataset)) {
                Err(error) if error.code == ErrorCode::Unavailable => return Err(error),
                // One damaged dataset must not hide how the others stand.
                _ => {}
            }
        }
        Ok(health)
    }

    fn add(&mut self, dataset: &Dataset) -> Result<()> {
        let coverage = Coverage::read(dataset)?;
        let gaps = [DayStatus::Incomplete, DayStatus::NotCrawled].map(|of| coverage.runs_of(of));
        self.incomplete_days += gaps.into_iter().flatten().map(Period::length).sum::<usize>();

        // A crawl of the past is no sign that anybody means to keep up.
        let Some(last_year) = coverage.span().map(|span| span.last.year()) else { return Ok(()) };
        for year in [last_year - 1, last_year] {
            for day in days::read_year(dataset, year)?.values() {
                if let Some(at) = day.checked_at
                    && day.was_read_early(coverage.gazette)?
                {
                    self.checked_at_seconds = self.checked_at_seconds.max(at.as_second());
                }
            }
        }
        Ok(())
    }
}
