//! Gazette documents: reading them, storing them, exporting them, their days, and the four reports.
//!
//! Internal to Crisol: it has no stable API.

mod batch;
mod days;
mod export;
mod ingest;
mod read;
mod report;
mod request;

pub use days::DaysEngine;
pub use export::EXPORT_ENGINE;
pub use ingest::IngestEngine;
pub use read::DocumentReader;
pub use report::ReportEngine;
pub use request::Days;
