//! The contract between a cluster, which keeps a continuous query fed, and the engine that knows it.

use crisol_fusion::Blobs;
use crisol_messages::streams::{Checkpoint, Definition, WindowResult};
use crisol_messages::{Answer, Question, Result};

pub trait ContinuousQueries: Send + Sync {
    /// Checks a query, and names the streams that it reads. Inputs are numbered in this order.
    fn streams(&self, definition: &Definition) -> Result<Vec<String>>;

    /// `held_bytes_max` is how much of each input it may keep from being deleted.
    fn resume(
        &self,
        definition: &Definition,
        checkpoint: Checkpoint,
        cores: usize,
        held_bytes_max: Vec<u64>,
    ) -> Result<Box<dyn RunningQuery>>;
}

/// Runs a job. An error that is `cancelled` ends the work at hand, and any other fails its windows.
pub type Ask<'a> = &'a mut dyn FnMut(Question) -> Result<Answer>;
pub type Emit<'a> = &'a mut dyn FnMut(WindowResult) -> Result<()>;

/// A running query. What it emits depends only on its inputs' messages, so another node can repeat it.
pub trait RunningQuery {
    /// Leaves what its jobs have in common among these blobs, which are to be theirs from now on.
    fn share(&mut self, blobs: &dyn Blobs) -> Result<()>;

    /// False while the input is ahead of another.
    fn wants(&self, input: usize) -> bool;

    /// Takes an input's next messages, in order.
    fn take(&mut self, input: usize, messages: &[Delivery]);

    /// Evaluates the windows that have closed.
    fn settle(&mut self, ask: Ask, emit: Emit) -> Result<()>;

    /// An input that follows the server's clock, and when a [`Content::Tick`] on it closes a window.
    fn tick_due(&self) -> Option<(usize, i64)>;

    fn checkpoint(&self) -> Checkpoint;
}

pub struct Delivery<'a> {
    pub sequence: u64,
    pub arrived_ms: i64,
    /// The room that it takes in its input.
    pub bytes: u64,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    /// Messages with the same scope share their blank nodes.
    Rdf { text: &'a [u8], scope: Option<&'a str> },
    /// Nothing but its time of arrival.
    Tick,
    /// The end of a replay.
    End,
    /// The input was full about here, so messages may be missing.
    Overflow,
    /// Meant for another query.
    Foreign,
}
