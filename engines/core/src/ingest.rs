//! Telling apart the engines that ingest, of which each kind of dataset has one.

use crisol_messages::{DatasetKind, Files, Question};
use crisol_store::Intent;

use crate::Claim;

/// An ingest of this kind, or any `compact`, whose kind shows only once its dataset is pinned.
pub fn claim(question: &Question, kind: DatasetKind) -> Option<Claim> {
    match question {
        Question::Ingest(ingest) if ingest.kind == kind => {
            Some(vec![(ingest.dataset.clone(), Intent::Create)])
        }
        Question::Compact { dataset } => Some(vec![(dataset.clone(), Intent::Change)]),
        _ => None,
    }
}

/// The files of an ingest of this kind.
pub fn files(question: &mut Question, kind: DatasetKind) -> Option<&mut Files> {
    match question {
        Question::Ingest(ingest) if ingest.kind == kind => Some(&mut ingest.files),
        _ => None,
    }
}
