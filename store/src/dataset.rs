//! A pinned dataset: reading it, adding files to it, and swapping its manifest.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::Bytes;
use crisol_messages::work::Pin;
use crisol_messages::{DatasetName, Error, ErrorCode, Result, Warning};

use crate::folder::{FolderHold, LISTS, SEGMENTS, hash_of, stored_files};
use crate::manifest::hash_in;
use crate::mirror::{Mirror, Receipt, Ticket, manifest_file};
use crate::{Contents, FileInfo, Manifest, Segment, SegmentInfo, SideIndex, decode, durable};

/// A dataset, pinned at one version.
pub struct Dataset {
    pub(crate) pin: Pin,
    pub(crate) folder: PathBuf,
    pub(crate) manifest: Option<Arc<Manifest>>,
    pub(crate) home: Home,
}

/// Where the truth about a dataset is.
pub(crate) enum Home {
    Folder(FolderHold),
    /// The folder holds only copies. The coordinator of a write has a ticket.
    Cluster(Arc<Mirror>, Option<Ticket>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Published {
    Done,
    /// Another writer changed the dataset after it was pinned. Nothing was published.
    Conflict,
}

impl Dataset {
    pub fn name(&self) -> &DatasetName {
        &self.pin.dataset
    }

    pub fn pin(&self) -> &Pin {
        &self.pin
    }

    /// `None` on a cluster.
    pub fn folder(&self) -> Option<&Path> {
        self.mirror().is_none().then_some(&self.folder)
    }

    fn mirror(&self) -> Option<&Mirror> {
        match &self.home {
            Home::Folder(_) => None,
            Home::Cluster(mirror, _) => Some(mirror),
        }
    }

    /// `None` for a dataset that is yet to be created.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_deref()
    }

    pub fn segments(&self) -> &[SegmentInfo] {
        self.manifest.as_ref().map_or(&[], |manifest| &manifest.segments)
    }

    pub fn open_segment(&self, info: &SegmentInfo) -> Result<Segment> {
        match self.mirror() {
            Some(mirror) => mirror.open_segment(self.name(), info),
            None => Segment::open(self.name(), &self.folder, info, None),
        }
    }

    /// Has a copy of a listed file made, if this is a cluster.
    pub fn fetch(&self, file: &str) -> Result<()> {
        self.mirror().map_or(Ok(()), |mirror| mirror.fetch(self.name(), file))
    }

    /// On a cluster, checks the object that holds a listed file and this node's copy, and replaces
    /// a bad one with the other.
    pub fn mend(&self, file: &str) -> Result<Option<Warning>> {
        self.mirror().map_or(Ok(None), |mirror| mirror.mend(self.name(), file))
    }

    /// As [`Self::mend`], for the manifest.
    pub fn mend_manifest(&self) -> Result<Option<Warning>> {
        self.pin.version.as_ref().map_or(Ok(None), |version| self.mend(&manifest_file(version)))
    }

    /// The size of the files that the manifest lists, and of their side files.
    pub fn stored_bytes(&self) -> Result<u64> {
        let Some(manifest) = self.manifest() else { return Ok(0) };
        if let Some(mirror) = self.mirror() {
            return mirror.stored_bytes(self.name(), manifest);
        }
        let hashes = manifest.hashes();
        let listed = stored_files(&self.folder).filter(|path| hashes.contains(hash_of(path)));
        Ok(listed.filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum())
    }

    /// Stores a segment durably, with its side indexes. Nobody sees it until a manifest lists it.
    pub fn stage_segment<'a>(
        &self,
        parquet: Vec<u8>,
        contents: Contents,
        indexes: impl Iterator<Item = &'a dyn SideIndex>,
    ) -> Result<SegmentInfo> {
        let FileInfo { file, bytes } = self.name_file(SEGMENTS, &parquet)?;
        let Contents { rows, source_bytes, reader, keys } = contents;
        let info = SegmentInfo { file, bytes, rows, source_bytes, reader, keys };
        crate::checked::save_sums(&self.folder, &info.file, &parquet)?;
        durable::write_meanwhile(&self.folder.join(&info.file), parquet, |file| {
            let segment = Segment::from_file(self.name(), &self.folder, &info, file, None);
            indexes
                .filter(|index| index.covers(segment.info()))
                .try_for_each(|index| segment.build_side(index))
        })?;
        self.share(&info.file).map(|()| info)
    }

    pub fn stage_list(&self, parquet: &[u8]) -> Result<FileInfo> {
        let list = self.name_file(LISTS, parquet)?;
        durable::write(&self.folder.join(&list.file), parquet)?;
        self.share(&list.file).map(|()| list)
    }

    fn share(&self, file: &str) -> Result<()> {
        self.mirror().map_or(Ok(()), |mirror| mirror.upload(self.name(), file))
    }

    fn name_file(&self, folder: &str, parquet: &[u8]) -> Result<FileInfo> {
        durable::create_folder(&self.folder.join(folder))?;
        let file = format!("{folder}/{}.parquet", blake3::hash(parquet).to_hex());
        Ok(FileInfo { file, bytes: parquet.len() as u64 })
    }

    /// The rows of one of the manifest's lists, after checking its hash.
    pub fn read_list(&self, name: &str) -> Result<Option<RecordBatch>> {
        let Some(list) = self.manifest().and_then(|manifest| manifest.lists.get(name)) else {
            return Ok(None);
        };
        let path = self.folder.join(&list.file);
        let damaged = |cause: &dyn std::fmt::Display| damaged_file(self.name(), &path, cause);
        let bytes = match read_verified(&path, &list.file) {
            Err(_) if self.mirror().is_some() => {
                let _ = fs::remove_file(&path);
                self.fetch(&list.file)?;
                read_verified(&path, &list.file)
            }
            read => read,
        };
        let bytes = bytes.map_err(|cause| damaged(&cause))?;
        decode::decode_parquet(Bytes::from(bytes)).map(Some).map_err(|cause| damaged(&cause))
    }

    /// Swaps the manifest, or with `None` removes it, if the dataset is still as it was pinned.
    /// Only a cluster, where a write can be asked for twice, makes and keeps a receipt.
    pub fn publish(
        &self,
        manifest: Option<&[u8]>,
        receipt: impl FnOnce() -> Result<Receipt>,
    ) -> Result<Published> {
        let receipt = self.mirror().map(|_| receipt()).transpose()?;
        let (published, version) = self.swap(&self.pin, manifest, receipt)?;
        if let (Published::Done, Some(manifest)) = (published, manifest) {
            // The write has been made. If this fails or loses a race, the next write does it.
            let _ = self.close_commit_times(manifest, version);
        }
        Ok(published)
    }

    fn close_commit_times(&self, published: &[u8], version: Option<String>) -> Result<()> {
        let (manifest, checksum) = Manifest::decode(published, &self.folder)?;
        if let Some(closed) = manifest.with_times_closed() {
            let base = Pin { dataset: self.name().clone(), version: version.or(Some(checksum)) };
            self.swap(&base, Some(&closed.encode()?), None)?;
        }
        Ok(())
    }

    /// Also gives the manifest's version on a cluster. In a folder, its checksum is its version.
    fn swap(
        &self,
        base: &Pin,
        manifest: Option<&[u8]>,
        receipt: Option<Receipt>,
    ) -> Result<(Published, Option<String>)> {
        match &self.home {
            Home::Folder(hold) => Ok((hold.publish(base.version.as_deref(), manifest)?, None)),
            Home::Cluster(mirror, Some(ticket)) => {
                let staged = manifest.map(|bytes| mirror.stage_manifest(self.name(), bytes));
                let version = staged.transpose()?;
                Ok((mirror.publish(base, *ticket, version.clone(), receipt)?, version))
            }
            Home::Cluster(_, None) => {
                Err(Error::internal("the dataset was not pinned for writing"))
            }
        }
    }
}

pub(crate) fn damaged_file(
    name: &DatasetName,
    path: &Path,
    cause: &dyn std::fmt::Display,
) -> Error {
    let message = format!("dataset `{name}` is damaged: {}: {cause}", path.display());
    Error::new(ErrorCode::Damaged, message).hint(format!(
        "restore that file from a backup, or run `crisol verify {name} --drop-damaged` and \
         ingest or crawl what it held again"
    ))
}

/// A whole file, if it still has the hash in its name.
pub(crate) fn read_verified(path: &Path, file: &str) -> io::Result<Vec<u8>> {
    let bytes = fs::read(path)?;
    if hash_in(file) != Some(&blake3::hash(&bytes).to_hex()) {
        return Err(io::Error::new(ErrorKind::InvalidData, "its content does not match its hash"));
    }
    Ok(bytes)
}
