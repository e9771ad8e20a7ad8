//! `crisol backup` and `crisol restore`. They run here even for a cluster, since the backup's folder
//! or keys are here.

mod attachment;
mod queries;
mod users;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use clap::Args;
use crisol_backup::{Job, Report, Restore, SaveOptions, Status, save};
use crisol_messages::{DatasetName, Error, Result, RowKind};
use crisol_store::Store;

use self::attachment::Attachment;
use self::queries::Queries;
use self::users::ConsoleUsers;
use crate::exit::exit_of;
use crate::output::print_table;
use crate::place::Place;
use crate::{Exit, Global, ProgressBar, Session};

/// Copy everything to a folder or a bucket; a second time, only what is new
#[derive(Args)]
#[command(after_help = "\
Examples:
  crisol backup /mnt/disk/crisol
  crisol backup s3://archive/crisol boe

Everything is every dataset, with standing searches, continuous queries and the console's users.")]
pub(super) struct BackupArgs {
    /// A folder or s3://BUCKET/PREFIX that is new, empty or an earlier backup
    destination: PathBuf,
    /// Only these datasets
    #[arg(value_name = "DATASET", value_delimiter = ',')]
    datasets: Vec<DatasetName>,
    /// Also read what the backup has already, and copy again whatever is damaged
    #[arg(long)]
    verify: bool,
    /// Delete from the backup the datasets that have been dropped
    #[arg(long, conflicts_with = "datasets")]
    prune: bool,
    /// Go on even if the backup has a later state of a dataset, or another of its name
    #[arg(long)]
    replace: bool,
}

/// Bring back what `crisol backup` copied, checking every hash
#[derive(Args)]
#[command(after_help = "\
Examples:
  crisol restore /mnt/disk/crisol
  crisol restore s3://archive/crisol boe --server nats://lab1:4222")]
pub(super) struct RestoreArgs {
    /// The backup's folder, or s3://BUCKET/PREFIX
    source: PathBuf,
    /// Only these datasets
    #[arg(value_name = "DATASET", value_delimiter = ',')]
    datasets: Vec<DatasetName>,
    /// Overwrite datasets, standing searches, queries and users that differ from the backup's
    #[arg(long)]
    replace: bool,
}

fn run(
    place: &Place,
    names: &[DatasetName],
    may_replace: bool,
    global: &Global,
    work: impl FnOnce(Job, [&dyn Attachment; 2]) -> Result<Report>,
) -> Result<Exit> {
    let session = global.server().map(|_| Session::open(global)).transpose()?;
    let store = open_store(session.as_ref(), global)?;
    let bar = Mutex::new(ProgressBar::of(RowKind::Other));
    let on_progress =
        |progress| bar.lock().unwrap_or_else(PoisonError::into_inner).update(progress);
    // Half of them wait for a disk or a network.
    let threads = (2 * global.topology().cores.get() as usize).min(16);
    let backup = place.objects();
    let job = Job {
        store: &store,
        backup: backup.as_ref(),
        names,
        may_replace,
        threads,
        on_progress: &on_progress,
    };
    let answer = work(job, [&ConsoleUsers(global), &Queries(session.as_ref())])?.into_answer();
    drop(bar);
    print_table(&answer, global.format).map(|()| exit_of(&answer))
}

fn open_store(cluster: Option<&Session>, global: &Global) -> Result<Arc<Store>> {
    match cluster {
        #[cfg(feature = "cluster")]
        Some(session) => {
            session.client()?.cancel_when_stopped(crate::output::print_interruption)?;
            session.block_on(session.client()?.store())
        }
        _ => global.store(None).map(Arc::new),
    }
}

pub(super) fn backup(arguments: BackupArgs, global: Global) -> Result<Exit> {
    let BackupArgs { destination, datasets, verify, prune, replace } = arguments;
    run(&Place::parse(&destination)?, &datasets, replace, &global, |job, attachments| {
        let mut files = Vec::new();
        for attachment in attachments.iter().filter(|_| job.names.is_empty()) {
            files.extend(attachment.saved()?.map(|json| (attachment.name(), json)));
        }
        save(job, SaveOptions { prunes: prune, verifies: verify }, files)
    })
}

pub(super) fn restore(arguments: RestoreArgs, global: Global) -> Result<Exit> {
    let RestoreArgs { source, datasets, replace } = arguments;
    run(&Place::parse(&source)?, &datasets, replace, &global, |job, attachments| {
        let mut restore = Restore::plan(job)?;
        let (mut conflicts, mut attached) = (restore.conflicts(), Vec::new());
        for attachment in attachments {
            let Some(saved) = restore.attachment(attachment.name())? else { continue };
            let items = attachment.compare(&saved)?;
            let others = items.iter().filter(|(_, status)| *status == Status::Replaced);
            conflicts.extend(others.map(|(name, _)| format!("the {} `{name}`", attachment.item())));
            attached.push((attachment, saved, items));
        }
        if !conflicts.is_empty() && !replace {
            let message = format!(
                "nothing was restored, since that would overwrite {}",
                conflicts.join(", ")
            );
            return Err(Error::bad_request(message)
                .hint("add --replace, name other datasets, or restore into another --data"));
        }
        let mut report = restore.run(&(global.registry)())?;
        for (attachment, saved, items) in attached {
            attachment.restore(&saved, &mut report)?;
            items
                .iter()
                .for_each(|(name, status)| report.add(name, attachment.item(), *status, &[]));
        }
        Ok(report)
    })
}
