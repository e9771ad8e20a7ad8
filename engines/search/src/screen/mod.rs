//! `crisol screen`: which of a list of people and companies appear.

mod finder;
mod first_words;
mod list;
mod many;
mod mention;
mod name;
mod request;
mod vocabulary;
mod word;

use std::collections::HashSet;

use crisol_core::{Claim, Context, Engine, Registry, Round};
use crisol_fusion::Blobs;
use crisol_inputs::Uploader;
use crisol_messages::codec::AsJson;
use crisol_messages::work::Plan;
use crisol_messages::{BlobId, DatasetKind, Endpoint, Error, Payload, Question, Result};
use crisol_survey::{self as survey, Step, Survey};

use self::finder::ScreenFinder;
use self::list::List;
pub(crate) use self::many::ManyLists;
pub(crate) use self::request::check_names;
pub use self::request::{NAMES_MAX, Screen, too_many_names};

/// A round's step rides with every message, so a longer list goes as a blob.
const STEP_NAMES_BYTES_MAX: usize = 4 << 10;
/// What the other keys of a request may take.
const OTHER_KEYS_BYTES: usize = 16 << 10;

pub struct ScreenEngine;

fn encode(names: &[String]) -> Result<Vec<u8>> {
    serde_json::to_vec(names).map_err(Error::internal)
}

fn with_upload(screen: &Screen, upload: BlobId) -> Screen {
    let Screen { missing, no_index, scope, filters, listing, source, .. } = screen;
    Screen {
        names: Vec::new(),
        upload: Some(upload),
        missing: *missing,
        no_index: *no_index,
        scope: scope.clone(),
        filters: filters.clone(),
        listing: listing.clone(),
        source: source.clone(),
    }
}

/// Without blank names and repeats.
fn names_of(screen: &mut Screen, blobs: &dyn Blobs) -> Result<Vec<String>> {
    let mut names = std::mem::take(&mut screen.names);
    if let Some(upload) = screen.upload {
        names = serde_json::from_slice(&blobs.get(upload)?)
            .map_err(|_| Error::bad_request("`upload` is not a list of names"))?;
        request::check_names(&names)?;
    }
    let mut seen = HashSet::from([""]);
    let is_new = Vec::from_iter(names.iter().map(|name| seen.insert(name.trim())));
    let names = names.into_iter().zip(is_new);
    Ok(names.filter_map(|(name, is_new)| is_new.then_some(name)).collect())
}

impl Engine for ScreenEngine {
    fn name(&self) -> &'static str {
        "screen"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::without_command::<Screen>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        Some(survey::claim(&question.get::<Screen>()?.source))
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Documents
    }

    /// Only an administrator can upload, so a list goes in the request whenever it fits.
    fn send_files(&self, question: Question, uploader: &dyn Uploader) -> Result<Question> {
        let Some(screen) = question.get::<Screen>() else { return Ok(question) };
        let names = encode(&screen.names)?;
        if names.len() + OTHER_KEYS_BYTES <= question.of.bytes_max {
            return Ok(question);
        }
        Ok(with_upload(screen, uploader.blobs().put(&names)?).into())
    }

    fn cache_key(&self, question: &Question, _: &Registry) -> Option<Vec<u8>> {
        let screen = question.get::<Screen>().filter(|screen| screen.upload.is_none())?;
        survey::cache_key(screen, &screen.source)
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let screen = question.claimed::<Screen>()?;
        let names = encode(&screen.names)?;
        let asked = match names.len() {
            ..=STEP_NAMES_BYTES_MAX => screen.clone(),
            _ => with_upload(screen, context.blobs.put(&names)?),
        };
        survey::plan(asked, &screen.source, DatasetKind::Documents, context)
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step::<Screen> { question: AsJson(mut screen), kind, opening } = step.take()?;
        let list = List::new(names_of(&mut screen, context.blobs.as_ref())?);
        let Screen { missing, no_index, scope, filters, mut listing, .. } = screen;
        // No hit is listed then, and the limit is for the names.
        let missing = missing.then(|| listing.limit.replace(0));
        let finder = ScreenFinder { list, uses_index: !no_index, missing };
        Ok(Box::new(
            Survey::new(context, kind, finder, scope, &listing, opening)?.filtered(&filters)?,
        ))
    }
}

#[cfg(test)]
mod tests;
