//! A page as a flat list of elements and texts, without its scripts, styles and menus.

use std::collections::HashMap;

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use crate::pattern::pattern;

/// Elements that are nested deeper count as closed at once.
const DEPTH_MAX: usize = 256;
const EMPTY: [&str; 12] =
    ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"];
const NEVER_TEXT: [&str; 10] = [
    "script", "style", "noscript", "template", "svg", "select", "iframe", "noembed", "title",
    "datalist",
];
/// What is marked as a menu is kept if it has more text than this outside links.
const MENU_CHARS_MAX: usize = 600;

pub(super) enum Event {
    Start(Element),
    Text(String),
    End,
}

pub(super) struct Element {
    pub(super) name: String,
    attributes: HashMap<String, String>,
}

impl Element {
    fn of(tag: StartTag<()>) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let attributes = tag.attributes.iter().map(|(name, value)| (text(name), text(value)));
        Self { name: text(&tag.name), attributes: attributes.collect() }
    }

    /// Empty if it has none.
    pub(super) fn attribute(&self, name: &str) -> &str {
        self.attributes.get(name).map_or("", |value| value.trim())
    }
}

/// The bytes need only agree with ASCII.
pub(super) fn tokens(html: &[u8]) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten()
}

/// The text that an entity such as `&nbsp;` stands for.
pub(crate) fn entity(written: &str) -> String {
    let text = |token| match token {
        Token::String(text) => String::from_utf8_lossy(&text).into_owned(),
        _ => String::new(),
    };
    tokens(written.as_bytes()).map(text).collect()
}

/// The charsets that a page's `meta` tags name, in order.
pub fn declared_charsets(html: &[u8]) -> impl Iterator<Item = String> {
    tokens(html).filter_map(|token| {
        let Token::StartTag(tag) = token else { return None };
        let meta = (*tag.name == *b"meta").then(|| Element::of(tag))?;
        let in_content = pattern!(r#"(?i)charset\s*=\s*["']?([^\s"';]+)"#);
        match meta.attribute("charset") {
            "" if meta.attribute("http-equiv").eq_ignore_ascii_case("content-type") => {
                Some(in_content.captures(meta.attribute("content"))?[1].to_owned())
            }
            label => Some(label.to_owned()).filter(|label| !label.is_empty()),
        }
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Content,
    NeverText,
    Menu,
    /// It is one if most of its text is in links.
    MaybeMenu,
}

struct Open {
    name: String,
    role: Role,
    start: usize,
    /// How much text came before it, in links and outside them.
    chars_before: [usize; 2],
}

#[derive(Default)]
pub(super) struct Tree {
    pub(super) events: Vec<Event>,
    pub(super) title: String,
    open: Vec<Open>,
    /// How many elements of each name are open.
    counts: HashMap<String, usize>,
    chars: [usize; 2],
}

impl Tree {
    pub(super) fn of(source: &str) -> Self {
        // XHTML may close these at once, and the tokenizer would wait for an end tag.
        let closed = pattern!(r"(?i)<(?:script|style|title|iframe|textarea)\b[^<>]*/>");
        let mut tree = Self::default();
        for token in tokens(closed.replace_all(source, "").as_bytes()) {
            match token {
                Token::StartTag(tag) => tree.start(tag),
                Token::EndTag(tag) => tree.end(&String::from_utf8_lossy(&tag.name)),
                Token::String(text) => tree.text(String::from_utf8_lossy(&text).replace('\0', "")),
                _ => {}
            }
        }
        while !tree.open.is_empty() {
            tree.close(false);
        }
        tree
    }

    fn is_in(&self, name: &str) -> bool {
        self.counts.get(name).is_some_and(|&count| count > 0)
    }

    fn role_of(&self, element: &Element) -> Role {
        let is_in_heading =
            ["h1", "h2", "h3", "h4", "h5", "h6"].iter().any(|name| self.is_in(name));
        let menu = pattern!(
            r"(?i)(?:^|[-_ ])(?:(?:main|top|sub|side)?(?:menu|nav)(?:bar|igation)?|breadcrumbs?|migas?|sidebar|footer|skip)(?:[-_ 0-9]|$)"
        );
        match (element.name.as_str(), element.attribute("role")) {
            (name, _) if NEVER_TEXT.contains(&name) => Role::NeverText,
            ("button", _) if !is_in_heading => Role::Menu,
            ("nav" | "menu", _) | (_, "navigation" | "menu" | "menubar" | "search") => Role::Menu,
            ("html" | "body", _) => Role::Content,
            ("aside" | "header" | "footer", _) | (_, "banner" | "contentinfo") => Role::MaybeMenu,
            _ if ["class", "id"].iter().any(|it| menu.is_match(element.attribute(it))) => {
                Role::MaybeMenu
            }
            _ => Role::Content,
        }
    }

    fn start(&mut self, tag: StartTag<()>) {
        let is_closed = tag.self_closing;
        let mut element = Element::of(tag);
        let name = element.name.clone();
        if pattern!(r"(?i)display\s*:\s*(?:block|flex)").is_match(element.attribute("style"))
            && name == "span"
        {
            element.name = "div".to_owned();
        }
        // HTML lets these end where the next one starts.
        match name.as_str() {
            "td" | "th" => self.end_within(&["td", "th"], &["table"]),
            "tr" => self.end_within(&["tr"], &["table"]),
            "li" => self.end_within(&["li"], &["ul", "ol", "table"]),
            "dt" | "dd" => self.end_within(&["dt", "dd"], &["dl", "table"]),
            "a" | "p" => self.end_within(&[&name], &["table", "button"]),
            _ => {}
        }
        let (role, start) = (self.role_of(&element), self.events.len());
        self.events.push(Event::Start(element));
        let is_empty = is_closed || EMPTY.contains(&name.as_str());
        if is_empty || (self.open.len() >= DEPTH_MAX && role != Role::NeverText) {
            return self.events.push(Event::End);
        }
        *self.counts.entry(name.clone()).or_default() += 1;
        self.open.push(Open { name, role, start, chars_before: self.chars });
    }

    fn end(&mut self, name: &str) {
        match name {
            // A browser goes on with the body after them.
            "body" | "html" => {}
            "table" => self.end_within(&[name], &[]),
            _ if self.is_in(name) => self.end_within(&[name], &["table"]),
            "p" => self.events.extend([
                Event::Start(Element { name: name.to_owned(), attributes: HashMap::new() }),
                Event::End,
            ]),
            _ => {}
        }
    }

    /// Closes the innermost element with one of some names, unless a boundary is inside it.
    fn end_within(&mut self, names: &[&str], boundaries: &[&str]) {
        let open = self.open.iter().enumerate().rev().take(DEPTH_MAX);
        let mut open = open.take_while(|(_, it)| !boundaries.contains(&it.name.as_str()));
        if let Some((depth, _)) = open.find(|(_, it)| names.contains(&it.name.as_str())) {
            (depth..self.open.len()).rev().for_each(|own| self.close(own == depth));
        }
    }

    fn close(&mut self, has_end_tag: bool) {
        let Some(Open { name, role, start, chars_before }) = self.open.pop() else { return };
        let [linked, plain] = [0, 1].map(|kind| self.chars[kind] - chars_before[kind]);
        let is_dropped = match role {
            Role::Content => false,
            Role::NeverText => true,
            Role::Menu if has_end_tag => plain <= MENU_CHARS_MAX,
            Role::Menu | Role::MaybeMenu => plain <= MENU_CHARS_MAX && linked > plain,
        };
        self.counts.entry(name).and_modify(|count| *count -= 1);
        if is_dropped {
            self.events.truncate(start);
            self.chars = chars_before;
        } else {
            self.events.push(Event::End);
        }
    }

    fn text(&mut self, text: String) {
        if self.title.is_empty() && self.is_in("title") && !self.is_in("svg") {
            self.title.clone_from(&text);
        }
        let chars = text.chars().filter(|c| !c.is_whitespace()).count();
        self.chars[usize::from(!self.is_in("a"))] += chars;
        self.events.push(Event::Text(text));
    }
}
