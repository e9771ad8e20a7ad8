//! The triples of a `CONSTRUCT`.

use oxrdf::{BlankNode, NamedNode, NamedOrBlankNode, Term, Triple, Variable};
use spargebra::term::{TermPattern, TriplePattern};

use crate::term::{self, Dictionary, Terms};

/// Each once, as its subject, predicate and object, and then its line of N-Triples.
pub(super) fn construct(
    template: &[TriplePattern],
    variables: &[Variable],
    solutions: &[Terms],
    window_end: i64,
) -> Vec<Terms> {
    let (mut triples, mut blanks) = (Dictionary::default(), Dictionary::default());
    for (place, solution) in solutions.iter().enumerate() {
        let mut term = |pattern: &TermPattern| -> Option<Term> {
            Some(match pattern {
                TermPattern::NamedNode(node) => node.clone().into(),
                TermPattern::Literal(literal) => literal.clone().into(),
                TermPattern::BlankNode(node) => {
                    let blank = blanks.insert_full(node.clone()).0;
                    BlankNode::new_unchecked(format!("w{window_end}_{place}_{blank}")).into()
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
