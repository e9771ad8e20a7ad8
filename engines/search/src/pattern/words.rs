//! The runs of letters and digits that every match of a pattern has.
//!
//! They let a file be passed over before its text is made. Making the text changes the spaces and signs
//! between words, but such a run of the text is also a run of the file's characters.

use crisol_text::letters::COMBINING_ACCENTS;
use regex_automata::meta::Regex;
use regex_syntax::hir::{Hir, HirKind};

use super::tree::{characters_of, positions};

/// A shorter run is in nearly every file.
const RUN_BYTES_MIN: usize = 3;
const CLASS_CHARACTERS_MAX: usize = 256;
/// These searches cannot be stopped, so only a small pattern has them.
const POSITIONS_MAX: usize = 256;

pub(crate) enum RequiredWords {
    Run(Regex),
    All(Vec<Self>),
    OneOf(Vec<Self>),
}

impl RequiredWords {
    /// Of patterns that must all match. `None` if they rule nothing out.
    pub(crate) fn of<'a>(patterns: impl Iterator<Item = &'a Hir>) -> Option<Self> {
        let small = patterns.filter(|hir| positions(hir) <= POSITIONS_MAX);
        Self::all(small.filter_map(Self::of_part).collect())
    }

    pub(crate) fn are_in(&self, characters: &str) -> bool {
        match self {
            Self::Run(run) => run.is_match(characters),
            Self::All(parts) => parts.iter().all(|part| part.are_in(characters)),
            Self::OneOf(parts) => parts.iter().any(|part| part.are_in(characters)),
        }
    }

    fn all(parts: Vec<Self>) -> Option<Self> {
        (!parts.is_empty()).then_some(Self::All(parts))
    }

    fn of_run(run: &Hir) -> Option<Self> {
        (run.properties().minimum_len()? >= RUN_BYTES_MIN)
            .then(|| Regex::builder().build_from_hir(run).ok().map(Self::Run))?
    }

    fn of_part(hir: &Hir) -> Option<Self> {
        match hir.kind() {
            _ if is_run(hir) => Self::of_run(hir),
            HirKind::Alternation(branches) => {
                branches.iter().map(Self::of_part).collect::<Option<_>>().map(Self::OneOf)
            }
            HirKind::Capture(group) => Self::of_part(&group.sub),
            HirKind::Repetition(repeated) if repeated.min > 0 => Self::of_part(&repeated.sub),
            HirKind::Concat(_) | HirKind::Literal(_) => {
                let parts = in_sequence(hir);
                let runs = parts.split(|part| !is_run(part)).map(|run| Hir::concat(run.to_vec()));
                let nested = parts.iter().filter(|it| !is_run(it) && !it.kind().subs().is_empty());
                let runs = runs.filter_map(|run| Self::of_run(&run));
                Self::all(runs.chain(nested.filter_map(Self::of_part)).collect())
            }
            _ => None,
        }
    }
}

/// With a part for each character of a literal.
fn in_sequence(hir: &Hir) -> Vec<Hir> {
    match hir.kind() {
        HirKind::Concat(parts) => parts.iter().flat_map(in_sequence).collect(),
        HirKind::Literal(literal) => {
            let alone = |character: char| Hir::literal(character.to_string().into_bytes());
            String::from_utf8_lossy(&literal.0).chars().map(alone).collect()
        }
        _ => vec![hir.clone()],
    }
}

/// Whether it matches only letters and digits, whatever stands around them.
fn is_run(hir: &Hir) -> bool {
    let belongs =
        |it: char| it.is_alphabetic() || it.is_ascii_digit() || COMBINING_ACCENTS.contains(&it);
    match hir.kind() {
        HirKind::Look(_) => false,
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).chars().all(belongs),
        HirKind::Class(class) => characters_of(class, CLASS_CHARACTERS_MAX)
            .is_some_and(|all| all.into_iter().all(belongs)),
        other => other.subs().iter().all(is_run),
    }
}
