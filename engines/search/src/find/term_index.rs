//! Which of many thousands of phrases a text has, in one pass over its words.
//!
//! A part of a phrase starts where a run of letters or of digits starts. Its spelling's own first run
//! is then that whole run or, for a prefix, the start of it. So a text that has a phrase has a *key* of
//! each part: that run, with the dot that follows it in the spelling. Keys only choose what to try, and
//! [`Phrase::match_at`] decides.

use std::ops::Range;

use crisol_text::folded::{Folded, is_letter, is_word};
use crisol_text::words::run_end;
use rustc_hash::FxHashMap;

use super::excerpt::MATCHES_MAX;
use super::phrase::Phrase;

/// A prefix's key is cut to this, so that a word needs few look-ups.
const PREFIX_BYTES_MAX: usize = 8;

#[derive(Default)]
pub(super) struct TermIndex {
    numbers: FxHashMap<Phrase, usize>,
    terms: Vec<IndexedTerm>,
    words: FxHashMap<Box<[u8]>, usize>,
    prefixes: FxHashMap<Box<[u8]>, usize>,
    /// By length, whether some prefix has it.
    prefix_lengths: [bool; PREFIX_BYTES_MAX + 1],
    /// By key, the terms whose longest part has it.
    anchored: Vec<Vec<usize>>,
}

struct IndexedTerm {
    phrase: Phrase,
    /// By part.
    keys: Vec<Vec<usize>>,
}

/// What a pass over a text needs.
#[derive(Default)]
pub(super) struct Scratch {
    folded: Folded,
    /// By key, where the text has it.
    places: Vec<Vec<usize>>,
    /// The keys that have places.
    present: Vec<usize>,
}

/// By term, its first matches in the original.
pub(super) type Matches = FxHashMap<usize, Vec<Range<usize>>>;

fn end_of_run(text: &[u8], start: usize) -> usize {
    match text[start].is_ascii_digit() {
        true => run_end(text, start, |byte| byte.is_ascii_digit()),
        false => run_end(text, start, is_letter),
    }
}

impl TermIndex {
    /// Gives its number, which is the same for the same phrase.
    pub(super) fn add(&mut self, phrase: Phrase) -> usize {
        if let Some(&number) = self.numbers.get(&phrase) {
            return number;
        }
        let number = self.terms.len();
        let mut keys = Vec::new();
        let mut anchor = (0, 0);
        for (place, (spellings, is_prefix)) in phrase.parts().enumerate() {
            let mut own = Vec::from_iter(spellings.iter().map(|it| self.key_of(it, is_prefix)));
            own.sort_unstable();
            own.dedup();
            keys.push(own);
            anchor = anchor.max((spellings[0].len(), place));
        }
        keys[anchor.1].iter().for_each(|&key| self.anchored[key].push(number));
        self.numbers.insert(phrase.clone(), number);
        self.terms.push(IndexedTerm { phrase, keys });
        number
    }

    fn key_of(&mut self, spelling: &[u8], is_prefix: bool) -> usize {
        let end = end_of_run(spelling, 0);
        let (keys, key) = match spelling.get(end) {
            Some(_) => (&mut self.words, &spelling[..=end]),
            None if is_prefix => {
                let length = end.min(PREFIX_BYTES_MAX);
                self.prefix_lengths[length] = true;
                (&mut self.prefixes, &spelling[..length])
            }
            None => (&mut self.words, spelling),
        };
        *keys.entry(key.into()).or_insert_with(|| {
            self.anchored.push(Vec::new());
            self.anchored.len() - 1
        })
    }

    pub(super) fn matches(&self, original: &[u8], scratch: &mut Scratch) -> Matches {
        self.find_keys(original, scratch);
        let Scratch { folded, places, present } = &*scratch;
        let mut candidates = Vec::from_iter(present.iter().flat_map(|&key| &self.anchored[key]));
        candidates.sort_unstable();
        candidates.dedup();
        let mut matches = Matches::default();
        for &number in candidates {
            let IndexedTerm { phrase, keys } = &self.terms[number];
            if !keys.iter().all(|part| part.iter().any(|&key| !places[key].is_empty())) {
                continue;
            }
            let mut found = Vec::new();
            for &key in &keys[0] {
                let at = |&start: &usize| Some(start..phrase.match_at(original, folded, start)?);
                found.extend(places[key].iter().filter_map(at).take(MATCHES_MAX));
            }
            found.sort_unstable_by_key(|place| place.start);
            found.dedup();
            found.truncate(MATCHES_MAX);
            if !found.is_empty() {
                matches.insert(number, found.into_iter().map(|it| folded.original(it)).collect());
            }
        }
        matches
    }

    fn find_keys(&self, original: &[u8], Scratch { folded, places, present }: &mut Scratch) {
        present.drain(..).for_each(|key| places[key].clear());
        if places.len() < self.anchored.len() {
            places.resize(self.anchored.len(), Vec::new());
        }
        folded.set(original);
        let text = folded.bytes();
        let mut start = run_end(text, 0, |byte| !is_word(byte));
        while start < text.len() {
            let end = end_of_run(text, start);
            let mut note = |key: Option<&usize>| {
                if let Some(&key) = key {
                    present.extend(places[key].is_empty().then_some(key));
                    places[key].push(start);
                }
            };
            note(self.words.get(&text[start..end]));
            if text.get(end) == Some(&b'.') {
                note(self.words.get(&text[start..=end]));
            }
            for length in 1..=PREFIX_BYTES_MAX.min(end - start) {
                if self.prefix_lengths[length] {
                    note(self.prefixes.get(&text[start..start + length]));
                }
            }
            start = run_end(text, end, |byte| !is_word(byte));
        }
    }
}
