//! A name of the list, taken apart.

use crisol_gazettes::companies::{LegalForm, form_of};
use crisol_text::folded::{Folded, is_word};
use crisol_text::letters;
use crisol_text::words::without_signs;

use super::vocabulary::{FRANCISCO, MARIA, is_given_name, is_honorific};
use super::word::{Gap, Word};
use crate::index::{GAP, LineNeed};

/// A longer name is no person's, and is looked for only in its own order.
const PERSON_WORDS_MAX: usize = 7;

pub(super) struct Name {
    /// Empty if it has no letter or digit.
    pub(super) words: Vec<NameWord>,
    /// As in `VEGA SOTO, ANA DE LA`.
    pub(super) last_particles: Vec<u8>,
    pub(super) form: Option<LegalForm>,
    /// In a name that starts with its surnames, the first word after the comma.
    pub(super) comma: Option<usize>,
}

pub(super) struct NameWord {
    pub(super) letters: Vec<u8>,
    pub(super) is_abbreviated: bool,
    pub(super) has_tilde: bool,
    /// Without signs.
    pub(super) particles: Vec<u8>,
    pub(super) gap: Gap,
}

impl Name {
    pub(super) fn new(typed: &str) -> Self {
        let typed = letters::normalize(typed).replace(['\n', '\r'], " ");
        let typed = without_notes(&typed);
        let folded = Folded::of(typed);
        let form = form_of(folded.bytes());
        let text = &folded.bytes()[..form.map_or(folded.bytes().len(), |(_, start)| start)];
        let mut all = Vec::new();
        let mut end = 0;
        while let Some(signs) = text[end..].iter().position(|&byte| is_word(byte)) {
            let word = Word::any_after(text, end).unwrap_or_else(|| Word::at(text, end + signs));
            end = word.place.end;
            all.push(word);
        }
        if form.is_none() {
            drop_honorifics(text, &mut all);
        }
        let has_other_words = all.iter().any(|word| !word.is_particle(text));
        let (mut words, mut particles, mut gap) = (Vec::new(), Vec::new(), Gap::Space);
        for (place, word) in all.iter().enumerate() {
            gap = gap.max(word.gap);
            if word.is_particle(text) && (has_other_words || place + 1 < all.len()) {
                particles.extend(without_signs(&word.letters));
                continue;
            }
            words.push(NameWord {
                letters: word.letters.to_vec(),
                is_abbreviated: word.is_abbreviated,
                has_tilde: typed[folded.original(word.place.clone())].contains(['ñ', 'Ñ']),
                particles: std::mem::take(&mut particles),
                gap: std::mem::take(&mut gap),
            });
        }
        let commas = Vec::from_iter((1..words.len()).filter(|&it| words[it].gap >= Gap::Comma));
        let mut name = Self {
            words,
            last_particles: particles,
            form: form.map(|(form, _)| form),
            comma: None,
        };
        name.comma = commas.last().copied().filter(|_| name.may_be_a_person() && commas.len() <= 2);
        name
    }

    pub(super) fn may_be_a_person(&self) -> bool {
        self.form.is_none()
            && (2..=PERSON_WORDS_MAX).contains(&self.words.len())
            && !self.words.iter().any(|word| word.letters[0].is_ascii_digit())
    }

    /// The words that a text may start the name with. It then gives the others round from there.
    pub(super) fn first_words(&self) -> Vec<usize> {
        match self.comma {
            Some(comma) => vec![0, comma],
            None if self.may_be_a_person() => (0..self.words.len()).collect(),
            None => (0..self.words.len().min(1)).collect(),
        }
    }

    pub(super) fn words_from(&self, first: usize) -> impl Iterator<Item = &NameWord> {
        self.words[first..].iter().chain(&self.words[..first])
    }

    /// Whether the surnames of a name with no comma are likely to start at a word.
    pub(super) fn surnames_start_at(&self, word: usize) -> bool {
        let is_given = |it: &NameWord| it.letters.len() == 1 || is_given_name(&it.letters);
        word > 0 && (word + 2 == self.words.len() || self.words[1..word].iter().all(is_given))
    }

    /// What a line must have for the name to be in it: each word that has no short form, with or
    /// without dots. A word may touch a number.
    pub(super) fn needs(&self) -> Vec<LineNeed> {
        let has_number = self.words.iter().any(|word| word.letters[0].is_ascii_digit());
        let gap: &[u8] = if has_number { &[] } else { &[GAP] };
        let mut words = Vec::from_iter(self.words.iter().map(|word| &word.letters[..]));
        words.retain(|word| ![MARIA, FRANCISCO].contains(word));
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        let need = |word: &[u8]| {
            let mut spellings = vec![word.to_vec()];
            if word[0].is_ascii_digit() {
                let mut groups = Vec::from_iter(word.rchunks(3));
                groups.reverse();
                spellings.push(groups.join(&GAP));
            } else if word.is_ascii() {
                spellings.push(Vec::from_iter(word.chunks(1)).join(&GAP));
                if word.chunks(2).all(|pair| pair.get(1) == pair.first()) {
                    spellings.push(Vec::from_iter(word.chunks(2)).join(&GAP));
                }
            }
            let padded = spellings.iter().map(|it| LineNeed::of_folded(&[gap, it, gap].concat()));
            LineNeed::one_of(padded.collect())
        };
        words.into_iter().map(need).collect()
    }
}

/// Without the number of `2. Ana Vega Soto`, or the remark of `Faros S.A. (A00000001)`.
fn without_notes(typed: &str) -> &str {
    let typed = typed.trim();
    let unnumbered = typed.trim_start_matches(|c: char| c.is_ascii_digit());
    let unnumbered = [". ", ") ", ".- "].iter().find_map(|mark| unnumbered.strip_prefix(mark));
    let name = unnumbered.unwrap_or(typed);
    let bare = name.strip_suffix(')').and_then(|name| name.rsplit_once(" (")).map(|(bare, _)| bare);
    Some(bare.unwrap_or(name)).filter(|bare| bare.contains(char::is_alphabetic)).unwrap_or(typed)
}

/// At the start or after the comma. `Don Simón` keeps its own, as one word alone would find too much.
fn drop_honorifics(text: &[u8], words: &mut Vec<Word>) {
    let mut place = 0;
    while place + 1 < words.len() && words.len() > 2 {
        let Word { letters, gap, place: span, .. } = &words[place];
        // Not the `d` of `d'Ors`, nor that of `D12345678`.
        let signs = words[place + 1].place.start - span.end;
        let stands_alone = signs > usize::from(letters.len() == 1 && text[span.end] == b'\'');
        if (place == 0 || *gap == Gap::Comma) && is_honorific(letters) && stands_alone {
            words[place + 1].gap = words[place].gap;
            words.remove(place);
        } else {
            place += 1;
        }
    }
}
