//! What the rest of Crisol must know of a gazette.

use crisol_messages::{Error, Result};
use jiff::Timestamp;
use jiff::civil::Date;

use crate::Publisher;
use crate::blocks::Block;
use crate::document::Document;

/// An edition can come late, so a summary is final only if it was read this long after its day.
const SETTLING_DAYS: i64 = 3;

pub trait Gazette: Sync {
    /// Users type it, and manifests store it.
    fn name(&self) -> &'static str;

    /// As a BCP 47 tag.
    fn language(&self) -> &'static str;

    /// As an IANA name.
    fn time_zone(&self) -> &'static str;

    /// The line that names it as the source, for whoever passes its documents on.
    fn credit(&self) -> &'static str;

    /// The names of the reports whose columns it fills.
    fn reports(&self) -> &'static [&'static str];

    /// Where the public reads a document.
    fn address(&self, id: &str) -> String;

    /// The official name of the section with a code.
    fn section_name(&self, code: &str) -> Option<&'static str>;

    /// What goes before an address that its files give as a path.
    fn site(&self) -> &'static str;

    /// The id, in any case, in any of the publisher's addresses of a document.
    fn id_in<'a>(&self, address: &'a str) -> Option<&'a str>;

    /// The name by which other acts cite the one with this title.
    fn name_in<'a>(&self, title: &'a str) -> Option<&'a str>;

    /// The body of one of its XML files.
    fn blocks(&self, source: &str) -> Result<Vec<Block>>;

    /// Whether an XML file that starts so is one of its own.
    fn recognises(&self, start: &str) -> bool;

    /// The id that reading a source nearly always gives, found without parsing it.
    fn likely_id<'a>(&self, source: &'a str) -> Option<&'a str>;

    /// Fills in the columns that follow from one of its XML files.
    fn read(&self, document: &mut Document, source: &str) -> Result<()>;

    /// Fills in the reports' columns, if a plain text is one of its acts.
    fn read_plain_act(&self, _document: &mut Document, _text: &str, _may_be_wrapped: bool) {}

    /// `None` if it cannot be crawled.
    fn publisher(&self) -> Option<&'static dyn Publisher>;
}

impl dyn Gazette {
    pub fn today(&self) -> Result<Date> {
        self.date_at(Timestamp::now())
    }

    /// Whether a summary that was read at some instant can no longer grow.
    pub fn is_settled(&self, day: Date, read_at: Timestamp) -> Result<bool> {
        Ok(self.date_at(read_at)?.duration_since(day).as_hours() >= SETTLING_DAYS * 24)
    }

    /// No crawl has an earlier day.
    pub fn first_day(&self) -> Date {
        self.publisher().map_or(Date::MIN, Publisher::first_day)
    }

    fn date_at(&self, instant: Timestamp) -> Result<Date> {
        Ok(instant.in_tz(self.time_zone()).map_err(Error::internal)?.date())
    }
}
