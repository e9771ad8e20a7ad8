//! Who is who: the administrator's secret, named users, and their sessions.

mod limiter;
mod logins;
mod users;

pub(crate) use self::limiter::Limiter;
pub(crate) use self::logins::Logins;
pub use self::users::{Users, new_secret};
