//! Formex, in which an act is a file of text, one for each annex, and a record that dates them.

use std::collections::HashMap;

use crisol_messages::{Error, Period, Result};

use super::celex;
use super::formex_body::{self, DESCRIPTIONS};
use crate::Member;
use crate::document::{Document, Field, is_id};
use crate::origin::Origin;
use crate::pattern::pattern;
use crate::writer::{Body, Writer};
use crate::xml::{self, Parser};

const RECORD: &str = "DOC";
const CONTENTS: &str = "PUBLICATION";
const FACTS_DEPTH_MAX: usize = 5;

pub(super) fn recognises(start: &str) -> bool {
    let first_child = pattern!(r"<(?:BIB\.(?:INSTANCE|DOC|OJ)|INFO\.CONSLEG)[ >]");
    let is_in_capitals = |root: String| !root.contains(char::is_lowercase);
    xml::root_name(start).is_some_and(is_in_capitals) && first_child.is_match(start)
}

/// What a file says of itself: the first value at each path below the root, such as `BIB.DOC/AUTHOR`
/// or `BIB.INSTANCE/DOCUMENT.REF@FILE`.
struct Facts {
    root: String,
    values: HashMap<String, String>,
}

impl Facts {
    fn read(source: &str) -> Result<Self> {
        let mut parser = Parser::new(source);
        let root = parser.any_root()?.local_name().as_ref().to_owned();
        let mut facts = Self { root, values: HashMap::new() };
        let is_wanted = facts.root == RECORD;
        facts.read_children(&mut parser, "", is_wanted)?;
        parser.end().map(|()| facts)
    }

    fn read_children(&mut self, parser: &mut Parser, path: &str, is_wanted: bool) -> Result<()> {
        let mut text = String::new();
        while let Some(child) = parser.child_after(|piece| text.push_str(piece))? {
            let name = child.local_name();
            let name: &str = name.as_ref();
            let is_wanted = is_wanted || DESCRIPTIONS.contains(&name);
            if !(is_wanted || name == "CONS.DOC") || path.split('/').count() > FACTS_DEPTH_MAX {
                parser.skip()?;
                continue;
            }
            // A consolidated act has its record one level further in.
            let inner = if name == "CONS.DOC" { String::new() } else { format!("{path}/{name}") };
            let inner = inner.trim_start_matches('/');
            for attribute in ["FILE", "ISO", "NO.SEQ", "ID", "TYPE"] {
                if let Some(value) = parser.attribute(&child, attribute)? {
                    self.values.entry(format!("{inner}@{attribute}")).or_insert(value);
                }
            }
            self.read_children(parser, inner, is_wanted)?;
        }
        if !text.trim().is_empty() {
            self.values.entry(path.to_owned()).or_insert(text.trim().to_owned());
        }
        Ok(())
    }

    fn get(&self, path: &str) -> Option<&str> {
        self.values.get(path).map(String::as_str)
    }

    /// The name of a file of its act, and its place in the issue, such as `0009.0001` for an annex.
    fn place(&self) -> (&str, &str) {
        let [file, place] = match self.root.as_str() {
            RECORD => ["FMX/DOC.MAIN.PUB/REF.PHYS@FILE", "FMX/DOC.MAIN.PUB@NO.SEQ"],
            _ => ["BIB.INSTANCE/DOCUMENT.REF@FILE", "BIB.INSTANCE/NO.SEQ"],
        };
        (self.get(file).unwrap_or_default(), self.get(place).unwrap_or_default())
    }

    /// The Publications Office's name for the act in its language. An annex adds its number.
    fn id(&self) -> Result<String> {
        let (file, place) = self.place();
        let stem = pattern!(r"(?:\.(?:doc|fmx|xml))+$").replace(file, "");
        let id = format!("{stem}{}", place.find('.').map_or("", |dot| &place[dot..]));
        is_id(&id).then_some(id).filter(|_| !stem.is_empty()).ok_or_else(|| {
            Error::bad_input("its <BIB.INSTANCE> has no <DOCUMENT.REF> that names a file")
                .hint("download the act again")
        })
    }

    /// Of a record.
    fn celex(&self) -> Option<String> {
        if let Some(eli) = self.get("BIB.DOC/NO.ELI@ID") {
            return celex::in_eli(eli);
        }
        let part = |name| self.get(&format!("BIB.DOC/NO.DOC{name}"));
        part("@TYPE").filter(|kind| *kind == "OJ")?;
        celex::of(
            self.get("FMX/DOC.MAIN.PUB/LEGAL.VALUE")?,
            part("/YEAR")?.parse().ok().filter(|year| *year > 1950)?,
            part("/NO.CURRENT")?.parse().ok()?,
            part("/COM")?,
        )
    }
}

pub(super) fn member(source: &str) -> Result<Member> {
    let facts = Facts::read(source)?;
    let (file, place) = facts.place();
    let has_text = ![RECORD, CONTENTS].contains(&facts.root.as_str());
    let first = |text: &str| text.split('.').next().unwrap_or_default().to_owned();
    // A consolidated text has no place in an issue.
    let act = match place {
        "" => file.to_owned(),
        _ => format!("{} {}", first(file), first(place)),
    };
    Ok(Member { act, place: place.to_owned(), has_text })
}

pub(super) struct Act {
    own: Facts,
    record: Option<Facts>,
    title: String,
    pub(super) body: Body,
}

impl Act {
    pub(super) fn read(source: &str, origin: &Origin) -> Result<Self> {
        let (mut writer, mut record) = (Writer::default(), None);
        let title = formex_body::read(source, &mut writer, true)?;
        for companion in &origin.companions {
            match xml::root_name(companion).as_deref() {
                Some(RECORD) => record = Some(Facts::read(companion)?),
                _ => _ = formex_body::read(companion, &mut writer, false)?,
            }
        }
        Ok(Self { own: Facts::read(source)?, record, title, body: writer.finish() })
    }
}

pub(super) fn derive(document: &mut Document, source: &str, origin: &Origin) -> Result<()> {
    let Act { own, record, title, body } = Act::read(source, origin)?;
    body.store(document, &title);
    let recorded = |path| record.as_ref()?.get(path);
    let number = |path| own.get(path)?.parse::<u64>().ok();
    let is_consolidated = own.root == "CONS.ACT";
    let celex = match own.get("FAM.COMP/BIB.DATA/NO.CELEX") {
        Some(stated) => Some(stated.to_owned()).filter(|celex| is_id(celex)),
        None => record.as_ref().and_then(Facts::celex).or_else(|| {
            let year = own.get("BIB.INSTANCE/DATE@ISO").and_then(Period::day)?.year();
            celex::in_title(&formex_body::title_lines(source).ok()?, year + 1)
        }),
    };
    document[Field::Id] = own.id()?.into();
    document[Field::Celex] = celex.into();
    // The act's own date is that of its adoption.
    document[Field::Date] = recorded("PUBLICATION.REF/DATE@ISO").and_then(Period::day).into();
    document[Field::UrlEli] = recorded("BIB.DOC/NO.ELI@ID").into();
    document[Field::Language] = own.get("BIB.INSTANCE/LG.DOC").map(str::to_lowercase).into();
    document[Field::Section] = own.get("BIB.INSTANCE/DOCUMENT.REF/COLL").into();
    document[Field::Issue] = number("BIB.INSTANCE/DOCUMENT.REF/NO.OJ").into();
    if !is_consolidated {
        document[Field::EnactedOn] = own.get("BIB.INSTANCE/DATE@ISO").and_then(Period::day).into();
        document[Field::FirstPage] = number("BIB.INSTANCE/PAGE.FIRST").into();
    }
    Ok(())
}
