//! What actors say to each other.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::effort::{Account, Effort};
use crate::schedule::{CallerName, Forecast, Handling, ResourceLimit, Urgency};
use crate::{Answer, DatasetName, Error, GroupId, JobId, NodeId, Payload, Question, Result};

/// Nodes work together only if they have the same number. Raise it on any change to what one node
/// sends another: these types, an engine's steps, work or partials, or a reader's version.
pub const PROTOCOL: u32 = 9;

/// One scatter and fusion of a job. Most jobs need only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RoundId {
    pub job: JobId,
    pub coordinator: NodeId,
    /// Never repeats on one coordinator, even if it is asked for the same job again.
    pub number: u64,
}

/// One attempt at a share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ShareId {
    pub round: RoundId,
    pub index: u32,
    pub attempt: u32,
}

/// One attempt at a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId {
    pub share: ShareId,
    pub task: u32,
    pub attempt: u32,
}

/// The state of a dataset that a job reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub dataset: DatasetName,
    /// Names the manifest. It is `None` for a dataset that the job is to create.
    pub version: Option<String>,
}

/// All that an actor needs to take part in a round. It rides with every message of the round, so
/// that they may arrive in any order.
#[derive(Debug, Serialize, Deserialize)]
pub struct RoundSpec {
    pub id: RoundId,
    pub engine: String,
    pub step: Payload,
    pub pins: Vec<Pin>,
    pub top_fusioner: NodeId,
    pub shares: u32,
    pub resource_limit: ResourceLimit,
    pub urgency: Urgency,
    pub caller: CallerName,
}

/// A part of a round's input, such as a segment or a batch of files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    /// The same for the same data, so that it keeps going to the same group.
    pub key: u64,
    pub bytes: u64,
    pub work: Payload,
}

/// A round's units as an engine lays them out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub step: Payload,
    pub units: Vec<Unit>,
    /// What a progress bar calls this round.
    pub activity: String,
}

/// One group's part of a round.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Share {
    pub round: Arc<RoundSpec>,
    pub index: u32,
    pub attempt: u32,
    pub group: GroupId,
    pub splitter: NodeId,
    pub fusioner: NodeId,
}

impl Share {
    pub fn id(&self) -> ShareId {
        ShareId { round: self.round.id, index: self.index, attempt: self.attempt }
    }
}

/// Which of its share's tasks this is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub share: Share,
    pub task: u32,
    pub tasks: u32,
    pub attempt: u32,
    /// Core time that other shares have had, since this one's last ticket, while it had tasks waiting.
    pub queued: Duration,
}

impl Ticket {
    pub fn id(&self) -> RunId {
        RunId { share: self.share.id(), task: self.task, attempt: self.attempt }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub ticket: Ticket,
    pub work: Payload,
    /// It is sent ahead, and waits on its worker for the next free core.
    pub is_on_deck: bool,
    /// Its caller has had much of the cores of late, so it runs only while others' work does not.
    pub yields: bool,
}

/// How a round ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Answer(Box<Answer>),
    Next(Plan),
    Commit(Box<Commit>),
}

/// A change that only the coordinator may publish.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commit {
    /// The state that the change was worked out from.
    pub base: Pin,
    /// The new manifest, or `None` to remove the dataset.
    pub manifest: Option<Vec<u8>>,
    pub answer: Answer,
    /// What to run on the new state if another writer got there first.
    /// Without it, the question starts again.
    pub on_conflict: Option<Plan>,
}

impl From<Answer> for Outcome {
    fn from(answer: Answer) -> Self {
        Self::Answer(Box::new(answer))
    }
}

impl From<Commit> for Outcome {
    fn from(commit: Commit) -> Self {
        Self::Commit(Box::new(commit))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub activity: String,
    pub done_bytes: u64,
    pub total_bytes: u64,
    pub forecast: Option<Forecast>,
    /// The core time that the job has had.
    pub spent: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Address {
    Coordinator(NodeId),
    Splitter(NodeId),
    Worker(NodeId),
    Fusioner(NodeId),
    /// Whoever asked, in the coordinator's own process.
    Client(JobId),
}

impl Address {
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Coordinator(node)
            | Self::Splitter(node)
            | Self::Worker(node)
            | Self::Fusioner(node) => Some(node),
            Self::Client(_) => None,
        }
    }
}

/// What a splitter or a fusioner keeps state for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Held {
    Round(RoundId),
    Share(ShareId),
}

impl Held {
    pub fn round(self) -> RoundId {
        match self {
            Self::Round(round) | Self::Share(ShareId { round, .. }) => round,
        }
    }

    pub fn covers(self, other: Self) -> bool {
        self == other || self == Self::Round(other.round())
    }
}

/// What the holder of a share or a round is doing with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Scanning {
        left_bytes: u64,
        spent: Duration,
    },
    /// For others. This alone is no sign that the work advances.
    Waiting,
    /// It has every part.
    Fusing,
}

pub type Efforts = BTreeMap<GroupId, Effort>;

/// Any of them may be lost, repeated or late, except between a client and its coordinator.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    /// Client to coordinator: end the job with this error, unless it is being published.
    Cancel { job: JobId, error: Error },
    /// Coordinator to a group's splitter.
    Assign { share: Share, units: Vec<Unit> },
    /// Splitter to a worker with a free core.
    Task(Task),
    /// Worker to splitter, on every tick but the first.
    TaskRunning(RunId),
    /// A task to its worker, and that to the splitter: it waits for a bucket, and its core is free.
    TaskWaits(RunId),
    /// Splitter to worker: nobody waits for this any longer.
    StopTask(RunId),
    /// Worker to splitter.
    TaskFailed { run: RunId, error: Error },
    /// Worker to its group's fusioner.
    TaskPartial { ticket: Ticket, partial: Payload, effort: Effort },
    /// Fusioner to splitter: it has the partial, and the worker's core is free.
    TaskFused { run: RunId, spent: Duration },
    /// A group to the top fusioner. A share in which nothing can match has no partial.
    SharePartial { round: Arc<RoundSpec>, share: u32, efforts: Efforts, partial: Option<Payload> },
    /// Top fusioner to coordinator.
    ShareFused { round: RoundId, share: u32 },
    /// Top fusioner to coordinator.
    Finished { round: RoundId, efforts: Efforts, finishing: Duration, outcome: Outcome },
    /// Splitter or fusioner to coordinator, on every tick.
    Holding { held: Held, holder: Address, stage: Stage },
    /// Splitter or fusioner to coordinator. Unless `is_final`, another attempt may do better,
    /// on other nodes than those whose disks failed.
    Failed { held: Held, error: Error, is_final: bool, failed_disks: Vec<NodeId> },
    /// Coordinator to splitter or fusioner: nobody waits for this any longer.
    Abandon(Held),
    /// Coordinator to client.
    Progress(Progress),
    /// Coordinator to client.
    Reply(Result<Box<Answer>>, Account),
    /// Client to coordinator, which are always in one process. It is last, since skipping a
    /// variant shifts the numbers of those after it.
    #[serde(skip)]
    Ask { job: JobId, question: Question, handling: Handling },
}
