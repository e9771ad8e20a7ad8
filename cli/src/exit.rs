//! The exit codes. Programs rely on them.

use crisol_messages::{Answer, Fault};

#[derive(Clone, Copy)]
pub enum Exit {
    Done = 0,
    NoMatch = 1,
    BadInput = 2,
    Unfinished = 3,
}

impl From<Fault> for Exit {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::User => Self::BadInput,
            Fault::System => Self::Unfinished,
        }
    }
}

pub(crate) fn exit_of(answer: &Answer) -> Exit {
    match &answer.failure {
        Some(failure) => failure.code.fault().into(),
        None if !answer.refused.is_empty() => Exit::BadInput,
        None => Exit::Done,
    }
}
