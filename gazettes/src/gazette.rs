//! What the rest of Crisol must know of a gazette.

use std::ops::Range;

use crisol_messages::{Error, Result};
use jiff::Timestamp;
use jiff::civil::Date;

use crate::Publisher;
use crate::blocks::Block;
use crate::document::{Document, Format};
use crate::origin::Origin;

/// An edition can come late, so a summary is final only if it was read this long after its day.
const SETTLING_DAYS: i64 = 3;

/// A file that holds many documents.
pub struct Issue {
    /// Its publisher's name for such a file.
    pub file: String,
    pub date: Date,
    /// In order.
    pub documents: Vec<Range<usize>>,
}

/// One of the files of an act that comes as several.
pub struct Member {
    /// The same for all of them.
    pub act: String,
    /// The lowest stands for the act, and the others follow it in this order.
    pub place: String,
    /// False if it only describes or lists other files.
    pub has_text: bool,
}

pub trait Gazette: Sync {
    /// Users type it, and manifests store it.
    fn name(&self) -> &'static str;

    fn title(&self) -> &'static str;

    /// The body that publishes it.
    fn published_by(&self) -> &'static str;

    /// As a BCP 47 tag. A document may have its own.
    fn language(&self) -> &'static str;

    /// As an IANA name.
    fn time_zone(&self) -> &'static str;

    /// The line that names it as the source, for whoever passes its documents on.
    fn credit(&self) -> &'static str;

    /// The names of the reports whose columns it fills.
    fn reports(&self) -> &'static [&'static str];

    /// The columns that its documents add to the report of signatures.
    fn signature_columns(&self) -> &'static [&'static str] {
        &[]
    }

    /// Where the public reads a document.
    fn address(&self, id: &str) -> String;

    /// The official name of the section with a code.
    fn section_name(&self, _code: &str) -> Option<&'static str> {
        None
    }

    /// What goes before an address that its files give as a path.
    fn site(&self) -> &'static str;

    /// The id, in any case, in any of the publisher's addresses of a document.
    fn id_in<'a>(&self, address: &'a str) -> Option<&'a str>;

    /// The name by which other acts cite the one with this title.
    fn name_in<'a>(&self, _title: &'a str) -> Option<&'a str> {
        None
    }

    /// Whether a file that starts so is one of its own.
    fn recognises(&self, format: Format, start: &str) -> bool;

    /// The id that reading a source nearly always gives, found without parsing it.
    fn likely_id<'a>(&self, _source: &'a str) -> Option<&'a str> {
        None
    }

    /// Fills in the columns that follow from one of its documents.
    fn read(&self, document: &mut Document, source: &str, origin: &Origin) -> Result<()>;

    /// What a search needs to pass over one of its XML files: the characters of its title and body, with
    /// the markup taken out. `None` if the file has to be read.
    fn characters(&self, _source: &str) -> Option<String> {
        None
    }

    fn blocks(&self, format: Format, source: &str, origin: &Origin) -> Result<Vec<Block>>;

    /// `None` if the file is not an issue.
    fn issue(&self, _source: &str) -> Result<Option<Issue>> {
        Ok(None)
    }

    /// `None` if the file is a whole act.
    fn member(&self, _source: &str) -> Result<Option<Member>> {
        Ok(None)
    }

    /// The date of publication in the address or path of a document that does not state it.
    fn date_in(&self, _address: &str) -> Option<Date> {
        None
    }

    /// Where an export puts a document, without the extension.
    fn export_name(&self, id: &str, date: Date) -> String {
        format!("{:04}/{id}", date.year())
    }

    /// Fills in the reports' columns, if a plain text is one of its acts.
    fn read_plain_act(&self, _document: &mut Document, _text: &str, _may_be_wrapped: bool) {}

    /// `None` if it cannot be crawled.
    fn publisher(&self) -> Option<&'static dyn Publisher> {
        None
    }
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

    pub fn date_at(&self, instant: Timestamp) -> Result<Date> {
        Ok(instant.in_tz(self.time_zone()).map_err(Error::internal)?.date())
    }

    /// The dataset that a crawl fills unless it is given another.
    pub fn dataset(&self) -> String {
        self.name().replace('-', "_")
    }
}
