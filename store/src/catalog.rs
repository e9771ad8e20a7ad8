//! The folder of datasets.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crisol_messages::work::Pin;
use crisol_messages::{DatasetName, Error, ErrorCode, Result};

use crate::dataset::{Dataset, MANIFEST};

/// What a job means to do with a dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// It must exist.
    Use,
    /// It is created if need be.
    Create,
    /// It must exist, but may be damaged.
    Remove,
}

pub struct Store {
    datasets: PathBuf,
    pinned: Mutex<Vec<Weak<Dataset>>>,
}

impl Store {
    /// Touches nothing on disk.
    pub fn new(data: &Path) -> Self {
        Self { datasets: data.join("datasets"), pinned: Mutex::default() }
    }

    pub fn names(&self) -> Result<BTreeSet<DatasetName>> {
        let failed = |cause| Error::io("list", &self.datasets, &cause);
        let entries = match fs::read_dir(&self.datasets) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(BTreeSet::new()),
            entries => entries.map_err(failed)?,
        };
        let mut names = BTreeSet::new();
        for entry in entries {
            let name = entry.map_err(failed)?.file_name().to_string_lossy().parse().ok();
            names.extend(name.filter(|name| self.contains(name)));
        }
        Ok(names)
    }

    pub fn contains(&self, name: &DatasetName) -> bool {
        self.folder(name).join(MANIFEST).exists()
    }

    /// The dataset as it is now. Nothing that it lists, or that is staged through it, is deleted
    /// while it is held.
    pub fn pin(&self, name: &DatasetName, intent: Intent) -> Result<Arc<Dataset>> {
        let Some(dataset) = Dataset::open(name, self.folder(name), intent)? else {
            return Err(self.unknown(name));
        };
        let dataset = Arc::new(dataset);
        let mut pinned = self.pinned.lock().unwrap_or_else(PoisonError::into_inner);
        pinned.retain(|held| held.strong_count() > 0);
        pinned.push(Arc::downgrade(&dataset));
        Ok(dataset)
    }

    /// The dataset that a job's coordinator pinned.
    pub fn resolve(&self, pin: &Pin) -> Result<Arc<Dataset>> {
        let pinned = self.pinned.lock().unwrap_or_else(PoisonError::into_inner);
        pinned.iter().filter_map(Weak::upgrade).find(|held| held.pin() == pin).ok_or_else(|| {
            Error::new(ErrorCode::Unavailable, format!("`{}` is no longer pinned", pin.dataset))
        })
    }

    fn folder(&self, name: &DatasetName) -> PathBuf {
        self.datasets.join(name.as_str())
    }

    fn unknown(&self, name: &DatasetName) -> Error {
        let names: Vec<String> = self.names().iter().flatten().map(ToString::to_string).collect();
        let message = format!("there is no dataset `{name}` in {}", self.datasets.display());
        Error::new(ErrorCode::UnknownDataset, message).hint(if names.is_empty() {
            format!("create it with `crisol ingest {name} PATH`")
        } else {
            format!("the datasets are: {}", names.join(", "))
        })
    }
}
