use arrow_array::RecordBatch;
use crisol_fusion::{Blobs, Tally};
use crisol_messages::{Column, Error, Question, Result};
use crisol_store::{DatasetKind, Segment, SideIndex};

use crate::inputs::{Courier, FileBatch};
use crate::{Claim, Engine};

/// Turns files into the rows of one kind of dataset. It lets an engine work on files in place
/// without knowing their format.
pub trait Reader: Send + Sync {
    fn kind(&self) -> DatasetKind;

    /// Raised whenever the same file would give other rows.
    fn version(&self) -> u32;

    fn columns(&self) -> Vec<Column>;

    /// Lowercase, without the dot.
    fn extensions(&self) -> &'static [&'static str];

    /// Gives batches in order of date and id. A file that it cannot read goes into the tally.
    fn read(
        &self,
        files: &FileBatch,
        blobs: &dyn Blobs,
        tally: &mut Tally,
        visit: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()>;

    /// The rows of a segment that an earlier version wrote, as this version reads them.
    fn derive_again(&self, segment: &Segment) -> Result<RecordBatch>;
}

/// Everything that plugs into the actors. Engines reach each other only through it.
#[derive(Default)]
pub struct Registry {
    pub engines: Vec<Box<dyn Engine>>,
    pub readers: Vec<Box<dyn Reader>>,
    pub indexes: Vec<Box<dyn SideIndex>>,
}

impl Registry {
    pub fn engine(&self, name: &str) -> Result<&dyn Engine> {
        let found = self.engines.iter().find(|engine| engine.name() == name);
        found.map(AsRef::as_ref).ok_or_else(|| Error::internal(format_args!("no engine `{name}`")))
    }

    /// The engine for a question, and the datasets that it wants pinned.
    pub fn claim(&self, question: &Question) -> Result<(&dyn Engine, Claim)> {
        let mut claims = self.engines.iter().filter_map(|e| Some((e.as_ref(), e.claim(question)?)));
        claims.next().ok_or_else(|| Error::internal("no engine answers this question"))
    }

    /// On a client: the question that a cluster is to get, after any files have been sent.
    pub fn send_files(&self, question: Question, courier: &dyn Courier) -> Result<Question> {
        let mut engines = self.engines.iter();
        engines.try_fold(question, |question, engine| engine.send_files(question, courier))
    }

    pub fn reader(&self, kind: DatasetKind) -> Result<&dyn Reader> {
        let found = self.readers.iter().find(|reader| reader.kind() == kind);
        found
            .map(AsRef::as_ref)
            .ok_or_else(|| Error::internal(format_args!("no reader of {kind:?}")))
    }

    pub fn indexes(&self, kind: DatasetKind) -> impl Iterator<Item = &dyn SideIndex> {
        self.indexes.iter().map(AsRef::as_ref).filter(move |index| index.serves(kind))
    }
}
