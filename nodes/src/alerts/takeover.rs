//! Publishing the alerts that a turn's own coordinator did not, because it died or lost NATS.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crisol_actors::Role;
use crisol_messages::{DatasetName, ErrorCode, Result};
use crisol_store::Intent;
use tokio::time::sleep;

use super::{AlertPublisher, unpublished_lists};
use crate::rollouts::Rollouts;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// For so many looks a list is left to its own coordinator. Listeners reconnect meanwhile, too.
const PATIENCE_LOOKS: u32 = 5;
/// While some node writes to the dataset, which it does as long as it publishes.
const WRITER_PATIENCE_LOOKS: u32 = 60;
/// After a failure that only a person can mend.
const RETRY_AFTER: Duration = Duration::from_secs(15);

/// A dataset, and one of its lists.
type List = (DatasetName, String);

impl AlertPublisher {
    pub(super) async fn take_over(self: Arc<Self>) {
        let mut looks = BTreeMap::<List, u32>::new();
        let mut listed_revision = None;
        loop {
            sleep(LOOK_EVERY).await;
            let revision = if self.is_chosen() { self.node.vault.revision().await } else { None };
            if revision.is_none() {
                (looks, listed_revision) = Default::default();
                continue;
            }
            if revision != listed_revision {
                let Ok(lists) = self.blocking(Self::waiting_lists).await else { continue };
                looks.retain(|list, _| lists.contains(list));
                lists.into_iter().for_each(|list| _ = looks.entry(list).or_default());
                listed_revision = revision;
            }
            looks.values_mut().for_each(|count| *count += 1);
            let mut needs_a_person = false;
            for (dataset, lists) in self.overdue(&looks) {
                looks.retain(|(of, list), _| *of != dataset || !lists.contains(list));
                listed_revision = None;
                let name = dataset.clone();
                let publish = move |it: &Self| it.publish(&name, |list| lists.contains(list));
                match self.blocking(publish).await {
                    Ok(()) => tracing::info!(%dataset, "published alerts that were left waiting"),
                    Err(error) => {
                        tracing::warn!(%dataset, cause = ?error.message, "alerts wait to be published");
                        needs_a_person |= error.code != ErrorCode::Unavailable;
                    }
                }
            }
            if needs_a_person {
                sleep(RETRY_AFTER).await;
            }
        }
    }

    /// Views can differ for a moment. Two nodes then publish the same alerts, with the same ids.
    fn is_chosen(&self) -> bool {
        let own = self.node.directory.own();
        let infos = self.node.directory.infos();
        let rollouts = Rollouts::of(&infos);
        let able = infos.iter().filter(|info| {
            info.roles.contains(&Role::Coordinator) && info.protocol == own.protocol
        });
        let chosen = able
            .min_by_key(|info| (info.disk_fault.is_some(), rollouts.stands_aside(info), info.id));
        self.node.link.is_connected() && chosen.is_some_and(|info| info.id == own.id)
    }

    fn waiting_lists(&self) -> Result<BTreeSet<List>> {
        let store = &self.node.host.store;
        let mut waiting = BTreeSet::new();
        for name in store.names()? {
            let dataset = match store.pin(&name, Intent::Use) {
                Ok(dataset) => dataset,
                Err(error) if matches!(error.code, ErrorCode::Unavailable | ErrorCode::Io) => {
                    return Err(error);
                }
                // Whoever asks about it is told what is wrong.
                Err(_) => continue,
            };
            waiting
                .extend(unpublished_lists(&dataset).into_iter().map(|list| (name.clone(), list)));
        }
        Ok(waiting)
    }

    fn overdue(&self, looks: &BTreeMap<List, u32>) -> BTreeMap<DatasetName, BTreeSet<String>> {
        let leases = self.node.directory.leases();
        let mut overdue = BTreeMap::<_, BTreeSet<_>>::new();
        for ((dataset, list), &count) in looks {
            let has_writer =
                leases.iter().any(|lease| lease.is_writing && lease.dataset == *dataset);
            if count > if has_writer { WRITER_PATIENCE_LOOKS } else { PATIENCE_LOOKS } {
                overdue.entry(dataset.clone()).or_default().insert(list.clone());
            }
        }
        overdue
    }
}
