//! The BOE's open-data API.

use crisol_messages::Result;
use jiff::civil::{Date, Weekday, date};

use super::replies;
use crate::pattern::pattern;
use crate::{BadReply, Oddity, Publisher, SummaryPage};

pub(super) struct OpenData;

impl Publisher for OpenData {
    fn site(&self) -> &'static str {
        "https://www.boe.es"
    }

    fn polite_rate(&self) -> f64 {
        2.0
    }

    fn first_day(&self) -> Date {
        date(1960, 9, 1)
    }

    fn expects_issue_on(&self, date: Date) -> bool {
        date.weekday() != Weekday::Sunday
    }

    fn explain_no_issue(&self, days: &str) -> String {
        format!(
            "the publisher has no gazette, though it is not Sunday, for {days}; today's comes at \
             about 07:35 in Madrid"
        )
    }

    fn sections(&self) -> &'static [&'static str] {
        // Old summaries have the regions in 5, and the notices in 6.
        &["1", "2", "2A", "2B", "3", "4", "5", "5A", "5B", "5C", "6", "6A", "6B", "6C", "T"]
    }

    /// It also takes a section as the gazette heads it: `II.A`.
    fn section_code(&self, typed: &str) -> String {
        let numerals = [("III", 3), ("II", 2), ("IV", 4), ("I", 1), ("VI", 6), ("V", 5)];
        let bare = typed.replace(['.', '-', ' '], "").to_uppercase();
        let in_digits = |(roman, digit)| Some(format!("{digit}{}", bare.strip_prefix(roman)?));
        numerals.into_iter().find_map(in_digits).unwrap_or(bare.replace("TC", "T"))
    }

    fn media_types(&self) -> [&'static str; 2] {
        ["application/xml"; 2]
    }

    fn summaries_path(&self) -> &'static str {
        "datosabiertos/api/boe/sumario/"
    }

    fn summary_path(&self, date: Date) -> String {
        format!("{}{}", self.summaries_path(), date.strftime("%Y%m%d"))
    }

    fn read_summary(&self, status: u16, source: &str, date: Date) -> Result<SummaryPage, BadReply> {
        let summary = replies::read_summary(status, source, date)?;
        Ok(SummaryPage { summary, ..SummaryPage::default() })
    }

    fn document_path(&self, id: &str, _: Date) -> String {
        format!("diario_boe/xml.php?id={id}")
    }

    fn check_document(&self, source: &str, id: &str, listed_on: Date) -> Result<Vec<Oddity>> {
        replies::check_document(source, id, listed_on)
    }

    fn ids_in(&self, path: &str) -> Vec<String> {
        let ids = pattern!(r"(?i-u)BOE-[A-Z]-[0-9]{4}-[0-9]+").find_iter(path);
        ids.map(|id| id.as_str().to_uppercase()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_can_be_typed_as_the_gazette_heads_it() {
        for (typed, code) in
            [("2a", "2A"), ("II. B", "2B"), ("iii", "3"), ("V", "5"), ("T.C.", "T"), ("VI.b", "6B")]
        {
            assert_eq!(OpenData.section_code(typed), code);
        }
        for typed in ["", "7", "VII", "3A", "todas"] {
            assert!(!OpenData.sections().contains(&&*OpenData.section_code(typed)), "{typed}");
        }
    }

    #[test]
    fn a_summary_settles_at_midnight_in_madrid() {
        let boe = crate::named("boe").unwrap();
        let settled_at = |at: &str| boe.is_settled(date(2015, 7, 1), at.parse().unwrap()).unwrap();
        assert!(!settled_at("2015-07-03T21:59:59Z"));
        assert!(settled_at("2015-07-03T22:00:00Z"));
    }
}
