//! Saved web pages.

mod elements;

use std::collections::HashMap;
use std::mem::take;

pub use self::elements::declared_charsets;
pub(crate) use self::elements::entity;
use self::elements::{Element, Event, Tree};
use crate::blocks::Block;
use crate::document::{Document, Field, is_web_address};
use crate::html::{Style, is_block};
use crate::lines::{self, Lines};
use crate::writer::{Body, OpenCell, Writer};
use crate::{dates, plain, raised};

const OTHER_BLOCKS: [&str; 17] = [
    "textarea",
    "address",
    "article",
    "aside",
    "body",
    "center",
    "details",
    "fieldset",
    "figcaption",
    "figure",
    "footer",
    "form",
    "header",
    "main",
    "nav",
    "section",
    "summary",
];
/// A line break after fewer characters was not put there to wrap a paragraph.
const WRAPPED_LINE_CHARS_MIN: usize = 50;
const DATE_NAMES: [&str; 4] =
    ["dcterms.issued", "dc.date.issued", "article:published_time", "eli:date_publication"];

/// What a publisher's class means.
#[derive(Clone, Copy)]
pub(crate) enum Treatment {
    Styled(Style),
    /// A line of the title, or a heading once the text has begun.
    Title,
    /// Its text is a fact of this name, and no part of the body.
    Noted(&'static str),
    Raised,
    Skipped,
}

pub(crate) struct Page {
    /// Its `<title>`.
    pub(crate) title: String,
    pub(crate) title_lines: Vec<String>,
    /// The first value of each `meta` tag and each noted class, by its name in lowercase.
    facts: HashMap<String, String>,
    pub(crate) body: Body,
}

impl Page {
    pub(crate) fn fact(&self, name: &str) -> Option<&str> {
        self.facts.get(name).map(String::as_str)
    }
}

#[derive(Default)]
struct Reader {
    writer: Writer,
    facts: HashMap<String, String>,
    title_lines: Vec<String>,
    is_title_over: bool,
    /// The line breaks since the last text.
    breaks: usize,
    /// How much the open line had at its last break.
    bytes_at_break: usize,
    open: Vec<(String, Style)>,
    preformatted: usize,
    /// The element that has ended, if nothing has come since.
    just_closed: String,
}

pub(crate) fn read(source: &str, treatment_of: fn(&str) -> Option<Treatment>) -> Page {
    let Tree { events, title, .. } = Tree::of(source);
    let (mut reader, mut events) = (Reader::default(), events.into_iter());
    while let Some(event) = events.next() {
        match event {
            Event::Start(element) => {
                let own = element.attribute("class").split(' ').find_map(treatment_of);
                let usual = (element.name == "sup").then_some(Treatment::Raised);
                reader.start(element, own.or(usual), &mut events);
            }
            Event::Text(text) => reader.text(&text),
            Event::End => reader.end(),
        }
    }
    let Reader { writer, facts, title_lines, .. } = reader;
    Page { title: lines::one_line(&title), title_lines, facts, body: writer.finish() }
}

/// Closes the current element, and gives all the text within it.
fn content(events: &mut impl Iterator<Item = Event>) -> String {
    let (mut text, mut depth) = (String::new(), 1);
    while depth > 0 {
        match events.next() {
            Some(Event::Start(element)) => {
                text.extend((element.name == "br" || ends_block(&element.name)).then_some(' '));
                depth += 1;
            }
            Some(Event::Text(piece)) => text.push_str(&piece),
            Some(Event::End) | None => depth -= 1,
        }
    }
    text
}

fn ends_block(name: &str) -> bool {
    is_block(name) || OTHER_BLOCKS.contains(&name)
}

impl Reader {
    fn note(&mut self, name: &str, value: &str) {
        let value = lines::one_line(value);
        if !value.is_empty() {
            self.facts.entry(name.to_lowercase()).or_insert(value);
        }
    }

    fn start(
        &mut self,
        element: Element,
        treatment: Option<Treatment>,
        events: &mut impl Iterator<Item = Event>,
    ) {
        let outer = self.writer.style;
        let style = match (treatment, element.name.as_bytes()) {
            (Some(Treatment::Noted(name)), _) => return self.note(name, &content(events)),
            (Some(Treatment::Skipped), _) => return drop(content(events)),
            (Some(Treatment::Raised), _) => {
                return raised::push(&mut self.writer.line, &content(events));
            }
            (Some(Treatment::Title), _) if !self.is_title_over => {
                return self.title_lines.push(lines::one_line(&content(events)));
            }
            (Some(Treatment::Title), _) => Style::Heading(1),
            (Some(Treatment::Styled(style)), _) => style,
            (_, [b'h', level @ b'1'..=b'6']) => Style::Heading(level - b'0'),
            (_, b"li" | b"dd" | b"blockquote") => Style::Indented,
            (_, b"p" | b"div" | b"td") if outer != Style::Indented => Style::Paragraph,
            _ => outer,
        };
        let is_next_to_its_like = take(&mut self.just_closed) == element.name;
        let span = |name| element.attribute(name).parse().unwrap_or(1);
        match element.name.as_str() {
            "html" => self.note("lang", element.attribute("lang")),
            "meta" => {
                let name = [element.attribute("name"), element.attribute("property")].concat();
                self.note(&name, element.attribute("content"));
            }
            "link" if element.attribute("rel") == "canonical" => {
                self.note("canonical", element.attribute("href"));
            }
            "br" => self.breaks += 1,
            "img" => self.writer.count_image(),
            "table" => self.writer.start_table(),
            "tr" => self.writer.start_row(),
            name @ ("td" | "th") => self.writer.start_cell(OpenCell {
                is_header: name == "th",
                rows: span("rowspan"),
                columns: span("colspan"),
                blocks: Vec::new(),
            }),
            name if ends_block(name) => self.writer.end_block(),
            // Style sheets part neighbouring links, and the named parts of a heading.
            "a" if is_next_to_its_like => self.writer.line.end_word(),
            "span"
                if is_next_to_its_like
                    && matches!(outer, Style::Heading(_))
                    && !element.attribute("class").is_empty() =>
            {
                self.writer.line.end_word()
            }
            _ => {}
        }
        self.preformatted += usize::from(element.name == "pre");
        self.writer.style = style;
        self.open.push((element.name, outer));
    }

    fn end(&mut self) {
        let Some((name, outer)) = self.open.pop() else { return };
        match name.as_str() {
            "table" => self.writer.end_table(),
            "td" | "th" => _ = self.writer.end_cell(),
            name if ends_block(name) => self.writer.end_block(),
            _ => {}
        }
        self.preformatted -= usize::from(name == "pre");
        self.just_closed = name;
        self.writer.style = outer;
    }

    fn text(&mut self, text: &str) {
        self.just_closed.clear();
        if self.preformatted == 0 {
            return self.push(text);
        }
        for (number, line) in text.split('\n').enumerate() {
            self.breaks += usize::from(number > 0);
            self.push(line);
        }
    }

    /// Pages use a line break both to end a paragraph and to wrap one.
    fn push(&mut self, text: &str) {
        if let Some(first) = text.trim_start().chars().next() {
            self.is_title_over = !self.title_lines.is_empty();
            let line: &mut Lines = &mut self.writer.line;
            if line.as_str().is_empty() {
                self.bytes_at_break = 0;
            }
            let last = line.as_str().get(self.bytes_at_break..).unwrap_or_default();
            let is_whole = || {
                last.ends_with(['.', ':', ';', '!', '?'])
                    || last.chars().nth(WRAPPED_LINE_CHARS_MIN).is_none()
            };
            match take(&mut self.breaks) {
                0 => {}
                1 if first.is_lowercase() || !is_whole() => {
                    self.bytes_at_break = line.as_str().len();
                    line.space();
                }
                _ => {
                    self.bytes_at_break = 0;
                    self.writer.end_block();
                }
            }
        }
        self.writer.line.push(text);
    }
}

/// For a page of an unknown publisher.
pub fn derive(document: &mut Document, source: &str) {
    let page = read(source, |_| None);
    page.body.store(document, &page.title);
    if page.title.is_empty() {
        document[Field::Title] = plain::title_of(document.text(Field::Text)).into();
    }
    let stated = DATE_NAMES.into_iter().find_map(|name| page.fact(name));
    let address = page.fact("canonical").or(page.fact("og:url"));
    document[Field::Date] = stated.and_then(|it| dates::only(dates::in_text(it, false))).into();
    document[Field::Url] = address.filter(|it| is_web_address(it)).into();
    document[Field::Language] = page.fact("lang").map(str::to_lowercase).into();
}

pub fn blocks(source: &str) -> Vec<Block> {
    read(source, |_| None).body.blocks
}

/// Whether a file that is named as XML is a page.
pub fn is_page(start: &str) -> bool {
    crate::xml::root_name(start).is_some_and(|root| root == "html")
}
