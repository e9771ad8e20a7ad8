//! Nearest-neighbour and range questions on a table's points.
//!
//! `within` takes one round. `near` first seeks its k best, from the nearest segments outwards, and
//! reads rows only once it knows which they are.
//!
//! Internal to Crisol: it has no stable API.

mod answer_columns;
mod area;
mod findings;
mod gather;
mod index;
mod job;
mod places;
mod request;
mod seek;
mod spec;
mod sphere;

use crisol_core::{Claim, Context, Engine, Registry, Round};
use crisol_inputs::Uploader;
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Endpoint, Error, Payload, Question, Result, codec};
use crisol_store::Intent;

pub use self::area::{Place, parse_degrees};
pub use self::index::PointIndex;
use self::job::{Job, Stage, Step};
pub use self::places::places_in;
pub use self::request::{Near, PointOptions, Within};
use self::request::{area_of, options_of};

/// More might not fit in a request.
const LISTED_BYTES_MAX: usize = 128 << 10;

pub struct PointsEngine;

impl Engine for PointsEngine {
    fn name(&self) -> &'static str {
        "points"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::without_command::<Near>(), Endpoint::without_command::<Within>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        Some(vec![(options_of(question)?.dataset.clone(), Intent::Use)])
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Table
    }

    fn send_files(&self, question: Question, uploader: &dyn Uploader) -> Result<Question> {
        let Some(options) = options_of(&question) else { return Ok(question) };
        // JSON would turn a NaN into null, and the cluster could not say what was wrong.
        places::check(&area_of(&question)?)?;
        let listed = options.queries.as_ref().map(codec::encode).transpose()?;
        let Some(listed) = listed.filter(|it| it.len() > LISTED_BYTES_MAX) else {
            return Ok(question);
        };
        let upload = Some(uploader.blobs().put(&listed)?);
        let common = PointOptions { queries: None, upload, ..options.clone() };
        Ok(match question.get() {
            Some(near) => Near { common, ..*near }.into(),
            None => Within { common, ..*question.claimed()? }.into(),
        })
    }

    fn cache_key(&self, question: &Question, registry: &Registry) -> Option<Vec<u8>> {
        let PointOptions { upload, condition, by, limit, .. } = options_of(question)?;
        let is_repeatable = |condition: &String| {
            registry.filters.as_ref().is_some_and(|filters| filters.is_repeatable(condition))
        };
        if upload.is_some() || !condition.iter().all(is_repeatable) {
            return None;
        }
        codec::encode(&(area_of(question).ok()?, condition, by, limit)).ok()
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let options = options_of(question).ok_or_else(|| Error::internal("not about points"))?;
        let job =
            Job::new(spec::Spec::new(area_of(question)?, options, context)?, context.clone())?;
        match job.spec.k() {
            Some(k) => seek::start(&job, k),
            None => gather::start(&job),
        }
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step { spec, stage } = step.take()?;
        let job = Job::new(spec, context)?;
        Ok(match stage {
            Stage::Seek(seek) => Box::new(seek::SeekRound { job, seek }),
            Stage::Gather { earlier } => Box::new(gather::GatherRound { job, earlier }),
        })
    }
}

#[cfg(test)]
mod tests;
