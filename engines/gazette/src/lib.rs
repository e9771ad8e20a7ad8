//! Gazette documents: reading them, storing them, exporting them, their days, and the four reports.
//!
//! Internal to Crisol: it has no stable API.

mod acts;
mod days;
mod document;
mod export;
mod ingest;
mod read;
mod report;
mod request;

pub use days::DaysEngine;
pub use export::EXPORT_ENGINE;
pub use ingest::IngestEngine;
pub use read::{ApiError, DocumentReader, Oddity, check_document, read_summary};
pub use report::ReportEngine;
pub use request::Days;

/// A regex of our own, compiled on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($source).expect("the tests compile every built-in pattern")
        });
        &*PATTERN
    }};
}
use pattern;
