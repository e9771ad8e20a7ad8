//! Where the publisher keeps a document.

use jiff::civil::Date;

use crate::pattern::pattern;

pub(super) const SITE: &str = "https://www.federalregister.gov";

pub(super) fn page(id: &str) -> String {
    format!("{SITE}/d/{id}")
}

pub(super) fn xml_path(id: &str, date: Date) -> String {
    format!("documents/full_text/xml/{}/{id}", date.strftime("%Y/%m/%d"))
}

pub(super) fn id_in(address: &str) -> Option<&str> {
    let after = pattern!(
        r"(?i)(?:/d|/[0-9]{4}/[0-9]{2}/[0-9]{2}|/FR-[-0-9]{10}/[a-z]+)/([a-z]?[0-9]+(?:-[a-z]?[0-9]+)+)"
    );
    Some(after.captures(address)?.get(1)?.as_str())
}
