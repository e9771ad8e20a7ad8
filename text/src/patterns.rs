//! Making a pattern's characters those that normalized text has, so that a pasted phrase is found.

use std::convert::Infallible;
use std::ops::Range;

use regex_syntax::ast::{self, Ast, ClassSetItem, Literal};
use unicode_normalization::UnicodeNormalization;

use crate::letters::{normalize, plain_form};

/// A user sees an accented letter as one character, however it is written, and so must `é?`.
pub fn composed(source: &str) -> String {
    source.nfc().collect()
}

/// The source of `ast` with plain literals, or `None` if they are plain already. The source is
/// changed and not the tree, so that ignoring case covers the new letters.
pub fn with_plain_literals(source: &str, ast: &Ast) -> Option<String> {
    let Ok(mut edits) = ast::visit(ast, Edits::default());
    // Of two edits of one literal, the first is the one that drops it.
    edits.sort_by_key(|(place, _)| place.start);
    edits.dedup_by_key(|(place, _)| place.start);
    let mut plain = String::new();
    let mut copied = 0;
    for (place, replacement) in &edits {
        plain.extend([&source[copied..place.start], replacement]);
        copied = place.end;
    }
    (!edits.is_empty()).then(|| plain + &source[copied..])
}

/// A regex, as it must be spelt to match normalized text. One that cannot be read is left to its reader.
pub fn normalized_regex(source: &str) -> String {
    let source = composed(source);
    let ast = ast::parse::Parser::new().parse(&source).ok();
    ast.and_then(|ast| with_plain_literals(&source, &ast)).unwrap_or(source)
}

/// The same for a text with no special characters.
pub fn normalized_text(text: &str) -> String {
    let plain = |character| if is_space(character) { ' ' } else { character };
    let mut characters = Vec::from_iter(normalize(text).chars().map(plain));
    characters.dedup_by(|this, last| *this == ' ' && *last == ' ');
    characters.into_iter().collect()
}

fn is_space(character: char) -> bool {
    character.is_whitespace() && !matches!(character, '\n' | '\r')
}

#[derive(Default)]
struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    fn replace(&mut self, literal: &Literal, replacement: &str) {
        self.0.push((literal.span.start.offset..literal.span.end.offset, replacement.to_owned()));
    }
}

impl ast::Visitor for Edits {
    type Output = Vec<(Range<usize>, String)>;
    type Err = Infallible;

    fn finish(self) -> Result<Self::Output, Infallible> {
        Ok(self.0)
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), Infallible> {
        match ast {
            Ast::Concat(concat) => {
                let mut follows_space = false;
                for part in &concat.asts {
                    match part {
                        Ast::Literal(it) if is_space(it.c) && follows_space => self.replace(it, ""),
                        Ast::Literal(it) if plain_form(it.c) == Some("") => {}
                        Ast::Literal(it) => follows_space = is_space(it.c),
                        _ => follows_space = false,
                    }
                }
            }
            Ast::Literal(it) if is_space(it.c) && it.c != ' ' => self.replace(it, r"\x20"),
            Ast::Literal(it) => {
                if let Some(form) = plain_form(it.c) {
                    self.replace(it, &format!("(?:{form})"));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        match item {
            ClassSetItem::Literal(it) if plain_form(it.c) == Some("-") => self.replace(it, r"\-"),
            // `[^\t]` must go on matching a space.
            ClassSetItem::Literal(it) if is_space(it.c) && !it.c.is_ascii() => {
                self.replace(it, r"\x20")
            }
            _ => {}
        }
        Ok(())
    }
}
