//! What might help a query, in words and as data.

use crisol_messages::ColumnType::Text;
use crisol_messages::{Answer, Column, Section, Warning};

pub(super) struct Hint {
    pub(super) warning: Warning,
    /// The words or the number that it is about, each with a query to try instead, if there is one.
    pub(super) advice: Vec<(String, Option<String>)>,
}

impl Hint {
    pub(super) fn new(warning: Warning, subject: impl ToString, query: Option<String>) -> Self {
        Self { warning, advice: vec![(subject.to_string(), query)] }
    }
}

/// Adds each as a warning, and as rows of the section `hints`.
pub(super) fn add(answer: &mut Answer, hints: Vec<Hint>) {
    let mut rows = Vec::new();
    for Hint { warning, advice } in hints {
        rows.extend(advice.into_iter().map(|(subject, query)| {
            vec![warning.code.as_str().into(), subject.into(), query.into()]
        }));
        answer.warnings.push(warning);
    }
    if !rows.is_empty() {
        let columns = Column::list(&[("code", Text), ("subject", Text), ("query", Text)]);
        answer.sections.push(Section { name: "hints".to_owned(), columns, rows });
    }
}
