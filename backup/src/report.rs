//! What a backup or a restore works with, and what it says of each thing.

use std::sync::atomic::{AtomicU64, Ordering};

use crisol_messages::ColumnType::{Integer, Text};
use crisol_messages::work::Progress;
use crisol_messages::{Answer, Column, DatasetName, Error, ErrorCode, Result, Row, Warning};
use crisol_store::{Manifest, Objects, Store};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub store: &'a Store,
    pub backup: &'a dyn Objects,
    /// With none, it is about everything.
    pub names: &'a [DatasetName],
    /// Whether it may put something else in the place of what is there.
    pub may_replace: bool,
    /// Each holds one file in memory.
    pub threads: usize,
    pub on_progress: &'a (dyn Fn(Progress) + Sync),
}

impl Job<'_> {
    /// Gives what to call with the size of each of a dataset's files once it is done.
    pub(crate) fn progress_of(
        &self,
        verb: &str,
        name: &DatasetName,
        manifest: &Manifest,
    ) -> impl Fn(u64) + Sync {
        let activity = format!("{verb} {name}");
        let total_bytes = files_of(manifest).map(|(_, bytes)| bytes).sum();
        let done = AtomicU64::new(0);
        move |bytes| {
            let done_bytes = done.fetch_add(bytes, Ordering::Relaxed) + bytes;
            let activity = activity.clone();
            (self.on_progress)(Progress {
                activity,
                done_bytes,
                total_bytes,
                ..Progress::default()
            });
        }
    }
}

/// Each with its size.
pub(crate) fn files_of(manifest: &Manifest) -> impl Iterator<Item = (&str, u64)> {
    let segments = manifest.segments.iter().map(|it| (it.file.as_str(), it.bytes));
    segments.chain(manifest.lists.values().map(|it| (it.file.as_str(), it.bytes)))
}

pub(crate) fn kind_of(name: &DatasetName, manifest: Option<&Manifest>) -> &'static str {
    match manifest {
        _ if name.is_of_searches() => "standing searches",
        Some(manifest) => manifest.kind.name(),
        None => "dataset",
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Copied,
    Unchanged,
    Replaced,
    /// In the backup, though the data no longer has it.
    Kept,
    Removed,
    Skipped,
    Failed,
}

impl Status {
    /// `is_same` is `None` for what is not there yet.
    pub fn of_restoring(is_same: Option<bool>) -> Self {
        match is_same {
            None => Self::Copied,
            Some(true) => Self::Unchanged,
            Some(false) => Self::Replaced,
        }
    }

    fn name(self) -> &'static str {
        ["copied", "unchanged", "replaced", "kept", "removed", "skipped", "failed"][self as usize]
    }
}

#[derive(Default)]
pub struct Report {
    rows: Vec<Row>,
    pub warnings: Vec<Warning>,
    failure: Option<Error>,
}

impl Report {
    /// `copied` has the size of each file that was.
    pub fn add(&mut self, name: &str, kind: &str, status: Status, copied: &[u64]) {
        let [files, bytes] = [copied.len() as u64, copied.iter().sum()];
        self.rows.push(vec![
            name.into(),
            kind.into(),
            status.name().into(),
            files.into(),
            bytes.into(),
        ]);
    }

    /// Damage to one thing must not hold back the others. The command then fails at its end.
    pub fn unless_damaged<T>(
        &mut self,
        name: &str,
        kind: &str,
        result: Result<T>,
    ) -> Result<Option<T>> {
        match result {
            Err(error) if matches!(error.code, ErrorCode::Damaged | ErrorCode::NewerFormat) => {
                self.add(name, kind, Status::Failed, &[]);
                let earlier = self.failure.replace(error);
                self.warnings.extend(earlier.map(|error| Warning::new("damaged", error.message)));
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    pub fn into_answer(self) -> Answer {
        let Self { rows, warnings, failure } = self;
        let columns = [
            ("name", Text),
            ("kind", Text),
            ("status", Text),
            ("files_copied", Integer),
            ("bytes_copied", Integer),
        ];
        Answer {
            searched: rows.len() as u64,
            warnings,
            failure,
            ..Answer::table(Column::list(&columns), rows)
        }
    }
}
