//! Merges partials, each exactly once: a share's tasks in its group, and a round's shares at the top.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crisol_core::Stop;
use crisol_fusion::ReceivedParts;
use crisol_messages::work::{Address, Efforts, Held, Message, Outcome, RoundSpec, Stage};
use crisol_messages::{NodeId, Payload, Result};

use crate::host::Host;
use crate::machine::{Actions, Machine, OnBehalf};

/// Partials wait to be fused until there are this many, which bounds memory at little traffic with
/// the pool.
const WAITING_MAX: usize = 16;

pub(crate) struct Fusioner {
    node: NodeId,
    /// Each attempt at a share has its own, so the top one gets one whole attempt and no mixture.
    gatherings: BTreeMap<Held, Gathering>,
    opened: u64,
}

struct Gathering {
    /// A late message can open a gathering again, and a call of the earlier one must not join it.
    serial: u64,
    round: Arc<RoundSpec>,
    received: ReceivedParts,
    efforts: Efforts,
    /// By this fusioner.
    spent: Duration,
    waiting: Vec<Payload>,
    is_fusing: bool,
    ticks: u32,
    stop: Stop,
}

impl Drop for Gathering {
    fn drop(&mut self) {
        self.stop.set();
    }
}

/// One part of a gathering.
struct Part {
    index: u32,
    of: u32,
    efforts: Efforts,
    partial: Option<Payload>,
}

pub(crate) enum Fused {
    Partly(Payload),
    Finally(Outcome),
}

type Done = (Held, u64, Result<(Fused, Duration)>);

impl Fusioner {
    pub(crate) fn new(node: NodeId) -> Self {
        Self { node, gatherings: BTreeMap::new(), opened: 0 }
    }

    fn take(&mut self, held: Held, round: Arc<RoundSpec>, part: Part, actions: &mut Actions<Done>) {
        let gathering = self.gatherings.entry(held).or_insert_with(|| {
            self.opened += 1;
            Gathering {
                serial: self.opened,
                round,
                received: ReceivedParts::new(part.of),
                efforts: Efforts::new(),
                spent: Duration::ZERO,
                waiting: Vec::new(),
                is_fusing: false,
                ticks: 0,
                stop: Stop::default(),
            }
        });
        if gathering.received.admit(part.index) {
            for (group, effort) in part.efforts {
                *gathering.efforts.entry(group).or_default() += effort;
            }
            gathering.waiting.extend(part.partial);
            self.advance(held, actions);
        }
    }

    fn advance(&mut self, held: Held, actions: &mut Actions<Done>) {
        let Some(gathering) = self.gatherings.get_mut(&held).filter(|found| !found.is_fusing)
        else {
            return;
        };
        let (is_complete, round) = (gathering.received.is_complete(), gathering.round.clone());
        if let (Held::Share(share), true, 1) = (held, is_complete, gathering.waiting.len()) {
            let mut efforts = std::mem::take(&mut gathering.efforts);
            let partial = gathering.waiting.pop();
            efforts.values_mut().for_each(|effort| effort.fuse = gathering.spent);
            self.gatherings.remove(&held);
            tracing::debug!(job = %share.round.job, share = share.index, "share is fused");
            return actions.send(
                Address::Fusioner(round.top_fusioner),
                Message::SharePartial { round, share: share.index, efforts, partial },
            );
        }
        if !is_complete && gathering.waiting.len() < WAITING_MAX {
            return;
        }
        gathering.is_fusing = true;
        let (serial, partials) = (gathering.serial, std::mem::take(&mut gathering.waiting));
        let stop = gathering.stop.clone();
        let behalf = OnBehalf::of(&round.caller);
        let fuse = move |host: &Host| {
            let _busy = host.work_on(&round);
            let (started, prepared) = (Instant::now(), host.prepare(&round)?);
            let fused = match held {
                Held::Round(_) if is_complete => {
                    Fused::Finally(prepared.round()?.finish(partials, &stop)?)
                }
                _ => Fused::Partly(prepared.round()?.fuse(partials)?),
            };
            Ok((fused, started.elapsed()))
        };
        actions.run(behalf, fuse, move |fused| (held, serial, fused));
    }
}

impl Machine for Fusioner {
    type Done = Done;

    fn on_message(&mut self, message: Message, actions: &mut Actions<Done>) {
        match message {
            Message::TaskPartial { ticket, partial, effort } => {
                let (run, spent) = (ticket.id(), effort.in_tasks());
                actions.send(
                    Address::Splitter(ticket.share.splitter),
                    Message::TaskFused { run, spent },
                );
                let efforts = Efforts::from([(ticket.share.group, effort)]);
                let part =
                    Part { index: run.task, of: ticket.tasks, efforts, partial: Some(partial) };
                self.take(Held::Share(run.share), ticket.share.round, part, actions);
            }
            Message::SharePartial { round, share, efforts, partial } => {
                let fused = Message::ShareFused { round: round.id, share };
                actions.send(Address::Coordinator(round.id.coordinator), fused);
                let part = Part { index: share, of: round.shares, efforts, partial };
                self.take(Held::Round(round.id), round, part, actions);
            }
            Message::Abandon(abandoned) => {
                self.gatherings.retain(|&held, _| !abandoned.covers(held))
            }
            _ => {}
        }
    }

    fn on_done(&mut self, (held, serial, fused): Done, actions: &mut Actions<Done>) {
        let Some(gathering) = self.gatherings.get_mut(&held).filter(|found| found.serial == serial)
        else {
            return;
        };
        match fused {
            Ok((Fused::Partly(partial), spent)) => {
                gathering.spent += spent;
                gathering.is_fusing = false;
                gathering.waiting.push(partial);
                return self.advance(held, actions);
            }
            Ok((Fused::Finally(outcome), spent)) => {
                let (round, efforts) = (held.round(), std::mem::take(&mut gathering.efforts));
                tracing::debug!(job = %round.job, "round is finished");
                let finishing = gathering.spent + spent;
                let finished = Message::Finished { round, efforts, finishing, outcome };
                actions.send(Address::Coordinator(round.coordinator), finished);
            }
            Err(error) => actions.fail(held, error, &[self.node]),
        }
        self.gatherings.remove(&held);
    }

    fn on_tick(&mut self, actions: &mut Actions<Done>) {
        self.gatherings.retain(|&held, gathering| {
            gathering.ticks += 1;
            let stage =
                if gathering.received.is_complete() { Stage::Fusing } else { Stage::Waiting };
            actions.hold(held, Address::Fusioner(self.node), stage, gathering.ticks)
        });
    }

    fn is_idle(&self) -> bool {
        self.gatherings.is_empty()
    }

    /// The finish of a query can be long, and short questions must not wait for a thread.
    fn threads_max(&self) -> usize {
        64
    }
}
