//! All that knows S3: a bucket's address and keys, its requests, and its errors.
//!
//! Internal to Crisol: it has no stable API.

mod conditional;
mod connection;
mod failure;
mod requests;
mod settings;

pub use connection::S3Bucket;
