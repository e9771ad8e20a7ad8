//! A node's log, on stderr.

use clap::ValueEnum;
use crisol_messages::{Error, Result};
use serde::Deserialize;
use tracing::Level;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

#[derive(Clone, Copy, Default, Deserialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub(super) enum LogFormat {
    #[default]
    Text,
    /// An object to a line
    Json,
}

pub(super) fn start(level: Level, format: LogFormat) -> Result<()> {
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    // The NATS library's own logs stay off: at their finest they hold the credentials.
    let ours = Targets::new().with_target("crisol", level);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(ours))
        .map_err(Error::internal)
}
