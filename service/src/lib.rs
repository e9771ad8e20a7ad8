//! The one service behind every door. It takes a caller and a question, and holds every rule about
//! roles, limits, deadlines and pages. It knows no transport.

mod caller;
mod embedded;
mod jobs;
mod local;
mod next_commit;
mod pages;
pub mod requests;
mod service;
mod signal;

pub use caller::Caller;
pub use embedded::{Embedded, Topology, no_cluster};
pub use jobs::RunningJobs;
pub use local::{Environment, Limits, LocalService};
pub use pages::{PART_MARK, PageFormat, PageStore};
pub use service::{OnProgress, Reply, Service};
pub use signal::stop_signal;
