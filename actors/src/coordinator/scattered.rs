//! A round that is under way: who has each share, and giving out again what is lost.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crisol_messages::schedule::Forecast;
use crisol_messages::work::{
    Address, Held, Message, Plan, Progress, RoundSpec, Share, Stage, Unit,
};
use crisol_messages::{Error, NodeId, Result};

use super::planning::PlannedRound;
use crate::host::Prepared;
use crate::machine::{Actions, patience_ticks};
use crate::meters::Retry;
use crate::roster::GroupNodes;

const SHARE_ATTEMPTS_MAX: u32 = 6;

pub(super) struct Scattered {
    spec: Arc<RoundSpec>,
    pub(super) plan: Plan,
    shares: Vec<Given>,
    /// Since the top fusioner had every share.
    silent_ticks: u32,
    _prepared: Arc<Prepared>,
}

struct Given {
    share: Share,
    units: Vec<Unit>,
    left_bytes: u64,
    spent: Duration,
    silent_ticks: u32,
    is_fused: bool,
}

impl Given {
    fn send<Done>(share: Share, units: Vec<Unit>, actions: &mut Actions<Done>) -> Self {
        let assign = Message::Assign { share: share.clone(), units: units.clone() };
        actions.send(Address::Splitter(share.splitter), assign);
        let left_bytes = units.iter().map(|unit| unit.bytes).sum();
        Self { share, units, left_bytes, spent: Duration::ZERO, silent_ticks: 0, is_fused: false }
    }

    fn abandon<Done>(&self, actions: &mut Actions<Done>) {
        for holder in
            [Address::Splitter(self.share.splitter), Address::Fusioner(self.share.fusioner)]
        {
            actions.send(holder, Message::Abandon(Held::Share(self.share.id())));
        }
    }
}

impl Scattered {
    pub(super) fn new<Done>(round_plan: PlannedRound, actions: &mut Actions<Done>) -> Self {
        let PlannedRound { spec, plan, prepared, shares, .. } = round_plan;
        if shares.is_empty() {
            let nothing = Message::SharePartial {
                round: spec.clone(),
                share: 0,
                efforts: [].into(),
                partial: None,
            };
            actions.send(Address::Fusioner(spec.top_fusioner), nothing);
        }
        let give = |(index, (GroupNodes { group, splitter, fusioner }, units))| {
            let share = Share { round: spec.clone(), index, attempt: 1, group, splitter, fusioner };
            Given::send(share, units, actions)
        };
        let shares = (0..).zip(shares).map(give).collect();
        Self { spec, plan, shares, silent_ticks: 0, _prepared: prepared }
    }

    /// `earlier` is the core time of the job's earlier rounds.
    pub(super) fn progress(&self, forecast: Option<Forecast>, earlier: Duration) -> Progress {
        let total_bytes: u64 = self.plan.units.iter().map(|unit| unit.bytes).sum();
        let unfused = self.shares.iter().filter(|given| !given.is_fused);
        let done_bytes = total_bytes.saturating_sub(unfused.map(|given| given.left_bytes).sum());
        let spent = earlier + self.shares.iter().map(|given| given.spent).sum();
        Progress { activity: self.plan.activity.clone(), done_bytes, total_bytes, forecast, spent }
    }

    /// False if it is an attempt that nobody waits for.
    pub(super) fn awaits(&self, held: Held) -> bool {
        let Held::Share(id) = held else { return true };
        self.shares
            .get(id.index as usize)
            .is_some_and(|given| given.share.id() == id && !given.is_fused)
    }

    /// Takes word of work that it [awaits](Self::awaits).
    pub(super) fn hear(&mut self, held: Held, stage: Stage) {
        match (held, stage) {
            (_, Stage::Waiting) => {}
            (Held::Round(_), _) => {
                self.shares.iter_mut().for_each(|given| given.is_fused = true);
                self.silent_ticks = 0;
            }
            (Held::Share(id), _) => {
                let given = &mut self.shares[id.index as usize];
                let (left_bytes, spent) = match stage {
                    Stage::Scanning { left_bytes, spent } => (left_bytes, spent),
                    _ => (0, Duration::ZERO),
                };
                given.spent = given.spent.max(spent);
                (given.left_bytes, given.silent_ticks) = (left_bytes.min(given.left_bytes), 0);
            }
        }
    }

    pub(super) fn mark_fused(&mut self, share: u32) {
        if let Some(given) = self.shares.get_mut(share as usize) {
            given.is_fused = true;
        }
    }

    /// Gives out again the shares that are lost. False if the top fusioner is, and so the round.
    pub(super) fn tick<Done>(
        &mut self,
        attempt: u32,
        avoided: &BTreeSet<NodeId>,
        actions: &mut Actions<Done>,
    ) -> Result<bool> {
        let roster = actions.roster.limited_to(self.spec.resource_limit);
        self.silent_ticks += u32::from(self.shares.iter().all(|given| given.is_fused));
        if !roster.has(self.spec.top_fusioner) || self.silent_ticks > patience_ticks(attempt) {
            return Ok(false);
        }
        for index in 0..self.shares.len() {
            let Given { share, silent_ticks, is_fused: false, .. } = &mut self.shares[index] else {
                continue;
            };
            *silent_ticks += 1;
            let cause = if roster.workers(share.group).is_empty() {
                "its group has no worker left"
            } else if !roster.has(share.splitter) {
                "its splitter is gone"
            } else if !roster.has(share.fusioner) {
                "its fusioner is gone"
            } else if *silent_ticks > patience_ticks(share.attempt) {
                "its group stopped answering"
            } else {
                continue;
            };
            let cause = Error::unavailable(cause).hint("see `crisol status`");
            self.give_again(index, cause, avoided, actions)?;
        }
        Ok(true)
    }

    pub(super) fn give_again<Done>(
        &mut self,
        index: usize,
        cause: Error,
        avoided: &BTreeSet<NodeId>,
        actions: &mut Actions<Done>,
    ) -> Result<()> {
        actions.roster.check()?;
        let given = &mut self.shares[index];
        let attempt = given.share.attempt + 1;
        if attempt > SHARE_ATTEMPTS_MAX {
            let message =
                format!("a share of the job failed {SHARE_ATTEMPTS_MAX} times: {}", cause.message);
            return Err(Error { message, ..cause });
        }
        tracing::warn!(job = %self.spec.id.job, share = index, cause = ?cause.message, "share goes out again");
        actions.count(Retry::Share);
        given.abandon(actions);
        // Its own group has the data, so that one gets a second chance.
        let roster = actions.roster.limited_to(self.spec.resource_limit).avoiding(avoided);
        let groups = roster.groups();
        let group = match groups.iter().position(|&(group, _)| group == given.share.group) {
            Some(own) => groups[(own + usize::from(attempt > 2)) % groups.len()].0,
            None => groups[index % groups.len()].0,
        };
        let GroupNodes { splitter, fusioner, .. } =
            roster.group_nodes(group, self.spec.top_fusioner)?;
        let share = Share { attempt, group, splitter, fusioner, ..given.share.clone() };
        *given = Given::send(share, std::mem::take(&mut given.units), actions);
        Ok(())
    }

    pub(super) fn abandon<Done>(&self, actions: &mut Actions<Done>) {
        self.shares.iter().filter(|given| !given.is_fused).for_each(|given| given.abandon(actions));
        let top = Address::Fusioner(self.spec.top_fusioner);
        actions.send(top, Message::Abandon(Held::Round(self.spec.id)));
    }
}
