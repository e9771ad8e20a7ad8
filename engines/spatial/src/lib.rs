//! Nearest-neighbour and range questions on a table's points.
//!
//! `within` takes one round. `near` first seeks its k best, from the nearest segments outwards, and
//! reads rows only once it knows which they are.
//!
//! Internal to Crisol: it has no stable API.

mod answer_columns;
mod antimeridian;
mod area;
mod findings;
mod gather;
mod geojson_areas;
mod hit;
mod index;
mod job;
mod places;
mod request;
mod seek;
mod shapes;
mod spec;
mod sphere;
mod totals;

use crisol_core::{Claim, Context, Engine, Registry, Round};
use crisol_inputs::Uploader;
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Endpoint, Error, Payload, Question, Result, codec};
use crisol_store::Intent;

pub use self::area::{Place, parse_degrees};
pub use self::index::PointIndex;
use self::job::{Job, Stage, Step};
pub use self::places::places_in;
pub use self::request::{Near, PointOptions, Queries, Within};
use self::request::{area_of, options_of};
use self::spec::{Goal, Spec};

/// More might not fit in a request.
const LISTED_BYTES_MAX: usize = 128 << 10;
const PLACE_BYTES_LEAST: usize = 16;
/// An analyst cannot upload, so whatever fits goes in the request.
const GEOJSON_INLINE_BYTES_MAX: usize = 800 << 10;

pub struct PointsEngine;

impl Engine for PointsEngine {
    fn name(&self) -> &'static str {
        "points"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::without_command::<Near>(), Endpoint::without_command::<Within>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let PointOptions { dataset, queries, .. } = options_of(question)?;
        let other = match queries {
            Some(Queries::Stored(name)) if name != dataset => Some(name),
            _ => None,
        };
        Some([dataset].into_iter().chain(other).map(|name| (name.clone(), Intent::Use)).collect())
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Table
    }

    fn send_files(&self, question: Question, uploader: &dyn Uploader) -> Result<Question> {
        let Some(options) = options_of(&question) else { return Ok(question) };
        // JSON would turn a NaN into null, and the cluster could not say what was wrong.
        places::check(&area_of(&question)?)?;
        if let Some(within @ Within { geojson: Some(geojson), .. }) = question.get()
            && serde_json::to_string(geojson).is_ok_and(|it| it.len() > GEOJSON_INLINE_BYTES_MAX)
        {
            let area_upload = Some(uploader.blobs().put(&codec::encode(geojson)?)?);
            return Ok(Within { geojson: None, area_upload, ..within.clone() }.into());
        }
        let Some(Queries::Listed(places)) = &options.queries else { return Ok(question) };
        let listed = codec::encode(places)?;
        // JSON takes several times the room.
        if listed.len().max(places.len() * PLACE_BYTES_LEAST) <= LISTED_BYTES_MAX {
            return Ok(question);
        }
        let upload = Some(uploader.blobs().put(&listed)?);
        let common = PointOptions { queries: None, upload, ..options.clone() };
        Ok(match question.get() {
            Some(near) => Near { common, ..*near }.into(),
            None => Within { common, ..question.claimed::<Within>()?.clone() }.into(),
        })
    }

    fn cache_key(&self, question: &Question, registry: &Registry) -> Option<Vec<u8>> {
        let PointOptions { upload, condition, by, with, limit, .. } = options_of(question)?;
        let is_repeatable = |condition: &String| {
            registry.filters.as_ref().is_some_and(|filters| filters.is_repeatable(condition))
        };
        let has_upload =
            question.get::<Within>().and_then(|it| it.area_upload).or(*upload).is_some();
        if has_upload || !condition.iter().all(is_repeatable) {
            return None;
        }
        codec::encode(&(area_of(question).ok()?, condition, by, with, limit)).ok()
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let options = options_of(question).ok_or_else(|| Error::internal("not about points"))?;
        let (spec, tally) = Spec::new(area_of(question)?, options, context)?;
        let job = Job::new(spec, context.clone())?;
        match job.spec.goal {
            Goal::Nearest(k, _) => seek::start(&job, k, tally),
            _ => gather::start(&job, tally),
        }
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step { spec, stage } = step.take()?;
        let job = Job::new(spec, context)?;
        Ok(match stage {
            Stage::Seek(seek) => Box::new(seek::SeekRound { job, seek }),
            Stage::Gather { earlier } => Box::new(gather::GatherRound::new(job, earlier)),
            Stage::Totals { earlier } => Box::new(totals::TotalsRound { job, earlier }),
        })
    }
}

#[cfg(test)]
mod tests;
