//! The triples of a `CONSTRUCT`.

use oxrdf::{BlankNode, NamedNode, NamedOrBlankNode, Term, Triple, Variable};
use rustc_hash::FxHashMap;
use spargebra::term::{TermPattern, TriplePattern};
use twox_hash::XxHash3_64;

use crate::term::{self, Dictionary, Terms};

/// Each once, as its subject, predicate and object, and then its line of N-Triples.
///
/// Blank nodes are those of one window if its end is given. Otherwise they are named after their
/// solution, so that one that lasts gives the same triples in the next window.
pub(super) fn construct(
    template: &[TriplePattern],
    variables: &[Variable],
    solutions: &[Terms],
    window_end: Option<i64>,
) -> Vec<Terms> {
    let (mut triples, mut blanks) = (Dictionary::default(), Dictionary::default());
    let (mut repeats, shown) = (FxHashMap::<u64, usize>::default(), shown(template, variables));
    for (place, solution) in solutions.iter().enumerate() {
        let mut label = None;
        let mut new_label = || match window_end {
            Some(end) => format!("w{end}_{place}"),
            None => {
                let terms = shown.iter().map(|&slot| solution[slot].as_deref().unwrap_or_default());
                let hash =
                    terms.fold(0, |it, term| XxHash3_64::oneshot_with_seed(it, term.as_bytes()));
                format!("c{hash:x}_{}", repeats.entry(hash).and_modify(|it| *it += 1).or_default())
            }
        };
        let mut term = |pattern: &TermPattern| -> Option<Term> {
            Some(match pattern {
                TermPattern::NamedNode(node) => node.clone().into(),
                TermPattern::Literal(literal) => literal.clone().into(),
                TermPattern::BlankNode(node) => {
                    let blank = blanks.insert_full(node.clone()).0;
                    let label = label.get_or_insert_with(&mut new_label);
                    BlankNode::new_unchecked(format!("{label}_{blank}")).into()
                }
                TermPattern::Variable(variable) => {
                    let slot = variables.iter().position(|known| known == variable)?;
                    term::decode(solution[slot].as_ref()?).into()
                }
            })
        };
        triples.extend(template.iter().filter_map(|pattern| {
            Some(Triple {
                subject: NamedOrBlankNode::try_from(term(&pattern.subject)?).ok()?,
                predicate: NamedNode::try_from(term(&pattern.predicate.clone().into())?).ok()?,
                object: term(&pattern.object)?,
            })
        }));
    }
    let row = |triple: Triple| {
        let line = oxrdf::Literal::from(format!("{triple} ."));
        let terms: [Term; 4] =
            [triple.subject.into(), triple.predicate.into(), triple.object, line.into()];
        terms.map(|it| Some(term::encode(it))).to_vec()
    };
    triples.into_iter().map(row).collect()
}

/// The slots of the variables that the template has.
fn shown(template: &[TriplePattern], variables: &[Variable]) -> Vec<usize> {
    let terms =
        |it: &TriplePattern| [it.subject.clone(), it.predicate.clone().into(), it.object.clone()];
    let terms: Vec<TermPattern> = template.iter().flat_map(terms).collect();
    (0..variables.len()).filter(|&slot| terms.contains(&variables[slot].clone().into())).collect()
}
