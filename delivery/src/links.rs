//! The console's addresses that messages lead to.

use crisol_messages::{DatasetName, Error, Result};
use url::Url;

/// Without the console's address there are no links.
#[derive(Clone, Debug, Default)]
pub struct Links(Option<Url>);

impl std::str::FromStr for Links {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_plain = |url: &Url| {
            ["http", "https"].contains(&url.scheme())
                && (url.username(), url.query(), url.fragment()) == ("", None, None)
        };
        let url = Url::parse(text.trim()).ok().filter(is_plain);
        if url.is_none() && !text.is_empty() {
            return Err(Error::bad_request("it is not the address of a console")
                .hint("write it as https://example.org:8642, with no login and no query"));
        }
        Ok(Self(url))
    }
}

impl Links {
    pub fn are_known(&self) -> bool {
        self.0.is_some()
    }

    fn to(&self, segments: &[&str]) -> Option<String> {
        let mut url = self.0.clone()?;
        url.path_segments_mut().ok()?.pop_if_empty().extend(segments);
        Some(url.into())
    }

    pub fn feed(&self, secret: &str) -> Option<String> {
        self.to(&["-", "feed", secret])
    }

    pub fn matches(&self, secret: &str) -> Option<String> {
        self.to(&["-", "matches", secret])
    }

    pub(crate) fn unsubscribe(&self, token: &str) -> Option<String> {
        self.to(&["-", "unsubscribe", token])
    }

    pub(crate) fn document(&self, dataset: &DatasetName, id: &str) -> Option<String> {
        self.to(&[dataset.as_str(), "doc", id])
    }

    pub(crate) fn event(&self, dataset: &DatasetName, id: &str) -> Option<String> {
        self.to(&[dataset.as_str(), "event", id])
    }
}
