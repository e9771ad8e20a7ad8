//! What an actor is, without its shell.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use crisol_messages::schedule::{CallerName, Record};
use crisol_messages::work::{Address, Held, Message, Stage};
use crisol_messages::{Error, ErrorCode, NodeId, Result};

use crate::meters::{Meters, Retry};
use crate::{Host, Roster};

/// The only clock that machines decide by. It stands still while the bus is down.
pub const TICK: Duration = Duration::from_millis(250);
/// A node, or a piece of work, that is not heard of for this long is taken for lost.
pub const SILENT_TICKS: u32 = 12;

/// Later attempts get longer, so that one whose messages are merely large or slow gets through.
pub(crate) fn patience_ticks(attempt: u32) -> u32 {
    SILENT_TICKS << attempt.saturating_sub(1).min(3)
}

pub(crate) trait Machine: Unpin + 'static {
    /// What its blocking calls come back as.
    type Done: Send + 'static;

    fn on_message(&mut self, message: Message, actions: &mut Actions<Self::Done>);
    fn on_done(&mut self, done: Self::Done, actions: &mut Actions<Self::Done>);
    fn on_tick(&mut self, actions: &mut Actions<Self::Done>);

    /// Whether no job would notice if it stopped.
    fn is_idle(&self) -> bool;

    /// Sets the gauges that tell of its state.
    fn show(&self, _meters: &Meters) {}

    /// How many of its blocking calls run at once for one caller.
    fn threads_max(&self) -> usize {
        8
    }
}

pub(crate) enum Action<Done> {
    Send(Address, Message),
    Count(Retry),
    Record(Record),
    /// Anything that computes or touches a disk. It runs on the pool, never on an actor's thread.
    Blocking(OnBehalf, Box<dyn FnOnce(&Host) -> Done + Send>),
}

/// Whose blocking call it is. A caller's calls never wait for the threads of another's.
#[derive(Clone)]
pub(crate) struct OnBehalf {
    pub(crate) caller: CallerName,
    /// It runs on a thread that the system serves after the others.
    pub(crate) yields: bool,
}

impl OnBehalf {
    pub(crate) fn of(caller: &CallerName) -> Self {
        Self { caller: caller.clone(), yields: false }
    }
}

pub(crate) struct Actions<Done> {
    pub(crate) roster: Arc<Roster>,
    pub(crate) list: Vec<Action<Done>>,
}

impl<Done> Actions<Done> {
    pub(crate) fn new(roster: Arc<Roster>) -> Self {
        Self { roster, list: Vec::new() }
    }

    pub(crate) fn send(&mut self, to: Address, message: Message) {
        self.list.push(Action::Send(to, message));
    }

    pub(crate) fn count(&mut self, retry: Retry) {
        self.list.push(Action::Count(retry));
    }

    pub(crate) fn record(&mut self, record: Record) {
        self.list.push(Action::Record(record));
    }

    /// `nodes` are those that met the error.
    pub(crate) fn fail(&mut self, held: Held, error: Error, nodes: &[NodeId]) {
        let is_of_disk = error.code == ErrorCode::NodeDisk;
        let is_final = !is_of_disk && error.code != ErrorCode::Unavailable;
        let failed_disks = if is_of_disk { nodes.to_vec() } else { Vec::new() };
        self.send(
            Address::Coordinator(held.round().coordinator),
            Message::Failed { held, error, is_final, failed_disks },
        );
    }

    /// Tells the coordinator of work that has been held for `ticks`. False if there is no longer a
    /// coordinator to hold it for.
    pub(crate) fn hold(&mut self, held: Held, holder: Address, stage: Stage, ticks: u32) -> bool {
        let coordinator = held.round().coordinator;
        self.send(Address::Coordinator(coordinator), Message::Holding { held, holder, stage });
        ticks <= SILENT_TICKS || self.roster.has(coordinator)
    }

    /// A panic in `call` becomes an error, so that it fails one job and not the node.
    pub(crate) fn run<T>(
        &mut self,
        behalf: OnBehalf,
        call: impl FnOnce(&Host) -> Result<T> + Send + 'static,
        done: impl FnOnce(Result<T>) -> Done + Send + 'static,
    ) {
        self.list.push(Action::Blocking(
            behalf,
            Box::new(|host| {
                let result =
                    catch_unwind(AssertUnwindSafe(|| call(host))).unwrap_or_else(|panic| {
                        let text = panic.downcast_ref::<String>().map(String::as_str);
                        Err(Error::internal(
                            text.or(panic.downcast_ref().copied()).unwrap_or("a panic"),
                        ))
                    });
                done(result.map_err(|error| match (error.code, &host.disk) {
                    (ErrorCode::DamagedCopy, _) => Error { code: ErrorCode::Unavailable, ..error },
                    (_, Some(disk)) => disk.attribute(error),
                    _ => error,
                }))
            }),
        ));
    }
}
