//! The real machines on a network that delays, reorders and repeats, with every message encoded
//! and decoded on the way. A seed replays a run.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::Arc;

use crisol_core::{Analysis, Claim, Context, Engine, Registry, Round};
use crisol_messages::work::{Address, Message, Outcome, Plan, Task, Unit};
use crisol_messages::{Answer, Error, ErrorCode, GroupId, JobId, Payload, Question, Result, codec};
use crisol_store::Store;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::bus::InProcessBus;
use crate::coordinator::Coordinator;
use crate::embedded::{HEAD, Topology};
use crate::fusioner::Fusioner;
use crate::host::Host;
use crate::machine::{Action, Actions, Machine};
use crate::splitter::Splitter;
use crate::worker::Worker;

/// Asked to describe `n40`, it lists the numbers below 40 that are not multiples of 7, in one
/// round, and then again in a second. It panics on the number 1000.
struct Numbers;

struct NumbersRound {
    below: u64,
    earlier: Option<Vec<u64>>,
}

fn numbers_plan(below: u64, earlier: Option<Vec<u64>>) -> Plan {
    let units =
        (0..below).map(|n| Unit { key: n, bytes: 1 + n % 3, work: Payload::new(n) }).collect();
    Plan { step: Payload::new((below, earlier)), units, activity: String::new() }
}

impl Engine for Numbers {
    fn name(&self) -> &'static str {
        "numbers"
    }
    fn claim(&self, _: &Question) -> Option<Claim> {
        Some(Vec::new())
    }
    fn plan(&self, question: &Question, _: &Context) -> Result<Plan> {
        let Question::Describe { dataset } = question else { unreachable!() };
        Ok(numbers_plan(
            dataset.as_str()[1..].parse().map_err(|_| Error::bad_request("not a number"))?,
            None,
        ))
    }
    fn prepare(&self, step: Payload, _: Context) -> Result<Box<dyn Round>> {
        let (below, earlier) = step.take()?;
        Ok(Box::new(NumbersRound { below, earlier }))
    }
}

impl Analysis for NumbersRound {
    type Work = u64;
    type Partial = Vec<u64>;

    fn is_needed(&self, n: &u64) -> bool {
        !n.is_multiple_of(7)
    }
    fn scan(&self, n: u64) -> Result<Vec<u64>> {
        assert_ne!(n, 1000, "an engine's bug");
        Ok(vec![n])
    }
    fn empty(&self) -> Vec<u64> {
        Vec::new()
    }
    fn fuse(&self, left: &mut Vec<u64>, right: Vec<u64>) -> Result<()> {
        left.extend(right);
        Ok(())
    }
    fn finish(&self, mut whole: Vec<u64>) -> Result<Outcome> {
        whole.sort_unstable();
        let Some(earlier) = &self.earlier else {
            return Ok(Outcome::Next(numbers_plan(self.below, Some(whole))));
        };
        let rows = earlier.iter().chain(&whole).map(|&n| vec![n.into()]).collect();
        Ok(Outcome::Answer(Box::new(Answer::table(Vec::new(), rows))))
    }
}

/// Something that has yet to happen.
type Event = Box<dyn FnOnce(&mut World)>;
type Place<M> = Arc<dyn Fn(&mut World) -> &mut M>;

struct World {
    host: Arc<Host>,
    random: TestRng,
    repeats: bool,
    coordinator: Coordinator,
    splitters: HashMap<Address, Splitter>,
    fusioners: HashMap<Address, Fusioner>,
    workers: HashMap<GroupId, Worker>,
    queues: HashMap<GroupId, VecDeque<Task>>,
    free_cores: HashMap<GroupId, usize>,
    pending: Vec<Event>,
    replies: Vec<(JobId, Result<Box<Answer>>)>,
}

impl World {
    fn new(seed: u64, cores: u32, groups: u32) -> Self {
        let registry =
            Arc::new(Registry { engines: vec![Box::new(Numbers)], ..Registry::default() });
        let store = Arc::new(Store::new(Path::new("unused")));
        let groups =
            Topology { cores: cores.try_into().unwrap(), groups: groups.try_into().unwrap() }
                .groups();
        let mut world = Self {
            host: Arc::new(Host::new(Arc::new(InProcessBus::default()), registry, store, 1)),
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)),
            repeats: true,
            coordinator: Coordinator::new(HEAD, HEAD, groups.clone()),
            splitters: HashMap::new(),
            fusioners: HashMap::new(),
            workers: groups
                .iter()
                .map(|g| (g.id, Worker { group: g.id, cores: g.cores }))
                .collect(),
            queues: HashMap::new(),
            free_cores: HashMap::new(),
            pending: Vec::new(),
            replies: Vec::new(),
        };
        groups.iter().for_each(|group| world.step(Self::worker(group.id), Worker::on_start));
        world
    }

    fn worker(group: GroupId) -> Place<Worker> {
        Arc::new(move |world| world.workers.get_mut(&group).unwrap())
    }

    fn step<M: Machine>(
        &mut self,
        place: Place<M>,
        event: impl FnOnce(&mut M, &mut Actions<M::Done>),
    ) {
        let mut actions = Actions(Vec::new());
        event(place(self), &mut actions);
        self.perform(place, actions);
    }

    fn perform<M: Machine>(&mut self, place: Place<M>, actions: Actions<M::Done>) {
        for action in actions.0 {
            match action {
                Action::Send(to, message) => self.send(to, &message),
                Action::Enqueue(task) => {
                    let group = task.ticket.share.group;
                    self.queues.entry(group).or_default().push_back(task);
                    self.hand_out(group);
                }
                Action::Pull(group) => {
                    *self.free_cores.entry(group).or_default() += 1;
                    self.hand_out(group);
                }
                Action::Chore(chore) => {
                    let place = place.clone();
                    self.pending.push(Box::new(move |world| {
                        let done = chore(&world.host);
                        world.step(place, |machine, actions| machine.on_done(done, actions));
                    }));
                }
            }
        }
    }

    fn hand_out(&mut self, group: GroupId) {
        let free = self.free_cores.entry(group).or_default();
        if *free > 0
            && let Some(task) = self.queues.entry(group).or_default().pop_front()
        {
            *free -= 1;
            self.pending
                .push(Box::new(move |world| world.tell(Self::worker(group), Message::Task(task))));
        }
    }

    fn tell<M: Machine>(&mut self, place: Place<M>, message: Message) {
        self.step(place, |machine, actions| machine.on_message(message, actions));
    }

    fn send(&mut self, to: Address, message: &Message) {
        let is_repeated = self.repeats
            && !matches!(message, Message::Ask { .. })
            && self.random.random_bool(0.15);
        for _ in 0..=usize::from(is_repeated) {
            let message: Message = codec::decode(&codec::encode(message).unwrap()).unwrap();
            self.pending.push(Box::new(move |world| match (to, message) {
                (Address::Coordinator(_), message) => {
                    world.tell(Arc::new(|world| &mut world.coordinator), message)
                }
                (Address::Splitter(_), message) => {
                    world.tell(Arc::new(move |w| w.splitters.entry(to).or_default()), message)
                }
                (Address::Fusioner(_), message) => {
                    world.tell(Arc::new(move |w| w.fusioners.entry(to).or_default()), message)
                }
                (Address::Client(job), Message::Reply(result)) => world.replies.push((job, result)),
                (Address::Client(_), _) => {}
            }));
        }
    }

    fn ask(&mut self, what: &str) -> JobId {
        let (job, question) =
            (JobId::generate(), Box::new(Question::Describe { dataset: what.parse().unwrap() }));
        self.send(Address::Coordinator(HEAD), &Message::Ask { job, question });
        job
    }

    fn run(&mut self, events: usize) {
        for _ in 0..events {
            if self.pending.is_empty() {
                return;
            }
            let next = self.random.random_range(0..self.pending.len());
            self.pending.swap_remove(next)(self);
        }
    }

    fn reply(&self, job: JobId) -> Option<Result<Vec<i64>, ErrorCode>> {
        let (_, result) = self.replies.iter().find(|(of, _)| *of == job)?;
        let numbers = |answer: &Answer| {
            answer.rows.inline.iter().filter_map(|row| row[0].as_integer()).collect()
        };
        Some(result.as_deref().map(numbers).map_err(|error| error.code))
    }
}

fn expected(below: i64) -> Option<Result<Vec<i64>, ErrorCode>> {
    Some(Ok((0..below).filter(|n| n % 7 != 0).collect::<Vec<_>>().repeat(2)))
}

#[test]
fn every_task_counts_once_in_any_order_and_any_grouping() {
    for seed in 0..500 {
        let mut world = World::new(seed, 1 + seed as u32 % 9, 1 + seed as u32 % 4);
        let jobs =
            [0, 1, 2, seed as i64 % 60].map(|below| (below, world.ask(&format!("n{below}"))));
        world.run(1_000_000);
        for (below, job) in jobs {
            assert_eq!(world.reply(job), expected(below), "seed {seed}");
        }
    }
}

#[test]
fn an_error_or_a_panic_fails_only_its_own_job() {
    let mut world = World::new(1, 4, 2);
    let [bad, panicking, sound] = ["nothing", "n1100", "n30"].map(|what| world.ask(what));
    world.run(1_000_000);
    let later = world.ask("n9");
    world.run(1_000_000);
    assert_eq!(world.reply(bad), Some(Err(ErrorCode::BadRequest)));
    assert_eq!(world.reply(panicking), Some(Err(ErrorCode::Internal)));
    assert_eq!([world.reply(sound), world.reply(later)], [expected(30), expected(9)]);
}

#[test]
fn a_short_question_overtakes_a_long_one() {
    let mut world = World::new(1, 2, 1);
    world.repeats = false;
    let long = world.ask("n900");
    world.run(100);
    let short = world.ask("n5");
    world.run(500);
    assert_eq!([world.reply(short), world.reply(long)], [expected(5), None]);
}
