//! The request for SQL.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::{is_default, read};
use super::spelling::Typed;
use super::{Body, Request, Terms};
use crate::tables::Sql;
use crate::{Error, JobId, Question, Result, parse_duration, parse_size};

body! {
    /// Answer a query over the datasets. It can read nothing else, and writes nothing.
    SqlBody {
        query: String,
    } optional {
        /// Say what would run where, and run nothing.
        #[serde(default, skip_serializing_if = "is_default")]
        explain: bool,
        /// The most that it may use on each node: bytes, or such as `512MiB`.
        #[serde(skip_serializing_if = "Option::is_none")]
        memory: Option<Typed>,
    }
}

impl SqlBody {
    pub(super) fn of(Sql { query, explain, memory_bytes, .. }: Sql, terms: &Terms) -> Self {
        Self { explain, memory: memory_bytes.map(Typed::of), ..Self::new(query, terms) }
    }
}

asks!(SqlBody, "crisol.ask.sql", |SqlBody { query, explain, memory, limit, .. }| {
    let memory_bytes = read("memory", &memory, parse_size)?;
    Request::Run(Question::Sql(Sql { query, explain, memory_bytes, limit, files: Vec::new() }))
});
