//! Questions about a pattern's tree, and rewrites of it.

use crisol_messages::schedule::Profile;
use regex_syntax::hir::{Capture, Class, Hir, HirKind, Look};

pub(crate) fn can_cross_lines(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.contains(&b'\n'),
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().any(|r| (r.start()..=r.end()).contains(&'\n'))
        }
        HirKind::Class(Class::Bytes(class)) => {
            class.iter().any(|r| (r.start()..=r.end()).contains(&b'\n'))
        }
        other => other.subs().iter().any(can_cross_lines),
    }
}

/// The members of a class, unless they are more than `count_max`, or bytes that are no characters.
pub(crate) fn characters_of(class: &Class, count_max: usize) -> Option<Vec<char>> {
    let class = match class {
        Class::Unicode(class) => class.clone(),
        Class::Bytes(class) => class.to_unicode_class()?,
    };
    let is_small = class.iter().map(|range| range.len()).sum::<usize>() <= count_max;
    is_small.then(|| class.iter().flat_map(|range| range.start()..=range.end()).collect())
}

/// How many places of the pattern a search can be at for one byte of the text, at most.
pub(super) fn positions(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repetition) => {
            let copies = repetition.max.unwrap_or(repetition.min).max(1);
            positions(&repetition.sub).saturating_mul(copies as usize)
        }
        other => other.subs().iter().map(positions).fold(0, usize::saturating_add).max(1),
    }
}

pub(super) fn count_parts(hir: &Hir, profile: &mut Profile) {
    match hir.kind() {
        HirKind::Literal(literal) => profile.count("literal_bytes", literal.0.len()),
        HirKind::Class(_) => profile.count("classes", 1),
        HirKind::Repetition(_) => profile.count("repetitions", 1),
        HirKind::Alternation(subs) => profile.count("alternatives", subs.len()),
        _ => {}
    }
    hir.kind().subs().iter().for_each(|sub| count_parts(sub, profile));
}

/// The same tree with each leaf replaced.
pub(super) fn map_leaves(hir: &Hir, replace: &impl Fn(&Hir) -> Hir) -> Hir {
    let each = |subs: &[Hir]| subs.iter().map(|sub| map_leaves(sub, replace)).collect();
    match hir.kind() {
        HirKind::Repetition(repetition) => {
            Hir::repetition(repetition.with(map_leaves(&repetition.sub, replace)))
        }
        HirKind::Capture(Capture { index, name, sub }) => Hir::capture(Capture {
            index: *index,
            name: name.clone(),
            sub: Box::new(map_leaves(sub, replace)),
        }),
        HirKind::Concat(subs) => Hir::concat(each(subs)),
        HirKind::Alternation(subs) => Hir::alternation(each(subs)),
        _ => replace(hir),
    }
}

/// Replaces each Unicode word boundary with an ASCII test that holds wherever it does.
///
/// A character that is not a word character is not an ASCII one either, so "no word character on
/// this side" carries over. "A word character on this side" does not, and is dropped.
pub(super) fn with_ascii_boundaries(hir: &Hir) -> Hir {
    let none_before = || Hir::look(Look::WordStartHalfAscii);
    let none_after = || Hir::look(Look::WordEndHalfAscii);
    map_leaves(hir, &|leaf| match leaf.kind() {
        HirKind::Look(Look::WordStartUnicode | Look::WordStartHalfUnicode) => none_before(),
        HirKind::Look(Look::WordEndUnicode | Look::WordEndHalfUnicode) => none_after(),
        HirKind::Look(Look::WordUnicode) => Hir::alternation(vec![none_before(), none_after()]),
        HirKind::Look(Look::WordUnicodeNegate) => Hir::empty(),
        _ => leaf.clone(),
    })
}
