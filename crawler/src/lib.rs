//! `crawl`: downloading the gazette, and handing it to ingests every few seconds.
//!
//! A crawl keeps no state of its own. It asks the dataset what is missing, and each ingest publishes
//! documents together with the record of their days.
//!
//! Internal to Crisol: it has no stable API.

mod agenda;
mod archive;
mod gather;
mod manners;
mod publisher;
mod robots;
mod rounds;
mod settings;

use std::pin::pin;

use crisol_messages::{Answer, Error, ErrorCode, Refusal, Result};
pub use reqwest::Url;

pub use self::archive::Archive;
pub use self::gather::CrawlProgress;
pub use self::publisher::parse_base_url;
pub use self::settings::Settings;

/// If `stop` ends first, what has been fetched is stored, and its error is the answer's failure.
pub async fn crawl(
    settings: Settings,
    archive: Archive,
    stop: impl Future<Output = Error>,
    on_progress: impl FnMut(&CrawlProgress),
) -> Result<Answer> {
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
