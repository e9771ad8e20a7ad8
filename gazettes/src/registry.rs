//! The gazettes that Crisol knows.

use crisol_messages::{Error, Result};

use crate::{Gazette, boe, eu_oj, us_fr};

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
