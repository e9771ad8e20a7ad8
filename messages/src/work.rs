//! What actors say to each other.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Answer, DatasetName, Error, GroupId, JobId, NodeId, Payload, Question, Result};

/// One scatter and fusion of a job. Most jobs need only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RoundId {
    pub job: JobId,
    pub number: u32,
}

/// The state of a dataset that a job reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub dataset: DatasetName,
    /// The manifest's checksum, or `None` for a dataset that the job is to create.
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
    pub coordinator: NodeId,
    pub top_fusioner: NodeId,
    pub shares: u32,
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
    pub group: GroupId,
    pub splitter: NodeId,
    pub fusioner: NodeId,
}

/// Which of its share's tasks this is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub share: Share,
    pub index: u32,
    pub tasks: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub ticket: Ticket,
    pub work: Payload,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub activity: String,
    pub done_bytes: u64,
    pub total_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Address {
    Coordinator(NodeId),
    Splitter(NodeId),
    Fusioner(NodeId),
    Client(JobId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    /// Client to coordinator.
    Ask { job: JobId, question: Box<Question> },
    /// Coordinator to a group's splitter.
    Assign { share: Share, units: Vec<Unit>, cores: u32 },
    /// A group's queue to the worker that pulled from it.
    Task(Task),
    /// Worker to its group's fusioner.
    TaskPartial { ticket: Ticket, partial: Payload },
    /// Worker to its group's splitter: a core is free.
    TaskEnded { round: RoundId, share: u32, task: u32 },
    /// A group to the top fusioner. A share in which nothing can match has no partial.
    SharePartial { round: Arc<RoundSpec>, share: u32, tasks: u32, partial: Option<Payload> },
    /// Splitter to coordinator, a few times a second at most.
    ShareProgress { round: RoundId, share: u32, left_bytes: u64 },
    /// Top fusioner to coordinator.
    Finished { round: RoundId, tasks: u64, outcome: Outcome },
    /// Any actor to the coordinator.
    Failed { round: RoundId, error: Error },
    /// Coordinator to splitters and fusioners: the job failed, so drop what is left of it.
    Abandon { job: JobId },
    /// Coordinator to client.
    Progress(Progress),
    /// Coordinator to client.
    Reply(Result<Box<Answer>>),
}
