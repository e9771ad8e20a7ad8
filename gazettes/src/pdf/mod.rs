//! The columns of a PDF, from what was read of its pages.

mod content;

use std::collections::BTreeSet;

use crisol_messages::{Error, Result, Value};
use crisol_text::letters::fold;
use jiff::civil::Date;

pub use self::content::{Content, Paragraph};
use crate::blocks::Block;
use crate::document::{Document, Field};
use crate::lines::{self, Lines};
use crate::pattern::pattern;
use crate::{dates, plain};

const TITLE_WORDS_MIN: usize = 8;
const TITLE_PLACE_MAX: usize = 40;

fn decode(source: &str) -> Result<Content> {
    serde_json::from_str(source).map_err(Error::internal)
}

/// The page of a place in a document's text, from its column `_pages`.
pub fn page_at(pages: &str, offset: usize) -> Option<u64> {
    let starts = pages.split(' ').map_while(|start| {
        let (at, page) = start.split_once(':')?;
        Some((at.parse::<usize>().ok()?, page))
    });
    starts.take_while(|(at, _)| *at <= offset).last()?.1.parse().ok()
}

impl Paragraph {
    fn text(&self) -> String {
        lines::one_line(&String::from_iter(self.parts.iter().map(|(_, part)| part.as_str())))
    }
}

pub fn derive(document: &mut Document, source: &str) -> Result<()> {
    let content = decode(source)?;
    let stated = Some(lines::one_line(&content.title)).filter(|title| is_title(title));
    let (mut text, mut starts) = (Lines::with_capacity(source.len()), vec![(0, 1)]);
    text.push(stated.as_deref().unwrap_or_default());
    // The margins go last, where they can still be found and break no sentence.
    let margins = content.margins.iter().map(std::slice::from_ref);
    for parts in content.paragraphs.iter().map(|it| &it.parts[..]).chain(margins) {
        text.end_line();
        for (page, part) in parts {
            if starts.last().is_some_and(|(_, last)| last != page) {
                starts.push((text.as_str().len(), *page));
            }
            text.push(part);
        }
    }
    let starts = Vec::from_iter(starts.iter().map(|(at, page)| format!("{at}:{page}")));
    let name = document.text(Field::Id).to_owned();
    let title = stated.or_else(|| opening(&content)).unwrap_or_else(|| name.clone());
    document[Field::Title] = plain::title_of(&title).into();
    document[Field::Date] = date(&name, &content).into();
    document[Field::Pages] = u64::from(content.pages).into();
    document[Field::ScannedPages] =
        Vec::from_iter(content.scanned.iter().map(u32::to_string)).into();
    document[Field::Images] = content.images.into();
    document[Field::PageStarts] = starts.join(" ").into();
    document[Field::NoText] = Value::Boolean(content.paragraphs.is_empty());
    document[Field::Text] = text.finish().into();
    Ok(())
}

/// Programs fill the metadata with a file's name, or with `untitled`.
fn is_title(stated: &str) -> bool {
    let file = pattern!(r"(?i)^Microsoft |\.(?:docx?|odt|rtf|pdf|indd|qxd|fm|xml|tex|dvi)$|\\");
    stated.split(' ').count() >= 3 && !file.is_match(stated)
}

fn opening(content: &Content) -> Option<String> {
    let is_long = |paragraph: &&Paragraph| {
        let words = if paragraph.is_heading { TITLE_WORDS_MIN / 2 } else { TITLE_WORDS_MIN };
        paragraph.text().split(' ').count() >= words
    };
    let all = &content.paragraphs;
    all.iter().take(TITLE_PLACE_MAX).find(is_long).or(all.first()).map(Paragraph::text)
}

/// The one day that the file's name and its masthead agree on. A date in the text is that of an act.
fn date(name: &str, content: &Content) -> Option<Date> {
    let of_a_gazette = pattern!(concat!(
        r"\b(?:boletin|butlleti|diario|diari|journal|register|gazette|gaceta|gazzetta|\w+blatt|\w+blad",
        r"|εφημεριδα|lunes|martes|miercoles|jueves|viernes|sabado|domingo|feira",
        r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche)\b"
    ));
    let of_an_act =
        pattern!(r"\b(?:ley|decreto|orden|resolucion|acuerdo|order|arrete|decret|loi|lei)\b");
    let is_masthead = |line: &&String| {
        let folded = fold(line);
        let words =
            folded.split(|c: char| !c.is_alphabetic()).filter(|word| word.chars().count() > 3);
        let is_bare =
            words.count() <= 1 && !pattern!(r"^\p{L}+,|^(?:de|du|of|vom) ").is_match(&folded);
        (is_bare || of_a_gazette.is_match(&folded))
            && !of_an_act.is_match(&folded)
            && !line.starts_with(['(', '«'])
    };
    let lines = content.masthead.iter().filter(is_masthead);
    let printed = BTreeSet::from_iter(lines.flat_map(|line| dates::in_text(line, false)));
    let is_from_a_scanner = pattern!(r"(?i)(?:^|/)(?:scan|escan|img)[^/]*$").is_match(name);
    let named = dates::in_file_name(if is_from_a_scanner { "" } else { name });
    dates::only(if printed.is_empty() || named.is_empty() {
        &printed | &named
    } else {
        &printed & &named
    })
}

pub fn blocks(source: &str) -> Result<Vec<Block>> {
    let block = |paragraph: &Paragraph| match paragraph.is_heading {
        true => Block::Heading { level: 2, text: paragraph.text() },
        false => Block::Paragraph { indent: 0, text: paragraph.text() },
    };
    Ok(decode(source)?.paragraphs.iter().map(block).collect())
}
