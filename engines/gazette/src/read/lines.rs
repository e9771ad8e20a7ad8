/// Builds text in which every kind of space is one plain space, and no line is empty or has a
/// space at either end.
#[derive(Default)]
pub(super) struct Lines {
    text: String,
    /// Owed before the next word.
    gap: Gap,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    None,
    Space,
    Line,
}

/// Whether a byte can start a Unicode space.
fn may_start_space(byte: u8) -> bool {
    byte <= b' ' || byte == 0xc2 || (0xe1..=0xe3).contains(&byte)
}

impl Lines {
    pub(super) fn with_capacity(bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), gap: Gap::None }
    }

    pub(super) fn push(&mut self, mut text: &str) {
        loop {
            let words = text.trim_start();
            if words.len() < text.len() {
                self.space();
            }
            let Some(first) = words.chars().next() else { return };
            let (clean, rest) = words.split_at(clean_length(words.as_bytes(), first.len_utf8()));
            match std::mem::take(&mut self.gap) {
                Gap::Space if !self.text.is_empty() => self.text.push(' '),
                Gap::Line if !self.text.is_empty() => self.text.push('\n'),
                _ => {}
            }
            self.text.push_str(clean);
            text = rest;
        }
    }

    /// Keeps the text's own line ends.
    pub(super) fn push_lines(&mut self, text: &str) {
        for (index, line) in text.split(['\n', '\r']).enumerate() {
            if index > 0 {
                self.end_line();
            }
            self.push(line);
        }
    }

    pub(super) fn space(&mut self) {
        self.gap = self.gap.max(Gap::Space);
    }

    pub(super) fn end_line(&mut self) {
        self.gap = Gap::Line;
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }

    pub(super) fn finish(self) -> String {
        self.text
    }
}

/// How far the bytes can be copied as they are: words with one plain space between them. That is
/// nearly all of a paragraph, so it is tested a block at a time, which the compiler vectorises.
fn clean_length(bytes: &[u8], from: usize) -> usize {
    const BLOCK: usize = 16;
    let stops =
        |byte: u8, next: u8| may_start_space(byte) & ((byte != b' ') | may_start_space(next));
    let mut at = from;
    while let Some(block) = bytes[at..].first_chunk::<{ BLOCK + 1 }>() {
        if (0..BLOCK).fold(false, |found, i| found | stops(block[i], block[i + 1])) {
            break;
        }
        at += BLOCK;
    }
    let stop =
        (at..bytes.len()).find(|&i| stops(bytes[i], bytes.get(i + 1).copied().unwrap_or(b' ')));
    stop.unwrap_or(bytes.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_fast_test_knows_every_space() {
        for space in ('\0'..=char::MAX).filter(|c| c.is_whitespace()) {
            assert!(may_start_space(space.to_string().as_bytes()[0]), "{space:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn pieces_come_out_as_their_words(
            pieces in proptest::collection::vec("([abñ«–€\u{1}]{0,30}[ \n\t\u{a0}\u{2003}\u{3000}]{0,2}){0,6}", 0..5),
        ) {
            let mut lines = Lines::default();
            pieces.iter().for_each(|piece| lines.push(piece));
            let whole = pieces.concat();
            prop_assert_eq!(lines.finish(), whole.split_whitespace().collect::<Vec<_>>().join(" "));
        }
    }
}
