//! What a process does for its bucket beside its jobs: leases, collection, and the care of its copies.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crisol_messages::{Error, Result};

use super::Mirror;
use super::bucket_sweep::{LEASES, grace};
use super::sweep::Lease;
use crate::remote::{Remote, partial_path};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const RENEWALS_IN_A_GRACE: u32 = 6;

/// Dropping it does what is due at the end of a command.
pub(crate) struct Upkeep {
    mirror: Arc<Mirror>,
    remote: Arc<Remote>,
    _stops: [mpsc::Sender<()>; 2],
}

/// Runs `step` on a thread of its own after each pause, until the sender is dropped.
fn repeat(pause: Duration, mut step: impl FnMut() + Send + 'static) -> mpsc::Sender<()> {
    let (sender, stop) = mpsc::channel();
    thread::spawn(move || {
        while stop.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            step();
        }
    });
    sender
}

fn warn(task: &str, done: Result<()>) {
    if let Err(cause) = done {
        tracing::warn!(task, cause = ?cause.message, "upkeep of the bucket failed");
    }
}

impl Upkeep {
    /// `None` for a mirror of no bucket.
    pub(crate) fn start(
        mirror: &Arc<Mirror>,
        leases: impl Fn() -> BTreeSet<Lease> + Clone + Send + 'static,
    ) -> Option<Self> {
        let remote = mirror.remote.clone()?;
        let pause = grace() / RENEWALS_IN_A_GRACE;
        let (bucket, held) = (remote.bucket.clone(), leases.clone());
        let key = format!("{LEASES}/{:032x}.json", rand::random::<u128>());
        // A lease is not taken back. It ends by its age, as that of a process that was killed does.
        let renewing = repeat(pause, move || {
            let held = held();
            if !held.is_empty() {
                let json = serde_json::to_vec(&held).map_err(Error::internal);
                warn("lease", json.and_then(|json| bucket.put(&key, json.into())));
            }
        });
        let (own, own_remote, mut swept_at) = (mirror.clone(), remote.clone(), Instant::now());
        let caring = repeat(LOOK_EVERY, move || {
            if own_remote.bound.take_has_deleted() {
                own.open.retain(|_, segment| !segment.is_deleted());
            }
            warn("copy", own.complete_copies(&own_remote));
            if swept_at.elapsed() >= pause {
                swept_at = Instant::now();
                warn("collect", own.sweep_bucket(own_remote.bucket.as_ref(), leases()));
            }
        });
        Some(Self { mirror: mirror.clone(), remote, _stops: [renewing, caring] })
    }
}

impl Drop for Upkeep {
    fn drop(&mut self) {
        // A cluster's nodes collect, and its catalog may be out of reach by now.
        if self.mirror.wants_sweep.load(Relaxed) && !self.mirror.is_of_cluster {
            warn("collect", self.mirror.sweep_bucket(self.remote.bucket.as_ref(), BTreeSet::new()));
        }
        if self.remote.bound.has_grown() {
            self.remote.bound.trim();
        }
    }
}

impl Mirror {
    /// A process that answers many questions fetches whole the segments that it has read in part, so
    /// that later questions wait for nothing.
    fn complete_copies(&self, remote: &Remote) -> Result<()> {
        if !self.is_long_running {
            return Ok(());
        }
        let partial = self.open.iter().filter(|(_, segment)| segment.is_partial());
        for (key, segment) in Vec::from_iter(partial) {
            let (name, info) = (&key.0, segment.info());
            let is_whole = || self.folder(name).join(&info.file).exists();
            if is_whole() || remote.bound.has_room_for(info.bytes) {
                // After a failure too, so that it is tried again only once a question has used it.
                let fetched = self.fetch(name, &info.file);
                self.open.remove(&key);
                fetched?;
                for file in self.side_files(&info.file).iter().chain([&info.file]) {
                    let _ = fs::remove_file(partial_path(&self.folder(name), file));
                }
            }
        }
        Ok(())
    }
}
