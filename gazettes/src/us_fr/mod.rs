//! The Federal Register of the United States.

mod addresses;
mod api;
mod body;
mod columns;
mod holidays;
mod issue;
mod kinds;
mod presidents;

use crisol_messages::{Period, Result};
use jiff::civil::Date;

use self::kinds::kind;
use crate::blocks::Block;
use crate::document::{Document, Field, Format};
use crate::origin::Origin;
use crate::pattern::pattern;
use crate::{Gazette, Issue, Publisher, xml};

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
        addresses::page(id)
    }

    fn section_name(&self, code: &str) -> Option<&'static str> {
        kind(code).map(|[.., name]| name)
    }

    fn site(&self) -> &'static str {
        addresses::SITE
    }

    fn id_in<'a>(&self, address: &'a str) -> Option<&'a str> {
        addresses::id_in(address)
    }

    fn recognises(&self, format: Format, start: &str) -> bool {
        let is_own = |root: String| root == issue::ROOT || kind(&root).is_some();
        format == Format::Xml && xml::root_name(start).is_some_and(is_own)
    }

    fn likely_id<'a>(&self, source: &'a str) -> Option<&'a str> {
        columns::number_in(source.rsplit_once("<FRDOC>")?.1)
    }

    fn read(&self, document: &mut Document, source: &str, origin: &Origin) -> Result<()> {
        document[Field::Gazette] = self.title().into();
        document[Field::Language] = self.language().into();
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
        addresses::xml_path(id, date)
    }

    fn publisher(&self) -> Option<&'static dyn Publisher> {
        Some(&api::Api)
    }
}
