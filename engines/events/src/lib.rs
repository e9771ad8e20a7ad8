//! Windows event logs: reading them, storing them, and checking them against Sigma rules.
//!
//! Internal to Crisol: it has no stable API.

mod alerts;
mod around;
mod checker;
mod copies;
mod detect;
mod duplicates;
mod event;
mod export;
mod fields;
mod ingest;
mod level;
mod matcher;
mod read;
mod request;
mod rules;
mod segments;
mod watch;

pub use alerts::{AlertReader, AlertsEngine};
pub use around::AroundEngine;
pub use detect::DetectEngine;
pub use export::{EXPORT_ENGINE, RESTORE_ENGINE};
pub use ingest::IngestEngine;
pub use level::Level;
pub use read::{EXTENSIONS, EventReader};
pub use request::{ALERTS_DATASET, Alerts, Rules, Stamp, Turn, Watch};
pub use rules::{
    RULE_EXTENSIONS, is_named_after, is_named_after_a_known_log, pack as pack_rules,
    read_rule_files,
};
pub use watch::WatchEngine;
pub use watch::record::OUTDATED_FILES;
