//! The records on disk: for each kind of job, JSON lines in a current file and the one before it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crisol_messages::schedule::Record;

pub(super) const FILE_BYTES_MAX: u64 = 256 << 10;
const CURRENT: &str = "jsonl";
const EARLIER: &str = "earlier";

pub(super) struct History {
    data: PathBuf,
    folder: PathBuf,
}

impl History {
    /// A node's jobs find its caches warm, so they are kept apart from those of a new process.
    pub(super) fn new(data: &Path, whose: &str) -> Self {
        Self { data: data.to_owned(), folder: data.join("history").join(whose) }
    }

    fn path(&self, kind: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{kind}.{extension}"))
    }

    /// Several processes may append at once. It never makes the data folder itself.
    pub(super) fn append(&self, record: &Record) -> io::Result<()> {
        if self.data.is_dir() {
            fs::create_dir_all(&self.folder)?;
        }
        let path = self.path(&record.profile.kind, CURRENT);
        let mut file = File::options().create(true).append(true).open(&path)?;
        file.write_all((serde_json::to_string(record)? + "\n").as_bytes())?;
        if file.metadata()?.len() > FILE_BYTES_MAX {
            fs::rename(path, self.path(&record.profile.kind, EARLIER))?;
        }
        Ok(())
    }

    /// Oldest first. A line that cannot be read, as after a power cut, is left out.
    pub(super) fn read(&self, kind: &str) -> Vec<Record> {
        let files = [EARLIER, CURRENT].map(|it| fs::read(self.path(kind, it)).unwrap_or_default());
        let lines = files.iter().flat_map(|file| file.split(|&byte| byte == b'\n'));
        lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}
