//! The file of users, `DATA/users.json`. It holds only hashes of their passwords and tokens.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use crisol_follow::parse_address;
use crisol_messages::{CallerRole, Error, ErrorCode, Result};
use crisol_service::Caller;
use crisol_store::{Objects, change_object};
use serde::{Deserialize, Serialize};

const KEY: &str = "users.json";
const FORMAT: u32 = 1;
const NAME_CHARS_MAX: usize = 64;
const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 8..=1024;

type ByName = BTreeMap<String, User>;

pub struct Users {
    objects: Arc<dyn Objects>,
    /// How long a change may go unnoticed.
    kept_for: Duration,
    last_read: Mutex<Option<(Instant, ByName)>>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    users: BTreeMap<String, User>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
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
    pub fn new(objects: Arc<dyn Objects>, kept_for: Duration) -> Self {
        Self { objects, kept_for, last_read: Mutex::default() }
    }

    pub(super) fn read(&self) -> Result<ByName> {
        let mut last = self.last_read.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, users)) = last.as_ref().filter(|(at, _)| at.elapsed() < self.kept_for) {
            return Ok(users.clone());
        }
        let users = self.decode(self.objects.get(KEY)?.as_ref().map(|(json, _)| &json[..]))?;
        Ok(last.insert((Instant::now(), users)).1.clone())
    }

    fn decode(&self, json: Option<&[u8]>) -> Result<ByName> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let Some(json) = json else { return Ok(ByName::new()) };
        let place = format!("{}/{KEY}", self.objects.address());
        let damaged = |cause| {
            Error::new(ErrorCode::Damaged, format!("{place} is damaged: {cause}"))
                .hint("delete it, and then restore the users or add them again")
        };
        if serde_json::from_slice::<Version>(json).map_err(damaged)?.format > FORMAT {
            let message = format!("{place} was written by a later Crisol");
            return Err(Error::new(ErrorCode::NewerFormat, message).hint("upgrade this one"));
        }
        Ok(serde_json::from_slice::<Stored>(json).map_err(damaged)?.users)
    }

    /// Each user of a backup, and whether the one here is the same, if there is one.
    pub fn compare(&self, saved: &[u8]) -> Result<Vec<(String, Option<bool>)>> {
        let here = self.read()?;
        let compare = |(name, user): (String, User)| {
            let is_same = here.get(&name).map(|here| *here == user);
            (name, is_same)
        };
        Ok(self.decode(Some(saved))?.into_iter().map(compare).collect())
    }

    /// Users that the backup lacks stay.
    pub fn restore(&self, saved: &[u8]) -> Result<()> {
        self.change(|users| self.decode(Some(saved)).map(|saved| users.extend(saved)))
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
        self.change(|users| match users.insert(name.clone(), user.clone()) {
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
        self.change(|users| users.remove(&name.to_lowercase()).map(|_| ()).ok_or_else(&unknown))
    }

    fn change(&self, edit: impl Fn(&mut ByName) -> Result<()>) -> Result<()> {
        change_object(self.objects.as_ref(), KEY, |json| {
            let mut users = self.decode(json)?;
            edit(&mut users)?;
            serde_json::to_vec_pretty(&Stored { format: FORMAT, users }).map_err(Error::internal)
        })
    }
}
