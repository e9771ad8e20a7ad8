//! What a terminal would obey instead of showing.

/// Control characters, and the marks that reorder what a terminal shows.
pub fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// False for nearly all text, and far quicker than decoding it.
pub fn may_be_unsafe(text: &str) -> bool {
    text.bytes()
        .fold(false, |found, byte| found | (byte < 0x20) | matches!(byte, 0x7f | 0xc2 | 0xe2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_test_knows_every_unsafe_character() {
        for character in ('\0'..=char::MAX).filter(|&character| is_unsafe(character)) {
            assert!(may_be_unsafe(&character.to_string()), "{character:?}");
        }
    }
}
