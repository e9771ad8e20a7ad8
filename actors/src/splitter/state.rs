//! What a splitter holds: its shares, and the runs of their tasks.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use crisol_messages::NodeId;
use crisol_messages::schedule::{CallerName, Policy};
use crisol_messages::work::{RunId, ShareId};

use super::callers::Callers;
use super::cut::Cut;
use crate::Roster;

#[derive(Default)]
pub(crate) struct Splitter {
    pub(super) policy: Policy,
    pub(super) cuts: BTreeMap<ShareId, Cut>,
    /// What takes a core, even if its share has ended.
    pub(super) runs: BTreeMap<RunId, Run>,
    pub(super) callers: Callers,
    pub(super) arrivals: u64,
    pub(super) tasks_since_relief: u64,
    /// What the cuts' workers were taken from.
    pub(super) roster: Arc<Roster>,
    pub(super) last_event: Option<Instant>,
}

pub(super) struct Run {
    pub(super) worker: NodeId,
    pub(super) caller: CallerName,
    pub(super) is_on_deck: bool,
    pub(super) yields: bool,
    /// It waits for a bucket, and takes no core.
    pub(super) is_waiting: bool,
    pub(super) may_be_long: bool,
    pub(super) ticks: u32,
    pub(super) silent_ticks: u32,
}

pub(super) fn runs_of(
    runs: &BTreeMap<RunId, Run>,
    share: ShareId,
) -> impl Iterator<Item = (&RunId, &Run)> {
    let first = RunId { share, task: 0, attempt: 0 };
    runs.range(first..).take_while(move |(id, _)| id.share == share)
}
