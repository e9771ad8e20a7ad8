//! What is particular to each gazette and its publisher. To add one, write a module that implements
//! [`Gazette`], and list it in [`ALL`].
//!
//! Internal to Crisol: it has no stable API.

pub mod blocks;
mod boe;
pub mod companies;
pub mod document;
mod gazette;
mod html;
mod lines;
pub mod names;
mod pattern;
pub mod plain;
mod publisher;
mod raised;
pub mod reports;
mod xml;

use crisol_messages::{Error, Result};

pub use self::gazette::Gazette;
pub use self::publisher::{BadReply, Oddity, Publisher};

pub const ALL: &[&dyn Gazette] = &[&boe::Boe];
/// That of a dataset or a crawl that names none.
pub const DEFAULT: &dyn Gazette = &boe::Boe;

pub fn named(name: &str) -> Result<&'static dyn Gazette> {
    ALL.iter().copied().find(|gazette| gazette.name() == name).ok_or_else(|| {
        let names = Vec::from_iter(ALL.iter().map(|gazette| gazette.name())).join(", ");
        Error::bad_request(format!("`{name}` is not a gazette that this Crisol knows"))
            .hint(format!("it knows: {names}"))
    })
}

/// The gazette of an XML file that starts so.
pub fn recognising(start: &str) -> Option<&'static dyn Gazette> {
    ALL.iter().copied().find(|gazette| gazette.recognises(start))
}
