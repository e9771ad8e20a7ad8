//! A pinned dataset: reading it, and adding files to it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::Bytes;
use crisol_messages::work::Pin;
use crisol_messages::{DatasetName, Error, Result, Warning};

use crate::checked::{damaged_file, read_verified};
use crate::folder::{FolderHold, LISTS, SEGMENTS, hash_of, stored_files};
use crate::mirror::{Mirror, Ticket, manifest_file};
use crate::open_segments::OpenSegments;
use crate::remote::{Bound, Remote};
use crate::segment::{Origin, read_error};
use crate::{Contents, FileInfo, Manifest, Segment, SegmentInfo, SideIndex, decode, durable};

/// A dataset, pinned at one version.
pub struct Dataset {
    pub(crate) pin: Pin,
    pub(crate) folder: PathBuf,
    pub(crate) manifest: Option<Arc<Manifest>>,
    pub(crate) home: Home,
    pub(crate) open_segments: Option<Arc<OpenSegments>>,
}

/// Where the truth about a dataset is.
pub(crate) enum Home {
    Folder(FolderHold),
    /// The folder holds only copies. The coordinator of a write has a ticket.
    Cluster(Arc<Mirror>, Option<Ticket>),
}

impl Dataset {
    pub(crate) fn on_cluster(
        mirror: &Arc<Mirror>,
        pin: Pin,
        ticket: Option<Ticket>,
    ) -> Result<Self> {
        let manifest = pin.version.as_ref().map(|version| mirror.manifest(&pin.dataset, version));
        let folder = mirror.folder(&pin.dataset);
        let home = Home::Cluster(mirror.clone(), ticket);
        Ok(Self { pin, folder, manifest: manifest.transpose()?, home, open_segments: None })
    }

    pub fn name(&self) -> &DatasetName {
        &self.pin.dataset
    }

    pub fn pin(&self) -> &Pin {
        &self.pin
    }

    /// `None` on a cluster or in a bucket.
    pub fn folder(&self) -> Option<&Path> {
        self.mirror().is_none().then_some(&self.folder)
    }

    pub(crate) fn mirror(&self) -> Option<&Mirror> {
        match &self.home {
            Home::Folder(_) => None,
            Home::Cluster(mirror, _) => Some(mirror),
        }
    }

    /// `None` for a dataset that is yet to be created.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_deref()
    }

    /// The number of its latest commit.
    pub fn commit(&self) -> u64 {
        self.manifest().map_or(0, |manifest| manifest.commit)
    }

    /// Refuses a number that it has not reached, which must be of another dataset.
    pub fn check_commit(&self, number: u64) -> Result<()> {
        let (name, latest) = (self.name(), self.commit());
        if number <= latest {
            return Ok(());
        }
        Err(Error::bad_request(format!("`{name}` has no commit {number}: its latest is {latest}"))
            .hint("a dataset that is dropped and made again counts from 1 again"))
    }

    pub fn segments(&self) -> &[SegmentInfo] {
        self.manifest.as_ref().map_or(&[], |manifest| &manifest.segments)
    }

    pub fn open_segment(&self, info: &SegmentInfo) -> Result<Segment> {
        let kind = self.manifest().map(|manifest| manifest.kind).unwrap_or_default();
        match (self.mirror(), &self.open_segments) {
            (Some(mirror), _) => mirror.open_segment(self.name(), kind, info),
            (None, Some(open)) => open.get(self.name(), kind, &self.folder, info),
            (None, None) => Segment::open(self.origin(), info, None),
        }
    }

    fn origin(&self) -> Origin {
        let kind = self.manifest().map(|manifest| manifest.kind).unwrap_or_default();
        Origin {
            dataset: self.name().clone(),
            kind,
            folder: self.folder.clone(),
            is_copy: false,
            remote: None,
        }
    }

    /// Has a copy of a listed file made, if this is a cluster and the copies have room.
    pub fn fetch(&self, file: &str, bytes: u64) -> Result<()> {
        let has_room = self.remote().is_none_or(|remote| remote.bound.has_room_for(bytes));
        self.mirror().filter(|_| has_room).map_or(Ok(()), |mirror| mirror.fetch(self.name(), file))
    }

    pub(crate) fn remote(&self) -> Option<&Remote> {
        self.mirror()?.remote.as_deref()
    }

    /// A listed file, with its hash checked.
    pub fn read_file(&self, file: &str) -> Result<Bytes> {
        if let Some(mirror) = self.mirror() {
            return mirror.read_file(self.name(), file);
        }
        let path = self.folder.join(file);
        read_verified(&path, file)
            .map(Bytes::from)
            .map_err(|cause| read_error(self.name(), &path, &cause))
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
        let _staged =
            self.remote().map(|_| Bound::mark_staged(&self.folder, &info.file)).transpose()?;
        crate::checked::save_sums(&self.folder, &info.file, &parquet)?;
        durable::write_meanwhile(&self.folder.join(&info.file), parquet, |file| {
            let segment = Segment::from_file(self.origin(), &info, file, None);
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
        self.mirror().map_or(Ok(()), |mirror| mirror.wait_for_disk(parquet.len() as u64))?;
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
                self.mirror().map_or(Ok(()), |mirror| mirror.fetch(self.name(), &list.file))?;
                read_verified(&path, &list.file)
            }
            read => read,
        };
        let bytes = bytes.map_err(|cause| damaged(&cause))?;
        decode::decode_parquet(Bytes::from(bytes)).map(Some).map_err(|cause| damaged(&cause))
    }
}
