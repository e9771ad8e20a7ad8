//! One input file, or a part of one.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crisol_messages::crawl::Download;
use crisol_messages::{Error, ErrorCode, Reading, Refusal, Result};
use encoding_rs::UTF_8;
use flate2::read::MultiGzDecoder;
use serde::{Deserialize, Serialize};
use walkdir::DirEntry;

use super::text::encoding_of;
use crate::export_record::ListedFile;

/// After decompression, and for each part of a file that is cut.
pub const FILE_BYTES_MAX: u64 = 128 << 20;
/// What gzip makes of gazette XML, near enough for sizing batches.
const GZIP_RATIO: u64 = 5;
/// A file costs about this much before its first byte, which bounds a batch of tiny ones.
pub const FILE_OVERHEAD_BYTES: u64 = 2 << 10;
const START_BYTES: u64 = 16 << 10;

/// Where a file is cut.
pub struct Cuts {
    /// The file's first bytes, which every part gets.
    pub head_bytes: u64,
    pub offsets: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FilePart {
    head_bytes: u64,
    pub start: u64,
    /// The last part has none.
    pub end: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InputFile {
    pub path: PathBuf,
    /// How many of the path's last components lie below the folder that the user named.
    depth: usize,
    bytes: u64,
    /// Set if the path is an address, and says nothing of the format.
    #[serde(default)]
    extension: Option<String>,
    /// Set for a file of an export, which may not be in its place yet.
    #[serde(default)]
    name: Option<PathBuf>,
    /// Set if an export's record has it.
    #[serde(default)]
    pub encoding: Option<String>,
    #[serde(default)]
    pub part: Option<FilePart>,
    /// A download's content. It leaves its process only as an upload.
    #[serde(skip)]
    held: Option<Arc<[u8]>>,
}

impl InputFile {
    /// Only the path of what is no regular file, such as a pipe.
    pub(super) fn found(entry: DirEntry) -> walkdir::Result<Result<Self, PathBuf>> {
        let (metadata, depth) = (entry.metadata()?, entry.depth().max(1));
        let file =
            Self { path: entry.into_path(), depth, bytes: metadata.len(), ..Self::default() };
        Ok(if metadata.is_file() { Ok(file) } else { Err(file.path) })
    }

    pub(super) fn downloaded(Download { url, xml }: &Download, extension: &str) -> Self {
        Self {
            path: url.into(),
            depth: 1,
            bytes: xml.len() as u64,
            extension: Some(extension.to_owned()),
            held: Some(xml.clone()),
            ..Self::default()
        }
    }

    pub(super) fn exported(ListedFile { name, path, encoding }: &ListedFile) -> io::Result<Self> {
        Ok(Self {
            bytes: path.metadata()?.len(),
            path: path.clone(),
            name: Some(name.into()),
            encoding: encoding.map(str::to_owned),
            ..Self::default()
        })
    }

    /// JSON holds only Unicode, and so do the ids and messages that names become.
    pub(super) fn in_unicode(self) -> Self {
        Self { path: PathBuf::from(self.path.to_string_lossy().into_owned()), ..self }
    }

    /// The file, open, unless it is too small to cut or cannot be entered in the middle.
    pub fn seekable(&self) -> Option<File> {
        (self.bytes > START_BYTES && !self.is_gzipped()).then(|| File::open(&self.path).ok())?
    }

    pub(super) fn into_parts(self, Cuts { head_bytes, offsets }: Cuts) -> Vec<Self> {
        let starts = [head_bytes].into_iter().chain(offsets.iter().copied());
        let ends = offsets.iter().copied().map(Some).chain([None]);
        let part = |(start, end): (u64, Option<u64>)| Self {
            bytes: end.unwrap_or(self.bytes).saturating_sub(start),
            part: Some(FilePart { head_bytes, start, end }),
            ..self.clone()
        };
        starts.zip(ends).map(part).collect()
    }

    /// As much as tells its kind. It is empty if the file cannot be read.
    pub fn start(&self, reading: &Reading) -> String {
        let mut bytes = Vec::new();
        let _ = self.open().and_then(|content| content.take(START_BYTES).read_to_end(&mut bytes));
        encoding_of(reading).ok().flatten().unwrap_or(UTF_8).decode(&bytes).0.into_owned()
    }

    /// Its content, without gzip.
    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        let mut file = File::open(&self.path)?;
        Ok(match self.part {
            Some(FilePart { head_bytes, start, end }) => {
                let head = File::open(&self.path)?.take(head_bytes);
                file.seek(SeekFrom::Start(start))?;
                Box::new(head.chain(file.take(end.map_or(u64::MAX, |end| end - start))))
            }
            None if self.is_gzipped() => Box::new(MultiGzDecoder::new(file)),
            None => Box::new(file),
        })
    }

    pub fn is_gzipped(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
    }

    /// Its path below the folder that the user named, without `.gz`.
    pub fn name(&self) -> PathBuf {
        if let Some(name) = &self.name {
            return name.clone();
        }
        let above = self.path.iter().count().saturating_sub(self.depth);
        let name: PathBuf = self.path.iter().skip(above).collect();
        if self.is_gzipped() { name.with_extension("") } else { name }
    }

    /// In lowercase, and the one before `.gz` if it is gzipped.
    pub fn extension(&self) -> String {
        let name = match &self.name {
            None if self.is_gzipped() => Path::new(self.path.file_stem().unwrap_or_default()),
            name => name.as_ref().unwrap_or(&self.path),
        };
        let of_name = || name.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        self.extension.clone().unwrap_or_else(of_name)
    }

    /// Whether they are named as the EU's Publications Office names the XML files of an act: alike up
    /// to a dot, as in `L_2011334EN.01002501.xml`, or `DOC_1.xml` and so on in a folder.
    pub(super) fn is_of_one_act_with(&self, other: &Self) -> bool {
        fn stem(file: &InputFile) -> Option<&str> {
            let name = file.name.as_ref().unwrap_or(&file.path).file_name()?.to_str()?;
            let (stem, rest) = name.split_once('.')?;
            rest.contains("xml").then_some(if stem.starts_with("DOC_") { "DOC_" } else { stem })
        }
        stem(self).is_some()
            && stem(self) == stem(other)
            && self.name().parent() == other.name().parent()
    }

    pub fn refusal(&self, cause: impl ToString) -> Refusal {
        Refusal { source: self.path.display().to_string(), message: cause.to_string() }
    }

    pub fn read(&self) -> Result<Vec<u8>> {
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
        let head_bytes = self.part.map_or(0, |part| part.head_bytes);
        let mut bytes = Vec::with_capacity((head_bytes + self.bytes) as usize + 1);
        let length = (self.open())
            .and_then(|content| content.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes))
            .map_err(|cause| Error::bad_input(format!("cannot read it: {cause}")))?;
        if length as u64 > FILE_BYTES_MAX { Err(too_large()) } else { Ok(bytes) }
    }

    /// About as many as [`Self::open`] gives.
    pub fn content_bytes(&self) -> u64 {
        if self.is_gzipped() { self.bytes * GZIP_RATIO } else { self.bytes }
    }

    pub(super) fn weight_bytes(&self) -> u64 {
        let bytes = self.bytes.min(FILE_BYTES_MAX);
        FILE_OVERHEAD_BYTES + if self.is_gzipped() { bytes * GZIP_RATIO } else { bytes }
    }
}
