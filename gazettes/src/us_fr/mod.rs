//! The Federal Register of the United States.

mod api;
mod body;
mod columns;
mod holidays;
mod issue;
mod presidents;

use crisol_messages::{Period, Result};
use jiff::civil::Date;

use crate::blocks::Block;
use crate::document::{Document, Format};
use crate::origin::Origin;
use crate::pattern::pattern;
use crate::{Gazette, Issue, Publisher, xml};

/// Each kind of document: its element, which is also its section's code, its type as the API spells
/// it, and its section's name.
const KINDS: [[&str; 3]; 5] = [
    ["RULE", "Rule", "Rules and Regulations"],
    ["PRORULE", "Proposed Rule", "Proposed Rules"],
    ["NOTICE", "Notice", "Notices"],
    ["PRESDOCU", "Presidential Document", "Presidential Documents"],
    ["CORRECT", "Correction", "Corrections"],
];
const SITE: &str = "https://www.federalregister.gov";

fn kind(element: &str) -> Option<[&'static str; 3]> {
    KINDS.into_iter().find(|[known, ..]| *known == element)
}

fn xml_path(id: &str, date: Date) -> String {
    format!("documents/full_text/xml/{}/{id}", date.strftime("%Y/%m/%d"))
}

pub(crate) struct FederalRegister;

impl Gazette for FederalRegister {
    fn name(&self) -> &'static str {
        "us-fr"
    }

    fn title(&self) -> &'static str {
        "Federal Register"
    }

    fn published_by(&self) -> &'static str {
        "Office of the Federal Register"
    }

    fn language(&self) -> &'static str {
        "en"
    }

    fn time_zone(&self) -> &'static str {
        "America/New_York"
    }

    fn credit(&self) -> &'static str {
        "Source: Office of the Federal Register (www.federalregister.gov)"
    }

    fn reports(&self) -> &'static [&'static str] {
        &["signatures", "faults"]
    }

    fn signature_columns(&self) -> &'static [&'static str] {
        &["president", "signed_on", "subsection", "official_number", "title"]
    }

    fn address(&self, id: &str) -> String {
        format!("{SITE}/d/{id}")
    }

    fn section_name(&self, code: &str) -> Option<&'static str> {
        kind(code).map(|[.., name]| name)
    }

    fn site(&self) -> &'static str {
        SITE
    }

    fn id_in<'a>(&self, address: &'a str) -> Option<&'a str> {
        let after = pattern!(
            r"(?i)(?:/d|/[0-9]{4}/[0-9]{2}/[0-9]{2}|/FR-[-0-9]{10}/[a-z]+)/([a-z]?[0-9]+(?:-[a-z]?[0-9]+)+)"
        );
        Some(after.captures(address)?.get(1)?.as_str())
    }

    fn recognises(&self, format: Format, start: &str) -> bool {
        let is_own = |root: String| root == issue::ROOT || kind(&root).is_some();
        format == Format::Xml && xml::root_name(start).is_some_and(is_own)
    }

    fn likely_id<'a>(&self, source: &'a str) -> Option<&'a str> {
        columns::number_in(source.rsplit_once("<FRDOC>")?.1)
    }

    fn read(&self, document: &mut Document, source: &str, origin: &Origin) -> Result<()> {
        columns::derive(document, source, origin.published_on)
    }

    fn blocks(&self, _: Format, source: &str, _: &Origin) -> Result<Vec<Block>> {
        Ok(body::read(source)?.1.blocks)
    }

    fn issue(&self, source: &str) -> Result<Option<Issue>> {
        issue::read(source)
    }

    /// Only in the publisher's own layout. A user's folders may be named for any other day.
    fn date_in(&self, address: &str) -> Option<Date> {
        let layout = pattern!(r"(?:^|/)full_text/xml/([0-9]{4}/[0-9]{2}/[0-9]{2})/[^/]+$");
        Period::day(&layout.captures(address)?[1])
    }

    fn export_name(&self, id: &str, date: Date) -> String {
        xml_path(id, date)
    }

    fn publisher(&self) -> Option<&'static dyn Publisher> {
        Some(&api::Api)
    }
}
