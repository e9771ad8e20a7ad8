//! The Official Journal of the European Union, as Formex and as the pages of EUR-Lex.

mod celex;
mod formex;
mod formex_body;
mod pages;

use crisol_messages::Result;

use crate::blocks::Block;
use crate::document::{Document, Field, Format};
use crate::origin::Origin;
use crate::pattern::pattern;
use crate::{Gazette, Member};

const SITE: &str = "https://eur-lex.europa.eu";

pub(crate) struct OfficialJournal;

impl Gazette for OfficialJournal {
    fn name(&self) -> &'static str {
        "eu-oj"
    }

    fn title(&self) -> &'static str {
        "Official Journal of the European Union"
    }

    fn published_by(&self) -> &'static str {
        "Publications Office of the European Union"
    }

    fn language(&self) -> &'static str {
        "en"
    }

    fn time_zone(&self) -> &'static str {
        "Europe/Luxembourg"
    }

    fn credit(&self) -> &'static str {
        "© European Union, https://eur-lex.europa.eu"
    }

    fn reports(&self) -> &'static [&'static str] {
        &["faults"]
    }

    fn address(&self, celex: &str) -> String {
        address_in("EN", celex)
    }

    fn site(&self) -> &'static str {
        SITE
    }

    fn id_in<'a>(&self, address: &'a str) -> Option<&'a str> {
        let celex = pattern!(r"(?i)CELEX(?::|%3A)([0-9][0-9]{4}[a-z]{1,2}[0-9]{4})");
        Some(celex.captures(address)?.get(1)?.as_str())
    }

    fn recognises(&self, format: Format, start: &str) -> bool {
        match format {
            Format::Xml => formex::recognises(start),
            Format::Html => pages::recognises(start),
            _ => false,
        }
    }

    fn read(&self, document: &mut Document, source: &str, origin: &Origin) -> Result<()> {
        match document.format() {
            Format::Xml => formex::derive(document, source, origin)?,
            _ => pages::derive(document, source),
        }
        let language = document.text(Field::Language).to_uppercase();
        let language = if language.len() == 2 { &language } else { "EN" };
        let celex = document[Field::Celex].as_text().map(str::to_owned);
        document[Field::Url] = celex.as_deref().map(|celex| address_in(language, celex)).into();
        document[Field::Rank] = celex.as_deref().and_then(celex::rank).into();
        document[Field::Gazette] = self.title().into();
        Ok(())
    }

    fn blocks(&self, format: Format, source: &str, origin: &Origin) -> Result<Vec<Block>> {
        Ok(match format {
            Format::Xml => formex::Act::read(source, origin)?.body.blocks,
            _ => pages::read(source).body.blocks,
        })
    }

    fn member(&self, source: &str) -> Result<Option<Member>> {
        formex::member(source).map(Some)
    }
}

fn address_in(language: &str, celex: &str) -> String {
    format!("{SITE}/legal-content/{language}/TXT/?uri=CELEX:{celex}")
}
