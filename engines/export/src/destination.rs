//! Putting a new export in place of a folder's last one, whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};
use std::thread;

use crisol_inputs::export_record::{
    CURRENT, Export, NEXT, OWN_FOLDER, Record, STAGED, hash, staged_path,
};
use crisol_messages::{Error, ErrorCode, Result};
use crisol_store::fault_point;

/// A folder that no other export can write to meanwhile.
pub(super) struct Destination {
    pub(super) folder: PathBuf,
    pub(super) last: Option<Record>,
    lock: File,
    /// Writers share it, so that nothing is staged after the staged files have been removed.
    is_abandoned: RwLock<bool>,
}

impl Destination {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let own = folder.join(OWN_FOLDER);
        let lock = fs::create_dir_all(&own).and_then(|()| File::open(&own));
        let lock = lock.map_err(|cause| Error::io("create", &own, &cause))?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            let message = format!("another export is writing to {}", folder.display());
            return Err(Error::new(ErrorCode::Busy, message).hint("wait for it to end"));
        }
        let last = Export::in_folder(folder)?;
        let mut destination =
            Self { folder: folder.to_owned(), last: None, lock, is_abandoned: RwLock::new(false) };
        if let Some(Export { record, replaced: Some(replaced), .. }) = &last {
            destination.move_into_place(record, replaced.as_ref())?;
        }
        destination.last = last.map(|export| export.record);
        let staged = folder.join(STAGED);
        let emptied =
            unless_absent(fs::remove_dir_all(&staged)).and_then(|()| fs::create_dir(&staged));
        emptied.map_err(|cause| Error::io("create", &staged, &cause))?;
        Ok(destination)
    }

    /// A file that is in place already is left alone. `may_replace` says whether it can take the
    /// place of another file that the last export does not list.
    pub(super) fn stage(&self, name: &str, bytes: &[u8], may_replace: bool) -> Result<()> {
        let path = self.folder.join(name);
        let found = path.symlink_metadata();
        if found.as_ref().is_ok_and(|it| it.len() == bytes.len() as u64)
            && fs::read(&path).is_ok_and(|there| there == bytes)
        {
            return Ok(());
        }
        let is_ours = self.last.as_ref().map_or(may_replace, |last| last.files.contains_key(name));
        let is_in_the_way = match found {
            Ok(found) => found.is_dir() || !(is_ours || Path::new(name).starts_with(OWN_FOLDER)),
            Err(cause) => cause.kind() == ErrorKind::NotADirectory,
        };
        if is_in_the_way {
            let message = format!("{} is taken by something that no export wrote", path.display());
            return Err(
                Error::bad_request(message).hint("move it away, or export to another folder")
            );
        }
        let is_abandoned = self.is_abandoned.read().unwrap_or_else(PoisonError::into_inner);
        if *is_abandoned {
            return Ok(());
        }
        // A slow task can run twice, and must not write over its copy's finished file.
        let staged = staged_path(&self.folder, name);
        let unfinished = staged.with_extension(format!("{:?}", thread::current().id()));
        let attempt = || {
            fs::write(&unfinished, bytes)?;
            fault_point()?;
            fs::rename(&unfinished, &staged)
        };
        attempt().map_err(|cause| Error::io("write", &path, &cause))
    }

    /// Gives back the room of what is staged. Nothing can be committed afterwards.
    pub(super) fn abandon(&self) {
        let mut is_abandoned = self.is_abandoned.write().unwrap_or_else(PoisonError::into_inner);
        *is_abandoned = true;
        if !self.folder.join(NEXT).exists() {
            // The next export removes whatever this leaves.
            let _ = fs::remove_dir_all(self.folder.join(STAGED));
            let _ = fs::remove_dir(self.folder.join(OWN_FOLDER));
        }
    }

    /// `replaced` lists the files that go, unless the new record has them too.
    pub(super) fn commit(&self, record: &Record, replaced: Option<&Record>) -> Result<()> {
        if *self.is_abandoned.read().unwrap_or_else(PoisonError::into_inner) {
            let message = format!("a file could not be written to {}", self.folder.display());
            return Err(Error::new(ErrorCode::Io, message).hint("run the export again"));
        }
        let save = |record: &Record, name: &str| {
            let path = self.folder.join(name);
            let staged = staged_path(&self.folder, name);
            let attempt = || {
                fs::write(&staged, serde_json::to_vec(record)?)?;
                self.sync()?;
                fault_point()?;
                fs::rename(&staged, &path)?;
                self.lock.sync_all()
            };
            attempt().map_err(|cause| Error::io("write", &path, &cause))
        };
        // Files that no record lists yet must be known as the last export's, even after a crash.
        if let (None, Some(replaced)) = (&self.last, replaced) {
            save(replaced, CURRENT)?;
        }
        save(record, NEXT)?;
        self.move_into_place(record, replaced)
    }

    /// It can be stopped anywhere and run again.
    fn move_into_place(&self, record: &Record, replaced: Option<&Record>) -> Result<()> {
        for name in record.files.keys() {
            let path = self.folder.join(name);
            let staged = staged_path(&self.folder, name);
            let attempt = || {
                fault_point()?;
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::rename(&staged, &path)
            };
            if staged.exists() {
                attempt().map_err(|cause| Error::io("write", &path, &cause))?;
            }
        }
        let earlier = replaced.into_iter().flat_map(|replaced| &replaced.files);
        for (name, file) in earlier.filter(|(name, _)| !record.files.contains_key(*name)) {
            let path = self.folder.join(name);
            // A file that somebody has changed since is theirs.
            if fs::read(&path).is_ok_and(|bytes| hash(&bytes) == file.hash) {
                fs::remove_file(&path).map_err(|cause| Error::io("remove", &path, &cause))?;
                let above = path.ancestors().skip(1).take_while(|folder| *folder != self.folder);
                let _ = above.into_iter().try_for_each(fs::remove_dir);
            }
        }
        let current = self.folder.join(CURRENT);
        let finish = || {
            self.sync()?;
            fault_point()?;
            fs::rename(self.folder.join(NEXT), &current)?;
            unless_absent(fs::remove_dir_all(self.folder.join(STAGED)))
        };
        finish().map_err(|cause| Error::io("write", &current, &cause))
    }

    /// One call for the whole disk, as an export can have a million files.
    fn sync(&self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(&self.lock)?;
        #[cfg(not(target_os = "linux"))]
        rustix::fs::sync();
        Ok(())
    }
}

fn unless_absent(removed: io::Result<()>) -> io::Result<()> {
    removed.or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
