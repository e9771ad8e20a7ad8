//! Markdown's text as a reader sees it, where the markup would part the words of a phrase.

use std::borrow::Cow;

use regex::Captures;

use crate::lines::Lines;
use crate::pattern::pattern;
use crate::web_page::entity;

/// A link's address goes to the end of its paragraph, where it can still be found.
fn push_paragraph(lines: &mut Lines, paragraph: &str) {
    let mut addresses = Vec::new();
    let inline = pattern!(
        r"(!?)\[([^\[\]]*)\]\(([^()\s]*)\)|</?(?:b|i|u|em|strong|span|a)(?: [^<>]*)?>|(&#?[0-9A-Za-z]+;)"
    );
    let text =
        inline.replace_all(paragraph, |found: &Captures| match (found.get(2), found.get(4)) {
            (Some(words), _) if found[1].is_empty() => {
                addresses.push(format!(" ({})", &found[3]));
                words.as_str().to_owned()
            }
            (Some(_), _) => found[0].to_owned(),
            (_, written) => written.map(|it| entity(it.as_str())).unwrap_or_default(),
        });
    lines.end_line();
    lines.push(&text);
    addresses.iter().for_each(|address| lines.push(address));
}

/// Files converted from a gazette give each article, name or line of a signature a line of its own,
/// so only a line that stops in mid-sentence is taken as wrapped.
fn is_wrapped(line: &str, next: &str) -> bool {
    let is_whole = pattern!(r"^[#|]|^(?:```|~~~)|^[-*_= ]*$|^> *$|(?:[.:;!?][*_»”]*|\\|  )$");
    let starts_block = pattern!(r"^\s*(?:[#|]|```|~~~|[-*+] |[0-9]+[.)] |\p{Ll}\) |!\[|[-*_= ]*$)");
    let is_name = pattern!(r"^(?:(?:\p{Lu}\S*|de|del|la|y),? ?)+$");
    let rest = next.strip_prefix('>').filter(|_| line.starts_with('>')).unwrap_or(next);
    !(is_whole.is_match(line)
        || starts_block.is_match(rest)
        || rest.starts_with('>')
        || (is_name.is_match(line) && is_name.is_match(rest)))
}

/// Takes the lines of a file, with the empty ones.
pub(crate) fn text(written: &[Cow<str>]) -> String {
    let mut lines = Lines::default();
    for paragraph in written.chunk_by(|line, next| is_wrapped(line, next)) {
        let rest = paragraph[1..].iter().flat_map(|line| [" ", line.trim_start_matches('>')]);
        push_paragraph(&mut lines, &String::from_iter([&*paragraph[0]].into_iter().chain(rest)));
    }
    lines.finish()
}
