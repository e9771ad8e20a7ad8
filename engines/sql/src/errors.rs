//! Between DataFusion's errors and Crisol's.

use std::error::Error as StdError;

use crisol_messages::{Error, ErrorCode};
use datafusion::common::{DataFusionError, SchemaError};

pub(crate) fn carried(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

pub(crate) fn explained(error: DataFusionError) -> Error {
    let mut causes =
        std::iter::successors(Some(&error as &dyn StdError), |cause| (*cause).source());
    if let Some(own) = causes.find_map(|cause| cause.downcast_ref::<Error>()) {
        return own.clone();
    }
    match error.find_root() {
        DataFusionError::ResourcesExhausted(cause) if cause.contains("disk space") => {
            Error::new(ErrorCode::Io, "the query has spilled as much to disk as it may")
                .hint("narrow it")
        }
        DataFusionError::ResourcesExhausted(_) => out_of_memory(),
        DataFusionError::IoError(cause) => Error::io("spill to", &std::env::temp_dir(), cause)
            .hint("set TMPDIR to a folder with room"),
        DataFusionError::ExecutionJoin(cause) => Error::internal(cause),
        DataFusionError::SchemaError(cause, _) => match cause.as_ref() {
            SchemaError::FieldNotFound { field, valid_fields } => {
                let mut names =
                    Vec::from_iter(valid_fields.iter().map(|field| field.name.as_str()));
                names.sort_unstable();
                names.dedup();
                let error = Error::new(
                    ErrorCode::UnknownColumn,
                    format!("there is no column `{}` here", field.flat_name()),
                );
                error.hint(format!(
                    "text goes in single quotes; the columns are: {:.2000}",
                    names.join(", ")
                ))
            }
            other => Error::bad_request(other.to_string()),
        },
        // It goes on to print the whole syntax tree.
        DataFusionError::NotImplemented(cause) => {
            let cause = cause.split(['(', '{']).next().unwrap_or_default().trim();
            Error::bad_request(format!(
                "the query uses something that is not supported: {cause:.200}"
            ))
            .hint("a join or a window can often stand for a subquery that refers to the outer row")
        }
        DataFusionError::Plan(cause) if cause.starts_with("Projections require unique") => {
            Error::bad_request("the query selects one column twice").hint(
                "give one an alias with AS; after two outer joins with USING, name the columns instead of *",
            )
        }
        DataFusionError::Plan(cause) if let Some((name, types)) = mistyped_call(cause) => {
            Error::bad_request(format!("`{name}` does not take ({types})"))
                .hint("cast its arguments; `crisol describe` gives each column's type")
        }
        DataFusionError::SQL(cause, _) => unreadable(cause),
        other => {
            let message = other.message();
            // What follows lists every signature of a function, or asks for a report to DataFusion.
            let message = message.split(
                ["\n\tCandidate", "\nThis issue was"]
                    .into_iter()
                    .find(|end| message.contains(end))
                    .unwrap_or("\0"),
            );
            let message = Vec::from_iter(message.take(1).flat_map(str::split_whitespace)).join(" ");
            Error::bad_request(format!("the query cannot be answered: {message:.2000}"))
        }
    }
}

/// The function and the types that it was given, out of a line for each signature that it has.
fn mistyped_call(cause: &str) -> Option<(&str, String)> {
    let call = cause.split_once("name and argument types '")?.1.split_once(")'")?.0;
    let (name, types) = call.split_once('(')?;
    Some((name, types.replace("Utf8View", "text").replace("Utf8", "text")))
}

pub(crate) fn unreadable(cause: impl ToString) -> Error {
    let cause = cause.to_string();
    if cause.contains("recursion limit") {
        return Error::new(ErrorCode::TooLarge, "the query is nested too deep, past the limit")
            .hint("name some of its parts with WITH");
    }
    Error::bad_request(format!(
        "the query cannot be read: {:.500}",
        cause.trim_start_matches("sql parser error: ")
    ))
    .hint("a name with spaces or signs goes in double quotes, and text or a path in single ones")
}

const OUT_OF_MEMORY: &str =
    "the query needs more memory than it may use, in a step that cannot spill to disk";

pub(crate) fn out_of_memory() -> Error {
    Error::new(ErrorCode::TooLarge, OUT_OF_MEMORY).hint(
        "raise --memory, free some, or narrow the query; a median, a list or a window holds all the \
         values of its group",
    )
}

pub(crate) fn is_out_of_memory(error: &Error) -> bool {
    error.message == OUT_OF_MEMORY
}
