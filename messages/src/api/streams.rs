//! The requests about continuous queries.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::{is_default, read};
use super::spelling::Typed;
use super::{Body, LARGE_REQUEST_BYTES_MAX, Request, Terms};
use crate::streams::{Addition, Definition, StreamRequest, check_name};
use crate::{BlobId, Error, JobId, Result, parse_delay_ms, parse_duration, parse_size};

body! {
    /// List the continuous queries, and how each stands.
    StreamsBody {}
}

body! {
    /// Keep a continuous query running.
    StreamAddBody {
        name: String,
        /// In RSP-QL or C-SPARQL.
        query: String,
    } optional {
        /// Background data, in Turtle.
        #[serde(rename = "static", skip_serializing_if = "Option::is_none")]
        background: Option<String>,
        /// For the `crisol` command, which sends the background data ahead.
        #[serde(skip_serializing_if = "Option::is_none")]
        upload: Option<u64>,
        /// How long a window waits for events that are out of order: seconds, or such as `500ms`.
        #[serde(skip_serializing_if = "Option::is_none")]
        lateness: Option<Typed>,
        /// How many engines share each window.
        #[serde(skip_serializing_if = "Option::is_none")]
        engines: Option<u32>,
        /// The most that open windows may hold: bytes, or such as `512MiB`.
        #[serde(skip_serializing_if = "Option::is_none")]
        memory: Option<Typed>,
        /// The most that each of its streams keeps, past which producers must wait.
        #[serde(skip_serializing_if = "Option::is_none")]
        buffer: Option<Typed>,
    }
}

body! {
    /// End a continuous query, and forget its results.
    StreamRemoveBody {
        name: String,
    }
}

pub(super) fn encode(request: StreamRequest, terms: &Terms) -> Result<(&'static str, Vec<u8>)> {
    match request {
        StreamRequest::List => StreamsBody::new(terms).encode(),
        StreamRequest::Remove(name) => StreamRemoveBody::new(name, terms).encode(),
        StreamRequest::Add(Addition { name, definition, background, buffer_bytes }) => {
            StreamAddBody {
                background: definition.background,
                upload: background.map(|blob| blob.0),
                lateness: Some(Typed::of(format_args!("{}ms", definition.lateness_ms))),
                engines: definition.engines,
                memory: definition.memory_bytes.map(Typed::of),
                buffer: buffer_bytes.map(Typed::of),
                ..StreamAddBody::new(name, definition.query, terms)
            }
            .encode()
        }
    }
}

asks!(StreamsBody, "crisol.ask.streams", |_| Request::Stream(StreamRequest::List));

asks!(StreamRemoveBody, "crisol.admin.stream_remove", |StreamRemoveBody { name, .. }| {
    Request::Stream(StreamRequest::Remove(name))
});

asks!(StreamAddBody, "crisol.admin.stream_add", up to LARGE_REQUEST_BYTES_MAX, |body| {
    check_name(&body.name)?;
    let definition = Definition {
        query: body.query,
        background: body.background,
        lateness_ms: read("lateness", &body.lateness, parse_delay_ms)?.unwrap_or(0),
        engines: body.engines,
        memory_bytes: read("memory", &body.memory, parse_size)?,
    };
    let (background, buffer_bytes) =
        (body.upload.map(BlobId), read("buffer", &body.buffer, parse_size)?);
    Request::Stream(StreamRequest::Add(Addition { name: body.name, definition, background, buffer_bytes }))
});
