//! What is particular to each gazette and its publisher. To add one, write a module that implements
//! [`Gazette`], and list it in [`ALL`].
//!
//! Internal to Crisol: it has no stable API.

pub mod blocks;
mod boe;
mod characters;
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
mod registry;
pub mod reports;
mod us_fr;
pub mod web_page;
mod writer;
mod xml;

pub use self::characters::characters;
pub use self::gazette::{Gazette, Issue, Member};
pub use self::publisher::{BadReply, Oddity, Publisher, SummaryPage};
pub use self::reading::{blocks, derive, gazette_for, recognising, reporting_on, source_key};
pub use self::registry::{ALL, DEFAULT, named};
