//! Pulls a task for each free core, runs it, and sends the partial to the group's fusioner.

use crisol_messages::work::{Address, Message, Task, Ticket};
use crisol_messages::{GroupId, Payload, Result};

use crate::machine::{Actions, Machine};

pub(crate) struct Worker {
    pub(crate) group: GroupId,
    pub(crate) cores: u32,
}

impl Machine for Worker {
    type Done = (Ticket, Result<Payload>);

    fn on_start(&mut self, actions: &mut Actions<Self::Done>) {
        (0..self.cores).for_each(|_| actions.pull(self.group));
    }

    fn on_message(&mut self, message: Message, actions: &mut Actions<Self::Done>) {
        if let Message::Task(Task { ticket, work }) = message {
            let round = ticket.share.round.clone();
            actions.run(
                move |host| host.prepare(&round).round()?.scan(work),
                |partial| (ticket, partial),
            );
        }
    }

    fn on_done(&mut self, (ticket, partial): Self::Done, actions: &mut Actions<Self::Done>) {
        let share = &ticket.share;
        let ended =
            Message::TaskEnded { round: share.round.id, share: share.index, task: ticket.index };
        let splitter = Address::Splitter(share.splitter);
        match partial {
            Ok(partial) => actions
                .send(Address::Fusioner(share.fusioner), Message::TaskPartial { ticket, partial }),
            Err(error) => actions.fail(&share.round, error),
        }
        actions.send(splitter, ended);
        actions.pull(self.group);
    }
}
