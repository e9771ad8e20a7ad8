//! How deep a YAML text's brackets can nest, found before it is parsed. The time that the parser
//! takes for each token grows with their depth, and it has no limit of its own.
//!
//! Outside brackets only a parser can tell which `[` is text, so any may be the first. Within them
//! a few states tell a closer from the text of a string or a comment.

use self::Within::{Anchor, Comment, Double, Escape, Gap, LongTag, Plain, Single, Tag};

#[derive(Clone, Copy)]
enum Within {
    /// Between tokens.
    Gap,
    Plain,
    Single,
    Double,
    Escape,
    Comment,
    Anchor,
    Tag,
    LongTag,
}

const STATES: [Within; 9] = [Gap, Plain, Single, Double, Escape, Comment, Anchor, Tag, LongTag];
const LINE_ENDS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// It can err only by saying yes.
pub(super) fn can_nest_over(text: &str, limit: usize) -> bool {
    if memchr::memchr2_iter(b'[', b'{', text.as_bytes()).nth(limit).is_none() {
        return false;
    }
    // For each state, the deepest of the readings that are in it.
    let (mut depths, mut last) = ([0_usize; STATES.len()], '\n');
    for (at, letter) in text.char_indices() {
        let mut next = [0; STATES.len()];
        next[Gap as usize] = usize::from(matches!(letter, '[' | '{'));
        let starts_document = last == '\n'
            && text[at..].strip_prefix("---").is_some_and(|rest| rest.starts_with(is_blank));
        for (state, depth) in STATES.into_iter().zip(depths) {
            if depth > 0 && !starts_document {
                let (state, change) = step(state, last, letter);
                let deepest = &mut next[state as usize];
                *deepest = depth.saturating_add_signed(change).max(*deepest);
            }
        }
        if next[Gap as usize] > limit {
            return true;
        }
        (depths, last) = (next, letter);
    }
    false
}

fn is_blank(letter: char) -> bool {
    matches!(letter, ' ' | '\t') || LINE_ENDS.contains(&letter)
}

/// The next state, and the change in depth.
fn step(state: Within, last: char, letter: char) -> (Within, isize) {
    let next = match (state, letter) {
        (Single, '\'') | (Double, '"') | (LongTag, '>') => Gap,
        (Double, '\\') => Escape,
        (Escape, _) => Double,
        (Comment, _) if LINE_ENDS.contains(&letter) => Gap,
        (Single | Double | Comment | LongTag, _) => state,
        (_, '[' | '{') => return (Gap, 1),
        (_, ']' | '}') => return (Gap, -1),
        (_, ',') | (Gap | Anchor, ':' | '?') => Gap,
        (Plain, '#') if is_blank(last) => Comment,
        (Plain, _) if last == ':' && is_blank(letter) => Gap,
        (Gap | Anchor | Tag, _) if is_blank(letter) => Gap,
        (Gap, '\u{feff}') if LINE_ENDS.contains(&last) => Gap,
        (Gap, '\'') => Single,
        (Gap, '"') => Double,
        (Gap, '#') => Comment,
        (Gap, '&' | '*') => Anchor,
        (Gap, '!') => Tag,
        (Gap, _) => Plain,
        (Tag, '<') => LongTag,
        (Plain | Anchor | Tag, _) => state,
    };
    (next, 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closer_that_is_text_closes_no_bracket() {
        let levels = [
            "[",
            "[']',",
            "['it''s]',",
            r#"["\"]","#,
            "[ # ]\n",
            "[a #]\n,",
            "[it's, ']',",
            "{a: '}', b: ",
            "[&a ']',",
            "[!a' ']',",
            "[!<a]> b,",
            "[a\n---b,",
        ];
        for level in levels {
            let text = format!("it's: {}", level.repeat(20));
            assert!(can_nest_over(&text, 19), "{level}");
            assert!(!can_nest_over(&text, 20), "{level}");
        }
    }

    #[test]
    fn brackets_that_close_do_not_add_up() {
        for part in [r#"{"a": ["b", "[c]"], "d": {}},"#, "- '{0cce922b}'\n", "a: '['\n---\n"] {
            assert!(!can_nest_over(&part.repeat(100), 5), "{part}");
        }
    }
}
