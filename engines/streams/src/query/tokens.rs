//! A query's words, as far as its wrapping and its limits need them.

use std::sync::LazyLock;

use crisol_messages::{Error, ErrorCode, Result};
use regex::Regex;

const BYTES_MAX: usize = 64 << 10;
/// The parser and the planner recurse once for each operator or pattern.
const TOKENS_MAX: usize = 2000;
/// The parser's time can double with each level.
const NESTING_MAX: usize = 16;

static TOKEN: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    let letter = r"[A-Za-z0-9_[^\x00-\x7F]]";
    let kinds = [
        r"#[^\r\n]*",
        r#""""(?:"{0,2}(?:[^"\\]|\\.))*""""#,
        r"'''(?:'{0,2}(?:[^'\\]|\\.))*'''",
        r#""(?:[^"\\\n]|\\.)*""#,
        r"'(?:[^'\\\n]|\\.)*'",
        r#"<[^<>"{}|^`\x00-\x20]*>"#,
        &format!("[?$@]{letter}+"),
        // A hyphen or a dot can be part of a name only after its colon.
        &format!(r"(?:{letter}[{letter}.-]*)?:(?:\.*(?:[{letter}:%-]|\\.))*"),
        &format!("{letter}+"),
        r"[^\x00-\x20]",
    ];
    Regex::new(&format!("(?s){}", kinds.join("|")))
});

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) text: &'a str,
    pub(super) start: usize,
    /// How many brackets of any kind are open around it.
    pub(super) depth: usize,
}

impl Token<'_> {
    pub(super) fn is(&self, keyword: &str) -> bool {
        self.text.eq_ignore_ascii_case(keyword)
    }

    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// Without its comments.
pub(super) fn tokens(query: &str) -> Result<Vec<Token<'_>>> {
    let too_large = |how: String| {
        Error::new(ErrorCode::TooLarge, format!("the query {how}"))
            .hint("simplify it, or move long lists to VALUES or --static")
    };
    if query.len() > BYTES_MAX {
        return Err(too_large(format!("is over the limit of {} KiB", BYTES_MAX >> 10)));
    }
    let (mut tokens, mut depth, mut counted, mut is_data) = (Vec::new(), 0_usize, 0, false);
    for found in TOKEN.as_ref().map_err(Error::internal)?.find_iter(query) {
        let text = found.as_str();
        if text.starts_with('#') {
            continue;
        }
        depth = depth.saturating_sub(usize::from(matches!(text, ")" | "}" | "]")));
        let token = Token { text, start: found.start(), depth };
        depth += usize::from(matches!(text, "(" | "{" | "["));
        is_data = token.is("VALUES") || (is_data && text != "}");
        counted += usize::from(!is_data);
        if depth > NESTING_MAX {
            return Err(too_large(format!("nests brackets over {NESTING_MAX} deep")));
        }
        if counted > TOKENS_MAX {
            return Err(too_large(format!("has over {TOKENS_MAX} words and signs")));
        }
        tokens.push(token);
    }
    Ok(tokens)
}
