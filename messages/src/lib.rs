//! What crosses a wire: questions, answers, and the work that actors hand each other.
//!
//! Internal to Crisol, like every crate of the workspace: it has no stable API.

mod answer;
pub mod codec;
pub mod crawl;
pub mod effort;
mod endpoint;
mod error;
pub mod events;
mod ids;
pub mod json;
pub mod json_reader;
mod kind;
mod object;
mod options;
mod payload;
mod period;
pub mod points;
mod question;
pub mod reading;
pub mod replies;
pub mod schedule;
mod scope;
mod secret;
mod source;
pub mod spelling;
pub mod streams;
pub mod tables;
pub mod terminal;
mod value;
pub mod work;

pub use answer::{Answer, Changes, Chunk, Highlight, Refusal, RowSet, Section, Stats, Warning};
pub use endpoint::{CommandLine, Endpoint};
pub use error::{Error, ErrorCode, Fault, Result};
pub use ids::{BlobId, DatasetName, GroupId, JobId, NodeId};
pub use kind::DatasetKind;
pub use options::JobOptions;
pub use payload::Payload;
pub use period::{Period, parse_delay_ms, parse_duration, parse_instant};
pub use question::{CallerRole, Handler, Question, Request, RequestType, RowKind};
pub use reading::Reading;
pub use scope::{Bound, Filters, Listing, Scope, time_of_day};
pub use secret::Secret;
pub use source::Source;
pub use tables::parse_size;
pub use value::{Column, ColumnType, Float, Row, Value};
