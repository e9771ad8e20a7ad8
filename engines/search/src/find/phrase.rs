//! A word or a phrase of a query, and how a text may spell it.

use std::ops::Range;

use crisol_text::folded::{Folded, FoldedChar, ORDINAL, fold_char, is_letter, is_mark, is_word};
use crisol_text::words::{follows_word, is_word_at, number_around, pieces, run_end, without_signs};

use crate::index::{GAP, LineNeed};

/// A longer word is not looked for with dots between its letters, unless it was typed so.
const ABBREVIATION_LETTERS_MAX: usize = 6;
/// `13. ª` has two signs before its mark.
const SIGNS_BEFORE_MARK_MAX: usize = 2;

/// Runs of letters and of digits, in order and in one line.
///
/// Any signs can stand between two parts. Between a letter and a digit there may also be none, so
/// `covid-19` and `COVID19` are one phrase.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Phrase(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Part {
    /// Folded. The first has no dots.
    spellings: Vec<Vec<u8>>,
    is_prefix: bool,
    /// An ordinal's mark or a raised digit that must follow it.
    mark: Option<u8>,
    letters: Letters,
}

/// What the original must have beyond what folding keeps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Letters {
    Any,
    /// An `ñ` at each of these letters.
    Tildes(Vec<usize>),
    Exactly(String),
}

/// The letters and digits of a text, with or without the accents that are characters of their own.
fn word_chars(text: &str, with_accents: bool) -> impl Iterator<Item = char> {
    text.chars().filter(move |&character| match fold_char(character) {
        FoldedChar::Word(_) => true,
        FoldedChar::Accent => with_accents,
        FoldedChar::Sign(_) => false,
    })
}

fn mark_after(text: &[u8], at: usize) -> Option<usize> {
    let signs = text[at..].iter().take_while(|byte| b". ".contains(byte));
    let place = at + signs.take(SIGNS_BEFORE_MARK_MAX).count();
    text.get(place).is_some_and(|&byte| is_mark(byte)).then_some(place)
}

fn with_dots(word: &[u8], unit_bytes: usize) -> Vec<Vec<u8>> {
    let units = Vec::from_iter(word.chunks(unit_bytes));
    let mut spellings = vec![units.join(&b"."[..]), units.join(&b". "[..])];
    if let [first, second, third] = units[..] {
        spellings.push([first, b".", second, b". ", third].concat());
        spellings.push([first, b". ", second, b".", third].concat());
    }
    spellings
}

fn with_thousands(digits: &[u8], first_group: usize) -> Vec<u8> {
    let (first, rest) = digits.split_at(first_group);
    Vec::from_iter([first].into_iter().chain(rest.chunks(3))).join(&b'.')
}

fn spellings_of(piece: &[u8], is_prefix: bool) -> Vec<Vec<u8>> {
    let word = without_signs(piece);
    let mut others = Vec::new();
    if word[0].is_ascii_digit() {
        // A prefix does not say how long its number is, nor so where the dots fall.
        let fits = |first: &usize| {
            *first < word.len() && (is_prefix || (word.len() - first).is_multiple_of(3))
        };
        others.extend((1..=3).filter(fits).map(|first| with_thousands(&word, first)));
    } else if word.is_ascii() && (2..=ABBREVIATION_LETTERS_MAX).contains(&word.len()) {
        others = with_dots(&word, 1);
        if word.len() >= 4 && word.chunks(2).all(|pair| pair.get(1) == pair.first()) {
            others.extend(with_dots(&word, 2));
        }
    }
    if piece != word && !others.iter().any(|known| known == piece) {
        others.push(piece.to_vec());
    }
    [vec![word], others].concat()
}

impl Phrase {
    /// `None` if the text has no letter or digit.
    pub(super) fn new(typed: &str, is_exact: bool) -> Option<Self> {
        let folded = Folded::of(typed);
        let text = folded.bytes();
        let part = |piece: Range<usize>| {
            let typed = &typed[folded.original(piece.clone())];
            let tildes = word_chars(typed, false).enumerate().filter(|(_, c)| "ñÑ".contains(*c));
            let tildes = Vec::from_iter(tildes.map(|(place, _)| place));
            let is_prefix = text.get(piece.end) == Some(&b'*');
            Part {
                mark: mark_after(text, piece.end).map(|place| text[place]),
                spellings: spellings_of(&text[piece], is_prefix),
                is_prefix,
                letters: match tildes.is_empty() {
                    _ if is_exact => Letters::Exactly(word_chars(typed, true).collect()),
                    true => Letters::Any,
                    false => Letters::Tildes(tildes),
                },
            }
        };
        let parts = Vec::from_iter(pieces(text).map(part));
        (!parts.is_empty()).then_some(Self(parts))
    }

    /// Every match starts with one of these.
    pub(super) fn starts(&self) -> &[Vec<u8>] {
        &self.0[0].spellings
    }

    /// For each part, its spellings, and whether a word may go on after them.
    pub(super) fn parts(&self) -> impl Iterator<Item = (&[Vec<u8>], bool)> {
        self.0.iter().map(|part| (&part.spellings[..], part.is_prefix))
    }

    /// Its letters, if it is one whole word.
    pub(super) fn as_word(&self) -> Option<&[u8]> {
        match &self.0[..] {
            [part] if !part.is_prefix && !part.is_number() => Some(&part.spellings[0]),
            _ => None,
        }
    }

    /// What a line must have for the phrase to be in it.
    ///
    /// Either every part is spelt without dots, and the line has the parts with one gap between each
    /// two, or some part has dots, and the line has that spelling and some spelling of each other
    /// part. No gap is asked for where a letter may touch a digit, nor at the end of a prefix or
    /// an ordinal.
    pub(super) fn need(&self) -> LineNeed {
        let (mut plain, mut run) = (Vec::new(), Vec::new());
        let (mut each, mut dotted) = (Vec::new(), Vec::new());
        for (place, part) in self.0.iter().enumerate() {
            let is_parted = |other: Option<&Part>| {
                other.is_none_or(|other| other.is_number() == part.is_number())
            };
            let gap_before = is_parted(self.0.get(place.wrapping_sub(1))).then_some(GAP);
            let may_go_on = part.is_prefix || part.mark == Some(ORDINAL);
            let gap_after = (!may_go_on && is_parted(self.0.get(place + 1))).then_some(GAP);
            let padded = |spelling: &Vec<u8>| {
                [gap_before.as_slice(), spelling, gap_after.as_slice()].concat()
            };
            run.extend(padded(&part.spellings[0]));
            if gap_after.is_none() || place + 1 == self.0.len() {
                plain.push(LineNeed::of_folded(&std::mem::take(&mut run)));
            }
            let mut needs =
                Vec::from_iter(part.spellings.iter().map(|it| LineNeed::of_folded(&padded(it))));
            needs.dedup();
            dotted.extend_from_slice(&needs[1..]);
            each.push(LineNeed::one_of(needs));
        }
        if self.0.len() == 1 {
            return LineNeed::all(each);
        }
        if dotted.is_empty() {
            return LineNeed::all(plain);
        }
        each.insert(0, LineNeed::one_of(dotted));
        LineNeed::one_of(vec![LineNeed::all(plain), LineNeed::all(each)])
    }

    /// Where the match that starts at a place of a folded text ends.
    pub(super) fn match_at(&self, original: &[u8], folded: &Folded, start: usize) -> Option<usize> {
        let text = folded.bytes();
        if follows_word(text, start) {
            return None;
        }
        let mut at = start;
        for (place, part) in self.0.iter().enumerate() {
            if place > 0 {
                let after_signs = run_end(text, at, |byte| !is_word(byte) && byte != b'\n');
                let last = &self.0[place - 1];
                if after_signs == at && last.mark.is_none() && last.is_number() == part.is_number()
                {
                    return None;
                }
                at = after_signs;
            }
            let spelling = part.spellings.iter().find(|it| text[at..].starts_with(it))?;
            let piece = at..at + spelling.len();
            let [is_first, is_last] = [place == 0, place + 1 == self.0.len()];
            let has_dots = spelling.len() > part.spellings[0].len();
            let is_cut = match part.is_number() {
                true => part.cuts_number(text, &piece, is_first, is_last),
                false => has_dots && part.cuts_abbreviation(text, &piece, is_first, is_last),
            };
            if is_cut || !part.has_letters(original, folded, &piece) {
                return None;
            }
            at = if part.is_prefix { word_end(text, piece.end) } else { piece.end };
            if let Some(mark) = part.mark {
                let sign = mark_after(text, at).filter(|&place| text[place] == mark);
                at = sign.or_else(|| part.lowered_ordinal(text, at))? + 1;
            } else if is_last && is_word_at(text, at) {
                return None;
            }
        }
        Some(at)
    }
}

fn word_end(text: &[u8], at: usize) -> usize {
    let end = run_end(text, at, is_word);
    number_around(text, end).map_or(end, |number| number.end)
}

impl Part {
    fn is_number(&self) -> bool {
        self.spellings[0][0].is_ascii_digit()
    }

    /// The place of the letter in `13.a` or `1o`, which is what a raised letter is stored as.
    fn lowered_ordinal(&self, text: &[u8], at: usize) -> Option<usize> {
        let has_dot = text.get(at) == Some(&b'.');
        let letter = at + usize::from(has_dot);
        let is_ending = matches!(text.get(letter), Some(b'a' | b'o'))
            && !is_word_at(text, letter + 1)
            && text.get(letter + 1) != Some(&b')');
        (self.mark == Some(ORDINAL) && (has_dot || self.is_number()) && is_ending).then_some(letter)
    }

    /// `500` is not in `1.500`, as it is not in `1500`.
    fn cuts_number(
        &self,
        text: &[u8],
        piece: &Range<usize>,
        is_first: bool,
        is_last: bool,
    ) -> bool {
        (is_first && number_around(text, piece.start.wrapping_sub(1)).is_some())
            || (is_last && !self.is_prefix && number_around(text, piece.end).is_some())
    }

    /// `UE` is not in `D.O.U.E.`, as it is not in `DOUE`, and `LA` is not in `S. L. A continuación`.
    fn cuts_abbreviation(
        &self,
        text: &[u8],
        piece: &Range<usize>,
        is_first: bool,
        is_last: bool,
    ) -> bool {
        let is_initial = |dot: usize, letter: usize, beyond: usize| {
            text.get(dot) == Some(&b'.')
                && text.get(letter).is_some_and(|&byte| is_letter(byte))
                && !is_word_at(text, beyond)
        };
        let [one, two, three] = [1, 2, 3].map(|back| piece.start.wrapping_sub(back));
        let last_unit = text[piece.clone()].rsplit(|&byte| byte == b'.').next().unwrap_or_default();
        let ends_in_a_word = last_unit.starts_with(b" ") && text.get(piece.end) == Some(&b' ');
        let goes_on = is_last && is_initial(piece.end, piece.end + 1, piece.end + 2);
        (is_first && is_initial(one, two, three))
            || (!self.is_prefix && (goes_on || ends_in_a_word))
    }

    fn has_letters(&self, original: &[u8], folded: &Folded, piece: &Range<usize>) -> bool {
        let found = || String::from_utf8_lossy(&original[folded.original(piece.clone())]);
        match &self.letters {
            Letters::Any => true,
            Letters::Exactly(typed) => word_chars(&found(), true).eq(typed.chars()),
            Letters::Tildes(places) => {
                let letters = Vec::from_iter(word_chars(&found(), false));
                places.iter().all(|&place| matches!(letters.get(place), Some('ñ' | 'Ñ')))
            }
        }
    }
}
