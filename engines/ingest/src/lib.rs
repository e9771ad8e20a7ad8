//! What the engines that ingest share. Each kind of dataset has one.

pub mod commit;
pub mod compaction;
mod request;
pub mod sources;

use crisol_core::Claim;
use crisol_messages::work::Plan;
use crisol_messages::{BlobId, DatasetKind, Question, Result};
use crisol_store::Intent;

pub use self::request::{Compact, Files, Ingest, Revision, TableOptions};

/// A core does so many tasks before the first commit, and between the later ones. That is a few seconds.
/// Each commit leaves the cores waiting for the slowest task, so the later ones are further apart.
const FIRST_TASKS_FOR_EACH_CORE: usize = 2;
const TASKS_FOR_EACH_CORE: usize = 5;

/// The request, if it is an ingest of this kind that reads its files anew.
fn of_kind(question: &Question, kind: DatasetKind) -> Option<&Ingest> {
    let is_wanted = |it: &&Ingest| it.kind == kind && it.table.revision != Revision::Restore;
    question.get().filter(is_wanted)
}

/// An ingest of this kind, or any `compact`, whose kind shows only once its dataset is pinned.
pub fn claim(question: &Question, kind: DatasetKind) -> Option<Claim> {
    match question.get() {
        Some(Compact { dataset }) => Some(vec![(dataset.clone(), Intent::Change)]),
        None => Some(vec![(of_kind(question, kind)?.dataset.clone(), Intent::Create)]),
    }
}

/// Has `upload` send the files of an ingest of this kind. Any other question comes back as it is.
pub fn send_files(
    question: Question,
    kind: DatasetKind,
    upload: impl FnOnce(&Files) -> Result<BlobId>,
) -> Result<Question> {
    of_kind(&question, kind)
        .map_or(Ok(question.clone()), |ingest| Ok(ingest.uploaded_as(upload(&ingest.files)?)))
}

/// A large ingest as several, in the order of its files. See [`crisol_core::Engine::in_parts`].
pub fn in_parts(plan: Plan, cores: usize) -> Vec<Plan> {
    let first_tasks = (FIRST_TASKS_FOR_EACH_CORE * cores.max(1)).min(plan.units.len());
    let (first, rest) = plan.units.split_at(first_tasks);
    let later = rest.chunks(TASKS_FOR_EACH_CORE * cores.max(1));
    let parts = Vec::from_iter([first].into_iter().chain(later));
    let count = parts.len();
    if count <= 1 {
        return vec![plan];
    }
    let part = |(number, units): (usize, &[_])| Plan {
        step: plan.step.clone(),
        units: units.to_vec(),
        activity: format!("{}, part {number} of {count}", plan.activity),
    };
    (1..).zip(parts).map(part).collect()
}
