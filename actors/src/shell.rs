//! Runs a machine as an actix actor.

use std::sync::Arc;

use actix::{Actor, ActorFutureExt, AsyncContext, Context, StreamHandler, WrapFuture};
use crisol_messages::work::{Address, Message};

use crate::host::Host;
use crate::machine::{Action, Actions, Machine};

pub(crate) struct Shell<M> {
    machine: M,
    host: Arc<Host>,
}

impl<M: Machine> Shell<M> {
    /// Starts it in the current actix system. A worker has no address: it pulls.
    pub(crate) fn spawn(machine: M, host: &Arc<Host>, address: Option<Address>) {
        Self::create(|context| {
            if let Some(address) = address {
                context.add_stream(host.bus.subscribe(address));
            }
            Self { machine, host: host.clone() }
        });
    }

    fn step(
        &mut self,
        context: &mut Context<Self>,
        event: impl FnOnce(&mut M, &mut Actions<M::Done>),
    ) {
        let mut actions = Actions(Vec::new());
        event(&mut self.machine, &mut actions);
        for action in actions.0 {
            self.perform(action, context);
        }
    }

    /// The bus fails only towards a client that has gone, or while the process ends, and then
    /// nobody is left to tell.
    fn perform(&mut self, action: Action<M::Done>, context: &mut Context<Self>) {
        let bus = &self.host.bus;
        match action {
            Action::Send(to, message) => {
                context.spawn(bus.send(to, message).into_actor(self).map(|_, _, _| ()))
            }
            Action::Enqueue(task) => {
                context.spawn(bus.enqueue(task).into_actor(self).map(|_, _, _| ()))
            }
            Action::Pull(group) => {
                context.spawn(bus.pull(group).into_actor(self).map(|task, shell, context| {
                    if let Ok(task) = task {
                        shell.handle(Message::Task(task), context);
                    }
                }))
            }
            Action::Chore(chore) => {
                let host = self.host.clone();
                let running = tokio::task::spawn_blocking(move || chore(&host));
                context.spawn(running.into_actor(self).map(|done, shell, context| {
                    if let Ok(done) = done {
                        shell.step(context, |machine, actions| machine.on_done(done, actions));
                    }
                }))
            }
        };
    }
}

impl<M: Machine> Actor for Shell<M> {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.step(context, M::on_start);
    }
}

impl<M: Machine> StreamHandler<Message> for Shell<M> {
    fn handle(&mut self, message: Message, context: &mut Context<Self>) {
        self.step(context, |machine, actions| machine.on_message(message, actions));
    }
}
