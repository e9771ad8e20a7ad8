//! What an actor is, without its shell.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crisol_messages::work::{Address, Message, RoundSpec, Task};
use crisol_messages::{Error, GroupId, Result};

use crate::host::Host;

pub(crate) trait Machine: Unpin + 'static {
    /// What its chores come back as.
    type Done: Send + 'static;

    fn on_start(&mut self, _actions: &mut Actions<Self::Done>) {}
    fn on_message(&mut self, message: Message, actions: &mut Actions<Self::Done>);
    fn on_done(&mut self, done: Self::Done, actions: &mut Actions<Self::Done>);
}

pub(crate) enum Action<Done> {
    Send(Address, Message),
    Enqueue(Task),
    /// The task comes back as a message.
    Pull(GroupId),
    /// Anything that computes or touches a disk. It runs on the pool, never on an actor's thread.
    Chore(Box<dyn FnOnce(&Host) -> Done + Send>),
}

pub(crate) struct Actions<Done>(pub(crate) Vec<Action<Done>>);

impl<Done> Actions<Done> {
    pub(crate) fn send(&mut self, to: Address, message: Message) {
        self.0.push(Action::Send(to, message));
    }

    pub(crate) fn fail(&mut self, round: &RoundSpec, error: Error) {
        self.send(
            Address::Coordinator(round.coordinator),
            Message::Failed { round: round.id, error },
        );
    }

    pub(crate) fn enqueue(&mut self, task: Task) {
        self.0.push(Action::Enqueue(task));
    }

    pub(crate) fn pull(&mut self, group: GroupId) {
        self.0.push(Action::Pull(group));
    }

    /// A panic in `chore` becomes an error, so that it fails one job and not the node.
    pub(crate) fn run<T>(
        &mut self,
        chore: impl FnOnce(&Host) -> Result<T> + Send + 'static,
        done: impl FnOnce(Result<T>) -> Done + Send + 'static,
    ) {
        self.0.push(Action::Chore(Box::new(|host| {
            done(catch_unwind(AssertUnwindSafe(|| chore(host))).unwrap_or_else(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                Err(Error::internal(text.or(panic.downcast_ref().copied()).unwrap_or("a panic")))
            }))
        })));
    }
}
