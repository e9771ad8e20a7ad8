use crisol_text::letters;

/// What the editors of consolidated texts put at the start of a paragraph.
const EDITORS_MARKERS: [&str; 9] = [
    "[precepto]",
    "[encabezado]",
    "[ignorar]",
    "[firma]",
    "[preambulo]",
    "[instrumento]",
    "[nota_inicial]",
    "[parte_dispositiva]",
    "[parte_final]",
];
/// How far back a letter can be from an accent that joins it.
const ACCENTS_MAX: usize = 8;

/// Builds normalized text in which every kind of space is one plain space, no line is empty or has a
/// space at either end, and no paragraph starts with an editor's marker.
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
    /// A space, unless punctuation comes next.
    BetweenWords,
    Space,
    /// A space before a paragraph, as in a table's row.
    Cell,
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

    pub(super) fn push(&mut self, text: &str) {
        let mut text = letters::normalize(text);
        // An entity or a tag can part an accent from its letter.
        if self.gap == Gap::None && text.starts_with(|c| !letters::is_stable(c)) {
            let mut recent = self.text.char_indices().rev().take(ACCENTS_MAX);
            if let Some((letter, _)) = recent.find(|(_, c)| letters::is_stable(*c)) {
                let joined = self.text.split_off(letter) + text.as_ref();
                text = letters::normalize(&joined).into_owned().into();
            }
        }
        self.push_normalized(&text);
    }

    fn push_normalized(&mut self, mut text: &str) {
        loop {
            let words = text.trim_start();
            if words.len() < text.len() {
                self.space();
            }
            if (self.gap >= Gap::Cell || self.text.is_empty())
                && let Some(rest) = after_marker(words)
            {
                text = rest;
                continue;
            }
            let Some(first) = words.chars().next() else { return };
            let (clean, rest) = words.split_at(clean_length(words.as_bytes(), first.len_utf8()));
            match std::mem::take(&mut self.gap) {
                _ if self.text.is_empty() => {}
                Gap::BetweenWords if first.is_alphanumeric() => self.text.push(' '),
                Gap::Space | Gap::Cell => self.text.push(' '),
                Gap::Line => self.text.push('\n'),
                Gap::None | Gap::BetweenWords => {}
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

    /// Keeps a word or number that comes next from touching the text so far.
    pub(super) fn end_word(&mut self) {
        self.gap = self.gap.max(Gap::BetweenWords);
    }

    pub(super) fn end_cell(&mut self) {
        self.gap = self.gap.max(Gap::Cell);
    }

    /// The end of the text back to a space, if what comes next would touch it.
    pub(super) fn open_word(&self) -> &str {
        const BYTES_MAX: usize = 64;
        if self.gap >= Gap::Space {
            return "";
        }
        let recent = self.text.ceil_char_boundary(self.text.len().saturating_sub(BYTES_MAX));
        self.text[recent..].rsplit([' ', '\n']).next().unwrap_or_default()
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

pub(super) fn one_line(text: &str) -> String {
    let mut line = Lines::default();
    line.push(text);
    line.finish()
}

/// Whether a body surely has something besides spaces and the editors' markers, which are in lowercase.
pub(super) fn leaves_text(body: &str) -> bool {
    body.bytes().any(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

pub(super) fn after_marker(paragraph: &str) -> Option<&str> {
    EDITORS_MARKERS.iter().find_map(|marker| paragraph.strip_prefix(marker))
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
        fn text_is_normalized_wherever_it_is_cut(
            pieces in proptest::collection::vec("[aeñﬁ \u{ad}\u{200b}\u{2011}\u{301}\u{323}]{0,3}", 0..4),
        ) {
            let mut lines = Lines::default();
            pieces.iter().for_each(|piece| lines.push(piece));
            let whole = letters::normalize(&pieces.concat()).into_owned();
            prop_assert_eq!(lines.finish(), whole.split_whitespace().collect::<Vec<_>>().join(" "));
        }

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
