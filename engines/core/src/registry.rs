use std::path::PathBuf;
use std::sync::Arc;

use crisol_messages::schedule::Policy;
use crisol_messages::{Error, ErrorCode, Question, Reading, Result};
use crisol_store::{Dataset, DatasetKind, SideIndex};

use crate::inputs::Courier;
use crate::learning::{Forecaster, Teacher};
use crate::standing::StandingQueries;
use crate::{Claim, Engine, Guess, Reader, RowFilters};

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

    /// Why a question's datasets could not be pinned, with its engine's hint if it has one.
    pub fn advise(&self, question: &Question, error: Error) -> Error {
        let engine = self.engines.iter().find(|engine| engine.claim(question).is_some());
        match engine.and_then(|engine| engine.unknown_dataset_hint()) {
            Some(hint) if error.code == ErrorCode::UnknownDataset => error.hint(hint),
            _ => error,
        }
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
            .hint("`crisol sql` reads any kind, and `crisol datasets` lists the others. A folder of that name is ./NAME"),
            None => Error::internal("no engine answers this question"),
        })
    }

    pub fn kind_of(&self, paths: &[PathBuf], reading: &Reading) -> Option<Guess> {
        Guess::of(&self.readers, paths, reading)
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
