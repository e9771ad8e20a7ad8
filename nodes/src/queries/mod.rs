//! Continuous queries. Each runs on one coordinator, which reads its inputs, has the workers
//! evaluate its windows, and publishes the results.
//!
//! Every coordinator works out from its own view which queries are its own. Views can differ for a
//! moment, and that is safe: results and checkpoints are written by compare-and-set.

mod admin;
mod driver;
pub(crate) mod feed;
pub(crate) mod list;
pub(crate) mod overflow;
mod results;
mod runner;

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crisol_actors::{Role, TICK};
use crisol_messages::JobId;
use tokio::sync::watch;
use tokio::time::sleep;
use twox_hash::XxHash3_64;

use self::driver::Driver;
use self::list::{Entry, QueryList};
pub(crate) use self::runner::QueryRunner;
use crate::monitor::Monitor;
use crate::node_info::NodeInfo;
use crate::parts::NodeParts;
use crate::rollouts::Rollouts;

/// Dropping it stops the query.
struct QueryThread {
    thread: JoinHandle<()>,
    _stop: watch::Sender<()>,
}

impl QueryRunner {
    pub(crate) fn start(node: &NodeParts, monitor: Arc<Monitor>) -> Arc<Self> {
        let NodeParts { link, host, directory, .. } = node.clone();
        let runner = Arc::new(Self { link, host, directory, monitor });
        tokio::spawn(runner.clone().supervise());
        runner
    }

    /// By rendezvous hashing, so that few queries move when a node comes or goes.
    fn owner(&self, entry: &Entry) -> Option<NodeInfo> {
        let infos = self.directory.infos();
        let rollouts = Rollouts::of(&infos);
        let is_able = |info: &NodeInfo| {
            info.roles.contains(&Role::Coordinator) && !rollouts.stands_aside(info)
        };
        let mut able = Vec::from_iter(infos.into_iter().filter(is_able));
        able.sort_by_key(|info| XxHash3_64::oneshot_with_seed(info.id, entry.name.as_bytes()));
        able.into_iter().find(|info| self.directory.roster_of(info.protocol).check().is_ok())
    }

    async fn supervise(self: Arc<Self>) {
        let (own, mut threads) = (self.directory.own().id, HashMap::<JobId, QueryThread>::new());
        let (mut queries, mut turns) = (Vec::new(), 0..);
        loop {
            sleep(TICK).await;
            if self.link.is_connected()
                && let Ok((query_list, _)) = QueryList::read(&self.link).await
            {
                queries = query_list.queries;
            }
            let is_own = |entry: &&Entry| self.owner(entry).is_some_and(|owner| owner.id == own);
            let own = Vec::from_iter(queries.iter().filter(is_own));
            threads.retain(|id, it| {
                !it.thread.is_finished() && own.iter().any(|entry| entry.id == *id)
            });
            let is_tidying = turns.next().is_some_and(|turn: u64| turn.is_multiple_of(20));
            for entry in own {
                threads.entry(entry.id).or_insert_with(|| self.begin(entry.clone()));
                // A slower reader may have been removed, or a purge lost with its node.
                for input in entry.inputs.iter().filter(|_| is_tidying) {
                    let _ = self.make_room(&input.stream).await;
                }
            }
        }
    }

    fn begin(self: &Arc<Self>, entry: Entry) -> QueryThread {
        let (runner, (sender, stop)) = (self.clone(), watch::channel(()));
        let thread = thread::spawn(move || {
            tracing::info!(query = entry.name, "running a continuous query");
            let ended = Driver::run(&runner, &entry, stop.clone());
            if let (Err(cause), Ok(_)) = (ended, stop.has_changed()) {
                tracing::warn!(query = entry.name, %cause, "a continuous query starts over");
                thread::sleep(2 * TICK);
            }
        });
        QueryThread { thread, _stop: sender }
    }
}
