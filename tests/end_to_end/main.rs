//! The real binary, as a user runs it. One test program, because linking is slow.

#![allow(clippy::unwrap_used)]

mod bad_input;
mod cluster;
mod crashes;
mod damage;
mod datasets;
mod harness;
mod manual;
mod output;
mod questions;
mod real_documents;
mod stored_formats;
