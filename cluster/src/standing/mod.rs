//! Continuous queries. Each runs on one coordinator, which reads its inputs, has the workers
//! evaluate its windows, and publishes the results.
//!
//! Every coordinator works out from its own view which queries are its own. Views can differ for a
//! moment, and that is safe: results and checkpoints are written by compare-and-set.

mod admin;
pub(crate) mod driver;
pub(crate) mod feed;
pub(crate) mod overflow;
mod results;
pub(crate) mod roll;

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crisol_actors::{Host, Role, TICK};
use crisol_messages::JobId;
use tokio::sync::watch;
use tokio::time::sleep;
use twox_hash::XxHash3_64;

use self::driver::Driver;
use self::roll::{Entry, Roll};
use crate::link::Link;
use crate::members::{Card, Directory};
use crate::monitor::Monitor;
use crate::node::Joined;
use crate::rollouts::Rollouts;

/// Nodes of earlier protocols know no continuous queries.
const FIRST_PROTOCOL: u32 = 3;

pub(crate) struct Standings {
    link: Link,
    host: Arc<Host>,
    directory: Arc<Directory>,
    monitor: Arc<Monitor>,
}

/// Dropping it stops the query.
struct Tenure {
    thread: JoinHandle<()>,
    _stop: watch::Sender<()>,
}

impl Standings {
    pub(crate) fn start(node: &Joined, monitor: Arc<Monitor>) -> Arc<Self> {
        let Joined { link, host, directory, .. } = node.clone();
        let standings = Arc::new(Self { link, host, directory, monitor });
        tokio::spawn(standings.clone().supervise());
        standings
    }

    /// By rendezvous hashing, so that few queries move when a node comes or goes.
    fn owner(&self, entry: &Entry) -> Option<Card> {
        let cards = self.directory.cards();
        let rollouts = Rollouts::of(&cards);
        let is_able = |card: &Card| {
            card.roles.contains(&Role::Coordinator)
                && card.protocol >= FIRST_PROTOCOL
                && !rollouts.stands_aside(card)
        };
        let mut able = Vec::from_iter(cards.into_iter().filter(is_able));
        able.sort_by_key(|card| XxHash3_64::oneshot_with_seed(card.id, entry.name.as_bytes()));
        able.into_iter().find(|card| self.directory.roster_of(card.protocol).check().is_ok())
    }

    async fn supervise(self: Arc<Self>) {
        let (own, mut tenures) = (self.directory.own().id, HashMap::<JobId, Tenure>::new());
        let (mut queries, mut turns) = (Vec::new(), 0..);
        loop {
            sleep(TICK).await;
            if self.link.is_connected()
                && let Ok((roll, _)) = Roll::read(&self.link).await
            {
                queries = roll.queries;
            }
            let is_own = |entry: &&Entry| self.owner(entry).is_some_and(|owner| owner.id == own);
            let own = Vec::from_iter(queries.iter().filter(is_own));
            tenures.retain(|id, it| {
                !it.thread.is_finished() && own.iter().any(|entry| entry.id == *id)
            });
            let is_tidying = turns.next().is_some_and(|turn: u64| turn.is_multiple_of(20));
            for entry in own {
                tenures.entry(entry.id).or_insert_with(|| self.begin(entry.clone()));
                // A slower reader may have been removed, or a purge lost with its node.
                for input in entry.inputs.iter().filter(|_| is_tidying) {
                    let _ = self.make_room(&input.stream).await;
                }
            }
        }
    }

    fn begin(self: &Arc<Self>, entry: Entry) -> Tenure {
        let (standings, (sender, stop)) = (self.clone(), watch::channel(()));
        let thread = thread::spawn(move || {
            tracing::info!(query = entry.name, "running a continuous query");
            let ended = Driver::run(&standings, &entry, stop.clone());
            if let (Err(cause), Ok(_)) = (ended, stop.has_changed()) {
                tracing::warn!(query = entry.name, %cause, "a continuous query starts over");
                thread::sleep(2 * TICK);
            }
        });
        Tenure { thread, _stop: sender }
    }
}
