//! Where answers go: stdout, or the file of `--output`.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, IsTerminal, Write, stdout};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use crisol_messages::{Error, Result};

const BUFFER_BYTES: usize = 64 << 10;

static PATH: OnceLock<PathBuf> = OnceLock::new();
/// Once something has been written to it.
static FILE: Mutex<Option<File>> = Mutex::new(None);

/// It fails before the job runs if the file plainly cannot be written.
pub(crate) fn choose_file(path: &Path) -> Result<()> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).unwrap_or(path.into());
    if path.is_dir() || !path.parent().is_some_and(Path::is_dir) {
        return Err(Error::bad_request(format!("--output cannot write {}", path.display()))
            .hint("name a file in a folder that exists"));
    }
    console::set_colors_enabled(false);
    PATH.get_or_init(|| path);
    Ok(())
}

pub(super) fn name() -> String {
    PATH.get().map_or("print the answer".to_owned(), |path| format!("write {}", path.display()))
}

pub(crate) fn is_terminal() -> bool {
    PATH.get().is_none() && stdout().is_terminal()
}

/// Whether what is written next starts a file.
pub(super) fn is_new_file() -> bool {
    let is_empty_file = || {
        let stdout = File::from(stdout().as_fd().try_clone_to_owned()?).metadata()?;
        io::Result::Ok(stdout.is_file() && stdout.len() == 0)
    };
    PATH.get().map_or_else(|| is_empty_file().unwrap_or(false), |path| is_replaceable(path))
}

/// Not so a device or a pipe.
fn is_replaceable(path: &Path) -> bool {
    path.is_file() || !path.exists()
}

pub(super) fn buffered(
    out: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    write(&mut out).and_then(|()| out.flush())
}

/// A file gets its name only when the first answer in it is whole, so a failure leaves what was there.
pub(super) fn write(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let Some(path) = PATH.get() else { return buffered(stdout().lock(), write) };
    let mut open = FILE.lock().unwrap_or_else(PoisonError::into_inner);
    match &*open {
        Some(file) => buffered(file, write),
        None if !is_replaceable(path) => buffered(&*open.insert(File::create(path)?), write),
        None => {
            let permissions =
                fs::metadata(path).map_or(Permissions::from_mode(0o666), |it| it.permissions());
            let folder = path.parent().unwrap_or(path);
            let staged = tempfile::Builder::new()
                .prefix(".crisol-")
                .permissions(permissions)
                .tempfile_in(folder)?;
            buffered(staged.as_file(), write)?;
            staged.as_file().sync_all()?;
            *open = Some(staged.persist(path)?);
            Ok(())
        }
    }
}
