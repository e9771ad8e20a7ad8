//! Answers as CSV and as workbooks, for every door that gives files.
//!
//! Internal to Crisol: it has no stable API.

pub mod csv;
pub mod notes;
pub mod text;
pub mod workbook;
