//! What a crawl is asked for.

use std::time::Duration;

use crisol_gazettes::{Gazette, Publisher};
use crisol_messages::crawl::Sections;
use crisol_messages::{DatasetName, Period};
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
    /// The hint for a crawl that did not finish.
    pub fn how_to_go_on(&self) -> &'static str {
        if self.refresh {
            "what it fetched is stored; --refresh starts over, so give it the days that are left"
        } else {
            "what it fetched is stored; run it again to fetch the rest"
        }
    }
}
