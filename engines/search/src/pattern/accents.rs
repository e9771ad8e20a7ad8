//! `--ignore-accents`. The pattern is widened and the text is left alone, so that matches and
//! their context come out as published.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crisol_text::letters::{COMBINING_ACCENTS, without_accent};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

use super::tree::map_leaves;

/// For each letter that takes accents, itself and its accented forms.
static FAMILIES: LazyLock<BTreeMap<char, ClassUnicode>> = LazyLock::new(|| {
    let latin_greek_cyrillic = ('À'..='\u{4ff}').chain('\u{1e00}'..='\u{1fff}');
    let mut families = BTreeMap::<char, Vec<ClassUnicodeRange>>::new();
    let only = |letter| ClassUnicodeRange::new(letter, letter);
    families.extend(('A'..='Z').chain('a'..='z').map(|base| (base, vec![only(base)])));
    for letter in latin_greek_cyrillic.filter(|&letter| without_accent(letter) != letter) {
        let base = without_accent(letter);
        families.entry(base).or_insert_with(|| vec![only(base)]).push(only(letter));
    }
    families.into_iter().map(|(base, letters)| (base, ClassUnicode::new(letters))).collect()
});

pub(super) fn ignore(hir: &Hir) -> Hir {
    map_leaves(hir, &|leaf| match leaf.kind() {
        HirKind::Literal(literal) => {
            let text = String::from_utf8_lossy(&literal.0);
            Hir::concat(
                text.chars().filter(|c| !COMBINING_ACCENTS.contains(c)).map(widen_letter).collect(),
            )
        }
        HirKind::Class(Class::Unicode(class)) => widen_class(class),
        _ => leaf.clone(),
    })
}

fn widen_letter(letter: char) -> Hir {
    match FAMILIES.get(&without_accent(letter)) {
        Some(family) => with_combining_accents(family.clone()),
        None => Hir::literal(letter.to_string().into_bytes()),
    }
}

fn widen_class(class: &ClassUnicode) -> Hir {
    // A class that reaches the last character was written as `[^…]`: widen what it leaves out.
    if class.ranges().last().is_some_and(|range| range.end() == char::MAX) {
        let mut left_out = class.clone();
        left_out.negate();
        let mut kept = with_families(&left_out).unwrap_or(left_out);
        kept.negate();
        return Hir::class(Class::Unicode(kept));
    }
    with_families(class)
        .map_or_else(|| Hir::class(Class::Unicode(class.clone())), with_combining_accents)
}

/// The class with the whole family of each letter in it, if it has any.
fn with_families(class: &ClassUnicode) -> Option<ClassUnicode> {
    let ranges = class.ranges();
    let overlaps = |letters: &ClassUnicodeRange| {
        let next = ranges.get(ranges.partition_point(|range| range.end() < letters.start()));
        next.is_some_and(|range| range.start() <= letters.end())
    };
    let families = FAMILIES.values().filter(|family| family.iter().any(overlaps));
    let added: Vec<ClassUnicodeRange> = families.flat_map(ClassUnicode::iter).copied().collect();
    (!added.is_empty()).then(|| ClassUnicode::new(added.into_iter().chain(ranges.iter().copied())))
}

fn with_combining_accents(letters: ClassUnicode) -> Hir {
    let accents = ClassUnicode::new([ClassUnicodeRange::new(
        *COMBINING_ACCENTS.start(),
        *COMBINING_ACCENTS.end(),
    )]);
    let sub = Box::new(Hir::class(Class::Unicode(accents)));
    Hir::concat(vec![
        Hir::class(Class::Unicode(letters)),
        Hir::repetition(Repetition { min: 0, max: None, greedy: true, sub }),
    ])
}
