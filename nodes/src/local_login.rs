//! The login of a cluster that `crisol up` runs on this machine.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

const FILE: &str = "login.env";

/// It is kept as lines that a shell can read, for other clients.
pub struct LocalLogin {
    pub url: String,
    pub password: String,
}

impl LocalLogin {
    pub const USER: &str = "crisol";

    pub fn path(folder: &Path) -> PathBuf {
        folder.join(FILE)
    }

    /// With the password that the folder has, or else a new one.
    pub fn for_server(folder: &Path, url: String) -> Self {
        let generate = || format!("{:032x}", rand::random::<u128>());
        Self { url, password: Self::read(folder).map_or_else(generate, |login| login.password) }
    }

    /// Only while the folder's server runs, and so has its port: anybody may listen on a free one.
    pub(crate) fn of_running_server(folder: &Path) -> Option<Self> {
        let lock = File::open(folder).ok()?.try_lock_shared();
        Self::read(folder).filter(|_| matches!(lock, Err(TryLockError::WouldBlock)))
    }

    pub fn text(&self) -> String {
        let Self { url, password } = self;
        let user = Self::USER;
        format!(
            "export CRISOL_SERVER={url}\n\
             export NATS_URL={url}\n\
             export NATS_USER={user}\n\
             export NATS_PASSWORD={password}\n"
        )
    }

    fn read(folder: &Path) -> Option<Self> {
        let text = fs::read_to_string(Self::path(folder)).ok()?;
        let value = |name: &str| {
            let prefix = format!("export {name}=");
            text.lines().find_map(|line| Some(line.strip_prefix(&prefix)?.trim().to_owned()))
        };
        // It is written into the server's config and read by shells, with no escapes.
        let is_plain =
            |word: &String| !word.is_empty() && word.bytes().all(|b| b.is_ascii_alphanumeric());
        Some(Self {
            url: value("CRISOL_SERVER")?,
            password: value("NATS_PASSWORD").filter(is_plain)?,
        })
    }
}
