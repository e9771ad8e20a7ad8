//! Making a backup, or bringing one up to date.
//!
//! Files are added beside those of the last backup, one swap of the record makes them the backup, and
//! only then is anything deleted. So a run that is killed leaves the last backup whole.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use crisol_messages::{DatasetName, Error, ErrorCode, Result, Warning};
use crisol_store::{Dataset, Intent, Objects, in_parallel};
use jiff::Timestamp;

use crate::record::{
    FILES, Record, Saved, dataset_key, is_key, json_key, read_checked, read_manifest,
};
use crate::report::{Job, Report, Status, files_of, kind_of};

#[derive(Clone, Copy)]
pub struct SaveOptions {
    /// Delete the datasets that the data no longer has.
    pub prunes: bool,
    /// Read what the backup has already, and copy again whatever is damaged.
    pub verifies: bool,
}

struct Run<'a> {
    job: Job<'a>,
    options: SaveOptions,
    /// The size of each file that was there when the run began.
    found: BTreeMap<String, u64>,
}

/// An attachment is some JSON with a name. One that is not given stays as the backup has it.
pub fn save(job: Job, options: SaveOptions, attachments: Vec<(&str, Vec<u8>)>) -> Result<Report> {
    let (mut record, tag) = match Record::read(job.backup)? {
        Some((record, tag)) => (record, Some(tag)),
        None => (check_empty(job.backup).map(|()| Record::default())?, None),
    };
    let mut report = Report::default();
    let (names, datasets) = pin(job, &mut report)?;
    let has_lost_all = !record.datasets.is_empty() && !options.prunes;
    if names.is_empty() && (attachments.is_empty() || has_lost_all) {
        return Err(
            Error::bad_request("there is no dataset to back up").hint("check --data and --server")
        );
    }
    let mut held = record.datasets.iter().filter(|(_, saved)| !saved.is_dropped).peekable();
    let is_unrelated = held.peek().is_some() && held.all(|(name, _)| !names.contains(name));
    if is_unrelated && !names.is_empty() && job.names.is_empty() && !job.may_replace {
        let message = format!("the backup in {} has none of these datasets", job.backup.address());
        return Err(Error::bad_request(message).hint(
            "give each data folder or cluster a backup of its own, or add --replace to take this one over",
        ));
    }
    for dataset in datasets.iter().filter(|_| !job.may_replace) {
        check_is_later(job.backup, &record, dataset)?;
    }
    record.writer = format!("{:032x}", rand::random::<u128>());
    let tag = record.write(job.backup, tag.as_ref())?;
    let found = job.backup.list(FILES)?.into_iter().map(|file| (file.key, file.bytes)).collect();
    let run = Run { job, options, found };

    for dataset in datasets {
        let (name, kind) = (dataset.name(), kind_of(dataset.name(), dataset.manifest()));
        if let Some((saved, copied)) =
            report.unless_damaged(name.as_str(), kind, run.save_dataset(&dataset))?
        {
            let is_same = record.datasets.insert(name.clone(), saved.clone()) == Some(saved)
                && copied.is_empty();
            report.add(
                name.as_str(),
                kind,
                if is_same { Status::Unchanged } else { Status::Copied },
                &copied,
            );
        }
    }
    if job.names.is_empty() {
        run.note_dropped(&mut record, &names, &mut report);
    }
    for (name, json) in attachments {
        let (key, copied) = run.save_json(json)?;
        let is_same = record.attachments.insert(name.to_owned(), key.clone()) == Some(key)
            && copied.is_none();
        report.add(
            name,
            name,
            if is_same { Status::Unchanged } else { Status::Copied },
            copied.as_slice(),
        );
    }
    record.finished_at = Some(Timestamp::now());
    record.write(job.backup, Some(&tag))?;
    if let Err(cause) = run.delete_unlisted(&record) {
        report.warnings.push(Warning::new(
            "old_files_kept",
            format!("the backup is made, but its old files stay: {cause}"),
        ));
    }
    Ok(report)
}

fn check_empty(backup: &dyn Objects) -> Result<()> {
    // A first run that was killed at once leaves a lock or a temporary file.
    let is_foreign =
        |key: &String| !key.starts_with('.') && !key.starts_with("checks/") && key != "backup.lock";
    match backup.list("")?.into_iter().map(|file| file.key).find(is_foreign) {
        None => Ok(()),
        Some(key) => Err(Error::bad_request(format!(
            "{} has the file `{key}`, and is not a backup",
            backup.address()
        ))
        .hint("name a folder or a prefix that is empty or new")),
    }
}

/// Every name that the job is about, and the datasets that can be read. The standing searches are
/// pinned first, so that none has seen a commit that the backup lacks.
fn pin(job: Job, report: &mut Report) -> Result<(Vec<DatasetName>, Vec<Arc<Dataset>>)> {
    let mut names =
        if job.names.is_empty() { Vec::from_iter(job.store.names()?) } else { job.names.to_vec() };
    names.sort_by_key(|name| (!name.is_of_searches(), name.clone()));
    names.dedup();
    let mut datasets = Vec::new();
    for name in &names {
        match job.store.pin(name, Intent::Use) {
            // It was dropped just now.
            Err(error) if error.code == ErrorCode::UnknownDataset && job.names.is_empty() => {}
            pinned => datasets.extend(report.unless_damaged(
                name.as_str(),
                kind_of(name, None),
                pinned,
            )?),
        }
    }
    Ok((names, datasets))
}

/// After a loss, a timer's next run must not put what is left in the place of the only good copy.
fn check_is_later(backup: &dyn Objects, record: &Record, dataset: &Dataset) -> Result<()> {
    let name = dataset.name();
    let (Some(saved), Some(now)) = (record.datasets.get(name), dataset.manifest()) else {
        return Ok(());
    };
    let earlier = match read_manifest(backup, saved) {
        Err(error) if error.code == ErrorCode::Damaged => return Ok(()),
        earlier => earlier?,
    };
    let is_same_dataset = earlier.created_at == now.created_at;
    if is_same_dataset && (now.follows(&earlier) || now.has_content_of(&earlier)) {
        return Ok(());
    }
    let what = if is_same_dataset { "later or other changes to" } else { "another dataset named" };
    Err(Error::bad_request(format!("the backup in {} holds {what} `{name}`", backup.address()))
        .hint("back up to another place, or add --replace to lose that one"))
}

impl Run<'_> {
    /// Gives the file's size if it had to be copied.
    fn save_file(
        &self,
        key: &str,
        bytes: u64,
        read: impl FnOnce() -> Result<Bytes>,
    ) -> Result<Option<u64>> {
        if self.found.get(key) == Some(&bytes) {
            match self.options.verifies.then(|| read_checked(self.job.backup, key)) {
                Some(Err(error)) if error.code == ErrorCode::Damaged => {}
                checked => return checked.transpose().map(|_| None),
            }
        }
        self.job.backup.put(key, read()?).map(|()| Some(bytes))
    }

    /// Without these few bytes nothing can be restored, so they are always checked.
    fn save_json(&self, json: Vec<u8>) -> Result<(String, Option<u64>)> {
        let key = json_key(&json);
        if self.found.contains_key(&key) && read_checked(self.job.backup, &key).is_ok() {
            return Ok((key, None));
        }
        let bytes = json.len() as u64;
        self.job.backup.put(&key, json.into()).map(|()| (key, Some(bytes)))
    }

    fn save_dataset(&self, dataset: &Dataset) -> Result<(Saved, Vec<u64>)> {
        let name = dataset.name();
        let manifest =
            dataset.manifest().ok_or_else(|| Error::internal("a dataset has no manifest"))?;
        let advance = self.job.progress_of("copying", name, manifest);
        let save = |&(file, bytes): &(&str, u64)| {
            self.save_file(&dataset_key(name, file), bytes, || dataset.read_file(file))
                .inspect(|_| advance(bytes))
        };
        let copied = in_parallel(&Vec::from_iter(files_of(manifest)), self.job.threads, save)?;
        let (manifest, last) = self.save_json(manifest.encode()?)?;
        Ok((
            Saved { manifest, is_dropped: false },
            copied.into_iter().chain([last]).flatten().collect(),
        ))
    }

    /// A dataset that is gone may have been lost, so the backup keeps it until it is told not to.
    fn note_dropped(&self, record: &mut Record, names: &[DatasetName], report: &mut Report) {
        record.datasets.retain(|name, saved| {
            if names.contains(name) {
                return true;
            }
            saved.is_dropped = true;
            let status = if self.options.prunes { Status::Removed } else { Status::Kept };
            report.add(name.as_str(), kind_of(name, None), status, &[]);
            if status == Status::Kept {
                let message = format!(
                    "`{name}` is gone from the data, and stays in the backup until --prune"
                );
                report.warnings.push(Warning::new("dataset_kept", message));
            }
            status == Status::Kept
        });
    }

    /// Only what was there before the run, and so nothing of a run that began after it.
    fn delete_unlisted(&self, record: &Record) -> Result<()> {
        let mut listed: HashSet<String> = record.keys().cloned().collect();
        for (name, saved) in &record.datasets {
            let manifest = read_manifest(self.job.backup, saved)?;
            listed.extend(manifest.files().map(|file| dataset_key(name, file)));
        }
        let is_garbage =
            |key: &&String| (is_key(key) || key.ends_with(".tmp")) && !listed.contains(*key);
        self.job.backup.delete(self.found.keys().filter(is_garbage).cloned().collect())
    }
}
