//! The keys between two rules at the top of a Markdown file.

use std::collections::BTreeSet;

use crisol_messages::{Error, Result};
use crisol_text::letters::fold;
use jiff::civil::Date;
use yaml_serde::Value as Yaml;

use crate::document::{Document, Field, Format, is_web_address};
use crate::pattern::pattern;
use crate::{dates, lines};

/// A longer one is text. The YAML parser is slow on deep nesting.
const BYTES_MAX: usize = 64 << 10;
const ID_CHARS_MAX: usize = 128;
/// Each column's keys, folded, the best first.
const KEYS: [(Field, &str); 8] = [
    (Field::Id, "identifier identificador id"),
    (Field::Title, "title titulo"),
    (
        Field::Date,
        "publication_date fecha_publicacion fecha_de_publicacion published date_published date fecha",
    ),
    (Field::EnactedOn, "enactment_date fecha_disposicion fecha_de_disposicion"),
    (Field::Department, "department departamento agency organismo"),
    (Field::Rank, "rank rango"),
    (Field::Section, "section seccion"),
    (Field::Url, "url source fuente address direccion link enlace"),
];

pub struct FrontMatter<'a> {
    /// Each key, folded and with `_` between its words, and its value.
    entries: Vec<(String, String)>,
    pub(crate) body: &'a str,
}

/// People write `title: Ley 1: puertos`, which is no YAML, so what cannot be parsed is taken as typed.
fn value_of(written: &str) -> String {
    let written = written.trim();
    let is_plain = !written.starts_with(['"', '\'', '|', '>', '[', '-']);
    let text = |value: &Yaml| value.as_str().map(str::to_owned);
    let parsed = match yaml_serde::from_str::<Yaml>(if is_plain { "" } else { written }) {
        Ok(Yaml::Sequence(items)) => {
            items.iter().map(text).collect::<Option<Vec<_>>>().map(|items| items.join("; "))
        }
        other => other.ok().as_ref().and_then(text),
    };
    let is_null = matches!(written, "null" | "~");
    lines::one_line(parsed.as_deref().unwrap_or(if is_null { "" } else { written }))
}

impl<'a> FrontMatter<'a> {
    pub fn of(source: &'a str) -> Option<Self> {
        let start = &source[..source.floor_char_boundary(BYTES_MAX)];
        let block = pattern!(r"\A\s*---[ \t]*[\r\n]((?s:.*?))(?mR:^(?:---|\.\.\.)[ \t]*$)");
        let block = block.captures(start)?;
        let mut written: Vec<(&str, String)> = Vec::new();
        for line in
            block[1].split(['\r', '\n']).filter(|it| !it.trim().is_empty() && !it.starts_with('#'))
        {
            let key = pattern!(r#"^["']?([\p{L}_][\p{L}\p{M}0-9_. -]{0,40}?)["']? *:(.*)"#)
                .captures(line);
            match (key.map(|it| it.extract()), written.last_mut()) {
                (Some((_, [key, value])), _) => written.push((key, value.to_owned())),
                (None, Some((_, value))) if line.starts_with([' ', '\t', '-']) => {
                    value.extend(["\n", line]);
                }
                // Rules around ordinary text.
                _ => return None,
            }
        }
        let entry =
            |(key, value): (&str, String)| (fold(key).replace([' ', '-'], "_"), value_of(&value));
        let entries = written.into_iter().map(entry).filter(|(_, it)| !it.is_empty()).collect();
        Some(Self { entries, body: &source[block.get(0)?.end()..] })
    }

    fn entry(&self, field: Field) -> Option<&(String, String)> {
        let (_, keys) = KEYS.into_iter().find(|(known, _)| *known == field)?;
        let fits = |value: &str| match field {
            Field::Url => is_web_address(value),
            // Jekyll's `published` is true or false.
            Field::Date => !["true", "false"].contains(&value),
            _ => true,
        };
        keys.split(' ').find_map(|key| self.entries.iter().find(|it| it.0 == key && fits(&it.1)))
    }

    /// Where the key is Spanish, the day comes first.
    fn dates(&self, field: Field) -> Option<BTreeSet<Date>> {
        let (key, value) = self.entry(field)?;
        let mut dates = dates::in_text(value, key.starts_with("fecha"));
        dates.extend(crisol_messages::Period::day(value));
        Some(dates)
    }

    /// `None` if the file is to be known by its path. An id must not pass for one.
    pub fn id(&self) -> Option<&str> {
        let (_, id) = self.entry(Field::Id)?;
        (id.chars().count() <= ID_CHARS_MAX && Format::of_name(id).is_none()).then_some(id)
    }

    /// Only a new file is checked, since a stored one must always be read.
    pub fn check(&self) -> Result<()> {
        let Some(((key, value), dates)) = self.entry(Field::Date).zip(self.dates(Field::Date))
        else {
            return Ok(());
        };
        let trouble = match dates.len() {
            1 => return Ok(()),
            0 => "is not a day",
            _ => "can mean more than one day",
        };
        Err(Error::bad_input(format!("its `{key}`, `{value:.60}`, {trouble}"))
            .hint("write it with the year first, as in 2015-03-14"))
    }

    /// Fills in every column but the id, which never changes once it is stored.
    pub(crate) fn store(&self, document: &mut Document) {
        for (field, _) in &KEYS[1..] {
            document[*field] = match field {
                Field::Date | Field::EnactedOn => self.dates(*field).and_then(dates::only).into(),
                _ => self.entry(*field).map(|(_, value)| value.as_str()).into(),
            };
        }
        let used = KEYS.map(|(field, _)| self.entry(field));
        for entry in self.entries.iter().filter(|entry| !used.contains(&Some(entry))) {
            document.push(Field::OtherFields, format!("{}={}", entry.0, entry.1));
        }
    }
}
