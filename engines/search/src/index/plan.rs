//! What a text must hold for a pattern to match it.
//!
//! A wrong rule here loses documents without a trace, so every rule only ever weakens: it may
//! forget something that the pattern requires, and never adds what it does not. The property test
//! in `tests.rs` holds the result against a plain scan.

use std::collections::BTreeSet;

use regex_syntax::hir::{Hir, HirKind, Look, Repetition};

use super::grams::{self, DIGIT_RUNS, GAP, GRAM_SYMBOLS, Symbols, join_gaps, symbol};
use crate::pattern::{can_cross_lines, characters_of};

/// Each alternative costs look-ups in every segment, and many of them rule little out.
const ALTERNATIVES_MAX: usize = 16;
const CLASS_CHARACTERS_MAX: usize = 256;
/// More than `\d` has.
const DIGITS_MAX: usize = 1024;
/// Enough copies of a repeated part to make a gram.
const COPIES_MAX: u32 = GRAM_SYMBOLS as u32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Need<T> {
    Leaf(T),
    /// With no parts, it holds for everything.
    All(Vec<Need<T>>),
    OneOf(Vec<Need<T>>),
}

/// Strings of at least a gram, all to be found in one line.
pub(crate) type LineNeed = Need<Vec<u8>>;

impl LineNeed {
    /// That a line has a [folded](crisol_text::folded) text. A sign at either end of it is also met
    /// by that end of the line.
    pub(crate) fn of_folded(text: &[u8]) -> Self {
        Self::of_symbols(Symbols::default().of(text).to_vec())
    }

    fn of_symbols(mut symbols: Vec<u8>) -> Self {
        join_gaps(&mut symbols);
        if let Some(word) = symbols.as_array().and_then(grams::short_word) {
            return Self::Leaf(word.to_vec());
        }
        if symbols.len() >= GRAM_SYMBOLS { Self::Leaf(symbols) } else { Self::All(Vec::new()) }
    }

    /// How many its weakest alternative needs. The more, the less is left to verify.
    pub(crate) fn grams(&self) -> usize {
        self.least(&|text| (text.len() + 1).saturating_sub(GRAM_SYMBOLS))
    }
}

pub(crate) struct Requirement {
    /// Each leaf is for some line of the document.
    pub(super) need: Need<LineNeed>,
    pub(super) is_within_lines: bool,
}

impl Requirement {
    pub(crate) fn of(hir: &Hir) -> Self {
        Self { need: Chain::of(hir).into_document_need(), is_within_lines: !can_cross_lines(hir) }
    }

    pub(crate) fn grams(&self) -> usize {
        self.need.least(&LineNeed::grams)
    }
}

impl<T> Need<T> {
    fn least(&self, of_leaf: &impl Fn(&T) -> usize) -> usize {
        match self {
            Self::Leaf(leaf) => of_leaf(leaf),
            Self::All(parts) => parts.iter().map(|part| part.least(of_leaf)).sum(),
            Self::OneOf(parts) => parts.iter().map(|part| part.least(of_leaf)).min().unwrap_or(0),
        }
    }

    pub(crate) fn is_nothing(&self) -> bool {
        matches!(self, Self::All(parts) if parts.is_empty())
    }

    pub(crate) fn all(mut parts: Vec<Self>) -> Self {
        parts.retain(|part| !part.is_nothing());
        // Plain strings first: they are the cheapest, and may leave nothing to look up.
        parts.sort_by_key(|part| !matches!(part, Self::Leaf(_)));
        if parts.len() == 1 { parts.remove(0) } else { Self::All(parts) }
    }

    pub(crate) fn one_of(mut parts: Vec<Self>) -> Self {
        if parts.iter().any(Self::is_nothing) {
            return Self::All(Vec::new());
        }
        if parts.len() == 1 { parts.remove(0) } else { Self::OneOf(parts) }
    }
}

type Strings = BTreeSet<Vec<u8>>;

fn only_empty() -> Strings {
    Strings::from([Vec::new()])
}

/// Reads a pattern from left to right. At every point, any match of what has been read ends with
/// one of `tails`, meets `line` in its last line, and meets `document`.
struct Chain {
    tails: Strings,
    line: Vec<LineNeed>,
    document: Vec<Need<LineNeed>>,
}

impl Chain {
    fn of(hir: &Hir) -> Self {
        let mut chain = Self { tails: only_empty(), line: Vec::new(), document: Vec::new() };
        chain.read(hir);
        chain
    }

    fn read(&mut self, hir: &Hir) {
        match hir.kind() {
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.read(part)),
            HirKind::Capture(capture) => self.read(&capture.sub),
            HirKind::Literal(literal) => {
                for character in String::from_utf8_lossy(&literal.0).chars() {
                    match character {
                        '\n' => self.end_line(),
                        other => self.extend(&Strings::from([Vec::from_iter(symbol(other))])),
                    }
                }
            }
            _ => match strings(hir) {
                Some(strings) => self.extend(&strings),
                None => self.read_open(hir),
            },
        }
    }

    /// Reads a part that matches too many strings to list.
    fn read_open(&mut self, hir: &Hir) {
        let crosses_lines = can_cross_lines(hir);
        if let HirKind::Repetition(Repetition { min, sub, .. }) = hir.kind() {
            // Its first copies are surely there. How many more follow is forgotten below.
            (0..COPIES_MAX.min(*min)).for_each(|_| self.read(sub));
            if *min as usize >= *DIGIT_RUNS.start() && is_digit(sub) {
                self.line.push(Need::Leaf(grams::digit_run(*min as usize).to_vec()));
            }
        }
        if crosses_lines {
            self.end_line()
        } else {
            self.forget_tails()
        }
        if let HirKind::Alternation(branches) = hir.kind() {
            let branches = branches.iter().map(Self::of);
            if crosses_lines {
                self.document.push(Need::one_of(branches.map(Self::into_document_need).collect()));
            } else {
                self.line
                    .push(Need::one_of(branches.map(|mut branch| branch.take_line()).collect()));
            }
        }
    }

    fn extend(&mut self, next: &Strings) {
        if next.len() > 1 {
            self.shorten_tails();
        }
        self.tails = product(&self.tails, next).unwrap_or_else(|| next.clone());
        // Tails that have come to end alike go on as one.
        if self.tails.len() > 1 && self.short_tails().len() == 1 {
            self.shorten_tails();
        }
    }

    /// As much of each tail as the next gram can reach back to.
    fn short_tails(&self) -> Strings {
        self.tails
            .iter()
            .map(|tail| tail[tail.len().saturating_sub(GRAM_SYMBOLS - 1)..].to_vec())
            .collect()
    }

    /// Notes the tails as needed, and keeps only their ends.
    fn shorten_tails(&mut self) {
        let short = self.short_tails();
        let tails = std::mem::replace(&mut self.tails, short);
        self.line.push(Need::one_of(tails.into_iter().map(Need::of_symbols).collect()));
    }

    fn forget_tails(&mut self) {
        self.shorten_tails();
        self.tails = only_empty();
    }

    fn take_line(&mut self) -> LineNeed {
        self.forget_tails();
        Need::all(std::mem::take(&mut self.line))
    }

    /// What follows may be in another line, and so in another block.
    fn end_line(&mut self) {
        let line = self.take_line();
        self.document.extend((!line.is_nothing()).then_some(Need::Leaf(line)));
    }

    fn into_document_need(mut self) -> Need<LineNeed> {
        self.end_line();
        Need::all(self.document)
    }
}

/// Whether a part is one character, whose symbol counts in a run of digits.
fn is_digit(hir: &Hir) -> bool {
    let HirKind::Class(class) = hir.kind() else { return false };
    characters_of(class, DIGITS_MAX)
        .is_some_and(|all| all.into_iter().all(|it| symbol(it).is_some_and(grams::may_be_digit)))
}

/// Whether an assertion holds only beside a gap: an end of a line, or a character that is in no word.
/// Gaps in a row count as one, so one more at that place leaves the folded text as it is. An ASCII
/// boundary also holds beside `ñ`.
fn is_beside_gap(look: Look) -> bool {
    use Look::*;
    matches!(look, Start | End | StartLF | EndLF | StartCRLF | EndCRLF | WordUnicode)
        || matches!(look, WordStartUnicode | WordEndUnicode)
        || matches!(look, WordStartHalfUnicode | WordEndHalfUnicode)
}

/// Every folded string that a part can match, if they are few and none has a line end.
fn strings(hir: &Hir) -> Option<Strings> {
    let fold = |character: char| (character != '\n').then(|| Vec::from_iter(symbol(character)));
    let strings: Strings = match hir.kind() {
        HirKind::Look(look) if is_beside_gap(*look) => Strings::from([vec![GAP]]),
        // An assertion only removes matches.
        HirKind::Empty | HirKind::Look(_) => only_empty(),
        HirKind::Literal(literal) => {
            let symbols: Option<Vec<_>> =
                String::from_utf8_lossy(&literal.0).chars().map(fold).collect();
            Strings::from([symbols?.concat()])
        }
        HirKind::Class(class) => characters_of(class, CLASS_CHARACTERS_MAX)?
            .into_iter()
            .map(fold)
            .collect::<Option<_>>()?,
        HirKind::Capture(capture) => strings(&capture.sub)?,
        HirKind::Concat(parts) => {
            parts.iter().try_fold(only_empty(), |so_far, part| product(&so_far, &strings(part)?))?
        }
        HirKind::Alternation(branches) => branches
            .iter()
            .map(strings)
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect(),
        HirKind::Repetition(repetition) => repeated(repetition)?,
    };
    (1..=ALTERNATIVES_MAX).contains(&strings.len()).then_some(strings)
}

fn repeated(repetition: &Repetition) -> Option<Strings> {
    let once = strings(&repetition.sub)?;
    if once == only_empty() {
        return Some(once);
    }
    let max = repetition.max.filter(|&max| max <= COPIES_MAX)?;
    let (mut all, mut copies) = (Strings::new(), only_empty());
    for count in 0..max {
        if count >= repetition.min {
            all.extend(copies.iter().cloned());
        }
        copies = product(&copies, &once)?;
    }
    all.extend(copies);
    Some(all)
}

fn product(left: &Strings, right: &Strings) -> Option<Strings> {
    let joined =
        left.iter().flat_map(|left| right.iter().map(move |right| [&left[..], right].concat()));
    (left.len() * right.len() <= ALTERNATIVES_MAX).then(|| joined.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pattern::Pattern;
    use crate::request::MatchOptions;

    fn show<T>(need: &Need<T>, leaf: &impl Fn(&T) -> String) -> String {
        let join = |parts: &[Need<T>], with| {
            parts.iter().map(|part| show(part, leaf)).collect::<Vec<_>>().join(with)
        };
        match need {
            Need::Leaf(inner) => leaf(inner),
            Need::All(parts) => join(parts, "&"),
            Need::OneOf(parts) => format!("({})", join(parts, "|")),
        }
    }

    /// Soundness is the property test's job. These check that the index is put to use.
    #[test]
    fn common_patterns_require_their_words() {
        let plain = MatchOptions::default();
        let loosest =
            MatchOptions { ignore_case: true, ignore_accents: true, word_regexp: true, ..plain };
        for (pattern, options, expected) in [
            ("Real Decreto.* indult.*", plain, "[real decreto& indult]"),
            ("ENERGÍA eólica", loosest, "[ energia eolica ]"),
            ("IVA|ERE", loosest, r"[(\xfeere|\xfeiva)]"),
            (r"\bmar\b", plain, r"[\xfemar]"),
            (r"\d{12}", plain, r"[\xff\x00\x00\x0c]"),
            ("Ceuta|Melilla", plain, "[(ceuta|melilla)]"),
            (r"Real\s+Decreto\nTercero", plain, "[real]&[decreto]&[tercero]"),
            ("solar(es)? de ", plain, "[solar& de &(lar de|lares de)]"),
            (r"\d{1,3},\d\d euros", plain, "[ euros]"),
            ("Ceuta|.", plain, ""),
        ] {
            let need = Requirement::of(Pattern::new(pattern, options, false).unwrap().hir()).need;
            let line = |line: &LineNeed| {
                format!("[{}]", show(line, &|text| text.escape_ascii().to_string()))
            };
            assert_eq!(show(&need, &line), expected, "{pattern}");
        }
    }
}
