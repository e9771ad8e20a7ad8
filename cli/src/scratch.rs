//! A table's files, read into a temporary dataset for one question.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use crisol_actors::too_late;
use crisol_ingest::{Files, Ingest, Revision, TableOptions};
use crisol_messages::tables::{PointColumns, SCRATCH_DATASET};
use crisol_messages::{Answer, DatasetKind, Error, ErrorCode, Question, Reading, Result, Warning};
use crisol_store::Store;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempDir;

use crate::{Exit, Global, Session};

pub(crate) struct Scratch {
    folder: TempDir,
    ingested: Answer,
    started: Instant,
}

/// It is removed even after a Ctrl-C.
pub fn temporary_folder(global: &Global) -> Result<TempDir> {
    let folder = TempDir::with_prefix("crisol-")
        .map_err(|cause| Error::io("make a folder in", &std::env::temp_dir(), &cause))?;
    // A cluster's client has its own way to stop.
    if global.server().is_none() && !global.handles_signals {
        remove_when_stopped(folder.path());
    }
    Ok(folder)
}

impl Scratch {
    pub(crate) fn of(
        path: PathBuf,
        reading: Reading,
        point: Option<PointColumns>,
        global: &Global,
    ) -> Result<Self> {
        let started = Instant::now();
        let folder = temporary_folder(global)?;
        let ingest = Ingest {
            dataset: SCRATCH_DATASET.parse()?,
            kind: DatasetKind::Table,
            files: Files::Paths { paths: vec![path], reading },
            table: TableOptions { point, revision: Revision::Append },
        };
        let ingested = session_on(Store::new(folder.path()), global)?.ask(ingest.into())?.answer;
        let has_rows = ingested.changes.is_some_and(|changes| changes.added > 0);
        let scratch = Self { folder, ingested, started };
        if has_rows { Ok(scratch) } else { scratch.whole() }
    }

    /// Fails if any file was refused.
    pub(crate) fn whole(self) -> Result<Self> {
        match self.ingested.refused.first() {
            Some(file) => Err(Error::bad_input(format!("{}: {}", file.source, file.message))),
            None => Ok(self),
        }
    }

    pub(crate) fn data(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = &Warning> {
        // Only a question about points leaves such rows out, and it says so itself.
        self.ingested.warnings.iter().filter(|warning| {
            !["rows_without_point", "coordinates_swapped"].contains(&warning.code.as_str())
        })
    }

    /// What reading the files had to say.
    fn add_troubles(&self, answer: &mut Answer) {
        answer.warnings.extend(self.warnings().cloned());
        answer.refused.extend(self.ingested.refused.iter().cloned());
    }
}

fn session_on(store: Store, global: &Global) -> Result<Session> {
    Session::on_store(store, (global.registry)(), global.topology(), global)
}

/// A question that reads files in place, whose answer is never kept.
pub(crate) fn ask_of_files(
    question: Question,
    store: Store,
    files: &[Scratch],
    global: &Global,
) -> Result<Exit> {
    let mut session = session_on(store, global)?;
    // Reading the files counts towards the question's time.
    let reading = files.first().map_or(Duration::ZERO, |file| file.started.elapsed());
    session.options.timeout = global.options.timeout.map(|timeout| timeout.saturating_sub(reading));
    let amend = |answer: &mut Answer| files.iter().for_each(|file| file.add_troubles(answer));
    session.amend_and_print(question, amend).map_err(|error| match global.options.timeout {
        Some(timeout) if error.code == ErrorCode::Timeout => too_late(timeout),
        _ => error,
    })
}

fn remove_when_stopped(folder: &Path) {
    static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    static WATCH: Once = Once::new();
    fn folders() -> MutexGuard<'static, Vec<PathBuf>> {
        FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
    }
    folders().push(folder.to_owned());
    WATCH.call_once(|| {
        let Ok(mut signals) = Signals::new([SIGHUP, SIGINT, SIGTERM]) else { return };
        std::thread::spawn(move || {
            for signal in &mut signals {
                folders().iter().for_each(|folder| _ = std::fs::remove_dir_all(folder));
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    });
}
