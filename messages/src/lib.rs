//! What crosses a wire: questions, answers, and the work that actors hand each other.
//!
//! Internal to Crisol, like every crate of the workspace: it has no stable API.

mod answer;
pub mod api;
pub mod codec;
pub mod crawl;
pub mod effort;
mod error;
pub mod events;
mod ids;
pub mod json;
pub mod layout;
mod payload;
mod period;
pub mod points;
mod question;
pub mod schedule;
pub mod streams;
pub mod tables;
pub mod terminal;
pub mod trial;
mod value;
pub mod work;

pub use answer::{Answer, Changes, Chunk, Highlight, Refusal, RowSet, Section, Stats, Warning};
pub use error::{Error, ErrorCode, Fault, Result};
pub use ids::{BlobId, DatasetName, GroupId, JobId, NodeId};
pub use payload::Payload;
pub use period::{Period, parse_delay_ms, parse_duration, parse_instant, today};
pub use question::{
    DatasetKind, Days, Files, Ingest, Listing, MatchOptions, Question, Reading, Report, ReportKind,
    Scope, Search, Source,
};
pub use tables::parse_size;
pub use value::{Column, ColumnType, Float, Row, Value};
