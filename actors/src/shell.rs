//! Runs a machine as an actix actor.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use actix::{Actor, AsyncContext, Context, Handler, StreamHandler};
use crisol_messages::work::{Address, Message};
use futures_util::{FutureExt, StreamExt, stream};

use crate::host::Host;
use crate::machine::{Action, Actions, Machine, TICK};
use crate::threads::Threads;

pub(crate) struct Shell<M> {
    machine: M,
    host: Arc<Host>,
    threads: Threads,
    is_idle: bool,
}

enum Event {
    Message(Message),
    Tick,
}

struct BlockingDone<Done>(Done);

impl<Done> actix::Message for BlockingDone<Done> {
    type Result = ();
}

impl<M: Machine> Shell<M> {
    /// Starts it in the current actix system.
    pub(crate) fn spawn(machine: M, host: &Arc<Host>, address: Address) {
        // Ticks that a frozen process missed are not made up for: it must not take its own absence
        // for the silence of others.
        let ticks = stream::repeat(()).then(|()| tokio::time::sleep(TICK)).map(|()| Event::Tick);
        let messages = host.bus.subscribe(address).map(Event::Message);
        Self::create(|context| {
            context.add_stream(stream::select(messages, ticks));
            let threads = Threads::new(machine.threads_max());
            Self { machine, host: host.clone(), threads, is_idle: true }
        });
    }

    fn step(&mut self, context: &Context<Self>, event: impl FnOnce(&mut M, &mut Actions<M::Done>)) {
        let mut actions = Actions::new(self.host.roster());
        event(&mut self.machine, &mut actions);
        for action in actions.list {
            self.perform(action, context);
        }
        self.machine.show(&self.host.meters);
        if self.is_idle != self.machine.is_idle() {
            self.is_idle = !self.is_idle;
            self.host.count_busy(!self.is_idle);
        }
    }

    fn perform(&mut self, action: Action<M::Done>, context: &Context<Self>) {
        match action {
            Action::Send(to, message) => {
                let mut sending = self.host.bus.send(to, message);
                if (&mut sending).now_or_never().is_none() {
                    actix::spawn(sending);
                }
            }
            Action::Count(retry) => self.host.meters.count(retry),
            Action::Record(record) => {
                if let Some(forecaster) = &self.host.registry.forecaster {
                    forecaster.record(record);
                }
            }
            Action::Blocking(behalf, call) => {
                let host = self.host.clone();
                let shell = context.address();
                host.blocking_calls.fetch_add(1, Relaxed);
                let call = move || {
                    let done = call(&host);
                    host.blocking_calls.fetch_sub(1, Relaxed);
                    done
                };
                let running = self.threads.run(behalf, call);
                actix::spawn(async move {
                    if let Some(done) = running.await {
                        shell.do_send(BlockingDone(done));
                    }
                });
            }
        }
    }
}

impl<M: Machine> Actor for Shell<M> {
    type Context = Context<Self>;
}

impl<M: Machine> StreamHandler<Event> for Shell<M> {
    fn handle(&mut self, event: Event, context: &mut Context<Self>) {
        match event {
            Event::Message(message) => {
                self.step(context, |machine, actions| machine.on_message(message, actions))
            }
            Event::Tick if self.host.bus.is_connected() => self.step(context, M::on_tick),
            Event::Tick => {}
        }
    }
}

impl<M: Machine> Handler<BlockingDone<M::Done>> for Shell<M> {
    type Result = ();

    fn handle(&mut self, BlockingDone(done): BlockingDone<M::Done>, context: &mut Context<Self>) {
        self.step(context, |machine, actions| machine.on_done(done, actions));
    }
}
