//! What a crawler must know of the site that publishes a gazette. It makes no request itself.

use crisol_messages::Result;
use crisol_messages::crawl::Summary;
use jiff::civil::Date;

/// Paths are relative to the site.
pub trait Publisher: Sync {
    fn site(&self) -> &'static str;

    /// Requests a second that the site can be expected to bear.
    fn polite_rate(&self) -> f64;

    /// It has no summary of an earlier day.
    fn first_day(&self) -> Date;

    /// False on the days of rest, when "no issue today" needs no proof.
    fn expects_issue_on(&self, date: Date) -> bool;

    /// Tells a user that some days had no issue, though one was expected.
    fn explain_no_issue(&self, days: &str) -> String;

    /// The codes of its sections, as summaries spell them.
    fn sections(&self) -> &'static [&'static str];

    /// Turns a section as a user may type it into its code.
    fn section_code(&self, typed: &str) -> String;

    /// What to ask for in `Accept`: for a summary, and for a document.
    fn media_types(&self) -> [&'static str; 2];

    /// What the path of every summary starts with.
    fn summaries_path(&self) -> &'static str;

    fn summary_path(&self, date: Date) -> String;

    /// Takes a reply with its HTTP status. The summary is empty if the reply says "no issue today".
    fn read_summary(&self, status: u16, source: &str, date: Date) -> Result<SummaryPage, BadReply>;

    fn document_path(&self, id: &str, listed_on: Date) -> String;

    /// Fails unless this is one whole document with that id.
    fn check_document(&self, source: &str, id: &str, listed_on: Date) -> Result<Vec<Oddity>>;

    /// The documents that a path in `robots.txt` names.
    fn ids_in(&self, path: &str) -> Vec<String>;
}

/// A day's summary, or a part of it.
#[derive(Default)]
pub struct SummaryPage {
    pub summary: Summary,
    /// The path of the next part.
    pub next: Option<String>,
    /// How many items all the parts have, if the reply says.
    pub count: Option<usize>,
}

/// Why a reply is not a day's summary.
pub enum BadReply {
    /// The publisher's own error message.
    Error(String),
    Unreadable(String),
}

/// Why a question about a day can miss a document that its summary lists.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Oddity {
    NoText,
    OtherDate,
}
