//! Writes that leave the old file or the whole new one, whenever the machine stops.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crisol_messages::{Error, Result};
use tempfile::NamedTempFile;

/// Replaces `path`, and returns once the new bytes and their name would survive a power cut.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_meanwhile(path, bytes, |_| Ok(()))
}

/// As [`write`], and while the disk is busy runs `meanwhile`, which can read the new file.
pub(crate) fn write_meanwhile(
    path: &Path,
    bytes: impl AsRef<[u8]>,
    meanwhile: impl FnOnce(File) -> Result<()>,
) -> Result<()> {
    let failed = |cause| Error::io("write", path, &cause);
    let staged = stage(path, bytes.as_ref()).map_err(failed)?;
    drop(bytes);
    std::thread::scope(|scope| {
        let syncing = scope.spawn(|| staged.as_file().sync_all());
        meanwhile(File::open(staged.path()).map_err(failed)?)?;
        syncing.join().map_err(|_| Error::internal("a sync panicked"))?.map_err(failed)
    })?;
    rename(staged, path).and_then(|()| sync_parent(path)).map_err(failed)
}

/// As [`write`], for a file that only its owner may read. It makes any folder that is missing.
pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    create_folder(parent(path))?;
    let staged = NamedTempFile::with_suffix_in(".tmp", parent(path))
        .and_then(|mut staged| staged.as_file_mut().write_all(bytes).map(|()| staged));
    adopt(staged.map_err(|cause| Error::io("write", path, &cause))?, path)
}

/// Replaces `path` without waiting for the disk. For files that check themselves and can be
/// derived again.
pub(crate) fn write_derived(path: &Path, bytes: &[u8]) -> Result<()> {
    let attempt = || {
        fs::create_dir_all(parent(path))?;
        rename(stage(path, bytes)?, path)
    };
    attempt().map_err(|cause| Error::io("write", path, &cause))
}

/// An empty file, for [`adopt`] to turn into `path` once it has been filled.
pub(crate) fn blank_beside(path: &Path) -> Result<NamedTempFile> {
    create_folder(parent(path))?;
    stage(path, &[]).map_err(|cause| Error::io("write", path, &cause))
}

pub(crate) fn adopt(filled: NamedTempFile, path: &Path) -> Result<()> {
    let attempt = || {
        filled.as_file().sync_all()?;
        rename(filled, path)?;
        sync_parent(path)
    };
    attempt().map_err(|cause| Error::io("write", path, &cause))
}

pub(crate) fn remove(path: &Path) -> Result<()> {
    let attempt = || {
        fault_point()?;
        fs::remove_file(path)?;
        sync_parent(path)
    };
    attempt().map_err(|cause| Error::io("remove", path, &cause))
}

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    let attempt = || {
        let missing = path.ancestors().take_while(|folder| !folder.exists()).count();
        fs::create_dir_all(path)?;
        path.ancestors().take(missing).try_for_each(sync_parent)
    };
    attempt().map_err(|cause| Error::io("create", path, &cause))
}

/// A file beside `path`, which is deleted unless it is renamed.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    // `File::create_new` honours the umask, where `tempfile`'s own files are private.
    let mut staged =
        tempfile::Builder::new().suffix(".tmp").make_in(parent(path), |at| File::create_new(at))?;
    staged.as_file_mut().write_all(bytes)?;
    Ok(staged)
}

fn rename(staged: NamedTempFile, path: &Path) -> io::Result<()> {
    fault_point()?;
    staged.persist(path)?;
    fault_point()
}

fn sync_parent(path: &Path) -> io::Result<()> {
    File::open(parent(path))?.sync_all()
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where tests stop the process or fill the disk. Nothing outside a test build.
pub fn fault_point() -> io::Result<()> {
    fail::fail_point!("durable-write", |fault| match fault.as_deref() {
        Some("crash") => std::process::abort(),
        _ => Err(io::ErrorKind::StorageFull.into()),
    });
    Ok(())
}
