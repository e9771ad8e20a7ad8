//! Nearest-neighbour and range questions on a table's points.
//!
//! `within` takes one round. `near` first seeks its k best, from the nearest segments outwards, and
//! reads rows only once it knows which they are.
//!
//! Internal to Crisol: it has no stable API.

mod gather;
mod index;
mod job;
mod places;
mod seek;
mod shape;
mod sphere;

use crisol_core::inputs::Courier;
use crisol_core::{Claim, Context, Engine, Registry, Round};
use crisol_messages::points::Places;
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Error, Payload, Question, Result, codec};
use crisol_store::Intent;

pub use self::index::PointIndex;
use self::job::{Job, Stage, Step};
pub use self::places::places_in;

/// More might not fit in a request.
const LISTED_BYTES_MAX: usize = 128 << 10;

pub struct PointsEngine;

impl Engine for PointsEngine {
    fn name(&self) -> &'static str {
        "points"
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let Question::Points(points) = question else { return None };
        Some(vec![(points.dataset.clone(), Intent::Use)])
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Table
    }

    fn send_files(&self, mut question: Question, courier: &dyn Courier) -> Result<Question> {
        if let Question::Points(points) = &mut question {
            // JSON would turn a NaN into null, and the cluster could not say what was wrong.
            places::check(&points.area)?;
            if let Some(places) = points.area.places_mut()
                && let Places::Many(listed) = places
                && let listed = codec::encode(listed)?
                && listed.len() > LISTED_BYTES_MAX
            {
                *places = Places::Uploaded(courier.blobs().put(&listed)?);
            }
        }
        Ok(question)
    }

    fn cache_key(&self, question: &Question, registry: &Registry) -> Option<Vec<u8>> {
        let Question::Points(points) = question else { return None };
        let is_repeatable = |condition: &String| {
            registry.filters.as_ref().is_some_and(|filters| filters.is_repeatable(condition))
        };
        let is_uploaded = matches!(points.area.places(), Some(Places::Uploaded(_)));
        (!is_uploaded && points.condition.iter().all(is_repeatable))
            .then(|| codec::encode(points).ok())?
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let Question::Points(points) = question else {
            return Err(Error::internal("not a question about points"));
        };
        let job = Job::new(job::Spec::new(points, context)?, context.clone())?;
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
