//! Gazette documents: reading them, storing them, exporting them, showing one, their days, and the
//! reports.
//!
//! Internal to Crisol: it has no stable API.

mod act;
mod batch;
mod days;
mod export;
mod ingest;
mod read;
mod report;
mod request;
mod show;
mod stored_rows;

pub use days::DaysEngine;
pub use export::EXPORT_ENGINE;
pub use ingest::IngestEngine;
pub use read::DocumentReader;
pub use report::ReportEngine;
pub use request::{Days, Show};
pub use show::ShowEngine;
