//! Who is alive, from heartbeats.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_nats::Subscriber;
use crisol_actors::{Host, Member, Role, Roster, SILENT_TICKS, TICK};
use crisol_messages::{Error, GroupId, NodeId, Result};
use crisol_store::Lease;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::time::MissedTickBehavior;

use crate::link::Link;
use crate::node_info::{NodeInfo, State};
use crate::rollouts::Rollouts;

/// It has no version in it, so that nodes of any two versions see each other.
const SUBJECT: &str = "crisol.work.members";
pub(crate) const BEAT_TICKS: u32 = 2;
/// Every node hears every beat, so past `CROWD` nodes they beat this seldom.
pub(crate) const BEAT_TICKS_MAX: u32 = 4;
const CROWD: usize = 16;
const MEMBERS_MAX: usize = 4096;
const BEAT_BYTES_MAX: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
pub(crate) struct Heartbeat {
    #[serde(rename = "card")]
    pub(crate) info: NodeInfo,
    pub(crate) leases: BTreeSet<Lease>,
}

impl Heartbeat {
    pub(crate) async fn send(&self, link: &Link) {
        if let (true, Ok(json)) = (link.is_connected(), serde_json::to_vec(self)) {
            let _ = link.client.publish(SUBJECT, json.into()).await;
        }
    }
}

/// Keeps a host's roster true. An expired key tells no watcher, so silence is counted here.
pub(crate) struct Directory {
    link: Link,
    host: Arc<Host>,
    known: Mutex<Known>,
    stands_aside: AtomicBool,
}

struct Known {
    own: NodeInfo,
    /// Each with its ticks of silence.
    others: BTreeMap<u64, (Heartbeat, u32)>,
}

impl Directory {
    pub(crate) async fn start(link: &Link, host: &Arc<Host>, own: NodeInfo) -> Result<Arc<Self>> {
        let beats = link.client.subscribe(SUBJECT).await.map_err(Error::internal)?;
        let known = Mutex::new(Known { own, others: BTreeMap::new() });
        let (link, host) = (link.clone(), host.clone());
        let directory = Arc::new(Self { link, host, known, stands_aside: false.into() });
        directory.change(|_| ()).await;
        tokio::spawn(directory.clone().listen(beats));
        // The others reply to a newcomer by their next tick, or on a busy machine a little later.
        tokio::time::sleep(2 * TICK).await;
        Ok(directory)
    }

    pub(crate) fn own(&self) -> NodeInfo {
        self.known().own.clone()
    }

    /// Changes this node's info, and tells the others at once.
    pub(crate) async fn change(&self, change: impl FnOnce(&mut NodeInfo)) {
        change(&mut self.known().own);
        self.update_roster();
        self.beat().await;
    }

    /// Every live node, of any version.
    pub(crate) fn infos(&self) -> Vec<NodeInfo> {
        let known = self.known();
        let infos = known.others.values().map(|(beat, _)| &beat.info).chain([&known.own]);
        infos.filter(|info| !info.roles.is_empty()).cloned().collect()
    }

    pub(crate) fn group_names(&self) -> BTreeMap<GroupId, String> {
        let known = self.known();
        let infos = known.others.values().map(|(beat, _)| &beat.info).chain([&known.own]);
        let workers = infos.filter(|info| info.roles.contains(&Role::Worker));
        workers.map(|info| (info.group_id(), info.group.clone())).collect()
    }

    pub(crate) fn roster_of(&self, protocol: u32) -> Roster {
        let infos = self.infos();
        let rollouts = Rollouts::of(&infos);
        let member = |info: &NodeInfo| {
            let is_last_resort = rollouts.stands_aside(info) || info.disk_fault.is_some();
            Member { is_last_resort, ..info.member() }
        };
        Roster::new(infos.iter().filter(|info| info.protocol == protocol).map(member).collect())
    }

    pub(crate) fn stands_aside(&self) -> bool {
        self.stands_aside.load(Relaxed)
    }

    pub(crate) fn has_disk_fault(&self) -> bool {
        self.known().own.disk_fault.is_some()
    }

    /// Whether another node of this protocol takes requests, and has a disk that works.
    pub(crate) fn has_sound_coordinator(&self) -> bool {
        let (own, infos) = (self.own(), self.infos());
        let rollouts = Rollouts::of(&infos);
        let mut peers =
            infos.iter().filter(|info| info.id != own.id && info.protocol == own.protocol);
        peers.any(|info| {
            info.roles.contains(&Role::Coordinator)
                && info.disk_fault.is_none()
                && !rollouts.stands_aside(info)
        })
    }

    /// Of every node.
    pub(crate) fn leases(&self) -> BTreeSet<Lease> {
        let mut leases = self.host.store.leases();
        leases
            .extend(self.known().others.values().flat_map(|(beat, _)| beat.leases.iter().cloned()));
        leases
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update_roster(&self) {
        let own = self.own();
        self.stands_aside.store(Rollouts::of(&self.infos()).stands_aside(&own), Relaxed);
        self.host.set_roster(self.roster_of(own.protocol));
    }

    async fn beat(&self) {
        Heartbeat { info: self.own(), leases: self.host.store.leases() }.send(&self.link).await;
    }

    async fn listen(self: Arc<Self>, mut beats: Subscriber) {
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut ticks_to_beat = 0;
        loop {
            tokio::select! {
                Some(message) = beats.next() => {
                    if self.hear(&message.payload) {
                        self.update_roster();
                        ticks_to_beat = 0;
                    }
                }
                _ = ticks.tick() => {
                    if self.link.is_connected() && self.forget_the_silent() {
                        self.update_roster();
                    }
                    if ticks_to_beat == 0 {
                        self.beat().await;
                        let is_crowded = self.known().others.len() >= CROWD;
                        ticks_to_beat = if is_crowded { BEAT_TICKS_MAX } else { BEAT_TICKS };
                    }
                    ticks_to_beat -= 1;
                }
            }
        }
    }

    /// True if it was news.
    fn hear(&self, json: &[u8]) -> bool {
        let json = Some(json).filter(|json| json.len() <= BEAT_BYTES_MAX);
        let Some(beat) = json.and_then(|json| serde_json::from_slice::<Heartbeat>(json).ok())
        else {
            return false;
        };
        let (Known { own, others }, info) = (&mut *self.known(), beat.info.clone());
        if info.id == own.id || (others.len() >= MEMBERS_MAX && !others.contains_key(&info.id)) {
            return false;
        }
        if info.state == State::Gone {
            return others.remove(&info.id).is_some();
        }
        let earlier = others.insert(info.id, (beat, 0));
        earlier.is_none_or(|(earlier, _)| earlier.info != info)
    }

    /// True if there were any.
    fn forget_the_silent(&self) -> bool {
        let others = &mut self.known().others;
        let before = others.len();
        others.retain(|_, (Heartbeat { info, .. }, silent_ticks)| {
            *silent_ticks += 1;
            if *silent_ticks > SILENT_TICKS && !info.roles.is_empty() {
                tracing::warn!(node = ?info.name, id = %NodeId(info.id), "node has gone silent");
            }
            *silent_ticks <= SILENT_TICKS
        });
        others.len() < before
    }
}
