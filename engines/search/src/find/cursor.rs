//! The text that says where the next page starts.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use crisol_core::Context;
use crisol_messages::{Error, Result};
use crisol_survey::{Found, HitKey};

use super::relevance::Weights;
use super::request::Sort;

pub(crate) struct Cursor {
    pub(crate) last: HitKey,
    /// Those of the first page. With them, a commit between two pages changes no document's score.
    pub(super) weights: Option<Weights>,
}

impl Cursor {
    fn encode(&self, sort: Sort) -> Result<String> {
        let HitKey { rank, date, id, dataset } = &self.last;
        let json = serde_json::to_vec(&(sort, rank, date, id, dataset, &self.weights));
        Ok(URL_SAFE_NO_PAD.encode(json.map_err(Error::internal)?))
    }

    /// The keys `cursor` and `skipped` of an answer.
    pub(crate) fn add_facts(
        found: &mut Found,
        sort: Sort,
        weights: Option<Weights>,
        context: &Context,
    ) -> Result<()> {
        let cursor = found.last_key(context)?.map(|last| Self { last, weights }.encode(sort));
        found.answer.facts.push(("cursor".to_owned(), cursor.transpose()?.into()));
        found.answer.facts.push(("skipped".to_owned(), found.skipped.into()));
        Ok(())
    }

    pub(crate) fn of(after: Option<&str>, asked: Sort) -> Result<Option<Self>> {
        let Some(text) = after else { return Ok(None) };
        let json = URL_SAFE_NO_PAD.decode(text.trim()).unwrap_or_default();
        let (sort, rank, date, id, dataset, weights): (Sort, _, _, _, _, Option<Weights>) =
            serde_json::from_slice(&json).map_err(|_| {
                Error::bad_request("`after` is not a cursor")
                    .hint("give the `cursor` of the page before, as it came")
            })?;
        if sort != asked || weights.is_some() != (sort == Sort::Relevance) {
            return Err(foreign());
        }
        Ok(Some(Self { last: HitKey { rank, date, id, dataset }, weights }))
    }
}

pub(super) fn foreign() -> Error {
    Error::bad_request("the cursor belongs to another query or another order")
        .hint("ask for the next page with the same query and --sort as the page before")
}
