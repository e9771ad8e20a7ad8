//! Restoring a backup. Each dataset comes back whole, in one swap, or not at all.

use bytes::Bytes;
use crisol_core::Registry;
use crisol_messages::{DatasetName, Error, ErrorCode, Result, Warning};
use crisol_store::{Dataset, FileInfo, Intent, Manifest, Published, SegmentInfo, in_parallel};

use crate::record::{Record, dataset_key, read_checked, read_manifest};
use crate::report::{Job, Report, Status, files_of, kind_of};

/// A restore that has looked at the backup and the store, and changed nothing yet.
pub struct Restore<'a> {
    job: Job<'a>,
    record: Record,
    datasets: Vec<(DatasetName, Manifest, Present)>,
    pub report: Report,
}

/// What the store has under a dataset's name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Present {
    Nothing,
    Same,
    /// The same manifest, with a file that is damaged.
    SameButDamaged,
    Other,
    Unreadable,
}

impl<'a> Restore<'a> {
    pub fn plan(job: Job<'a>) -> Result<Self> {
        let address = job.backup.address();
        let record = Record::read(job.backup)?.map(|(record, _)| record);
        let record = record.filter(|record| record.finished_at.is_some()).ok_or_else(|| {
            Error::bad_input(format!("{address} holds no finished backup"))
                .hint("check that this is the place that `crisol backup` wrote to, and that its disk is there; an export is read with `crisol ingest`")
        })?;
        if let Some(name) = job.names.iter().find(|name| !record.datasets.contains_key(name)) {
            let names = Vec::from_iter(record.datasets.keys().map(DatasetName::as_str));
            let message = format!("the backup in {address} has no dataset `{name}`");
            return Err(Error::new(ErrorCode::UnknownDataset, message)
                .hint(format!("it has: {}", names.join(", "))));
        }
        let (mut report, mut datasets) = (Report::default(), Vec::new());
        for (name, saved) in &record.datasets {
            let kind = kind_of(name, None);
            if job.names.is_empty() && saved.is_dropped {
                report.add(name.as_str(), kind, Status::Skipped, &[]);
                let message = format!(
                    "`{name}` was gone at the latest backup; `crisol restore {address} {name}` brings it back"
                );
                report.warnings.push(Warning::new("dataset_skipped", message));
            } else if (job.names.is_empty() || job.names.contains(name))
                && let Some(manifest) =
                    report.unless_damaged(name.as_str(), kind, read_manifest(job.backup, saved))?
            {
                let present = present(job, name, &manifest)?;
                datasets.push((name.clone(), manifest, present));
            }
        }
        // The standing searches go last, so that none runs before its dataset is back.
        datasets.sort_by_key(|(name, ..)| name.is_of_searches());
        Ok(Self { job, record, datasets, report })
    }

    /// What it would overwrite, in words.
    pub fn conflicts(&self) -> Vec<String> {
        let others = self
            .datasets
            .iter()
            .filter(|(.., present)| matches!(present, Present::Other | Present::Unreadable));
        let describe = |name: &DatasetName| match name.is_of_searches() {
            true => "the standing searches".to_owned(),
            false => format!("the dataset `{name}`"),
        };
        others.map(|(name, ..)| describe(name)).collect()
    }

    /// `None` if only some datasets are asked for.
    pub fn attachment(&mut self, name: &str) -> Result<Option<Bytes>> {
        let key = self.record.attachments.get(name).filter(|_| self.job.names.is_empty());
        let read = key.map(|key| read_checked(self.job.backup, key)).transpose();
        Ok(self.report.unless_damaged(name, name, read)?.flatten())
    }

    pub fn run(self, registry: &Registry) -> Result<Report> {
        let Self { job, datasets, mut report, .. } = self;
        datasets.iter().try_for_each(|(_, manifest, _)| registry.require(manifest.kind))?;
        for (name, manifest, present) in datasets {
            let kind = kind_of(&name, Some(&manifest));
            if present == Present::Same {
                report.add(name.as_str(), kind, Status::Unchanged, &[]);
                continue;
            }
            let sizes = Vec::from_iter(files_of(&manifest).map(|(_, bytes)| bytes));
            let restored = restore(job, registry, &name, manifest, present);
            if report.unless_damaged(name.as_str(), kind, restored)?.is_some() {
                let status =
                    if present == Present::Nothing { Status::Copied } else { Status::Replaced };
                report.add(name.as_str(), kind, status, &sizes);
            }
        }
        Ok(report)
    }
}

fn present(job: Job, name: &DatasetName, manifest: &Manifest) -> Result<Present> {
    let dataset = match job.store.pin(name, Intent::Use) {
        Err(error) if error.code == ErrorCode::UnknownDataset => return Ok(Present::Nothing),
        Err(error) if error.code == ErrorCode::Damaged => return Ok(Present::Unreadable),
        dataset => dataset?,
    };
    let Some(stored) = dataset.manifest().filter(|stored| stored.has_content_of(manifest)) else {
        return Ok(Present::Other);
    };
    match in_parallel(&Vec::from_iter(stored.files()), job.threads, |file| {
        dataset.read_file(file).map(|_| ())
    }) {
        Err(error) if error.code == ErrorCode::Damaged => Ok(Present::SameButDamaged),
        checked => checked.map(|_| Present::Same),
    }
}

fn restore(
    job: Job,
    registry: &Registry,
    name: &DatasetName,
    mut manifest: Manifest,
    present: Present,
) -> Result<()> {
    let read = |file: &str| read_checked(job.backup, &dataset_key(name, file)).map(Vec::from);
    if present == Present::Unreadable {
        // It must go before the new files can be staged, so those are checked first.
        in_parallel(&Vec::from_iter(manifest.files()), job.threads, |file| read(file).map(|_| ()))?;
        job.store.pin(name, Intent::Remove)?.remove()?;
    }
    let mut dataset = job.store.pin(name, Intent::Create)?;
    let original = manifest.clone();
    let advance = job.progress_of("restoring", name, &original);
    let stage = |info: &SegmentInfo| {
        let staged =
            dataset.restore_segment(info, read(&info.file)?, registry.indexes(original.kind));
        staged.inspect(|_| advance(info.bytes))
    };
    manifest.segments = in_parallel(&original.segments, job.threads, stage)?;
    let stage = |list: &&FileInfo| dataset.restore_list(read(&list.file)?);
    let lists = in_parallel(&Vec::from_iter(original.lists.values()), job.threads, stage)?;
    manifest.lists = original.lists.keys().cloned().zip(lists).collect();
    loop {
        check_may_write(job, &dataset, &original)?;
        if dataset.restore(manifest.clone())? == Published::Done {
            return Ok(());
        }
        dataset = job.store.pin_again(&dataset, Intent::Create)?;
    }
}

fn check_may_write(job: Job, dataset: &Dataset, original: &Manifest) -> Result<()> {
    if job.may_replace || dataset.manifest().is_none_or(|stored| stored.has_content_of(original)) {
        return Ok(());
    }
    let message = format!("`{}` was written to during the restore", dataset.name());
    Err(Error::new(ErrorCode::Conflict, message).hint("add --replace to overwrite it"))
}
