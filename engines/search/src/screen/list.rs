//! A list of names, ready to be looked for in one pass.
//!
//! Every order of every name is a path in a tree of words. A node is only the hash of its path: the
//! words themselves are compared once a path has been followed to its end.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use crisol_core::Stop;
use crisol_messages::Result;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::first_words::{FirstWords, Scratch};
use super::mention::{Mention, Text};
use super::name::Name;
use super::word::{Gap, Word};
use crate::index::ManyLines;

/// For a longer list, asking the index about each name takes longer than reading the text.
const INDEXED_NAMES_MAX: usize = 50_000;
const EXTRA_WORDS_MAX: usize = 2;
/// Further given names come after at most this many words.
const WORDS_BEFORE_EXTRA_MAX: usize = 3;
const NO_ENDING: u32 = u32::MAX;

pub(super) struct List {
    pub(super) typed: Vec<String>,
    /// Each is taken apart again when it is first needed. Most names of a long list never are.
    names: Vec<OnceLock<Box<Name>>>,
    first_words: FirstWords,
    /// By path, the last of the endings that it has.
    nodes: FxHashMap<u64, u32>,
    endings: Vec<Ending>,
    /// `None` for a long list.
    pub(super) needs: Option<ManyLines>,
}

struct Ending {
    name: u32,
    first: u32,
    previous: u32,
}

pub(super) struct Hit {
    pub(super) name: usize,
    /// In the original text.
    pub(super) place: Range<usize>,
    pub(super) is_variant: bool,
}

fn child(path: u64, word: &[u8]) -> u64 {
    FxBuildHasher.hash_one((path, word))
}

impl List {
    pub(super) fn new(typed: Vec<String>) -> Self {
        let mut list = Self {
            names: typed.iter().map(|_| OnceLock::new()).collect(),
            typed: Vec::new(),
            first_words: FirstWords::new(),
            nodes: FxHashMap::default(),
            endings: Vec::new(),
            needs: None,
        };
        let mut needs = (typed.len() <= INDEXED_NAMES_MAX).then(ManyLines::default);
        for (number, name) in (0..).zip(typed.iter().map(|typed| Name::new(typed))) {
            for first in name.first_words() {
                list.add(&name, number, first);
            }
            if let Some(needs) = needs.as_mut().filter(|_| !name.words.is_empty()) {
                needs.add(name.needs());
            }
        }
        Self { typed, needs, ..list }
    }

    fn add(&mut self, name: &Name, number: u32, first: usize) {
        // A text may run letters and digits together, or part a number at its thousands.
        let mut joined = Vec::new();
        for word in name.words_from(first).map(|word| &word.letters) {
            let is_number = word[0].is_ascii_digit();
            if joined.last().is_some_and(|last: &u8| last.is_ascii_digit() == is_number) {
                break;
            }
            if is_number {
                self.first_words.add(&[&joined, &word[..(word.len() - 1) % 3 + 1]].concat());
            }
            joined.extend(word);
            self.first_words.add(&joined);
        }
        let mut path = 0;
        for word in name.words_from(first) {
            path = child(path, &word.letters);
            self.nodes.entry(path).or_insert(NO_ENDING);
        }
        let previous = self.nodes.insert(path, self.endings.len() as u32).unwrap_or(NO_ENDING);
        self.endings.push(Ending { name: number, first: first as u32, previous });
    }

    /// Visits every mention in a text.
    pub(super) fn each_hit(
        &self,
        text: Text,
        scratch: &mut Scratch,
        stop: &Stop,
        visit: &mut dyn FnMut(Hit),
    ) -> Result<()> {
        let mut walk = Walk { list: self, text, words: Vec::new(), extra: Vec::new(), visit };
        for &start in self.first_words.find(text.bytes(), scratch) {
            stop.check()?;
            walk.enter(0, Word::at(text.bytes(), start as usize));
        }
        Ok(())
    }
}

/// Follows the paths that start at a word of a text.
struct Walk<'a> {
    list: &'a List,
    text: Text<'a>,
    words: Vec<Word<'a>>,
    extra: Vec<Word<'a>>,
    visit: &'a mut dyn FnMut(Hit),
}

impl<'a> Walk<'a> {
    /// The limit on a name's length bounds the recursion.
    fn enter(&mut self, parent: u64, word: Word<'a>) {
        let path = child(parent, &word.letters);
        let Some(&ending) = self.list.nodes.get(&path) else { return };
        let end = word.place.end;
        self.words.push(word);
        self.judge_from(ending);
        self.go_on(path, end);
        self.words.pop();
    }

    fn go_on(&mut self, path: u64, end: usize) {
        let Some(next) = Word::after(self.text.bytes(), end) else { return };
        let may_be_middle_name = self.words.len() <= WORDS_BEFORE_EXTRA_MAX
            && self.extra.len() < EXTRA_WORDS_MAX
            && next.gap <= Gap::Comma
            && next.gap != Gap::Dot
            && !next.is_number()
            && self.text.is_capitalised(&next);
        if may_be_middle_name {
            // An initial's dot is its own.
            let has_dot = (next.letters.len() == 1 || next.is_abbreviated)
                && self.text.bytes().get(next.place.end) == Some(&b'.');
            self.extra.push(next.clone());
            self.go_on(path, next.place.end + usize::from(has_dot));
            self.extra.pop();
        }
        self.enter(path, next);
    }

    fn judge_from(&mut self, mut ending: u32) {
        let Self { list, text, words, extra, visit } = self;
        while let Some(&Ending { name, first, previous }) = list.endings.get(ending as usize) {
            let number = name as usize;
            let name = list.names[number].get_or_init(|| Name::new(&list.typed[number]).into());
            let mention = Mention { text: *text, name, first: first as usize, words, extra };
            if let Some(verdict) = mention.judge() {
                let place = text.folded.original(verdict.place);
                visit(Hit { name: number, place, is_variant: verdict.is_variant });
            }
            ending = previous;
        }
    }
}
