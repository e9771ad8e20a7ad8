//! Backups of a store's datasets, and of whatever else is attached to them, in a folder or a bucket.
//! `ARCHITECTURE.md` describes the format.
//!
//! Internal to Crisol: it has no stable API.

mod record;
mod report;
mod restore;
mod save;

pub use report::{Job, Report, Status};
pub use restore::Restore;
pub use save::{SaveOptions, save};
