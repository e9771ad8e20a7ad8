//! Aggregates that engines compute in part. Each gives the same for any order and any grouping of
//! its solutions: `SAMPLE` is the least value, and `GROUP_CONCAT` joins its values in sorted order.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use spareval::ExpressionTerm;
use spargebra::algebra::AggregateFunction;

use super::rank::Rank;
use super::sum::Sum;
use crate::term::{self, Terms};

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Fold {
    /// `COUNT(*)`.
    Solutions,
    Count,
    Sum,
    Mean,
    Least,
    Greatest,
    Sample,
    Concatenation(String),
}

pub(crate) struct Aggregate {
    pub(crate) fold: Fold,
    /// Of its argument, or of every variable for `COUNT(DISTINCT *)`.
    pub(crate) slots: Vec<usize>,
    pub(crate) is_distinct: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Partial {
    Count(u64),
    Sum(Sum),
    /// The term breaks a tie between equal values.
    Best {
        best: Option<(Rank, String)>,
        has_failed: bool,
    },
    Texts(Terms),
    /// The arguments themselves, to fold once all are known.
    Distinct(BTreeSet<Terms>),
}

impl Aggregate {
    pub(crate) fn start(&self) -> Partial {
        if self.is_distinct { Partial::Distinct(BTreeSet::new()) } else { self.fold.start() }
    }

    pub(crate) fn finish(&self, partial: Partial) -> Option<ExpressionTerm> {
        let Partial::Distinct(arguments) = partial else { return self.fold.finish(partial) };
        let mut folded = self.fold.start();
        for terms in arguments {
            self.fold.add(&mut folded, terms.first().and_then(Option::as_deref));
        }
        self.fold.finish(folded)
    }
}

impl Fold {
    pub(crate) fn of(function: &AggregateFunction) -> Option<Self> {
        Some(match function {
            AggregateFunction::Count => Self::Count,
            AggregateFunction::Sum => Self::Sum,
            AggregateFunction::Avg => Self::Mean,
            AggregateFunction::Min => Self::Least,
            AggregateFunction::Max => Self::Greatest,
            AggregateFunction::Sample => Self::Sample,
            AggregateFunction::GroupConcat { separator } => {
                Self::Concatenation(separator.clone().unwrap_or(" ".to_owned()))
            }
            AggregateFunction::Custom(_) => return None,
        })
    }

    pub(crate) fn start(&self) -> Partial {
        match self {
            Self::Solutions | Self::Count => Partial::Count(0),
            Self::Sum | Self::Mean => Partial::Sum(Sum::default()),
            Self::Least | Self::Greatest | Self::Sample => {
                Partial::Best { best: None, has_failed: false }
            }
            Self::Concatenation(_) => Partial::Texts(Vec::new()),
        }
    }

    /// An unbound argument leaves the aggregate unbound, but for a count or a sample.
    pub(crate) fn add(&self, partial: &mut Partial, term: Option<&str>) {
        match partial {
            Partial::Count(count) => {
                *count += u64::from(term.is_some() || *self == Self::Solutions)
            }
            Partial::Sum(sum) => sum.add(term.map(term::decode)),
            Partial::Best { best, has_failed } => match term {
                Some(text) => self.keep_better(best, Rank::of(term), text),
                None => *has_failed |= *self != Self::Sample,
            },
            Partial::Texts(terms) => terms.push(term.map(str::to_owned)),
            Partial::Distinct(arguments) => _ = arguments.insert(vec![term.map(str::to_owned)]),
        }
    }

    fn keep_better(&self, best: &mut Option<(Rank, String)>, rank: Rank, text: &str) {
        let is_better = |(best_rank, best_text): &(Rank, String)| {
            let order = (&rank, text).cmp(&(best_rank, best_text));
            if *self == Self::Greatest { order.is_gt() } else { order.is_lt() }
        };
        if best.as_ref().is_none_or(is_better) {
            *best = Some((rank, text.to_owned()));
        }
    }

    pub(crate) fn fuse(&self, left: &mut Partial, right: Partial) {
        match (left, right) {
            (Partial::Count(left), Partial::Count(right)) => *left += right,
            (Partial::Sum(left), Partial::Sum(right)) => left.fuse(right),
            (
                Partial::Best { best, has_failed },
                Partial::Best { best: other, has_failed: failed },
            ) => {
                *has_failed |= failed;
                other.into_iter().for_each(|(rank, text)| self.keep_better(best, rank, &text));
            }
            (Partial::Texts(left), Partial::Texts(right)) => left.extend(right),
            (Partial::Distinct(left), Partial::Distinct(right)) => left.extend(right),
            _ => {}
        }
    }

    pub(crate) fn finish(&self, partial: Partial) -> Option<ExpressionTerm> {
        match (self, partial) {
            (_, Partial::Count(count)) => {
                Some(ExpressionTerm::IntegerLiteral((count as i64).into()))
            }
            (Self::Mean, Partial::Sum(sum)) => sum.mean(),
            (_, Partial::Sum(sum)) => sum.total(),
            (_, Partial::Best { best: Some((_, text)), has_failed: false }) => {
                Some(term::decode(&text))
            }
            (Self::Concatenation(separator), Partial::Texts(terms)) => {
                concatenate(terms, separator)
            }
            _ => None,
        }
    }
}

/// As in Oxigraph, it takes only strings, and keeps a language that all of them have.
fn concatenate(terms: Terms, separator: &str) -> Option<ExpressionTerm> {
    let text = |term: Option<String>| match term::decode(&term?) {
        ExpressionTerm::StringLiteral(value) => Some((value, None)),
        ExpressionTerm::LangStringLiteral { value, language } => Some((value, Some(language))),
        _ => None,
    };
    let (mut values, languages): (Vec<_>, BTreeSet<_>) =
        terms.into_iter().map(text).collect::<Option<_>>()?;
    values.sort_unstable();
    let value = values.join(separator);
    Some(match languages.first().filter(|_| languages.len() == 1).cloned().flatten() {
        Some(language) => ExpressionTerm::LangStringLiteral { value, language },
        None => ExpressionTerm::StringLiteral(value),
    })
}
