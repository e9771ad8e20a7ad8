//! What is particular to each gazette and its publisher. To add one, write a module that implements
//! [`Gazette`], and list it in [`ALL`].
//!
//! Internal to Crisol: it has no stable API.

pub mod blocks;
mod boe;
pub mod companies;
mod dates;
pub mod document;
mod eu_oj;
pub mod front_matter;
mod gazette;
mod grid;
mod html;
mod lines;
mod markdown;
pub mod names;
pub mod origin;
mod pattern;
pub mod pdf;
mod plain;
mod publisher;
mod raised;
mod reading;
pub mod reports;
mod us_fr;
pub mod web_page;
mod writer;
mod xml;

use crisol_messages::{Error, Result};

pub use self::gazette::{Gazette, Issue, Member};
pub use self::publisher::{BadReply, Oddity, Publisher, SummaryPage};
pub use self::reading::{blocks, derive, gazette_for, recognising, reporting_on, source_key};

pub const ALL: &[&dyn Gazette] = &[&boe::Boe, &us_fr::FederalRegister, &eu_oj::OfficialJournal];
/// That of a dataset or a crawl that names none.
pub const DEFAULT: &dyn Gazette = &boe::Boe;

pub fn named(name: &str) -> Result<&'static dyn Gazette> {
    let typed = name.trim().to_lowercase().replace('_', "-");
    ALL.iter().copied().find(|gazette| gazette.name() == typed).ok_or_else(|| {
        let names = Vec::from_iter(ALL.iter().map(|gazette| gazette.name())).join(", ");
        Error::bad_request(format!("`{name}` is not a gazette that this Crisol knows"))
            .hint(format!("it knows: {names}"))
    })
}
