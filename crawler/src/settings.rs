//! What a crawl is asked for.

use std::time::Duration;

use crisol_gazettes::{Gazette, Publisher};
use crisol_messages::crawl::Sections;
use crisol_messages::{DatasetName, Error, Period, Result};
use reqwest::Url;

pub struct Settings {
    pub gazette: &'static dyn Gazette,
    pub publisher: &'static dyn Publisher,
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
    /// With the defaults of `crisol crawl`.
    pub fn usual(
        gazette: &'static dyn Gazette,
        dataset: DatasetName,
        period: Period,
        base_url: Option<Url>,
    ) -> Result<Self> {
        let publisher = gazette.publisher().ok_or_else(|| {
            Error::bad_request(format!("`{}` cannot be crawled", gazette.name()))
                .hint("download its files, and ingest them")
        })?;
        Ok(Self {
            gazette,
            publisher,
            period,
            dataset,
            sections: Sections::default(),
            refresh: false,
            base_url: base_url
                .map_or_else(|| Url::parse(publisher.site()).map_err(Error::internal), Ok)?,
            rate: publisher.polite_rate(),
            retries: 4,
            patience: Duration::from_secs(15),
        })
    }

    /// The hint for a crawl that did not finish.
    pub fn how_to_go_on(&self) -> &'static str {
        if self.refresh {
            "what it fetched is stored; --refresh starts over, so give it the days that are left"
        } else {
            "what it fetched is stored; run it again to fetch the rest"
        }
    }
}
