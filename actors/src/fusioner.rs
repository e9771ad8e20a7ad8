//! Merges partials, each exactly once: a share's tasks in its group, and a round's shares at the top.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use crisol_fusion::Ledger;
use crisol_messages::work::{Address, Message, Outcome, RoundId, RoundSpec};
use crisol_messages::{JobId, Payload, Result};

use crate::host::Host;
use crate::machine::{Actions, Machine};

/// Partials wait to be fused until there are this many, which bounds memory at little traffic with
/// the pool.
const WAITING_MAX: usize = 16;
/// How many failed jobs are remembered, so that their last partials open nothing anew.
const ABANDONED_MAX: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Level {
    Share(u32),
    Top,
}

type Key = (RoundId, Level);

#[derive(Default)]
pub(crate) struct Fusioner {
    gatherings: HashMap<Key, Gathering>,
    abandoned: VecDeque<JobId>,
}

struct Gathering {
    round: Arc<RoundSpec>,
    ledger: Ledger,
    tasks: u64,
    waiting: Vec<Payload>,
    is_fusing: bool,
}

/// One part of a gathering.
struct Part {
    index: u32,
    of: u32,
    tasks: u32,
    partial: Option<Payload>,
}

pub(crate) enum Done {
    Fused(Key, Result<Payload>),
    Finished(Key, Result<Outcome>),
}

impl Fusioner {
    fn take(
        &mut self,
        round: Arc<RoundSpec>,
        level: Level,
        part: Part,
        actions: &mut Actions<Done>,
    ) {
        if self.abandoned.contains(&round.id.job) {
            return;
        }
        let key = (round.id, level);
        let open = || Gathering {
            round,
            ledger: Ledger::new(part.of),
            tasks: 0,
            waiting: Vec::new(),
            is_fusing: false,
        };
        let gathering = self.gatherings.entry(key).or_insert_with(open);
        if gathering.ledger.admit(part.index) {
            gathering.tasks += u64::from(part.tasks);
            gathering.waiting.extend(part.partial);
            self.advance(key, actions);
        }
    }

    fn advance(&mut self, key: Key, actions: &mut Actions<Done>) {
        let Some(gathering) =
            self.gatherings.get_mut(&key).filter(|gathering| !gathering.is_fusing)
        else {
            return;
        };
        let is_complete = gathering.ledger.is_complete();
        if let (Level::Share(share), true, 1) = (key.1, is_complete, gathering.waiting.len()) {
            let (round, tasks, partial) =
                (gathering.round.clone(), gathering.tasks as u32, gathering.waiting.pop());
            self.gatherings.remove(&key);
            return actions.send(
                Address::Fusioner(round.top_fusioner),
                Message::SharePartial { round, share, tasks, partial },
            );
        }
        if !is_complete && gathering.waiting.len() < WAITING_MAX {
            return;
        }
        gathering.is_fusing = true;
        let (round, partials) = (gathering.round.clone(), std::mem::take(&mut gathering.waiting));
        if is_complete && key.1 == Level::Top {
            let finish = move |host: &Host| host.prepare(&round).round()?.finish(partials);
            actions.run(finish, move |outcome| Done::Finished(key, outcome));
        } else {
            let fuse = move |host: &Host| host.prepare(&round).round()?.fuse(partials);
            actions.run(fuse, move |fused| Done::Fused(key, fused));
        }
    }
}

impl Machine for Fusioner {
    type Done = Done;

    fn on_message(&mut self, message: Message, actions: &mut Actions<Done>) {
        match message {
            Message::TaskPartial { ticket, partial } => {
                let part = Part {
                    index: ticket.index,
                    of: ticket.tasks,
                    tasks: 1,
                    partial: Some(partial),
                };
                self.take(ticket.share.round, Level::Share(ticket.share.index), part, actions);
            }
            Message::SharePartial { round, share, tasks, partial } => {
                let part = Part { index: share, of: round.shares, tasks, partial };
                self.take(round, Level::Top, part, actions);
            }
            Message::Abandon { job } => {
                self.gatherings.retain(|(round, _), _| round.job != job);
                self.abandoned.push_front(job);
                self.abandoned.truncate(ABANDONED_MAX);
            }
            _ => {}
        }
    }

    fn on_done(&mut self, done: Done, actions: &mut Actions<Done>) {
        match done {
            Done::Fused(key, Ok(fused)) => {
                let Some(gathering) = self.gatherings.get_mut(&key) else { return };
                gathering.is_fusing = false;
                gathering.waiting.push(fused);
                self.advance(key, actions);
            }
            Done::Finished(key, Ok(outcome)) => {
                let Some(Gathering { round, tasks, .. }) = self.gatherings.remove(&key) else {
                    return;
                };
                actions.send(
                    Address::Coordinator(round.coordinator),
                    Message::Finished { round: round.id, tasks, outcome },
                );
            }
            Done::Fused(key, Err(error)) | Done::Finished(key, Err(error)) => {
                let Some(gathering) = self.gatherings.remove(&key) else { return };
                actions.fail(&gathering.round, error);
            }
        }
    }
}
