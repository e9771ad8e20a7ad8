use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::Schema;
use crisol_fusion::{Blobs, Tally};
use crisol_messages::schedule::Policy;
use crisol_messages::{Column, Error, Question, Reading, Result};
use crisol_store::{Dataset, DatasetKind, Segment, SideIndex};

use crate::inputs::{self, Courier, Cuts, FileBatch, InputFile};
use crate::learning::{Forecaster, Teacher};
use crate::standing::StandingQueries;
use crate::{Claim, Engine};

/// Turns files into the rows of one kind of dataset. It lets an engine work on files in place
/// without knowing their format.
pub trait Reader: Send + Sync {
    fn kind(&self) -> DatasetKind;

    /// Raised whenever the same file would give other rows.
    fn version(&self) -> u32;

    fn columns(&self) -> Vec<Column>;

    /// The columns that say where a match was found, beside its id, date and title.
    fn whereabouts(&self) -> &'static [&'static str];

    /// Lowercase, without the dot.
    fn extensions(&self) -> &'static [&'static str];

    /// Whether a file with one of its extensions, which starts so, is surely of its kind.
    fn recognises(&self, file: &InputFile, start: &str) -> bool;

    /// Where a file can be cut into parts of about so many rows, each of which reads by itself.
    fn cuts(&self, _file: &InputFile, _rows: u32) -> Option<Cuts> {
        None
    }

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

/// Compiles a user's condition on rows, so that an engine can take one without knowing its language.
pub trait RowFilters: Send + Sync {
    /// Whether it always picks the same rows.
    fn is_repeatable(&self, condition: &str) -> bool;

    fn compile(
        &self,
        condition: &str,
        table: &Schema,
        now: SystemTime,
    ) -> Result<Box<dyn RowFilter>>;
}

pub trait RowFilter: Send + Sync {
    /// Those that it reads.
    fn columns(&self) -> &[String];

    /// A null does not pass.
    fn passes(&self, batch: &RecordBatch) -> Result<BooleanArray>;
}

/// Everything that plugs into the actors. Engines reach each other only through it.
#[derive(Default)]
pub struct Registry {
    pub engines: Vec<Box<dyn Engine>>,
    pub readers: Vec<Box<dyn Reader>>,
    pub indexes: Vec<Box<dyn SideIndex>>,
    pub filters: Option<Box<dyn RowFilters>>,
    pub standing: Option<Box<dyn StandingQueries>>,
    pub teacher: Option<Box<dyn Teacher>>,
    pub forecaster: Option<Arc<dyn Forecaster>>,
    pub queue: Policy,
}

impl Registry {
    pub fn engine(&self, name: &str) -> Result<&dyn Engine> {
        let found = self.engines.iter().find(|engine| engine.name() == name);
        found.map(AsRef::as_ref).ok_or_else(|| Error::internal(format_args!("no engine `{name}`")))
    }

    /// The datasets that a question wants pinned.
    pub fn claim(&self, question: &Question) -> Result<Claim> {
        let claim = self.engines.iter().find_map(|engine| engine.claim(question));
        claim.ok_or_else(|| Error::internal("no engine answers this question"))
    }

    /// The engine for a question, once its datasets are pinned.
    pub fn choose(&self, question: &Question, pinned: &[Arc<Dataset>]) -> Result<&dyn Engine> {
        let mut kinds = pinned.iter().filter_map(|it| Some((it.name(), it.manifest()?.kind)));
        let can = |engine: &&dyn Engine| {
            engine.claim(question).is_some() && kinds.clone().all(|(_, kind)| engine.serves(kind))
        };
        let found = self.engines.iter().map(AsRef::as_ref).find(can);
        found.ok_or_else(|| match kinds.next() {
            Some((name, kind)) => Error::bad_request(format!(
                "`{name}` holds {}, which is not the kind for this",
                kind.items()
            ))
            .hint("name another dataset; `crisol datasets` lists their kinds. A folder of that name is ./NAME"),
            None => Error::internal("no engine answers this question"),
        })
    }

    /// The kind of the first file below the paths that a reader recognises. Failing that, it is the
    /// kind of the first reader that takes the extension of any of them. The flag says which it was.
    pub fn kind_of(&self, paths: &[PathBuf], reading: &Reading) -> Option<(DatasetKind, bool)> {
        const FILES_TRIED_MAX: usize = 1000;
        let mut first_taker = usize::MAX;
        for file in inputs::files_below(paths).take(FILES_TRIED_MAX) {
            let (extension, mut start) = (file.extension(), None);
            let takes = |(_, reader): &(usize, &dyn Reader)| {
                reader.extensions().contains(&extension.as_str())
            };
            for (place, reader) in self.readers.iter().map(AsRef::as_ref).enumerate().filter(takes)
            {
                if reader.recognises(&file, start.get_or_insert_with(|| file.start(reading))) {
                    return Some((reader.kind(), true));
                }
                first_taker = first_taker.min(place);
            }
        }
        self.readers.get(first_taker).map(|reader| (reader.kind(), false))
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

    pub fn standing(&self) -> Result<&dyn StandingQueries> {
        self.standing.as_deref().ok_or_else(|| Error::internal("no engine runs continuous queries"))
    }

    pub fn teacher(&self) -> Result<&dyn Teacher> {
        self.teacher.as_deref().ok_or_else(|| Error::internal("nothing trains autoencoders"))
    }

    pub fn indexes(&self, kind: DatasetKind) -> impl Iterator<Item = &dyn SideIndex> {
        self.indexes.iter().map(AsRef::as_ref).filter(move |index| index.serves(kind))
    }
}
