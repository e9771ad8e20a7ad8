//! `.txt` and `.md` files.

use std::borrow::Cow;

use crisol_messages::{Error, Result, Value};

use super::lines::{Lines, after_marker};
use crate::acts::{self, SignedText};
use crate::document::{Document, Field};
use crate::pattern;

const TITLE_CHARS_MAX: usize = 200;
/// Front matter, and the names of the gazette, the section and the ministry, can come first.
const LINES_ABOVE_AN_ACT_MAX: usize = 40;
const HEADING_BYTES_MAX: usize = 120;
const WRAPPED_TITLE_LINES_MAX: usize = 6;
const WRAPPED_LINE_BYTES_MIN: usize = 40;

/// A plain file's title is its first line.
pub(super) fn derive(document: &mut Document, source: &str) -> Result<()> {
    if let Some(at) = source.find('\0') {
        let line = source[..at].split('\n').count();
        return Err(Error::bad_input(format!(
            "line {line} has a NUL character, so it is not text"
        ))
        .hint("if it is UTF-16 with no byte order mark, pass --encoding utf-16le"));
    }
    let is_markdown = document.text(Field::Format) == "md";
    let mut lines = Lines::with_capacity(source.len());
    for line in source.split(['\n', '\r']) {
        lines.end_line();
        // In Markdown, an editor's marker follows the signs of its heading.
        let words = line.trim_start_matches(['#', '>', '*', '_', ' ']);
        match after_marker(words) {
            Some(rest) if words.len() < line.len() => {
                lines.push(&line[..line.len() - words.len()]);
                lines.push(rest);
            }
            _ => lines.push(line),
        }
    }
    let text = lines.finish();
    let title = text.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
    document[Field::Title] = title.chars().take(TITLE_CHARS_MAX).collect::<String>().into();

    let image = pattern!(r"!\[[^\]\n]*\]\(|<img\b");
    let images = if is_markdown { image.find_iter(&text).count() } else { 0 };
    document[Field::Images] = images.into();
    document[Field::NoText] = Value::Boolean(text.is_empty());
    let words = if is_markdown { without_markdown(&text) } else { Cow::Borrowed(text.as_str()) };
    if let Some((title, text)) = act_in(&words, !is_markdown) {
        acts::derive(document, &title, &SignedText { text, set_apart: &[], royal_signature: None });
    }
    document[Field::Text] = text.into();
    Ok(())
}

/// A quotation keeps its `>`, so that a signature in it is not taken for the act's own.
fn without_markdown(text: &str) -> Cow<'_, str> {
    pattern!(r"(?m)^#+ ?|\*+|^_+|_+$|\\$").replace_all(text, "")
}

/// The title of the act that a text starts with, and what follows that title.
fn act_in(text: &str, may_wrap: bool) -> Option<(String, &str)> {
    let text = pattern!(r"\A---\n(?s:.*?)\n---\n").find(text).map_or(text, |it| &text[it.end()..]);
    let rank = pattern!(concat!(
        r"(?i)^(?:\d{1,6} )?((?:real(?:es)? )?decretos?|orden|resoluci[oó]n|ley|correcci[oó]n",
        r"|sentencia|auto|acuerdo|instrumento|anuncio)\b"
    ));
    let mut start = 0;
    for line in text.split('\n').take(LINES_ABOVE_AN_ACT_MAX) {
        if let Some(found) = rank.captures(line).and_then(|found| found.get(1)) {
            let act = &text[start + found.start()..];
            let (title, body) = act.split_once('\n').unwrap_or((act, ""));
            let wrapped = may_wrap.then(|| wrapped_title(act)).flatten();
            return wrapped.or(Some((title.to_owned(), body)));
        }
        // Prose, after which a decree's name is only a mention.
        if line.len() > HEADING_BYTES_MAX || pattern!(r"\p{Ll}{3}[.:]$").is_match(line) {
            return None;
        }
        start += line.len() + 1;
    }
    None
}

/// A title that was wrapped has full lines up to one that ends with a stop.
fn wrapped_title(text: &str) -> Option<(String, &str)> {
    let opens_body = pattern!(
        r"^(?:Vist[oa]s? |A propuesta |Vengo |En atención |Dado |DISPONGO|FELIPE R|JUAN CARLOS R)"
    );
    let mut end = 0;
    for line in text.split('\n').take(WRAPPED_TITLE_LINES_MAX) {
        if line.len() > HEADING_BYTES_MAX || opens_body.is_match(line) {
            break;
        }
        end += line.len() + 1;
        if line.ends_with('.') {
            return Some((text[..end - 1].replace('\n', " "), text.get(end..).unwrap_or_default()));
        }
        if line.len() < WRAPPED_LINE_BYTES_MIN {
            break;
        }
    }
    None
}
