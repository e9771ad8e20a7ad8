//! The requests for SQL, and for laying out a table.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::{is_default, read};
use super::spelling::{Several, Typed};
use super::{Body, Request, Terms};
use crate::layout::{ClusterRows, Method};
use crate::tables::Sql;
use crate::{DatasetName, Error, JobId, Question, Result, parse_duration, parse_size};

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

body! {
    /// Lay a table's similar rows side by side, and add a column with each row's cluster.
    ClusterRowsBody {
        dataset: DatasetName,
    } optional {
        #[serde(default)]
        method: Method,
        /// The columns to go by. Otherwise all that can be ordered.
        #[serde(skip_serializing_if = "Option::is_none")]
        columns: Option<Several>,
        /// The name of the new column, if not `cluster`.
        #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        /// Picks the sample, and the network's first weights.
        #[serde(default, skip_serializing_if = "is_default")]
        seed: u64,
        /// Remove the clusters' column, and put the rows back in the order that an ingest gives them.
        #[serde(default, skip_serializing_if = "is_default")]
        undo: bool,
    }
}

impl ClusterRowsBody {
    pub(super) fn of(asked: ClusterRows, terms: &Terms) -> Self {
        let ClusterRows { dataset, method, columns, name, seed, undo } = asked;
        Self {
            method,
            columns: Several::of(columns),
            name,
            seed,
            undo,
            ..Self::new(dataset, terms)
        }
    }
}

asks!(ClusterRowsBody, "crisol.admin.cluster_rows", |body| {
    let ClusterRowsBody { dataset, method, columns, name, seed, undo, .. } = body;
    let columns = Several::items(columns);
    Request::Run(Question::ClusterRows(ClusterRows { dataset, method, columns, name, seed, undo }))
});
