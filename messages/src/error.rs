use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong and where, and what the user can do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub code: ErrorCode,
    pub message: String,
    pub hint: Option<String>,
}

/// Programs match on these names: add, never rename.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    BadRequest,
    BadPattern,
    BadInput,
    UnknownDataset,
    UnknownColumn,
    UnknownDocument,
    TooLarge,
    NewerFormat,
    Damaged,
    #[schemars(skip)]
    DamagedIndex,
    /// A node's copy of a segment, which the next attempt fetches anew.
    #[schemars(skip)]
    DamagedCopy,
    Conflict,
    Busy,
    Unavailable,
    Io,
    Internal,
    UnknownJob,
    Expired,
    Denied,
    Cancelled,
    Timeout,
    /// Days that a crawl was asked for lack documents.
    Incomplete,
    /// `Io` on one node of a cluster, where another may do better.
    #[schemars(skip)]
    NodeDisk,
    /// The message names a Cargo feature that this build lacks.
    #[schemars(skip)]
    LeftOut,
}

/// Whose fault an error is, which decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The question or its input: asking again cannot help.
    User,
    /// The disk, the machine or Crisol itself.
    System,
}

impl ErrorCode {
    pub fn fault(self) -> Fault {
        match self {
            Self::BadRequest
            | Self::BadPattern
            | Self::BadInput
            | Self::UnknownDataset
            | Self::UnknownColumn
            | Self::UnknownDocument
            | Self::UnknownJob
            | Self::TooLarge
            | Self::LeftOut
            | Self::NewerFormat => Fault::User,
            Self::Damaged
            | Self::DamagedIndex
            | Self::DamagedCopy
            | Self::Conflict
            | Self::Busy
            | Self::Unavailable
            | Self::Io
            | Self::NodeDisk
            | Self::Expired
            | Self::Denied
            | Self::Cancelled
            | Self::Timeout
            | Self::Incomplete
            | Self::Internal => Fault::System,
        }
    }
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::BadRequest, message)
    }

    pub fn bad_input(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::BadInput, message)
    }

    /// Something that another attempt may find mended.
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Unavailable, message)
    }

    pub fn left_out(feature: &str) -> Self {
        Self::new(ErrorCode::LeftOut, feature)
    }

    /// A bug in Crisol.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(ErrorCode::Internal, format!("internal error: {cause}"))
    }

    /// `action` completes "cannot …", as in "read" or "create".
    pub fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let error =
            Self::new(ErrorCode::Io, format!("cannot {action} {}: {cause}", path.display()));
        match cause.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => {
                error.hint("free some space and run the command again")
            }
            _ => error,
        }
    }
}

/// The message and its hint on one line.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}; {hint}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
