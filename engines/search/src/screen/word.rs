//! The words of a name, in the list or in a text.

use std::borrow::Cow;
use std::ops::Range;

use crisol_text::folded::{ORDINAL, is_word};
use crisol_text::words::{follows_word, is_word_at, piece_end, run_end, without_signs};

use super::vocabulary::{FRANCISCO, MARIA, is_given_name, is_honorific, is_particle};

/// No name has more signs, or more particles, between two words.
const SIGNS_MAX: usize = 8;
const PARTICLES_MAX: usize = 3;

/// The strongest of the signs before a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    /// Also hyphens, quotes and brackets.
    #[default]
    Space,
    /// A dot and a space, which may end an initial or a sentence.
    Dot,
    Comma,
    Stop,
}

/// A word that is no particle.
#[derive(Clone, Debug)]
pub(super) struct Word<'a> {
    /// Folded, without dots, and spelt out.
    pub(super) letters: Cow<'a, [u8]>,
    pub(super) is_abbreviated: bool,
    pub(super) place: Range<usize>,
    /// Where the particles before it are.
    pub(super) particles: Range<usize>,
    pub(super) gap: Gap,
}

impl<'a> Word<'a> {
    /// `start` is that of a letter or a digit.
    pub(super) fn at(text: &'a [u8], start: usize) -> Self {
        let end = piece_end(text, start);
        let piece = &text[start..end];
        let (full, end) = match (piece, &text[end..]) {
            (b"m", [ORDINAL, ..]) => (Some(MARIA), end + 1),
            (b"m", [b'.', ORDINAL, ..]) => (Some(MARIA), end + 2),
            (b"m", [b'.', b' ', ORDINAL, ..]) => (Some(MARIA), end + 3),
            (b"ma", [b'.', ..]) | (b"m.a", [] | [b' ' | b',', ..]) => (Some(MARIA), end),
            (b"m", [b'.', b' ', rest @ ..]) if goes_with_maria(rest) => (Some(MARIA), end + 1),
            (b"fco", _) => (Some(FRANCISCO), end),
            _ => (None, end),
        };
        let letters = match full {
            Some(full) => full.into(),
            None if piece.contains(&b'.') => without_signs(piece).into(),
            None => piece.into(),
        };
        let particles = start..start;
        Self {
            letters,
            is_abbreviated: full.is_some(),
            place: start..end,
            particles,
            gap: Gap::Space,
        }
    }

    /// The next word of the line, even if it is a particle.
    pub(super) fn any_after(text: &'a [u8], end: usize) -> Option<Self> {
        let signs = text[end..].iter().take(SIGNS_MAX + 1).position(|&byte| is_word(byte))?;
        let gap = gap_of(&text[end..end + signs])?;
        Some(Self { gap, ..Self::at(text, end + signs) })
    }

    /// The next word of the line that is no particle.
    pub(super) fn after(text: &'a [u8], end: usize) -> Option<Self> {
        let mut word = Self::any_after(text, end)?;
        for _ in 0..PARTICLES_MAX {
            // As in `Vega Soto, doña Ana`.
            let is_title = word.gap == Gap::Comma
                && is_honorific(&word.letters)
                && !is_word_at(text, word.place.end);
            if !is_title && !word.is_particle(text) {
                break;
            }
            let Some(mut next) = Self::any_after(text, word.place.end) else {
                return is_title.then_some(word);
            };
            // The particle may have been an initial.
            let gap =
                if next.gap == Gap::Dot && word.letters.len() == 1 { Gap::Space } else { next.gap };
            next.gap = gap.max(word.gap);
            next.particles = word.particles.start..word.place.end;
            word = next;
        }
        Some(word)
    }

    /// The word before a place in its line, with the gap that follows it.
    pub(super) fn before(text: &'a [u8], start: usize) -> Option<Self> {
        let end = start - text[..start].iter().rev().take(SIGNS_MAX).position(|&it| is_word(it))?;
        let first = end - text[..end].iter().rev().take_while(|&&byte| is_word(byte)).count();
        let gap = gap_of(&text[end..start])?;
        let letters = text[first..end].into();
        Some(Self {
            letters,
            is_abbreviated: false,
            place: first..end,
            particles: first..first,
            gap,
        })
    }

    /// Not so the `E` of `E12345678`.
    pub(super) fn is_particle(&self, text: &[u8]) -> bool {
        is_particle(&self.letters)
            && !follows_word(text, self.place.start)
            && !is_word_at(text, self.place.end)
    }

    pub(super) fn is_number(&self) -> bool {
        self.letters[0].is_ascii_digit()
    }
}

/// As in `M. Pilar` and `M. del Mar`.
fn goes_with_maria(text: &[u8]) -> bool {
    let word = &text[..run_end(text, 0, is_word)];
    is_given_name(word) || word == b"del"
}

/// `None` at the end of a line.
fn gap_of(signs: &[u8]) -> Option<Gap> {
    let mut gap = Gap::Space;
    for sign in signs {
        gap = gap.max(match sign {
            b'\n' => return None,
            b';' | b':' | b'|' => Gap::Stop,
            b',' => Gap::Comma,
            b'.' if signs.len() > 1 => Gap::Dot,
            _ => Gap::Space,
        });
    }
    Some(gap)
}

/// Where the particles that follow a place end, up to a stronger gap than `gap_max`.
pub(super) fn particles_end(text: &[u8], mut end: usize, gap_max: Gap) -> usize {
    for _ in 0..PARTICLES_MAX {
        match Word::any_after(text, end) {
            Some(word) if word.gap <= gap_max && word.is_particle(text) => end = word.place.end,
            _ => break,
        }
    }
    end
}
