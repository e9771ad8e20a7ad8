//! A node's housekeeping: restoring what NATS has lost, fetching its group's segments, and deleting
//! what nothing lists.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crisol_actors::{Role, TICK, place};
use crisol_core::segment_units;
use crisol_messages::{Error, GroupId, Result};
use crisol_store::{Confirmed, Intent, SegmentInfo};
use tokio::time::sleep;

use crate::members::BEAT_TICKS_MAX;
use crate::objects::ClusterBucket;
use crate::parts::NodeParts;
use crate::vault::Revision;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const LOOK_IN_BUCKET_EVERY: Duration = Duration::from_secs(3);
const RETRY_AFTER: Duration = Duration::from_secs(4);
/// A worker that was cut off can upload after its job has ended, which changes no entry.
const SWEEP_EVERY: Duration = Duration::from_secs(600);

pub(crate) struct Housekeeping {
    pub(crate) node: NodeParts,
}

impl Housekeeping {
    pub(crate) fn start(self) {
        let housekeeping = Arc::new(self);
        tokio::spawn(housekeeping.clone().keep_copies());
        // A bucket loses nothing, and its store collects by itself.
        if let Some(bucket) = housekeeping.node.bucket.clone() {
            tokio::spawn(housekeeping.keep_following(bucket));
            return;
        }
        tokio::spawn(housekeeping.clone().keep_reconciling());
        tokio::spawn(housekeeping.keep_sweeping());
    }

    /// For the tasks that one node does for all. Two at once would be safe, only wasteful.
    fn is_chosen(&self) -> bool {
        let infos = self.node.directory.infos();
        let chosen = infos.iter().min_by_key(|info| (Reverse(info.rollout), info.id));
        chosen.is_some_and(|info| info.id == self.node.directory.own().id)
    }

    async fn keep_following(self: Arc<Self>, bucket: Arc<ClusterBucket>) {
        loop {
            sleep(LOOK_IN_BUCKET_EVERY).await;
            if self.is_chosen() && self.node.link.is_connected() {
                let bucket = bucket.clone();
                self.task("follow the bucket", move |_| bucket.refresh()).await;
            }
        }
    }

    async fn keep_reconciling(self: Arc<Self>) {
        let mut reconciled: Option<(Revision, bool, Confirmed)> = None;
        loop {
            let mut pause = LOOK_EVERY;
            if let Some(revision) = self.node.vault.revision().await
                && !matches!(reconciled, Some((last, true, _)) if last == revision)
            {
                let earlier =
                    reconciled.take().filter(|(last, ..)| last.connection == revision.connection);
                let mut confirmed = earlier.map(|(.., confirmed)| confirmed).unwrap_or_default();
                let reconcile = move |housekeeping: &Self| {
                    Ok((revision, housekeeping.node.mirror.reconcile(&mut confirmed)?, confirmed))
                };
                reconciled = self.task("reconcile", reconcile).await;
                if reconciled.is_none() {
                    pause = RETRY_AFTER;
                }
            }
            sleep(pause).await;
        }
    }

    async fn keep_copies(self: Arc<Self>) {
        let (mut last_groups, mut kept) = (Vec::new(), None);
        loop {
            sleep(LOOK_EVERY).await;
            // While nodes come and go, each would fetch far more than its share.
            let groups = self.node.host.roster().groups();
            if std::mem::replace(&mut last_groups, groups.clone()) != groups
                || self.node.directory.stands_aside()
            {
                continue;
            }
            let state = self.node.vault.revision().await.map(|revision| (revision, groups.clone()));
            if state.is_none() || state == kept {
                continue;
            }
            let copied = self.task("keep copies", move |housekeeping| {
                let is_tidy =
                    housekeeping.node.mirror.tidy(&housekeeping.node.directory.leases())?;
                housekeeping.fetch(&groups).map(|()| is_tidy)
            });
            match copied.await {
                Some(true) => kept = state,
                _ => sleep(RETRY_AFTER).await,
            }
        }
    }

    /// What a coordinator will give this node's group, and the lists, which would otherwise be on
    /// one node alone.
    fn fetch(&self, groups: &[(GroupId, u32)]) -> Result<()> {
        let own = self.node.directory.own().member();
        let place_of_own = groups.iter().position(|&(group, _)| group == own.group);
        let Some(own) = place_of_own.filter(|_| own.roles.contains(&Role::Worker)) else {
            return Ok(());
        };
        let mut failure = Ok(());
        for name in self.node.host.store.names()? {
            // Whoever asks about it is told what is wrong.
            let Ok(dataset) = self.node.host.store.pin(&name, Intent::Use) else { continue };
            for list in dataset.manifest().iter().flat_map(|manifest| manifest.lists.values()) {
                failure = failure.and(dataset.fetch(&list.file, list.bytes));
            }
            for unit in place(segment_units(&dataset, |segment| segment), groups).swap_remove(own) {
                let SegmentInfo { file, bytes, .. } = unit.work.take()?;
                failure = failure.and(dataset.fetch(&file, bytes));
            }
        }
        failure
    }

    async fn keep_sweeping(self: Arc<Self>) {
        let mut swept: Option<(Revision, Instant)> = None;
        loop {
            sleep(RETRY_AFTER).await;
            if !self.is_chosen() {
                continue;
            }
            let Some(revision) = self.node.vault.revision().await else { continue };
            if swept.is_some_and(|(of, at)| of == revision && at.elapsed() < SWEEP_EVERY) {
                continue;
            }
            let Some(sweep) =
                self.task("list", |housekeeping| housekeeping.node.mirror.start_sweep()).await
            else {
                continue;
            };
            sleep(3 * BEAT_TICKS_MAX * TICK).await;
            let finish = |housekeeping: &Self| {
                housekeeping.node.mirror.finish_sweep(sweep, &housekeeping.node.directory.leases())
            };
            if self.task("sweep", finish).await == Some(true) {
                swept = Some((revision, Instant::now()));
            }
        }
    }

    async fn task<T: Send + 'static>(
        self: &Arc<Self>,
        task: &str,
        run: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Option<T> {
        let housekeeping = self.clone();
        let done = tokio::task::spawn_blocking(move || run(&housekeeping)).await;
        let done = done.unwrap_or_else(|panic| Err(Error::internal(panic)));
        if let (Err(error), Some(disk)) = (&done, &self.node.host.disk) {
            disk.note(error);
        }
        done.inspect_err(
            |cause| tracing::warn!(task, cause = ?cause.message, "housekeeping failed"),
        )
        .ok()
    }
}
