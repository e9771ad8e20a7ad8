//! Nodes on a network, in simulated time.

use std::any::Any;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crisol_core::Registry;
use crisol_core::learning::Forecaster;
use crisol_messages::schedule::{Handling, Policy};
use crisol_messages::work::{Address, Message};
use crisol_messages::{ErrorCode, GroupId, JobId, NodeId, Question, codec};
use crisol_store::Store;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::numbers::{FullDisk, Numbers};
use crate::coordinator::Coordinator;
use crate::fusioner::Fusioner;
use crate::machine::{Action, Actions, Machine};
use crate::splitter::Splitter;
use crate::worker::{self, Worker};
use crate::{DiskFaults, Host, InProcessBus, Member, Role, Roster, SILENT_TICKS, TICK};

const TICK_MS: u64 = TICK.as_millis() as u64;
pub(super) const NOTICE_MS: u64 = TICK_MS * SILENT_TICKS as u64;

/// The chance of each fault, for each message between nodes.
#[derive(Clone, Copy, Default)]
pub(super) struct Faults {
    pub(super) drop: f64,
    pub(super) repeat: f64,
    /// By up to three times the silence that counts as a loss.
    pub(super) delay: f64,
}

struct Node {
    member: Member,
    coordinator: Coordinator,
    splitter: Splitter,
    worker: Worker,
    fusioner: Fusioner,
    /// Those that it takes for alive.
    roster: Arc<Roster>,
    frozen_until_ms: u64,
    task_ms: u64,
    /// What its blocking calls run on.
    host: Arc<Host>,
}

type Event = Box<dyn FnOnce(&mut World)>;
pub(super) type Reply = Result<Vec<i64>, ErrorCode>;

pub(super) struct World {
    pub(super) random: SmallRng,
    pub(super) faults: Faults,
    pub(super) now_ms: u64,
    /// How many tasks the workers have been given.
    pub(super) runs: usize,
    /// For some jobs, how long each task takes, and is reported to.
    pub(super) paces_ms: BTreeMap<JobId, u64>,
    /// Whose name the next questions are asked in.
    pub(super) caller: &'static str,
    host: Arc<Host>,
    nodes: BTreeMap<NodeId, Node>,
    /// By time and order of making, each with the node that it happens on.
    events: BTreeMap<(u64, u64), (NodeId, Event)>,
    made: u64,
    replies: BTreeMap<JobId, Reply>,
}

impl World {
    /// Nodes of every role, in groups of four.
    pub(super) fn new(seed: u64, nodes: u64, cores: u32) -> Self {
        Self::with(Registry::default(), seed, nodes, cores)
    }

    /// One node of one core, which knows how long each job takes.
    pub(super) fn queueing(queue: Policy) -> Self {
        Self::with(
            Registry { queue, forecaster: Some(Arc::new(Numbers)), ..Registry::default() },
            1,
            1,
            1,
        )
    }

    /// One node of two cores.
    pub(super) fn predicting(forecaster: impl Forecaster + 'static) -> Self {
        Self::with(
            Registry { forecaster: Some(Arc::new(forecaster)), ..Registry::default() },
            1,
            1,
            2,
        )
    }

    fn with(registry: Registry, seed: u64, nodes: u64, cores: u32) -> Self {
        let registry = Arc::new(Registry { engines: vec![Box::new(Numbers)], ..registry });
        let store = Arc::new(Store::new(Path::new("unused")));
        let mut world = Self {
            random: SmallRng::seed_from_u64(seed),
            faults: Faults::default(),
            now_ms: 0,
            runs: 0,
            paces_ms: BTreeMap::new(),
            caller: "",
            host: Arc::new(Host::new(Arc::new(InProcessBus::default()), registry, store, None)),
            nodes: BTreeMap::new(),
            events: BTreeMap::new(),
            made: 0,
            replies: BTreeMap::new(),
        };
        (0..nodes).for_each(|id| world.join(NodeId(id), GroupId(id / 4), cores, &Role::ALL));
        world.run_for(TICK_MS);
        world
    }

    pub(super) fn alive(&self) -> Vec<NodeId> {
        self.nodes.keys().copied().collect()
    }

    pub(super) fn join(&mut self, id: NodeId, group: GroupId, cores: u32, roles: &[Role]) {
        let roles = roles.iter().copied().collect();
        let member = Member { id, group, roles, cores, is_last_resort: false };
        let node = Node {
            roster: Arc::new(Roster::new(vec![member.clone()])),
            member,
            coordinator: Coordinator::new(id),
            splitter: Splitter::new(self.host.registry.queue),
            worker: Worker::new(id, cores, false),
            fusioner: Fusioner::new(id),
            frozen_until_ms: 0,
            task_ms: 50,
            host: self.host.clone(),
        };
        self.nodes.insert(id, node);
        self.spread_news(0);
        let first_tick_ms = self.random.random_range(0..TICK_MS);
        self.later(first_tick_ms, id, move |world| world.tick(id));
    }

    pub(super) fn crash(&mut self, id: NodeId) {
        self.nodes.remove(&id);
        self.spread_news(NOTICE_MS);
    }

    pub(super) fn freeze(&mut self, id: NodeId, for_ms: u64) {
        self.nodes.get_mut(&id).unwrap().frozen_until_ms = self.now_ms + for_ms;
        self.spread_news(NOTICE_MS);
        self.spread_news(for_ms);
    }

    pub(super) fn slow_down(&mut self, id: NodeId, task_ms: u64) {
        self.nodes.get_mut(&id).unwrap().task_ms = task_ms;
    }

    /// Every call of the node fails from now on, and no roster ever says so.
    pub(super) fn fill_disk(&mut self, id: NodeId) {
        let registry = Registry { engines: vec![Box::new(FullDisk)], ..Registry::default() };
        let host =
            Host::new(self.host.bus.clone(), Arc::new(registry), self.host.store.clone(), None);
        let disk = DiskFaults::new(&id.to_string(), Path::new("unused"));
        self.nodes.get_mut(&id).unwrap().host = Arc::new(host.with_disk(disk));
    }

    /// Each node, at a moment of its own, learns who is alive.
    fn spread_news(&mut self, after_ms: u64) {
        for id in self.alive() {
            let after_ms = after_ms + self.random.random_range(0..TICK_MS);
            self.later(after_ms, id, move |world| {
                let awake =
                    world.nodes.values().filter(|node| node.frozen_until_ms <= world.now_ms);
                let roster = Roster::new(awake.map(|node| node.member.clone()).collect());
                world.nodes.get_mut(&id).unwrap().roster = Arc::new(roster);
            });
        }
    }

    fn tick(&mut self, id: NodeId) {
        self.step(id, |node| &mut node.coordinator, Machine::on_tick);
        self.step(id, |node| &mut node.splitter, Machine::on_tick);
        self.step(id, |node| &mut node.worker, Machine::on_tick);
        self.step(id, |node| &mut node.fusioner, Machine::on_tick);
        self.later(TICK_MS, id, move |world| world.tick(id));
    }

    fn later(&mut self, after_ms: u64, on: NodeId, event: impl FnOnce(&mut Self) + 'static) {
        self.made += 1;
        self.events.insert((self.now_ms + after_ms, self.made), (on, Box::new(event)));
    }

    fn step<M: Machine>(
        &mut self,
        id: NodeId,
        machine: fn(&mut Node) -> &mut M,
        event: impl FnOnce(&mut M, &mut Actions<M::Done>),
    ) {
        let node = self.nodes.get_mut(&id).unwrap();
        let mut actions = Actions::new(node.roster.clone());
        event(machine(node), &mut actions);
        self.perform(id, machine, actions);
    }

    fn perform<M: Machine>(
        &mut self,
        id: NodeId,
        machine: fn(&mut Node) -> &mut M,
        actions: Actions<M::Done>,
    ) {
        let is_worker = std::any::TypeId::of::<M>() == std::any::TypeId::of::<Worker>();
        let chore_ms = if is_worker { self.nodes[&id].task_ms } else { 4 };
        for action in actions.list {
            match action {
                Action::Send(to, message) => self.send(id, to, message),
                Action::Count(_) | Action::Record(_) => {}
                Action::Blocking(_, call) if is_worker && !self.paces_ms.is_empty() => {
                    let done = call(&self.nodes[&id].host);
                    let (ticket, _) = (&done as &dyn Any).downcast_ref::<worker::Done>().unwrap();
                    let after_ms = self.paces_ms[&ticket.share.round.id.job];
                    self.later(after_ms, id, move |world| {
                        world.step(id, machine, |machine, actions| machine.on_done(done, actions));
                    });
                }
                Action::Blocking(_, call) => {
                    let is_late = self.random.random_bool(self.faults.delay);
                    let most_ms = if is_late { 3 * NOTICE_MS } else { chore_ms };
                    let after_ms = self.random.random_range(chore_ms / 2..=most_ms.max(chore_ms));
                    self.later(after_ms, id, move |world| {
                        let done = call(&world.nodes[&id].host);
                        world.step(id, machine, |machine, actions| machine.on_done(done, actions));
                    });
                }
            }
        }
    }

    fn send(&mut self, from: NodeId, to: Address, mut message: Message) {
        if let Message::TaskPartial { ticket, effort, .. } = &mut message
            && let Some(&ms) = self.paces_ms.get(&ticket.share.round.id.job)
        {
            effort.scan = Duration::from_millis(ms);
        }
        self.runs += usize::from(matches!(message, Message::Task(_)));
        let node = to.node().unwrap_or(from);
        if node == from {
            return self.later(0, node, move |world| world.deliver(to, message));
        }
        let Faults { drop, repeat, delay } = self.faults;
        let bytes = codec::encode(&message).unwrap();
        for _ in 0..=usize::from(self.random.random_bool(repeat)) {
            let most_ms = if self.random.random_bool(delay) { 3 * NOTICE_MS } else { 3 };
            let (after_ms, message) =
                (self.random.random_range(0..=most_ms), codec::decode(&bytes));
            if !self.random.random_bool(drop) {
                self.later(after_ms, node, move |world| world.deliver(to, message.unwrap()));
            }
        }
    }

    fn deliver(&mut self, to: Address, message: Message) {
        match (to, message) {
            (Address::Coordinator(id), m) => {
                self.step(id, |n| &mut n.coordinator, |it, a| it.on_message(m, a))
            }
            (Address::Splitter(id), m) => {
                self.step(id, |n| &mut n.splitter, |it, a| it.on_message(m, a))
            }
            (Address::Worker(id), m) => {
                self.step(id, |n| &mut n.worker, |it, a| it.on_message(m, a))
            }
            (Address::Fusioner(id), m) => {
                self.step(id, |n| &mut n.fusioner, |it, a| it.on_message(m, a))
            }
            (Address::Client(job), Message::Reply(result, _)) => {
                let numbers = result.map_err(|error| error.code).map(|answer| {
                    answer.rows.inline.iter().filter_map(|row| row[0].as_integer()).collect()
                });
                assert!(self.replies.insert(job, numbers).is_none(), "a job has one reply");
            }
            (Address::Client(_), _) => {}
        }
    }

    pub(super) fn tell(&mut self, coordinator: NodeId, message: Message) {
        self.send(coordinator, Address::Coordinator(coordinator), message);
    }

    pub(super) fn ask(&mut self, coordinator: NodeId, what: &str) -> JobId {
        self.ask_with(0, coordinator, what)
    }

    pub(super) fn ask_at_pace(&mut self, task_ms: u64, coordinator: NodeId, what: &str) -> JobId {
        let job = self.ask(coordinator, what);
        self.paces_ms.insert(job, task_ms);
        job
    }

    pub(super) fn ask_with(&mut self, priority: i32, coordinator: NodeId, what: &str) -> JobId {
        // Counted and not random, so that a seed replays its run.
        let job = format!("{:026}", self.made).parse().unwrap();
        let question = Question::from(super::numbers::Count(what.to_owned()));
        self.tell(
            coordinator,
            Message::Ask {
                job,
                question,
                handling: Handling { priority, caller: self.caller.into(), ..Handling::default() },
            },
        );
        job
    }

    pub(super) fn run_for(&mut self, ms: u64) {
        let end_ms = self.now_ms + ms;
        while let Some(next) = self.events.first_entry().filter(|next| next.key().0 <= end_ms) {
            let ((at_ms, _), (on, event)) = next.remove_entry();
            self.now_ms = at_ms;
            match self.nodes.get(&on).map(|node| node.frozen_until_ms.saturating_sub(at_ms)) {
                Some(0) => event(self),
                Some(frozen_ms) => self.later(frozen_ms, on, event),
                None => {}
            }
        }
        self.now_ms = end_ms;
    }

    /// `None` if there is none within that time.
    pub(super) fn reply_within(&mut self, ms: u64, job: JobId) -> Option<Reply> {
        let end_ms = self.now_ms + ms;
        while !self.replies.contains_key(&job) && self.now_ms < end_ms {
            self.run_for(10);
        }
        self.replies.get(&job).cloned()
    }

    pub(super) fn is_idle(&self) -> bool {
        self.nodes.values().all(|node| {
            node.coordinator.is_idle()
                && node.splitter.is_idle()
                && node.worker.is_idle()
                && node.fusioner.is_idle()
        })
    }
}
