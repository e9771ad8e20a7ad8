//! The one path from a question to printed rows, in this process or on a cluster.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::{io, thread};

use crisol_actors::AnswerCache;
use crisol_core::Registry;
use crisol_messages::json::Rows;
use crisol_messages::{Answer, JobOptions, Question, Result, Row, RowKind, Value};
use crisol_service::{Caller, Embedded, Reply, Service, Topology, Workload};
use crisol_store::Store;

use crate::exit::exit_of;
use crate::output::{Format, print_answer};
use crate::{Exit, Global, ProgressBar};

/// Fewer rows than this are not worth a thread to fetch them.
const READ_AHEAD_ROWS_MIN: u64 = 1000;

const PAGE_CACHE_BYTES: u64 = 512 << 20;

pub struct Session {
    pub service: Arc<dyn Service>,
    pub options: JobOptions,
    format: Format,
    backend: Backend,
}

enum Backend {
    Here(Embedded),
    #[cfg(feature = "cluster")]
    Cluster(Arc<crisol_nodes::Client>),
}

impl Session {
    /// For a command that runs one job at a time, and does nothing else meanwhile.
    pub fn open(global: &Global) -> Result<Self> {
        Self::choose(global, Workload::OneJob)
    }

    /// For a command that has other work on the same runtime.
    pub fn open_for_many(global: &Global) -> Result<Self> {
        Self::choose(global, Workload::SeveralJobs)
    }

    /// For a door that many use.
    pub fn open_shared(global: &Global) -> Result<Self> {
        Self::choose(global, Workload::ManyUsers)
    }

    fn choose(global: &Global, workload: Workload) -> Result<Self> {
        #[cfg(feature = "cluster")]
        if let Some(access) = global.access.access() {
            return Self::on_cluster(&access, global);
        }
        if global.server().is_some() {
            return Err(crisol_messages::Error::left_out("cluster"));
        }
        let data = global.data_folder()?;
        let is_shared = workload == Workload::ManyUsers;
        let registry = (global.registry)();
        #[cfg(feature = "tables")]
        let registry = with_forecaster(registry, &data, is_shared);
        let answers = Some(AnswerCache::new(&data, !global.options.no_cache));
        let store = Arc::new(global.store(is_shared.then_some(PAGE_CACHE_BYTES))?);
        let here =
            Embedded::start(Arc::new(registry), store, answers, global.topology(), workload)?;
        Ok(Self::here(here, global))
    }

    /// In this process, on any folder of datasets. It keeps no answers and no history.
    pub fn in_folder(
        data: &Path,
        registry: Registry,
        topology: Topology,
        global: &Global,
    ) -> Result<Self> {
        Self::on_store(Store::new(data), registry, topology, global)
    }

    pub(crate) fn on_store(
        store: Store,
        registry: Registry,
        topology: Topology,
        global: &Global,
    ) -> Result<Self> {
        Ok(Self::here(
            Embedded::start(
                Arc::new(registry),
                Arc::new(store),
                None,
                topology,
                Workload::SeveralJobs,
            )?,
            global,
        ))
    }

    fn here(here: Embedded, global: &Global) -> Self {
        let Global { options, format, .. } = *global;
        Self { service: here.service.clone(), options, format, backend: Backend::Here(here) }
    }

    #[cfg(feature = "cluster")]
    pub fn on_cluster(access: &crisol_nodes::Access, global: &Global) -> Result<Self> {
        let Global { options, format, registry, .. } = *global;
        let client = Arc::new(crisol_nodes::Client::connect(
            access,
            Arc::new(registry()),
            global.topology(),
        )?);
        Ok(Self { service: client.clone(), options, format, backend: Backend::Cluster(client) })
    }

    /// For what only a cluster has.
    #[cfg(feature = "cluster")]
    pub fn client(&self) -> Result<&crisol_nodes::Client> {
        match &self.backend {
            Backend::Cluster(client) => Ok(client),
            Backend::Here(_) => Err(crisol_service::no_cluster()),
        }
    }

    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        match &self.backend {
            Backend::Here(here) => here.block_on(future),
            #[cfg(feature = "cluster")]
            Backend::Cluster(client) => client.block_on(future),
        }
    }

    /// For rows that the command uses itself, whatever its `--limit` and `--timeout`.
    pub fn ask_for_rows(&self, question: impl Into<Question>) -> Result<(Answer, Vec<Row>)> {
        let options =
            JobOptions { priority: self.options.priority, no_cache: true, ..JobOptions::default() };
        let asked =
            self.block_on(self.service.ask_for_rows(&Caller::owner(), question.into(), options));
        self.let_go();
        asked
    }

    /// For a command that may now sleep, and must not hold a dataset meanwhile.
    pub(crate) fn let_go(&self) {
        match &self.backend {
            Backend::Here(here) => _ = here.settle(),
            #[cfg(feature = "cluster")]
            Backend::Cluster(_) => {}
        }
    }

    /// With the command's options, and a progress bar.
    pub fn ask(&self, question: Question) -> Result<Reply> {
        let bar = Mutex::new(ProgressBar::of(question.row_kind()));
        let report =
            move |progress| bar.lock().unwrap_or_else(PoisonError::into_inner).update(progress);
        self.block_on(self.service.ask(&Caller::owner(), question, self.options, Arc::new(report)))
    }

    pub fn ask_and_print(self, question: Question) -> Result<Exit> {
        self.amend_and_print(question, |_| ())
    }

    /// `amend` adds what the command has to say itself.
    pub fn amend_and_print(
        self,
        question: Question,
        amend: impl FnOnce(&mut Answer),
    ) -> Result<Exit> {
        #[cfg(feature = "cluster")]
        if let Backend::Cluster(client) = &self.backend {
            client.cancel_when_stopped(crate::output::print_interruption)?;
        }
        let (kind, format) = (question.row_kind(), self.format);
        let Reply { job, mut answer, shown, mut rows } = self.ask(question)?;
        // A pager may keep the rows waiting, and the actors would hold their datasets meanwhile.
        let _connection = Some(self).filter(|it| !matches!(it.backend, Backend::Here(_)));
        amend(&mut answer);
        let print = |rows: Rows| print_answer(job, &answer, shown, rows, format, kind);
        if shown >= READ_AHEAD_ROWS_MIN { read_ahead(rows, print) } else { print(&mut rows) }?;
        Ok(match exit_of(&answer) {
            Exit::Done
                if answer.total == 0
                    && matches!(kind, RowKind::Hits | RowKind::Matches | RowKind::Names) =>
            {
                Exit::NoMatch
            }
            exit => exit,
        })
    }
}

/// A shared process has a queue, as a node has. Without predictions, the latest question would always
/// go first, and some would wait for over a second.
#[cfg(feature = "tables")]
fn with_forecaster(registry: Registry, data: &Path, is_shared: bool) -> Registry {
    let kinds = registry.engines.iter().map(|engine| engine.name());
    let forecaster: Arc<dyn crisol_core::learning::Forecaster> = match is_shared {
        true => Arc::new(crisol_learn::Learner::start(data, kinds)),
        false => Arc::new(crisol_learn::HistoryWriter::new(data)),
    };
    Registry { forecaster: Some(forecaster), ..registry }
}

/// Fetching a long answer's rows takes as long as printing them, so it gets a thread of its own.
fn read_ahead<T>(
    mut rows: impl Iterator<Item = io::Result<Row>> + Send,
    print: impl FnOnce(Rows) -> T,
) -> T {
    const BATCH_BYTES: usize = 256 << 10;
    let weight =
        |row: &io::Result<Row>| row.iter().flatten().map(Value::weight_bytes).sum::<usize>();
    let (sender, batches) = mpsc::sync_channel(4);
    thread::scope(|scope| {
        scope.spawn(move || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            for row in &mut rows {
                bytes += weight(&row);
                batch.push(row);
                if bytes > BATCH_BYTES {
                    sender.send(std::mem::take(&mut batch))?;
                    bytes = 0;
                }
            }
            sender.send(batch)
        });
        print(&mut batches.into_iter().flatten())
    })
}
