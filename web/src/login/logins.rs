//! Checking secrets, and the sessions that follow. Sessions end with the process.

use std::time::{Duration, Instant};

use crisol_messages::{Error, Result};
use crisol_service::Caller;
use quick_cache::sync::Cache;
use tokio::sync::Semaphore;

use super::limiter::Limiter;
use super::users::{Users, hash_password, new_secret};

const SESSIONS_MAX: usize = 10_000;
const QUARTER_HOUR: Duration = Duration::from_secs(15 * 60);
/// Wrong passwords from one address, and for one name from anywhere.
const GUESSES_BY_CLIENT: (u32, Duration) = (10, QUARTER_HOUR);
const GUESSES_BY_NAME: (u32, Duration) = (30, QUARTER_HOUR);
/// A token is too long to guess, and a script with an old one should not lock its machine out for long.
const TOKEN_GUESSES: (u32, Duration) = (100, Duration::from_secs(60));
/// Each takes 19 MB and a core.
const PASSWORD_CHECKS_MAX: usize = 2;

pub(crate) struct Logins {
    users: Users,
    token: String,
    session_time: Duration,
    /// By the hash of their secret, so that looking one up tells nothing by its time.
    sessions: Cache<blake3::Hash, Session>,
    guesses_by_client: Limiter,
    guesses_by_name: Limiter,
    token_guesses: Limiter,
    password_checks: Semaphore,
}

#[derive(Clone)]
struct Session {
    /// A user's name and hashed password, which must still be in the file. `None` for the owner.
    user: Option<(String, String)>,
    started: Instant,
}

impl Logins {
    pub(crate) fn new(users: Users, token: Option<String>, session_time: Duration) -> Self {
        Self {
            users,
            token: token.unwrap_or_else(new_secret),
            session_time,
            sessions: Cache::new(SESSIONS_MAX),
            guesses_by_client: Limiter::new(GUESSES_BY_CLIENT),
            guesses_by_name: Limiter::new(GUESSES_BY_NAME),
            token_guesses: Limiter::new(TOKEN_GUESSES),
            password_checks: Semaphore::new(PASSWORD_CHECKS_MAX),
        }
    }

    pub(crate) fn token(&self) -> &str {
        &self.token
    }

    pub(crate) fn address_of(&self, name: &str) -> Result<Option<String>> {
        Ok(self.users.read()?.remove(name).and_then(|user| user.mail))
    }

    pub(crate) fn has_users(&self) -> bool {
        self.users.read().is_ok_and(|users| !users.is_empty())
    }

    fn owner_of(&self, token: &str, client: &str) -> Result<Option<(Caller, Session)>> {
        self.token_guesses.take(client)?;
        // Hashes are compared in constant time.
        let hash = blake3::hash(token.as_bytes());
        let found = if hash == blake3::hash(self.token.as_bytes()) {
            Some((Caller::owner(), None))
        } else {
            let mut users = self.users.read()?.into_iter();
            let user = users
                .find(|(_, user)| user.token.parse::<blake3::Hash>().is_ok_and(|it| it == hash));
            user.map(|(name, user)| {
                (Caller { name: name.clone(), role: user.role() }, Some((name, user.password)))
            })
        };
        if found.is_some() {
            self.token_guesses.give_back(client);
        }
        Ok(found.map(|(caller, user)| (caller, Session { user, started: Instant::now() })))
    }

    pub(crate) fn caller_with_token(&self, token: &str, client: &str) -> Result<Option<Caller>> {
        Ok(self.owner_of(token, client)?.map(|(caller, _)| caller))
    }

    /// Gives a new session's secret.
    pub(crate) fn log_in_with_token(&self, token: &str, client: &str) -> Result<Option<String>> {
        Ok(self.owner_of(token, client)?.map(|(_, session)| self.open(session)))
    }

    pub(crate) async fn log_in(
        &self,
        name: &str,
        password: String,
        client: &str,
    ) -> Result<Option<String>> {
        let name = name.trim().to_lowercase();
        let name_key = blake3::hash(name.as_bytes()).to_string();
        self.guesses_by_client.take(client)?;
        self.guesses_by_name.take(&name_key)?;
        let user = self.users.read()?.remove(&name);
        let _turn = self.password_checks.acquire().await;
        let check = move || match user {
            Some(user) => user.has_password(&password).then_some(user),
            // It takes as long, so the time does not tell which names exist.
            None => hash_password(&password).ok().and(None),
        };
        let Some(user) = tokio::task::spawn_blocking(check).await.map_err(Error::internal)? else {
            return Ok(None);
        };
        self.guesses_by_client.give_back(client);
        self.guesses_by_name.give_back(&name_key);
        Ok(Some(self.open(Session { user: Some((name, user.password)), started: Instant::now() })))
    }

    fn open(&self, session: Session) -> String {
        let secret = new_secret();
        self.sessions.insert(blake3::hash(secret.as_bytes()), session);
        secret
    }

    pub(crate) fn log_out(&self, secret: &str) {
        self.sessions.remove(&blake3::hash(secret.as_bytes()));
    }

    pub(crate) fn caller_in_session(&self, secret: &str) -> Result<Option<Caller>> {
        let session = self.sessions.get(&blake3::hash(secret.as_bytes()));
        let Some(session) = session.filter(|it| it.started.elapsed() < self.session_time) else {
            return Ok(None);
        };
        let Some((name, password)) = session.user else { return Ok(Some(Caller::owner())) };
        let user = self.users.read()?.remove(&name).filter(|user| user.password == password);
        Ok(user.map(|user| Caller { name, role: user.role() }))
    }
}
