//! An engine, what its jobs may touch, and the registry through which engines reach each other.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use crisol_fusion::Blobs;
use crisol_inputs::{Guess, Reader, Uploader, files_below};
use crisol_messages::schedule::{CallerName, Policy, ResourceLimit};
use crisol_messages::work::Plan;
use crisol_messages::{
    Answer, DatasetName, Endpoint, Error, ErrorCode, Payload, Question, Reading, Result,
};
use crisol_store::{Dataset, DatasetKind, Intent, Manifest, SideIndex, Store};

use crate::continuous::ContinuousQueries;
use crate::learning::{Forecaster, Trainer};
use crate::{Round, RowFilters};

/// The datasets that a question wants pinned.
pub type Claim = Vec<(DatasetName, Intent)>;

/// A kind of question. The actors know nothing else about it.
pub trait Engine: Send + Sync {
    fn name(&self) -> &'static str;

    /// The requests that it offers to users. Several engines can offer the same one.
    fn endpoints(&self) -> Vec<Endpoint> {
        Vec::new()
    }

    /// The datasets to pin for a question, or `None` if it belongs to another engine.
    fn claim(&self, question: &Question) -> Option<Claim>;

    /// Whether it can work on a dataset of this kind. Of the engines that claim a question, the
    /// first that can gets it, so they must all claim the same datasets.
    fn serves(&self, _kind: DatasetKind) -> bool {
        true
    }

    /// How to make a dataset that it claims and that is not there, if an ingest is not the way.
    fn unknown_dataset_hint(&self) -> Option<&'static str> {
        None
    }

    /// On a client: sends a cluster the files that a question names, and names what was sent instead.
    /// A question of another engine comes back as it is.
    fn send_files(&self, question: Question, _uploader: &dyn Uploader) -> Result<Question> {
        Ok(question)
    }

    /// For a request that has another question run on a part of the cluster, as a benchmark's does.
    fn stands_for(
        &self,
        _question: &Question,
        _registry: &Registry,
    ) -> Option<Result<(Question, ResourceLimit)>> {
        None
    }

    /// All that the answer depends on beside the pinned datasets, or `None` if it is not to be cached.
    fn cache_key(&self, _question: &Question, _registry: &Registry) -> Option<Vec<u8>> {
        None
    }

    /// Lays out the first round, on the coordinator.
    fn plan(&self, question: &Question, context: &Context) -> Result<Plan>;

    /// For another engine that reads the rows, as SQL does: a single round in which the partial of
    /// each unit can be finished by itself.
    fn plan_rows(&self, question: &Question, context: &Context) -> Result<Plan> {
        self.plan(question, context)
    }

    /// Cuts a write's first round into plans that each end with a commit of their own, so that a job
    /// that is killed keeps most of its work. They run one after another, and their answers add up.
    fn in_parts(&self, plan: Plan, _cores: usize) -> Result<Vec<Plan>> {
        Ok(vec![plan])
    }

    /// Checks and compiles a plan's step, once on each node that takes part.
    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>>;
}

/// What a job may touch.
#[derive(Clone)]
pub struct Context {
    pub registry: Arc<Registry>,
    pub store: Arc<Store>,
    /// In the order that [`Engine::claim`] named them.
    pub datasets: Vec<Arc<Dataset>>,
    pub blobs: Arc<dyn Blobs>,
    /// How many cores the job may get, for sizing its units.
    pub cores: usize,
    pub caller: CallerName,
}

impl Context {
    /// The dataset of a job that has one.
    pub fn dataset(&self) -> Result<&Dataset> {
        self.datasets
            .first()
            .map(AsRef::as_ref)
            .ok_or_else(|| Error::internal("no dataset is pinned"))
    }

    pub fn manifest(&self) -> Result<&Manifest> {
        self.dataset()?.manifest().ok_or_else(|| Error::internal("the dataset has no manifest"))
    }

    /// Has an answer about one dataset of documents say which commit it saw.
    pub fn note_commit(&self, answer: &mut Answer) {
        match (&self.datasets[..], self.manifest().map(|manifest| manifest.kind)) {
            ([only], Ok(DatasetKind::Documents)) => {
                answer.stats.counters.insert("commit".to_owned(), only.commit())
            }
            _ => answer.stats.counters.remove("commit"),
        };
    }
}

/// Everything that plugs into the actors. Engines reach each other only through it.
#[derive(Default)]
pub struct Registry {
    pub engines: Vec<Box<dyn Engine>>,
    pub readers: Vec<Box<dyn Reader>>,
    pub indexes: Vec<Box<dyn SideIndex>>,
    pub filters: Option<Box<dyn RowFilters>>,
    pub continuous: Option<Box<dyn ContinuousQueries>>,
    pub trainer: Option<Box<dyn Trainer>>,
    pub forecaster: Option<Arc<dyn Forecaster>>,
    pub queue: Policy,
    /// The kinds of dataset whose engines this build leaves out.
    pub left_out: Vec<DatasetKind>,
}

impl Registry {
    pub fn engine(&self, name: &str) -> Result<&dyn Engine> {
        let found = self.engines.iter().find(|engine| engine.name() == name);
        found.map(AsRef::as_ref).ok_or_else(|| Error::internal(format_args!("no engine `{name}`")))
    }

    pub fn endpoints(&self) -> Vec<Endpoint> {
        let mut names = HashSet::new();
        let all = self.engines.iter().flat_map(|engine| engine.endpoints());
        all.filter(|endpoint| names.insert(endpoint.of.name)).collect()
    }

    /// Lets an engine ask another, as any client would.
    pub fn question(&self, name: &str, body: &serde_json::Value) -> Result<Question> {
        let endpoint = self.endpoints().into_iter().find(|endpoint| endpoint.of.name == name);
        let endpoint =
            endpoint.ok_or_else(|| Error::internal(format_args!("no request `{name}`")))?;
        Ok(endpoint.parse_any_size(body.to_string().as_bytes())?.0)
    }

    /// Fails if this build cannot work on a kind of dataset.
    pub fn require(&self, kind: DatasetKind) -> Result<()> {
        match kind {
            _ if !self.left_out.contains(&kind) => Ok(()),
            DatasetKind::Table => Err(Error::left_out("tables")),
            _ => Err(Error::left_out("events")),
        }
    }

    /// The datasets that a question wants pinned.
    pub fn claim(&self, question: &Question) -> Result<Claim> {
        let claim = self.engines.iter().find_map(|engine| engine.claim(question));
        let claim = claim.ok_or_else(|| Error::internal("no engine answers this question"))?;
        match claim.iter().find(|(name, _)| name.is_of_searches() && !question.of.reaches_searches)
        {
            Some((name, _)) => {
                let message = format!("the name `{name}` is kept for standing searches");
                Err(Error::new(ErrorCode::UnknownDataset, message).hint("see `crisol follow list`"))
            }
            None => Ok(claim),
        }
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
        kinds.clone().try_for_each(|(_, kind)| self.require(kind))?;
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

    pub fn kind_of(&self, paths: &[PathBuf], reading: &Reading) -> Result<Option<Guess>> {
        if self.left_out.contains(&DatasetKind::Events) {
            // The first file that a reader recognises decides, and the missing one may know this one.
            let is_plain_text = |extension: String| {
                ["txt", "md", "markdown", "pdf", "html", "htm", "xhtml"]
                    .contains(&extension.as_str())
            };
            let first = files_below(paths).find(|file| !is_plain_text(file.extension()));
            let is_known =
                |path| Guess::of(&self.readers, &[path], reading).is_some_and(|it| it.is_sure);
            if first.is_some_and(|file| !is_known(file.path)) {
                self.require(DatasetKind::Events)?;
            }
        }
        Ok(Guess::of(&self.readers, paths, reading))
    }

    /// On a client: the question that a cluster is to get, after any files have been sent.
    pub fn send_files(&self, question: Question, uploader: &dyn Uploader) -> Result<Question> {
        let mut engines = self.engines.iter();
        engines.try_fold(question, |question, engine| engine.send_files(question, uploader))
    }

    pub fn reader(&self, kind: DatasetKind) -> Result<&dyn Reader> {
        self.require(kind)?;
        let found = self.readers.iter().find(|reader| reader.kind() == kind);
        found
            .map(AsRef::as_ref)
            .ok_or_else(|| Error::internal(format_args!("no reader of {kind:?}")))
    }

    pub fn continuous(&self) -> Result<&dyn ContinuousQueries> {
        self.continuous
            .as_deref()
            .ok_or_else(|| Error::internal("no engine runs continuous queries"))
    }

    pub fn filters(&self) -> Result<&dyn RowFilters> {
        self.filters.as_deref().ok_or_else(|| Error::left_out("tables"))
    }

    pub fn trainer(&self) -> Result<&dyn Trainer> {
        self.trainer.as_deref().ok_or_else(|| Error::internal("nothing trains autoencoders"))
    }

    pub fn indexes(&self, kind: DatasetKind) -> impl Iterator<Item = &dyn SideIndex> {
        self.indexes.iter().map(AsRef::as_ref).filter(move |index| index.serves(kind))
    }
}
