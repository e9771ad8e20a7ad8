//! Watching a node's disk. While it is full or failing the node's info says so, and the node gets
//! only the work that no other can take.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crisol_actors::DiskFaults;
use crisol_messages::Error;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};

use crate::members::Directory;

const PROBE_EVERY: Duration = Duration::from_secs(1);
const PROBE_BYTES: usize = 64 << 10;
/// A disk that takes longer over a probe has hung.
const PROBE_MAX: Duration = Duration::from_secs(20);
/// A probe can fit where a segment does not, so after its work has failed a node rests for this
/// long. That is more than housekeeping waits to try again, so a fault that lasts shows throughout.
const REST_MIN: Duration = Duration::from_secs(8);
const REST_MAX: Duration = Duration::from_secs(64);

/// When a node whose work has failed may try again.
struct Rest {
    length: Duration,
    ends: Option<Instant>,
}

impl Rest {
    /// It is twice as long if the node has only just come back.
    fn start(&mut self, now: Instant) {
        self.length = match self.ends {
            Some(ends) if now < ends => self.length,
            Some(ends) if now < ends + REST_MAX => (2 * self.length).min(REST_MAX),
            _ => REST_MIN,
        };
        self.ends = Some(now + self.length);
    }

    fn is_over(&self, now: Instant) -> bool {
        self.ends.is_none_or(|ends| now >= ends)
    }
}

/// What is wrong with the folder's disk, if anything. Only a node that has had a fault syncs, since
/// that would keep every disk busy.
pub(crate) fn probe(folder: &Path, syncs: bool) -> Option<String> {
    let write = || -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::tempfile_in(folder)?;
        file.write_all(&[1; PROBE_BYTES])?;
        if syncs { file.sync_data() } else { Ok(()) }
    };
    write().err().map(|cause| Error::io("write to", folder, &cause).message)
}

pub(crate) fn watch(disk: &DiskFaults, directory: Arc<Directory>) {
    let (folder, mut faults) = (Arc::<Path>::from(disk.folder()), disk.subscribe());
    tokio::spawn(async move {
        let mut rest = Rest { length: REST_MIN, ends: None };
        loop {
            tokio::select! {
                Ok(()) = faults.changed() => {
                    rest.start(Instant::now());
                    let fault = faults.borrow_and_update().clone().map(|error| error.message);
                    report(&directory, fault).await;
                }
                () = sleep(PROBE_EVERY) => {
                    let (folder, syncs) = (folder.clone(), directory.has_disk_fault());
                    let mut probing = spawn_blocking(move || probe(&folder, syncs));
                    match timeout(PROBE_MAX, &mut probing).await {
                        Ok(Ok(None)) if !rest.is_over(Instant::now()) => {}
                        Ok(fault) => report(&directory, fault.unwrap_or_default()).await,
                        Err(_) => {
                            report(&directory, Some("its disk does not answer".to_owned())).await;
                            let _ = probing.await;
                        }
                    }
                }
            }
        }
    });
}

/// The first fault stays in the node's info, since each change of that is news to every node.
async fn report(directory: &Directory, fault: Option<String>) {
    match (&fault, directory.has_disk_fault()) {
        (Some(cause), false) => tracing::error!(?cause, "disk is failing, so work goes to others"),
        (None, true) => tracing::info!("disk works again"),
        _ => return,
    }
    directory.change(|info| info.disk_fault = fault).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rest_grows_while_the_node_fails_on_each_return() {
        let (mut rest, start) = (Rest { length: REST_MIN, ends: None }, Instant::now());
        let lengths = [0, 5, 14, 31, 64, 130, 1000].map(|second| {
            rest.start(start + Duration::from_secs(second));
            rest.length.as_secs()
        });
        assert_eq!(lengths, [8, 8, 16, 32, 64, 64, 8]);
        let is_over = |second| rest.is_over(start + Duration::from_secs(second));
        assert_eq!([1007, 1008].map(is_over), [false, true]);
    }
}
