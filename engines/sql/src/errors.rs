//! Between DataFusion's errors and Crisol's.

use std::error::Error as StdError;

use crisol_messages::{Error, ErrorCode};
use datafusion::common::{DataFusionError, SchemaError};

pub(crate) fn carried(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

/// For what cannot be answered as it is written.
pub(crate) fn refusal(message: impl Into<String>, hint: impl Into<String>) -> DataFusionError {
    carried(Error::bad_request(message.into()).hint(hint.into()))
}

pub(crate) fn explained(error: DataFusionError) -> Error {
    let mut causes =
        std::iter::successors(Some(&error as &dyn StdError), |cause| (*cause).source());
    if let Some(own) = causes.find_map(|cause| cause.downcast_ref::<Error>()) {
        return own.clone();
    }
    match error.find_root() {
        // It has no type of its own, and comes wrapped in several.
        cause if cause.message().contains("spilling process has exceeded") => {
            Error::new(ErrorCode::TooLarge, "the query has spilled as much to disk as it may")
                .hint("narrow it, raise --memory, or set TMPDIR to a disk with more room")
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
                    format!("{NO_COLUMN}{}` here", field.flat_name()),
                );
                error.hint(format!(
                    "text goes in single quotes; the columns are: {:.2000}",
                    names.join(", ")
                ))
            }
            SchemaError::AmbiguousReference { .. } => Error::bad_request(cause.to_string()).hint(
                "put its table's name before the column; a subquery that compares with the outer row by < or > \
                 must be written as a join or a window",
            ),
            other => Error::bad_request(other.to_string()),
        },
        // It goes on to print the whole syntax tree.
        DataFusionError::NotImplemented(cause) => {
            let cause = cause.split(['(', '{']).next().unwrap_or_default().trim();
            let hint = match cause {
                _ if cause.contains("Outer") || cause.to_lowercase().contains("subquery") => {
                    "a join or a window can often stand for a subquery that refers to the outer row; for \
                     the items of a list, write select unnest(x) from t"
                }
                _ => "the manual's SQL page lists the operators and functions",
            };
            Error::bad_request(format!("the query uses something that is not supported: {cause:.200}")).hint(hint)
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
        DataFusionError::Plan(cause) if let Some(rest) = cause.strip_prefix("Invalid function '") => {
            let mut names = rest.split('\'').step_by(2);
            unknown_function(names.next().unwrap_or_default(), names.next())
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

const NO_COLUMN: &str = "there is no column `";

/// The name that such an error is about, without its table's.
pub(crate) fn unknown_column(error: &Error) -> Option<&str> {
    error.message.strip_prefix(NO_COLUMN)?.strip_suffix("` here")?.rsplit('.').next()
}

fn unknown_function(name: &str, nearest: Option<&str>) -> Error {
    let hint = match (name, nearest) {
        ("approx_count_distinct", _) => "write count(distinct x)".to_owned(),
        ("approx_quantile" | "reservoir_quantile", _) => "write quantile_disc(x, 0.5)".to_owned(),
        ("histogram" | "approx_top_k", _) => "write select x, count(*) … group by x".to_owned(),
        ("range" | "generate_series", _) => format!("it is a table: select * from {name}(1, 9)"),
        ("columns", _) => "name the columns, or write * exclude (a, b)".to_owned(),
        ("try", _) => {
            "write try_cast(x as TYPE), try_strptime(x, FORMAT) or a // nullif(b, 0)".to_owned()
        }
        ("weighted_avg" | "wavg", _) => "write sum(x * weight) / sum(weight)".to_owned(),
        ("struct_pack", _) => "write {'a': x, 'b': y}".to_owned(),
        _ if name.contains('.') => "write f(x) for x.f()".to_owned(),
        (_, Some(nearest)) => {
            format!("the nearest name is `{nearest}`; the manual's SQL page lists the functions")
        }
        (_, None) => "the manual's SQL page lists the functions".to_owned(),
    };
    Error::bad_request(format!("there is no function `{name}`")).hint(hint)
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
