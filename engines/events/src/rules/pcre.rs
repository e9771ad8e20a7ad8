//! Sigma's regexes are PCRE, where some signs are plain text that Rust's syntax gives a meaning.

/// The same regex in Rust's syntax. What that lacks, as look-around, is left for it to refuse.
pub(super) fn to_rust(pattern: &str) -> String {
    let (mut rust, mut rest, mut is_in_class) = (String::new(), pattern, false);
    while let Some(letter) = rest.chars().next() {
        let after = &rest[letter.len_utf8()..];
        let mut length = letter.len_utf8();
        match letter {
            // To Rust these are the edges of a word.
            '\\' if after.starts_with(['<', '>']) => {
                rest = after;
                continue;
            }
            // In PCRE it also matches before a last line end.
            '$' if !is_in_class => {
                rust.push_str(r"(?:$|\n\z)");
                rest = after;
                continue;
            }
            '\\' => length += escape_length(after),
            '[' if !is_in_class => {
                let members = after.strip_prefix('^').unwrap_or(after);
                length = rest.len() - members.strip_prefix(']').unwrap_or(members).len();
                is_in_class = true;
            }
            '[' => match named_class_length(after) {
                Some(name) => length += name,
                None => rust.push('\\'),
            },
            ']' => is_in_class = false,
            // Doubled, these are Rust's operations on sets.
            '&' | '~' if is_in_class => rust.push('\\'),
            '-' if is_in_class && rust.ends_with('-') && !rust.ends_with(r"\-") => rust.push('\\'),
            '{' if !is_in_class && !is_repetition(after) => rust.push('\\'),
            _ => {}
        }
        rust.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    rust
}

/// Of what follows a backslash, with the brace of `\x{41}` or `\p{L}`.
fn escape_length(escape: &str) -> usize {
    match escape.as_bytes() {
        [b'x' | b'u' | b'U' | b'p' | b'P', b'{', ..] => 2,
        _ => escape.chars().next().map_or(0, char::len_utf8),
    }
}

/// Of `:alpha:]`.
fn named_class_length(text: &str) -> Option<usize> {
    let name = text.strip_prefix(':')?;
    let end = name.trim_start_matches(|letter: char| letter.is_ascii_lowercase() || letter == '^');
    Some(text.len() - end.strip_prefix(":]")?.len())
}

fn is_repetition(text: &str) -> bool {
    let end = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == ',');
    end.len() < text.len() && end.starts_with('}')
}
