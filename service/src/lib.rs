//! The one service behind every door. It takes a caller and a question, and holds every rule about
//! roles, limits, deadlines and pages. It knows no transport.

mod caller;
mod embedded;
mod jobs;
mod local;
mod next_commit;
mod pages;
mod public;
pub mod requests;
mod service;
mod signal;

pub use caller::Caller;
pub use embedded::{Embedded, Topology, Workload, no_cluster};
pub use jobs::{RunningJobs, cancelled, job_table};
pub use local::{Environment, Limits, LocalService};
pub use pages::{PART_MARK, PageFormat, PageStore, first_page, next_page};
pub use public::PublicService;
pub use service::{OnProgress, Reply, Service, ask_until_dropped};
pub use signal::stop_signal;
