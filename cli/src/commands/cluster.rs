//! `crisol cache` and `crisol jobs`, each of which stands for several requests.

use clap::{Args, Subcommand};
use crisol_messages::Result;
use crisol_service::requests::{CancelJob, ListJobs, PurgeCache};

use crate::{Exit, Global, Session};

/// Manage the answers that are kept for repeated questions
#[derive(Subcommand)]
#[command(after_help = "Example:\n  crisol cache purge 30")]
pub(super) enum CacheAction {
    Purge(PurgeCache),
}

pub(super) fn cache(CacheAction::Purge(purge): CacheAction, global: Global) -> Result<Exit> {
    Session::open(&global)?.ask_and_print(purge.into())
}

/// List the jobs that a cluster is running, or cancel one
#[derive(Args)]
#[command(after_help = "Examples:\n  crisol jobs\n  crisol jobs cancel 01JFX3T0Q8ZK4W5M6N7P8R9S0V")]
pub(super) struct JobsArgs {
    #[command(subcommand)]
    action: Option<JobsAction>,
}

#[derive(Subcommand)]
enum JobsAction {
    Cancel(CancelJob),
}

pub(super) fn jobs(JobsArgs { action }: JobsArgs, global: Global) -> Result<Exit> {
    Session::open(&global)?.ask_and_print(match action {
        Some(JobsAction::Cancel(cancel)) => cancel.into(),
        None => ListJobs {}.into(),
    })
}
