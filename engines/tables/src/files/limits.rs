//! The limits on a file of a table, and the errors that refuse a file.

use crisol_messages::Error;

pub(crate) const COLUMNS_MAX: usize = 2000;
pub(super) const ROW_BYTES_MAX: usize = 64 << 20;

/// Such an error refuses one file. Any other ends the ingest.
pub(crate) fn is_of_the_file(error: &Error) -> bool {
    error.code == crisol_messages::ErrorCode::BadInput
}

pub(super) fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::bad_input(format!("cannot read it: {cause}"))
}

pub(super) fn garbled(cause: impl std::fmt::Display) -> Error {
    Error::bad_request(format!("the upload cannot be read: {cause}"))
        .hint("send it with `crisol ingest`")
}

pub(super) fn too_many_columns() -> Error {
    Error::bad_input(format!("it has over {COLUMNS_MAX} columns, which is the limit"))
        .hint("split it, or turn columns into rows")
}
