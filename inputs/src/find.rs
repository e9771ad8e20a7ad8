//! Finding the files below some paths, and cutting them into tasks.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use crisol_days::Day;
use crisol_fusion::Tally;
use crisol_messages::crawl::{CrawlBatch, CrawlNotes};
use crisol_messages::{Reading, Refusal, Result, Warning};
use walkdir::{DirEntry, WalkDir};

use crate::export_record::Export;
use crate::{Batches, FILE_BYTES_MAX, FileBatch, InputFile, Reader, encoding_of};

/// Below this, a batch is not worth a core of its own.
const BATCH_BYTES_MIN: u64 = 4 << 20;

/// Of two entries of a folder. Their paths differ only near the end, so the rest is passed over.
fn in_natural_order(a: &DirEntry, b: &DirEntry) -> Ordering {
    let [a, b] = [a, b].map(|entry| entry.path().as_os_str().as_encoded_bytes());
    let shared = &a[..a.iter().zip(b).take_while(|(a, b)| a == b).count()];
    // A number or a character must stay whole.
    let last = shared.iter().rposition(|byte| byte.is_ascii() && !byte.is_ascii_digit());
    let [first, second] = [a, b].map(|path| String::from_utf8_lossy(&path[last.unwrap_or(0)..]));
    natord::compare(&first, &second).then_with(|| a.cmp(b))
}

/// What is below a path and is no folder, without hidden files.
fn entries(root: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let walk = WalkDir::new(root).follow_links(true).sort_by(in_natural_order).into_iter();
    walk.filter_entry(move |entry| entry.depth() == 0 || !is_hidden(entry))
        .filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()))
}

/// Those that can be listed, of any kind.
pub fn files_below(paths: &[PathBuf]) -> impl Iterator<Item = InputFile> {
    let entries = paths.iter().flat_map(|path| entries(path));
    entries.filter_map(|entry| entry.and_then(InputFile::found).ok()?.ok())
}

/// The files below some paths, in an order that puts `…-9.xml` before `…-10.xml`, which keeps a
/// gazette's days together.
#[derive(Default)]
pub struct Inputs {
    files: Vec<InputFile>,
    reading: Reading,
    sources: Vec<String>,
    notes: CrawlNotes,
    exported_days: Vec<Day>,
    /// What could not be listed, or was left out.
    tally: Tally,
}

impl Inputs {
    pub fn find(paths: &[PathBuf], extensions: &[&str], reading: &Reading) -> Result<Self> {
        encoding_of(reading)?;
        let found = paths.iter().filter_map(|path| path.canonicalize().ok());
        let sources = found.map(|path| path.display().to_string()).collect();
        let mut inputs = Self { reading: reading.clone(), sources, ..Self::default() };
        for path in paths {
            inputs.walk(path, extensions, Export::in_folder(path)?);
        }
        Ok(inputs)
    }

    /// A reader's files, with the large ones cut into parts of about so many rows.
    pub fn for_reader(
        reader: &dyn Reader,
        paths: &[PathBuf],
        reading: &Reading,
        rows: u32,
    ) -> Result<Self> {
        let mut inputs = Self::find(paths, reader.extensions(), reading)?;
        for file in std::mem::take(&mut inputs.files) {
            match reader.cuts(&file, rows).filter(|cuts| !cuts.offsets.is_empty()) {
                Some(cuts) => inputs.files.extend(file.into_parts(cuts)),
                None => inputs.files.push(file),
            }
        }
        Ok(inputs)
    }

    /// The paths that the user named, in full.
    pub fn sources(&self) -> &[String] {
        &self.sources
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.files.iter().any(|file| file.extension() == extension)
    }

    pub fn into_files(self) -> (Vec<InputFile>, Tally) {
        (self.files, self.tally)
    }

    pub fn crawled(batch: &CrawlBatch, extension: &str) -> Self {
        let file = |download| InputFile::downloaded(download, extension);
        let (files, sources) =
            (batch.documents.iter().map(file).collect(), vec![batch.site.clone()]);
        Self { files, sources, notes: batch.notes.clone(), ..Self::default() }
    }

    fn walk(&mut self, root: &Path, extensions: &[&str], export: Option<Export>) {
        let readable =
            format!(".{} (perhaps gzipped; the extension decides)", extensions.join(", ."));
        let (first, mut skipped) = (self.files.len(), Vec::new());
        let refused_before = self.tally.refused.len();
        // An export's record lists its files, hidden ones too, and tells them from stale ones.
        for listed in export.iter().flat_map(Export::files) {
            match InputFile::exported(&listed) {
                Ok(file) if extensions.contains(&file.extension().as_str()) => {
                    self.files.push(file)
                }
                Ok(file) => skipped.push(file.path),
                Err(cause) => self.refuse(&listed.path, format!("the export has lost it: {cause}")),
            }
        }
        let is_listed = |entry: &walkdir::Result<DirEntry>| {
            export
                .as_ref()
                .zip(entry.as_ref().ok())
                .is_some_and(|(it, entry)| it.owns(entry.path()))
        };
        if let Some(export) = &export {
            self.notes.exported_withheld.extend(export.record.withheld.iter().cloned());
            self.exported_days.extend(export.record.days.iter().cloned());
        }
        for entry in entries(root).filter(|entry| !is_listed(entry)) {
            match entry.and_then(InputFile::found) {
                Ok(Ok(file)) if extensions.contains(&file.extension().as_str()) => {
                    self.files.push(file)
                }
                Ok(Ok(InputFile { path, .. }) | Err(path)) => skipped.push(path),
                // What a link loops back to is being read already.
                Err(cause) if cause.loop_ancestor().is_some() => {}
                Err(cause) => {
                    let reason = cause.io_error().map_or(cause.to_string(), ToString::to_string);
                    self.refuse(cause.path().unwrap_or(root), format!("cannot read it: {reason}"));
                }
            }
        }
        if self.files.len() == first && self.tally.refused.len() == refused_before {
            let verb = if root.is_dir() { "holds no" } else { "is not a" };
            self.refuse(root, format!("it {verb} file of a kind that can be read: {readable}"));
        } else if let Some(example) = skipped.iter().min() {
            let (count, example) = (skipped.len(), example.display());
            let message =
                format!("skipped {count} file(s) that are not {readable}, such as {example}");
            self.tally.warnings.insert(Warning::new("files_skipped", message));
        }
    }

    fn refuse(&mut self, path: &Path, message: String) {
        self.tally.refused.insert(Refusal { source: path.display().to_string(), message });
    }

    /// Batches of about equal size, at most `bytes_max` or one file over it, and enough of them to
    /// keep `cores` busy. A part of a file ends its batch, and the files of one act share theirs.
    pub fn into_batches(self, bytes_max: u64, cores: usize) -> Batches {
        let total: u64 = self.files.iter().map(InputFile::weight_bytes).sum();
        let count = total.div_ceil(bytes_max).max(1).next_multiple_of(cores.max(1) as u64);
        let target = total.div_ceil(count).max(BATCH_BYTES_MIN);

        let mut batches = Vec::new();
        let (mut files, mut bytes, mut first_place) = (Vec::new(), 0, 0);
        let last_place = self.files.len() as u64;
        let goes_on =
            Vec::from_iter(self.files.windows(2).map(|pair| pair[0].is_of_one_act_with(&pair[1])));
        for ((next_place, file), goes_on) in
            (1..).zip(self.files).zip(goes_on.into_iter().chain([false]))
        {
            bytes += file.weight_bytes();
            let is_part = file.part.is_some();
            files.push(file);
            let is_full = bytes >= if goes_on { target + FILE_BYTES_MAX } else { target };
            if is_full || is_part || next_place == last_place {
                let (files, reading) = (std::mem::take(&mut files), self.reading.clone());
                batches.push(FileBatch { first_place, files, reading, content: None });
                (bytes, first_place) = (0, next_place);
            }
        }
        Batches {
            batches,
            sources: self.sources,
            notes: self.notes,
            exported_days: self.exported_days,
            tally: self.tally,
        }
    }
}
