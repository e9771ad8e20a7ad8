//! Cuts a group's shares into tasks, and releases them as cores free up.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crisol_messages::Result;
use crisol_messages::work::{Address, Message, RoundId, Share, Task, Ticket, Unit};

use crate::host::Prepared;
use crate::machine::{Actions, Machine};

/// The coordinator hears of a share's progress at most this many times.
const PROGRESS_STEPS: u64 = 100;

type ShareKey = (RoundId, u32);

#[derive(Default)]
pub(crate) struct Splitter {
    shares: BTreeMap<ShareKey, Cut>,
    /// The bytes of each task that is with the workers.
    released: BTreeMap<(ShareKey, u32), u64>,
    cores: usize,
}

/// A share that has been cut into tasks.
pub(crate) struct Cut {
    share: Share,
    tasks: u32,
    waiting: VecDeque<Unit>,
    total_bytes: u64,
    left_bytes: u64,
    unended: u32,
    _prepared: Arc<Prepared>,
}

impl Splitter {
    /// The share with the least left goes first, so a short question never waits behind a long one.
    fn release(&mut self, actions: &mut Actions<(Share, Result<Cut>)>) {
        while self.released.len() < self.cores {
            let with_tasks = self.shares.iter_mut().filter(|(_, cut)| !cut.waiting.is_empty());
            let Some((&key, cut)) = with_tasks.min_by_key(|(_, cut)| cut.left_bytes) else {
                return;
            };
            let index = cut.tasks - cut.waiting.len() as u32;
            let Some(Unit { bytes, work, .. }) = cut.waiting.pop_front() else { return };
            self.released.insert((key, index), bytes);
            actions.enqueue(Task {
                ticket: Ticket { share: cut.share.clone(), index, tasks: cut.tasks },
                work,
            });
        }
    }

    fn end_task(&mut self, key: ShareKey, task: u32, actions: &mut Actions<(Share, Result<Cut>)>) {
        let Some(bytes) = self.released.remove(&(key, task)) else { return };
        let Some(cut) = self.shares.get_mut(&key) else { return };
        let step = |left_bytes: u64| left_bytes * PROGRESS_STEPS / cut.total_bytes.max(1);
        if step(cut.left_bytes) != step(cut.left_bytes - bytes) {
            let progress = Message::ShareProgress {
                round: key.0,
                share: key.1,
                left_bytes: cut.left_bytes - bytes,
            };
            actions.send(Address::Coordinator(cut.share.round.coordinator), progress);
        }
        cut.left_bytes -= bytes;
        cut.unended -= 1;
        if cut.unended == 0 {
            self.shares.remove(&key);
        }
    }
}

impl Machine for Splitter {
    type Done = (Share, Result<Cut>);

    fn on_message(&mut self, message: Message, actions: &mut Actions<Self::Done>) {
        match message {
            Message::Assign { share, units, cores } => {
                self.cores = cores as usize;
                let assigned = share.clone();
                let cut = move |host: &crate::host::Host| {
                    let prepared = host.prepare(&share.round);
                    let waiting = VecDeque::from(prepared.round()?.split(units)?);
                    let (tasks, total_bytes) =
                        (waiting.len() as u32, waiting.iter().map(|task| task.bytes).sum());
                    Ok(Cut {
                        share,
                        tasks,
                        waiting,
                        total_bytes,
                        left_bytes: total_bytes,
                        unended: tasks,
                        _prepared: prepared,
                    })
                };
                actions.run(cut, |cut| (assigned, cut));
            }
            Message::TaskEnded { round, share, task } => {
                self.end_task((round, share), task, actions)
            }
            Message::Abandon { job } => self.shares.retain(|(round, _), _| round.job != job),
            _ => {}
        }
        self.release(actions);
    }

    fn on_done(&mut self, (share, cut): Self::Done, actions: &mut Actions<Self::Done>) {
        match cut {
            Err(error) => actions.fail(&share.round, error),
            Ok(cut) if cut.tasks == 0 => {
                let top = Address::Fusioner(share.round.top_fusioner);
                actions.send(
                    top,
                    Message::SharePartial {
                        round: share.round,
                        share: share.index,
                        tasks: 0,
                        partial: None,
                    },
                );
            }
            Ok(cut) => _ = self.shares.entry((share.round.id, share.index)).or_insert(cut),
        }
        self.release(actions);
    }
}
