//! The API of federalregister.gov.

use crisol_messages::crawl::{Item, Summary};
use crisol_messages::{Error, Result, Value};
use jiff::civil::{Date, date};
use serde::Deserialize;
use serde_json::Value as Json;

use super::addresses::{self, SITE};
use super::kinds::KINDS;
use super::{columns, holidays};
use crate::document::{Document, Field, is_id};
use crate::{BadReply, Oddity, Publisher, SummaryPage};

const LIST_PATH: &str = "api/v1/documents";
/// The API does not give an issue's number, and a day has only one.
const EDITION: &str = "daily";

#[derive(Deserialize)]
struct List {
    count: usize,
    #[serde(default)]
    results: Vec<Listed>,
    next_page_url: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    document_number: String,
    publication_date: Option<Date>,
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Null if the document has no XML.
    #[serde(default = "not_stated")]
    full_text_xml_url: Option<String>,
}

fn not_stated() -> Option<String> {
    Some(String::new())
}

impl Listed {
    fn into_item(self, day: Date) -> Result<Item, BadReply> {
        let id = self.document_number.trim().replace('–', "-");
        if !is_id(&id) {
            return Err(BadReply::Unreadable(format!("a document has `{id:.40}` for its number")));
        }
        if let Some(other) = self.publication_date.filter(|date| *date != day) {
            return Err(BadReply::Unreadable(format!("it lists a document of {other}")));
        }
        let kind = KINDS.into_iter().find(|[_, kind, _]| Some(*kind) == self.kind.as_deref());
        let section = kind.map_or("OTHER", |[code, ..]| code).to_owned();
        Ok(Item { id, section, has_xml: self.full_text_xml_url.is_some() })
    }
}

pub(super) struct Api;

impl Publisher for Api {
    fn site(&self) -> &'static str {
        SITE
    }

    fn polite_rate(&self) -> f64 {
        2.0
    }

    /// The API lists documents from 1994, and those before 2000 have no XML.
    fn first_day(&self) -> Date {
        date(2000, 1, 1)
    }

    fn expects_issue_on(&self, date: Date) -> bool {
        holidays::is_working_day(date)
    }

    fn explain_no_issue(&self, days: &str) -> String {
        format!(
            "the publisher lists no document, though it is no weekend or federal holiday, for \
             {days}; today's issue comes at about 06:00 in Washington"
        )
    }

    fn sections(&self) -> &'static [&'static str] {
        &["RULE", "PRORULE", "NOTICE", "PRESDOCU", "CORRECT"]
    }

    /// It also takes a type or a section's name: `proposed rules`.
    fn section_code(&self, typed: &str) -> String {
        let typed = typed.trim().replace(['-', '_'], " ").to_uppercase();
        let is_typed =
            |name: &&str| name.to_uppercase().trim_end_matches('S') == typed.trim_end_matches('S');
        let kind = KINDS.into_iter().find(|names| names.iter().any(is_typed));
        kind.map_or(typed.clone(), |[code, ..]| code.to_owned())
    }

    fn media_types(&self) -> [&'static str; 2] {
        ["application/json", "application/xml, text/xml"]
    }

    fn summaries_path(&self) -> &'static str {
        "api/v1/documents.json"
    }

    fn summary_path(&self, date: Date) -> String {
        let fields = ["document_number", "publication_date", "type", "full_text_xml_url"];
        let fields = String::from_iter(fields.map(|field| format!("&fields%5B%5D={field}")));
        let path = self.summaries_path();
        format!("{path}?conditions%5Bpublication_date%5D%5Bis%5D={date}&per_page=1000{fields}")
    }

    fn read_summary(&self, status: u16, source: &str, date: Date) -> Result<SummaryPage, BadReply> {
        let unreadable = |cause| BadReply::Unreadable(format!("it is not the API's list: {cause}"));
        let json: Json = serde_json::from_str(source).map_err(unreadable)?;
        if let Some(errors) = json.get("errors") {
            return Err(BadReply::Error(format!("{:.200}", errors.to_string())));
        }
        if status != 200 {
            return Err(BadReply::Unreadable("its status is not 200".to_owned()));
        }
        let List { count, results, next_page_url } = List::deserialize(json).map_err(unreadable)?;
        let items: Vec<Item> =
            results.into_iter().map(|it| it.into_item(date)).collect::<Result<_, _>>()?;
        let editions = Vec::from_iter((!items.is_empty()).then(|| EDITION.to_owned()));
        // Only its query is taken, so that no reply leads the crawler to another site or path.
        let query = next_page_url.as_deref().map(|url| url.split_once('?').unwrap_or_default().1);
        let next = query.map(|query| format!("{LIST_PATH}?{query}"));
        Ok(SummaryPage { summary: Summary { editions, items }, next, count: Some(count) })
    }

    fn document_path(&self, id: &str, date: Date) -> String {
        format!("{}.xml", addresses::xml_path(id, date))
    }

    fn check_document(&self, source: &str, id: &str, _: Date) -> Result<Vec<Oddity>> {
        let mut document = Document::default();
        columns::derive(&mut document, source, None)?;
        let found = document.text(Field::Id);
        if found != id {
            return Err(Error::bad_input(format!("it is another document, {found}")));
        }
        let has_no_text = document[Field::NoText] == Value::Boolean(true);
        Ok(Vec::from_iter(has_no_text.then_some(Oddity::NoText)))
    }

    fn ids_in(&self, path: &str) -> Vec<String> {
        Vec::from_iter(addresses::id_in(path).map(str::to_uppercase))
    }
}
