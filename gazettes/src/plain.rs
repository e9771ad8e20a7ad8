//! `.txt` and `.md` files.

use std::borrow::Cow;

use crisol_messages::{Error, Result, Value};

use super::lines::{Lines, after_marker};
use crate::blocks::{Block, Cell};
use crate::document::{Document, Field, Format};
use crate::front_matter::FrontMatter;
use crate::pattern::pattern;
use crate::{Gazette, markdown};

const TITLE_CHARS_MAX: usize = 200;

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default().trim_start_matches(['#', ' '])
}

/// For a file that states no title.
pub(crate) fn title_of(text: &str) -> String {
    first_line(text).chars().take(TITLE_CHARS_MAX).collect()
}

/// In Markdown, an editor's marker follows the signs of its heading.
fn without_marker(line: &str) -> Cow<'_, str> {
    let words = line.trim_start_matches(['#', '>', '*', '_', ' ']);
    match after_marker(words) {
        Some(rest) => format!("{}{rest}", &line[..line.len() - words.len()]).into(),
        None => line.into(),
    }
}

/// A line ends with `\n`, `\r\n` or `\r`.
fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let last = (!text.is_empty() && !text.ends_with('\n')).then_some(text.len());
    let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).chain(last);
    let mut start = 0;
    ends.filter_map(move |end| {
        let line = text.get(start..end)?;
        start = end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 };
        Some(line)
    })
}

pub(crate) fn derive(document: &mut Document, source: &str, gazette: &dyn Gazette) -> Result<()> {
    if let Some(at) = memchr::memchr(0, source.as_bytes()) {
        let line = source[..at].split('\n').count();
        return Err(Error::bad_input(format!(
            "line {line} has a NUL character, so it is not text"
        ))
        .hint("if it is UTF-16 with no byte order mark, pass --encoding utf-16le"));
    }
    let is_markdown = document.format() == Format::Markdown;
    let front_matter = FrontMatter::of(source).filter(|_| is_markdown);
    front_matter.iter().for_each(|keys| keys.store(document));
    let body = front_matter.map_or(source, |keys| keys.body);
    let written = Vec::from_iter(lines_of(body).map(without_marker));
    let mut lines = Lines::with_capacity(source.len());
    for line in &written {
        lines.end_line();
        lines.push(line);
    }
    let lines = lines.finish();
    let words = if is_markdown { without_markdown(&lines) } else { Cow::Borrowed(lines.as_str()) };
    gazette.read_plain_act(document, &words, !is_markdown);
    let first = title_of(&lines);
    let mut text = if is_markdown { markdown::text(&written) } else { lines };
    document[Field::NoText] = Value::Boolean(text.is_empty());
    match document[Field::Title].as_text() {
        Some(title) if first_line(&text) == title => {}
        Some(title) => text = format!("{title}\n{text}").trim_end().to_owned(),
        None => document[Field::Title] = first.into(),
    }

    let image = pattern!(r"!\[[^\]\n]*\]\(|<img\b");
    let images = if is_markdown { image.find_iter(&text).count() } else { 0 };
    document[Field::Images] = images.into();
    document[Field::Text] = text.into();
    Ok(())
}

/// The body of a plain file, from its `text`.
pub(crate) fn blocks(text: &str, is_markdown: bool) -> Vec<Block> {
    let mut blocks = Vec::new();
    let is_title = |first: &str| first.chars().count() <= TITLE_CHARS_MAX;
    for line in text.lines().skip(text.lines().next().is_some_and(is_title).into()) {
        let level = line.len() - line.trim_start_matches('#').len();
        if is_markdown && (1..=6).contains(&level) {
            blocks
                .push(Block::Heading { level: level as u8, text: line[level..].trim().to_owned() });
        } else if is_markdown && line.starts_with('|') {
            add_table_line(&mut blocks, line);
        } else {
            blocks.push(Block::Paragraph { indent: 0, text: line.to_owned() });
        }
    }
    blocks
}

fn add_table_line(blocks: &mut Vec<Block>, line: &str) {
    let cell =
        |text: &str| Cell::Own { paragraphs: vec![text.trim().to_owned()], is_header: false };
    let row = line[1..].strip_suffix('|').unwrap_or(&line[1..]).split('|').map(cell).collect();
    match blocks.last_mut() {
        // The rule under a header.
        Some(Block::Table(rows))
            if line.contains('-') && line.chars().all(|c| "|-: ".contains(c)) =>
        {
            for cell in rows.last_mut().into_iter().flatten() {
                *cell = Cell::Own { paragraphs: cell.paragraphs().to_vec(), is_header: true };
            }
        }
        Some(Block::Table(rows)) => rows.push(row),
        _ => blocks.push(Block::Table(vec![row])),
    }
}

/// A quotation keeps its `>`, so that a signature in it is not taken for the act's own.
fn without_markdown(text: &str) -> Cow<'_, str> {
    pattern!(r"(?m)^#+ ?|\*+|^_+|_+$|\\$").replace_all(text, "")
}
