//! Keeping a local cluster to its owner, and letting the owner's commands find it.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crisol_messages::{Error, Result};
use tempfile::NamedTempFile;

use crate::access::port_link;

/// Dropping it removes the link.
pub(super) struct PortLink(PathBuf);

impl PortLink {
    /// `None` if the user has no folder for it. Commands with the same `--data` need no link.
    pub(super) fn create(port: u16, folder: &Path) -> Option<Self> {
        let link = port_link(port)?;
        fs::create_dir_all(link.parent()?).ok()?;
        let _ = fs::remove_file(&link);
        symlink(folder.canonicalize().ok()?, &link).ok()?;
        Some(Self(link))
    }
}

impl Drop for PortLink {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// A password would be of no use if others could read the server's store.
pub(super) fn keep_others_out(folder: &Path) -> Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))
        .map_err(|cause| Error::io("keep other users out of", folder, &cause))
}

/// Replaces a file with one that only its owner can read.
pub(super) fn write_private(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(|_| ())?)
    };
    write().map_err(|cause: std::io::Error| Error::io("write", path, &cause))
}
