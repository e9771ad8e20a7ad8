//! The text of a PDF, in the order of reading.
//!
//! A page's glyphs become pieces of lines, which are put in order, column by column, and joined into
//! paragraphs. All that happens in a process of its own, which a file can only fail.
//!
//! Internal to Crisol: it has no stable API.

mod columns;
mod file;
mod glyphs;
mod hyphens;
mod margins;
mod paragraphs;
mod process;
mod sheet;
mod typography;

pub use self::process::{read, serve_if_asked};
