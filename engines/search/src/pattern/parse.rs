//! From a pattern's text to its tree, within limits that keep that quick.

use std::convert::Infallible;
use std::fmt::Display;

use crisol_messages::{Error, ErrorCode, Result};
use crisol_text::patterns;
use regex_syntax::ast::parse::ParserBuilder;
use regex_syntax::ast::{self, Ast, ClassSetItem, Flag, Span};
use regex_syntax::hir::Hir;
use regex_syntax::hir::translate::TranslatorBuilder;

use crate::request::MatchOptions;

const PATTERN_BYTES_MAX: usize = 32 << 10;
const NESTING_MAX: u32 = 100;
/// Ignoring case visits every character of a class, and a wide one has up to a million.
const WIDE_CLASSES_MAX: usize = 64;
const NARROW_RANGE_MAX: u32 = 4096;

/// `normalizes` says that the text to be searched is normalized.
pub(super) fn parse(source: &str, options: MatchOptions, normalizes: bool) -> Result<Hir> {
    let too_large =
        |message| Error::new(ErrorCode::BadPattern, message).hint("split it into several searches");
    if source.len() > PATTERN_BYTES_MAX {
        let bytes = source.len();
        return Err(too_large(format!(
            "the pattern has {bytes} bytes, over the limit of {PATTERN_BYTES_MAX}"
        )));
    }
    let composed = normalizes.then(|| patterns::composed(source));
    let source = composed.as_deref().unwrap_or(source);
    let escaped = options.fixed_strings.then(|| regex_syntax::escape(source));
    let source = escaped.as_deref().unwrap_or(source);
    let ast = syntax_tree(source)?;

    let Ok(census) =
        ast::visit(&ast, Census { ignores_case: options.ignore_case, wide_classes: 0 });
    if census.ignores_case && census.wide_classes > WIDE_CLASSES_MAX {
        return Err(too_large(format!(
            "the pattern ignores case in {} wide classes such as \\pL or [\\w], over the limit of {WIDE_CLASSES_MAX}",
            census.wide_classes
        )));
    }
    let typed = translate(source, &ast, options)?;
    let Some(plain) = normalizes.then(|| patterns::with_plain_literals(source, &ast)).flatten()
    else {
        return Ok(typed);
    };
    let plain = translate(&plain, &syntax_tree(&plain)?, options)?;
    let can_be_empty = |hir: &Hir| hir.properties().minimum_len() == Some(0);
    if can_be_empty(&plain) && !can_be_empty(&typed) {
        let message = "the pattern asks for an invisible character, and the text keeps none";
        return Err(Error::new(ErrorCode::BadPattern, message)
            .hint("leave it out, or pass --in xml to search the source as it was published"));
    }
    Ok(plain)
}

fn syntax_tree(source: &str) -> Result<Ast> {
    let mut parser = ParserBuilder::new().nest_limit(NESTING_MAX).build();
    parser.parse(source).map_err(|error| invalid(source, error.span(), error.kind()))
}

fn translate(source: &str, ast: &Ast, options: MatchOptions) -> Result<Hir> {
    let mut translator =
        TranslatorBuilder::new().multi_line(true).case_insensitive(options.ignore_case).build();
    translator.translate(source, ast).map_err(|error| invalid(source, error.span(), error.kind()))
}

fn invalid(source: &str, span: &Span, cause: &dyn Display) -> Error {
    let position = source[..span.start.offset].chars().count() + 1;
    let message =
        format!("the pattern `{source:.80}` is not a valid regex at position {position}: {cause}");
    Error::new(ErrorCode::BadPattern, message)
        .hint("escape special characters with \\, or pass -F to search for plain text")
}

struct Census {
    ignores_case: bool,
    wide_classes: usize,
}

impl ast::Visitor for Census {
    type Output = Self;
    type Err = Infallible;

    fn finish(self) -> Result<Self, Infallible> {
        Ok(self)
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), Infallible> {
        let flags = match ast {
            Ast::Flags(set) => Some(&set.flags),
            Ast::Group(group) => group.flags(),
            _ => None,
        };
        self.ignores_case |=
            flags.and_then(|flags| flags.flag_state(Flag::CaseInsensitive)) == Some(true);
        self.wide_classes += usize::from(matches!(ast, Ast::ClassUnicode(_)));
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        self.wide_classes += usize::from(match item {
            ClassSetItem::Unicode(_) => true,
            ClassSetItem::Perl(class) => class.negated || class.kind == ast::ClassPerlKind::Word,
            ClassSetItem::Ascii(class) => class.negated,
            ClassSetItem::Bracketed(class) => class.negated,
            ClassSetItem::Range(range) => {
                u32::from(range.end.c) - u32::from(range.start.c) > NARROW_RANGE_MAX
            }
            _ => false,
        });
        Ok(())
    }
}
