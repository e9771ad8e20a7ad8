//! A crawl's record: what each day's summary lists, and what of that is stored.
//!
//! Each year is a list of its own, so that a write costs no more in a dataset of decades. Questions
//! read only the [`Coverage`], which is derived from them.

mod coverage;
mod day;
pub mod withheld;
mod years;

use serde::Serialize;

pub use self::coverage::{Coverage, before_archive};
pub use self::day::{Day, Year, doubtful_days};
pub use self::years::{gazette_of, read_year, stage_year, years};

/// For a question whose answer may warn of what a crawl lacks, which depends on the day.
pub fn cache_key(question: &impl Serialize) -> Option<Vec<u8>> {
    let todays = Vec::from_iter(crisol_gazettes::ALL.iter().map(|gazette| gazette.today().ok()));
    serde_json::to_vec(&(question, todays)).ok()
}
