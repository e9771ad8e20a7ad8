//! The files that a user names: finding them, batching them, and reading their bytes.

mod upload;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crisol_fusion::{Blobs, Tally};
use crisol_messages::crawl::{Download, Harvest, Visit};
use crisol_messages::work::Unit;
use crisol_messages::{BlobId, Error, ErrorCode, Payload, Refusal, Result, Warning};
use encoding_rs::Encoding;
use flate2::read::MultiGzDecoder;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

pub use self::upload::Courier;

/// After decompression.
pub const FILE_BYTES_MAX: u64 = 128 << 20;
/// What gzip makes of gazette XML, near enough for sizing batches.
const GZIP_RATIO: u64 = 5;
/// A file costs about this much before its first byte, which bounds a batch of tiny ones.
pub const FILE_OVERHEAD_BYTES: u64 = 2 << 10;
/// Below this, a batch is not worth a core of its own.
const BATCH_BYTES_MIN: u64 = 4 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InputFile {
    pub path: PathBuf,
    /// How many of the path's last components lie below the folder that the user named.
    depth: usize,
    bytes: u64,
    /// Set if the path is an address, and says nothing of the format.
    #[serde(default)]
    extension: Option<String>,
    /// A download's content. It leaves its process only as an upload.
    #[serde(skip)]
    held: Option<Arc<[u8]>>,
}

/// The files of one task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileBatch {
    /// The place of its first file among all the job's files.
    pub first_place: u64,
    files: Vec<InputFile>,
    encoding: Option<String>,
    /// Set if a client has sent the files' content. Their paths are then only names.
    content: Option<BlobId>,
}

impl FileBatch {
    /// Visits each file with its place in the job, and its bytes or why it has none.
    pub fn each_file(
        &self,
        blobs: &dyn Blobs,
        mut visit: impl FnMut(u64, &InputFile, Result<Vec<u8>>) -> Result<()>,
    ) -> Result<()> {
        let mut sent =
            self.content.map(|blob| upload::Unpacker::new(blobs.get(blob)?)).transpose()?;
        for (place, file) in (self.first_place..).zip(&self.files) {
            let bytes = match &mut sent {
                Some(sent) => sent.next_file()?,
                None => file.read(),
            };
            visit(place, file, bytes)?;
        }
        Ok(())
    }

    fn weight_bytes(&self) -> u64 {
        self.files.iter().map(InputFile::weight_bytes).sum()
    }

    /// What the user said the files' encoding is.
    pub fn encoding(&self) -> Result<Option<&'static Encoding>> {
        self.encoding.as_deref().map(encoding_named).transpose()
    }
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::bad_request(format!("`{label}` is not a known encoding"))
            .hint("give --encoding a name such as utf-8, windows-1252, iso-8859-15 or utf-16le")
    })
}

impl InputFile {
    fn is_gzipped(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
    }

    /// Its path below the folder that the user named, without `.gz`.
    pub fn name(&self) -> PathBuf {
        let above = self.path.iter().count().saturating_sub(self.depth);
        let name: PathBuf = self.path.iter().skip(above).collect();
        if self.is_gzipped() { name.with_extension("") } else { name }
    }

    /// In lowercase, and the one before `.gz` if it is gzipped.
    pub fn extension(&self) -> String {
        let of_name =
            || self.name().extension().unwrap_or_default().to_string_lossy().to_lowercase();
        self.extension.clone().unwrap_or_else(of_name)
    }

    pub fn refusal(&self, cause: impl ToString) -> Refusal {
        Refusal { source: self.path.display().to_string(), message: cause.to_string() }
    }

    fn read(&self) -> Result<Vec<u8>> {
        let too_large = || {
            let message = format!("it is over the limit of {} MiB a file", FILE_BYTES_MAX >> 20);
            Error::new(ErrorCode::TooLarge, message).hint("split it")
        };
        if self.bytes > FILE_BYTES_MAX {
            return Err(too_large());
        }
        if let Some(held) = &self.held {
            return Ok(held.to_vec());
        }
        let mut bytes = Vec::with_capacity(self.bytes as usize + 1);
        let mut read = || -> io::Result<usize> {
            let file = File::open(&self.path)?;
            let content: Box<dyn Read> = if self.is_gzipped() {
                Box::new(MultiGzDecoder::new(file))
            } else {
                Box::new(file)
            };
            content.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes)
        };
        let length =
            read().map_err(|cause| Error::bad_input(format!("cannot read it: {cause}")))?;
        if length as u64 > FILE_BYTES_MAX { Err(too_large()) } else { Ok(bytes) }
    }

    fn weight_bytes(&self) -> u64 {
        let bytes = self.bytes.min(FILE_BYTES_MAX);
        FILE_OVERHEAD_BYTES + if self.is_gzipped() { bytes * GZIP_RATIO } else { bytes }
    }
}

/// The files below some paths, in an order that puts `…-9.xml` before `…-10.xml`, which keeps a
/// gazette's days together.
#[derive(Default)]
pub struct Inputs {
    files: Vec<InputFile>,
    encoding: Option<String>,
    sources: Vec<String>,
    visits: Vec<Visit>,
    /// What could not be listed, or was left out.
    tally: Tally,
}

impl Inputs {
    pub fn find(paths: &[PathBuf], extensions: &[&str], encoding: Option<&str>) -> Result<Self> {
        encoding.map(encoding_named).transpose()?;
        let encoding = encoding.map(str::to_owned);
        let found = paths.iter().filter_map(|path| path.canonicalize().ok());
        let sources = found.map(|path| path.display().to_string()).collect();
        let mut inputs = Self { encoding, sources, ..Self::default() };
        for path in paths {
            inputs.walk(path, extensions);
        }
        Ok(inputs)
    }

    pub fn harvested(harvest: &Harvest, extension: &str) -> Self {
        let file = |Download { url, xml }: &Download| InputFile {
            path: url.into(),
            depth: 1,
            bytes: xml.len() as u64,
            extension: Some(extension.to_owned()),
            held: Some(xml.clone()),
        };
        let (files, sources) =
            (harvest.documents.iter().map(file).collect(), vec![harvest.site.clone()]);
        Self { files, sources, visits: harvest.visits.clone(), ..Self::default() }
    }

    fn walk(&mut self, root: &Path, extensions: &[&str]) {
        let readable =
            format!(".{} (perhaps gzipped; the extension decides)", extensions.join(", ."));
        let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        let in_order = |a: &DirEntry, b: &DirEntry| {
            let (a, b) = (a.file_name(), b.file_name());
            natord::compare(&a.to_string_lossy(), &b.to_string_lossy()).then_with(|| a.cmp(b))
        };
        let walk = WalkDir::new(root).follow_links(true).sort_by(in_order).into_iter();
        let (first, mut skipped) = (self.files.len(), Vec::new());
        let refused_before = self.tally.refused.len();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                Ok((metadata, _)) if metadata.is_dir() => {}
                Ok((metadata, entry)) => {
                    let (depth, bytes) = (entry.depth().max(1), metadata.len());
                    let file =
                        InputFile { path: entry.into_path(), depth, bytes, ..InputFile::default() };
                    if metadata.is_file() && extensions.contains(&file.extension().as_str()) {
                        self.files.push(file);
                    } else {
                        skipped.push(file.path);
                    }
                }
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
    /// keep `cores` busy.
    pub fn into_batches(self, bytes_max: u64, cores: usize) -> Batches {
        let total: u64 = self.files.iter().map(InputFile::weight_bytes).sum();
        let count = total.div_ceil(bytes_max).max(1).next_multiple_of(cores.max(1) as u64);
        let target = total.div_ceil(count).max(BATCH_BYTES_MIN);

        let mut batches = Vec::new();
        let (mut files, mut bytes, mut first_place) = (Vec::new(), 0, 0);
        let last_place = self.files.len() as u64;
        for (next_place, file) in (1..).zip(self.files) {
            bytes += file.weight_bytes();
            files.push(file);
            if bytes >= target || next_place == last_place {
                let (files, encoding) = (std::mem::take(&mut files), self.encoding.clone());
                batches.push(FileBatch { first_place, files, encoding, content: None });
                (bytes, first_place) = (0, next_place);
            }
        }
        Batches { batches, sources: self.sources, visits: self.visits, tally: self.tally }
    }
}

/// A job's files, cut into tasks.
pub struct Batches {
    batches: Vec<FileBatch>,
    /// The paths that the user named, in full.
    pub sources: Vec<String>,
    /// The days of a crawl that go with the files.
    pub visits: Vec<Visit>,
    tally: Tally,
}

impl Batches {
    pub fn into_units<W: Serialize + Send + Sync + 'static>(
        self,
        work: impl Fn(FileBatch) -> W,
    ) -> (Vec<Unit>, Tally) {
        let unit = |batch: FileBatch| Unit {
            key: batch.first_place,
            bytes: batch.weight_bytes(),
            work: Payload::new(work(batch)),
        };
        (self.batches.into_iter().map(unit).collect(), self.tally)
    }
}
