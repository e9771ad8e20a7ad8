//! Finding the act in a text that has no markup.

use crate::pattern::pattern;

/// Front matter, and the names of the gazette, the section and the ministry, can come first.
const LINES_ABOVE_AN_ACT_MAX: usize = 40;
const HEADING_BYTES_MAX: usize = 120;
const WRAPPED_TITLE_LINES_MAX: usize = 6;
const WRAPPED_LINE_BYTES_MIN: usize = 40;

/// The title of the act that a text starts with, and what follows that title.
pub(super) fn act_in(text: &str, may_wrap: bool) -> Option<(String, &str)> {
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
