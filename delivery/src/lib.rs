//! Running the standing searches, and delivering their matches by mail and by webhook. It is a client of
//! the service, and keeps no state of its own.
//!
//! Internal to Crisol: it has no stable API.

mod client;
mod links;
mod mail;
mod message;
mod preview;
mod runner;
mod schedule;
mod smtp;
mod webhook;
mod words;

pub use self::client::Following;
pub use self::links::Links;
pub use self::message::{Entry, printable};
pub use self::preview::{PREVIEW_DAYS, Preview};
pub use self::runner::{Attempt, Checked, Runner};
pub use self::schedule::Schedule;
pub use self::smtp::MailServer;
pub use self::words::Words;
