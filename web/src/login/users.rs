//! The file of users, `DATA/users.json`. It holds only hashes of their passwords and tokens.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use crisol_follow::parse_address;
use crisol_messages::{CallerRole, Error, ErrorCode, Result};
use crisol_service::Caller;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
const NAME_CHARS_MAX: usize = 64;
const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 8..=1024;

#[derive(Clone)]
pub struct Users {
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    users: BTreeMap<String, User>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct User {
    is_admin: bool,
    /// The only address that a reader can have mail sent to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) mail: Option<String>,
    /// Argon2id, as a PHC string.
    pub(super) password: String,
    /// BLAKE3. A token is random, so it needs no slow hash.
    pub(super) token: String,
}

/// 128 random bits.
pub fn new_secret() -> String {
    format!("{:032x}", rand::random::<u128>())
}

pub(super) fn hash_password(password: &str) -> Result<String> {
    Ok(Argon2::default().hash_password(password.as_bytes()).map_err(Error::internal)?.to_string())
}

impl User {
    pub(super) fn role(&self) -> CallerRole {
        if self.is_admin { CallerRole::Admin } else { CallerRole::Reader }
    }

    /// It takes tens of milliseconds.
    pub(super) fn has_password(&self, password: &str) -> bool {
        PasswordHash::new(&self.password)
            .is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
    }
}

impl Users {
    pub fn in_folder(data: &Path) -> Self {
        Self { path: data.join("users.json") }
    }

    /// It is read each time, so a change takes effect at once.
    pub(super) fn read(&self) -> Result<BTreeMap<String, User>> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let json = match fs::read(&self.path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
            json => json.map_err(|cause| Error::io("read", &self.path, &cause))?,
        };
        let damaged = |cause| {
            Error::new(ErrorCode::Damaged, format!("{} is damaged: {cause}", self.path.display()))
                .hint("restore it, or delete it and add the users again")
        };
        if serde_json::from_slice::<Version>(&json).map_err(damaged)?.format > FORMAT {
            let message = format!("{} was written by a later Crisol", self.path.display());
            return Err(Error::new(ErrorCode::NewerFormat, message).hint("upgrade this one"));
        }
        Ok(serde_json::from_slice::<Stored>(&json).map_err(damaged)?.users)
    }

    /// Each name, role and address.
    pub fn list(&self) -> Result<Vec<(String, CallerRole, Option<String>)>> {
        Ok(self.read()?.into_iter().map(|(name, user)| (name, user.role(), user.mail)).collect())
    }

    /// Gives the user's token for the API.
    pub fn add(
        &self,
        name: &str,
        role: CallerRole,
        mail: Option<String>,
        password: &str,
        may_replace: bool,
    ) -> Result<String> {
        let name = name.to_lowercase();
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._-@+".contains(c));
        if !is_plain || !(1..=NAME_CHARS_MAX).contains(&name.chars().count()) {
            return Err(Error::bad_request(format!("`{name:.80}` cannot be a user's name"))
                .hint(format!("use up to {NAME_CHARS_MAX} letters, digits and signs of ._-@+")));
        }
        if name == Caller::owner().name {
            return Err(Error::bad_request(format!("`{name}` is whoever has the console's link"))
                .hint("choose another name"));
        }
        if !PASSWORD_CHARS.contains(&password.chars().count()) {
            let (least, most) = PASSWORD_CHARS.into_inner();
            return Err(Error::bad_input(format!("a password needs {least} to {most} characters"))
                .hint("give none to have one made"));
        }
        let token = new_secret();
        let user = User {
            is_admin: role == CallerRole::Admin,
            mail: mail.or_else(|| parse_address(&name).ok()),
            password: hash_password(password)?,
            token: blake3::hash(token.as_bytes()).to_string(),
        };
        self.change(|users| match users.insert(name.clone(), user) {
            Some(_) if !may_replace => {
                Err(Error::bad_request(format!("there is a user `{name}` already"))
                    .hint("add --replace to give that user a new password"))
            }
            _ => Ok(()),
        })?;
        Ok(token)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let unknown = || {
            Error::bad_request(format!("there is no user `{name}`")).hint("see `crisol user list`")
        };
        self.change(|users| users.remove(&name.to_lowercase()).map(|_| ()).ok_or_else(unknown))
    }

    fn change(&self, edit: impl FnOnce(&mut BTreeMap<String, User>) -> Result<()>) -> Result<()> {
        let folder = self.path.parent().unwrap_or(&self.path);
        let failed = |cause: io::Error| Error::io("write", &self.path, &cause);
        fs::create_dir_all(folder).map_err(failed)?;
        let lock = File::create(self.path.with_extension("lock")).map_err(failed)?;
        lock.lock().map_err(failed)?;
        let mut users = self.read()?;
        edit(&mut users)?;
        let json = serde_json::to_vec_pretty(&Stored { format: FORMAT, users })
            .map_err(Error::internal)?;
        // Only its owner can read a temporary file, and it stays so.
        let mut staged = tempfile::NamedTempFile::new_in(folder).map_err(failed)?;
        staged.write_all(&json).and_then(|()| staged.as_file().sync_all()).map_err(failed)?;
        staged.persist(&self.path).map_err(|cause| failed(cause.error))?;
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed)
    }
}
