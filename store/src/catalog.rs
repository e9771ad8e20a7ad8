//! Finding and pinning datasets, in a folder, in a bucket or on a cluster.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crisol_messages::work::Pin;
use crisol_messages::{BlobId, DatasetName, Error, ErrorCode, JobId, Result};

use crate::Intent;
use crate::dataset::{Dataset, Home};
use crate::folder::{FolderHold, MANIFEST};
use crate::mirror::{Lease, Mirror, Ticket, Upkeep};
use crate::open_segments::OpenSegments;

pub struct Store {
    datasets: PathBuf,
    mirror: Option<Arc<Mirror>>,
    pinned: Arc<Pinned>,
    open_segments: Option<Arc<OpenSegments>>,
    _upkeep: Option<Upkeep>,
}

#[derive(Default)]
struct Pinned(Mutex<Vec<Weak<Dataset>>>);

impl Pinned {
    fn held(&self) -> Vec<Arc<Dataset>> {
        let pinned = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        pinned.iter().filter_map(Weak::upgrade).collect()
    }

    fn leases(&self) -> BTreeSet<Lease> {
        let lease = |held: Arc<Dataset>| Lease {
            dataset: held.name().clone(),
            version: held.pin.version.clone(),
            is_writing: matches!(held.home, Home::Cluster(_, Some(_))),
        };
        self.held().into_iter().map(lease).collect()
    }
}

impl Store {
    /// Touches nothing on disk.
    pub fn new(data: &Path) -> Self {
        Self {
            datasets: data.join("datasets"),
            mirror: None,
            pinned: Arc::default(),
            open_segments: None,
            _upkeep: None,
        }
    }

    /// For a process that answers many questions. It keeps segments open, and caches what it reads.
    pub fn caching(data: &Path, page_cache_bytes: u64) -> Self {
        Self {
            open_segments: Some(Arc::new(OpenSegments::new(page_cache_bytes))),
            ..Self::new(data)
        }
    }

    /// The datasets of a cluster or of a bucket, as one machine sees them.
    pub fn mirrored(mirror: Arc<Mirror>) -> Self {
        let pinned = Arc::new(Pinned::default());
        let held = pinned.clone();
        Self {
            datasets: mirror.root().to_owned(),
            _upkeep: Upkeep::start(&mirror, move || held.leases()),
            mirror: Some(mirror),
            pinned,
            open_segments: None,
        }
    }

    pub fn names(&self) -> Result<BTreeSet<DatasetName>> {
        if let Some(mirror) = &self.mirror {
            return mirror.names();
        }
        let failed = |cause| Error::io("list", &self.datasets, &cause);
        let entries = match fs::read_dir(&self.datasets) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(BTreeSet::new()),
            entries => entries.map_err(failed)?,
        };
        let mut names = BTreeSet::new();
        for entry in entries {
            let name = entry.map_err(failed)?.file_name().to_string_lossy().parse().ok();
            names.extend(name.filter(|name| self.contains(name) == Ok(true)));
        }
        Ok(names)
    }

    /// Whether one process does all the work of a job on its datasets.
    pub fn is_local(&self) -> bool {
        self.mirror.as_ref().is_none_or(|mirror| !mirror.is_of_cluster)
    }

    pub fn is_in_bucket(&self) -> bool {
        self.mirror.as_ref().is_some_and(|mirror| mirror.remote.is_some())
    }

    /// Whether a look at its catalog is a request to a bucket.
    pub fn is_far(&self) -> bool {
        self.is_local() && self.mirror.is_some()
    }

    pub fn contains(&self, name: &DatasetName) -> Result<bool> {
        match &self.mirror {
            Some(mirror) => Ok(mirror.pin(name, Intent::Use)?.0.manifest.is_some()),
            None => Ok(self.folder(name).join(MANIFEST).exists()),
        }
    }

    /// The dataset as it is now. Nothing that it lists, or that is staged through it, is deleted
    /// while it is held.
    pub fn pin(&self, name: &DatasetName, intent: Intent) -> Result<Arc<Dataset>> {
        let found = match &self.mirror {
            Some(mirror) => {
                let (entry, ticket) = mirror.pin(name, intent)?;
                open_entry(mirror, name, entry.manifest, intent, ticket)?
            }
            None => FolderHold::open(&self.folder(name), intent)?.map(|(hold, current)| {
                let (manifest, version) = current.unzip();
                let pin = Pin { dataset: name.clone(), version };
                let (folder, manifest) = (self.folder(name), manifest.map(Arc::new));
                // A write checks what is on the disk, and reads it once.
                let open_segments = self.open_segments.clone().filter(|_| intent == Intent::Use);
                Dataset { pin, folder, manifest, home: Home::Folder(hold), open_segments }
            }),
        };
        if name.is_of_searches() && intent == Intent::Create && self.mirror.is_none() {
            // It holds addresses and the keys of webhooks.
            let folder = self.folder(name);
            fs::set_permissions(&folder, fs::Permissions::from_mode(0o700))
                .map_err(|cause| Error::io("protect", &folder, &cause))?;
        }
        if let Some(open) = &self.open_segments {
            open.close_unlisted(name, found.as_ref().and_then(Dataset::manifest));
        }
        found.map(|dataset| self.hold(dataset)).ok_or_else(|| self.unknown(name))
    }

    /// As [`Self::pin`], for a write that goes on after a conflict with what it has staged.
    pub fn pin_again(&self, earlier: &Dataset, intent: Intent) -> Result<Arc<Dataset>> {
        let Home::Cluster(mirror, Some(ticket)) = &earlier.home else {
            return self.pin(earlier.name(), intent);
        };
        let version = mirror.entry(earlier.name())?.0.manifest;
        let found = open_entry(mirror, earlier.name(), version, intent, Some(*ticket))?;
        found.map(|dataset| self.hold(dataset)).ok_or_else(|| self.unknown(earlier.name()))
    }

    /// The dataset that a job's coordinator pinned.
    pub fn resolve(&self, pin: &Pin) -> Result<Arc<Dataset>> {
        match (self.pinned.held().into_iter().find(|held| held.pin() == pin), &self.mirror) {
            (Some(held), _) => Ok(held),
            (None, Some(mirror)) => Ok(self.hold(Dataset::on_cluster(mirror, pin.clone(), None)?)),
            (None, None) => {
                Err(Error::unavailable(format!("`{}` is no longer pinned", pin.dataset)))
            }
        }
    }

    /// The blob with the answer of a job that has written to a cluster's dataset already.
    pub fn receipt(&self, name: &DatasetName, job: JobId) -> Result<Option<BlobId>> {
        let mirror = self.mirror.as_ref().filter(|mirror| mirror.is_of_cluster);
        mirror.map_or(Ok(None), |mirror| mirror.receipt(name, job))
    }

    /// What is pinned now, for a cluster's collection to spare.
    pub fn leases(&self) -> BTreeSet<Lease> {
        self.pinned.leases()
    }

    fn hold(&self, dataset: Dataset) -> Arc<Dataset> {
        let dataset = Arc::new(dataset);
        let mut pinned = self.pinned.0.lock().unwrap_or_else(PoisonError::into_inner);
        pinned.retain(|held| held.strong_count() > 0);
        pinned.push(Arc::downgrade(&dataset));
        dataset
    }

    fn folder(&self, name: &DatasetName) -> PathBuf {
        self.datasets.join(name.as_str())
    }

    fn unknown(&self, name: &DatasetName) -> Error {
        if name.is_of_searches() {
            return Error::new(ErrorCode::UnknownDataset, "there are no standing searches")
                .hint("`crisol follow add` makes one");
        }
        let names = self.names().into_iter().flatten().filter(|name| !name.is_of_searches());
        let names = Vec::from_iter(names.map(|name| name.to_string()));
        let message = match self.mirror.as_ref().map(|mirror| &mirror.remote) {
            Some(Some(remote)) if self.is_local() => {
                format!("there is no dataset `{name}` in {}", remote.bucket.address())
            }
            Some(_) => format!("the cluster has no dataset `{name}`"),
            None => format!("there is no dataset `{name}` in {}", self.datasets.display()),
        };
        Error::new(ErrorCode::UnknownDataset, message).hint(if names.is_empty() {
            format!("create it with `crisol ingest {name} PATH`")
        } else {
            format!("the datasets are: {}", names.join(", "))
        })
    }
}

/// The dataset whose entry in a cluster's catalog names `version`. `None` if there is none.
fn open_entry(
    mirror: &Arc<Mirror>,
    name: &DatasetName,
    version: Option<String>,
    intent: Intent,
    ticket: Option<Ticket>,
) -> Result<Option<Dataset>> {
    if version.is_none() && intent != Intent::Create {
        return Ok(None);
    }
    let open =
        |version| Dataset::on_cluster(mirror, Pin { dataset: name.clone(), version }, ticket);
    match open(version) {
        Err(error) if intent == Intent::Remove && error.code == ErrorCode::Damaged => open(None),
        found => found,
    }
    .map(Some)
}
