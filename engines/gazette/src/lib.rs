//! Gazette documents: reading them, storing them, exporting them, and the four reports.
//!
//! Internal to Crisol: it has no stable API.

mod acts;
mod document;
mod export;
mod ingest;
mod read;
mod report;

pub use export::ExportEngine;
pub use ingest::IngestEngine;
pub use read::DocumentReader;
pub use report::ReportEngine;
