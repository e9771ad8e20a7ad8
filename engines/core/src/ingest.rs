//! What the engines that ingest share. Each kind of dataset has one.

use crisol_messages::tables::Revision;
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Files, Ingest, Question};
use crisol_store::Intent;

use crate::Claim;

/// A core does so many tasks between commits: a few seconds, of which the commit is a small part.
const TASKS_FOR_EACH_CORE: usize = 2;

fn is_of(ingest: &Ingest, kind: DatasetKind) -> bool {
    ingest.kind == kind && ingest.table.revision != Revision::Restore
}

/// An ingest of this kind, or any `compact`, whose kind shows only once its dataset is pinned.
pub fn claim(question: &Question, kind: DatasetKind) -> Option<Claim> {
    match question {
        Question::Ingest(ingest) if is_of(ingest, kind) => {
            Some(vec![(ingest.dataset.clone(), Intent::Create)])
        }
        Question::Compact { dataset } => Some(vec![(dataset.clone(), Intent::Change)]),
        _ => None,
    }
}

/// The files of an ingest of this kind.
pub fn files(question: &mut Question, kind: DatasetKind) -> Option<&mut Files> {
    match question {
        Question::Ingest(ingest) if is_of(ingest, kind) => Some(&mut ingest.files),
        _ => None,
    }
}

/// A large ingest as several, in the order of its files. See [`crate::Engine::in_parts`].
pub fn in_parts(plan: Plan, cores: usize) -> Vec<Plan> {
    let parts = plan.units.chunks(TASKS_FOR_EACH_CORE * cores.max(1));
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
