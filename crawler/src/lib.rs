//! `crawl`: downloading the gazette, and handing it to ingests every few seconds.
//!
//! A crawl keeps no state of its own. It asks the dataset what is missing, and each ingest publishes
//! documents together with the record of their days.
//!
//! Internal to Crisol: it has no stable API.

mod client;
mod fetch;
mod gather;
mod plan;
mod robots;
mod settings;
mod site;
mod throttle;

use std::pin::pin;

use crisol_messages::{Answer, Error, ErrorCode, Refusal, Result};
pub use reqwest::Url;

pub use self::client::ServiceClient;
pub use self::gather::CrawlProgress;
pub use self::settings::Settings;
pub use self::site::{innermost, parse_base_url};

/// If `stop` ends first, what has been fetched is stored, and its error is the answer's failure.
pub async fn crawl(
    settings: Settings,
    client: ServiceClient,
    stop: impl Future<Output = Error>,
    on_progress: impl FnMut(&CrawlProgress),
) -> Result<Answer> {
    let site = site::Site::new(&settings)?;
    let period = plan::possible_part(&settings)?;
    let mut stop = pin!(stop);
    let read = tokio::select! {
        withheld = site.withheld() => withheld,
        error = &mut stop => Err(error),
    };
    let withheld = read.as_ref().ok().cloned().flatten();
    let plan = plan::CrawlPlan::new(&settings, &client, period, withheld).await?;
    let (sender, events) = fetch::channel();
    let fetching = async {
        // The days are still recorded as owed.
        if let Err(error) = read {
            if matches!(error.code, ErrorCode::Unavailable | ErrorCode::Denied) {
                let refusal =
                    Refusal { source: "robots.txt".into(), message: error.message.clone() };
                let _ = sender.send(fetch::Event::ListFailed(refusal)).await;
            }
            return Some(error);
        }
        tokio::select! {
            fetched = fetch::fetch_days(&plan, site, sender) => fetched.err(),
            error = stop => Some(error),
        }
    };
    let mut answer = gather::gather(&plan, fetching, events, on_progress).await?;
    plan.conclude(&mut answer).await?;
    Ok(answer)
}
