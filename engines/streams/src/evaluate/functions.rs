//! What Crisol adds to Oxigraph's evaluator. No query can spell these names: they are no IRIs.

use oxrdf::vocab::xsd;
use oxrdf::{Literal, NamedNode, Term};
use spareval::{AggregateFunctionAccumulator, QueryEvaluator};
use spargebra::algebra::{AggregateFunction, Expression, Function};

use super::aggregate::{Fold, Partial};
use super::product;
use crate::term;
use crate::window::instant;

pub(crate) const NOW: &str = "window end";
/// Takes the numbers of a group and of a column.
pub(crate) const CELL: &str = "group cell";
const PRODUCT: &str = "cut product";
const QUOTIENT: &str = "cut quotient";
const ORDERLESS: [(&str, Fold); 4] = [
    ("orderless sum", Fold::Sum),
    ("orderless mean", Fold::Mean),
    ("orderless least", Fold::Least),
    ("orderless greatest", Fold::Greatest),
];

pub(crate) fn make_orderless(function: &mut AggregateFunction) {
    let fold = Fold::of(function);
    if let Some((name, _)) = ORDERLESS.into_iter().find(|(_, known)| Some(known) == fold.as_ref()) {
        *function = AggregateFunction::Custom(NamedNode::new_unchecked(name));
    }
}

/// Has [`product`] work out a `*` or a `/`. Oxigraph is quicker, so it goes first where the
/// operands cost nothing to read twice.
pub(crate) fn replace_product(expression: &mut Expression) {
    let (name, operands) = match expression {
        Expression::Multiply(a, b) => (PRODUCT, vec![(**a).clone(), (**b).clone()]),
        Expression::Divide(a, b) => (QUOTIENT, vec![(**a).clone(), (**b).clone()]),
        _ => return,
    };
    let are_plain =
        operands.iter().all(|it| matches!(it, Expression::Variable(_) | Expression::Literal(_)));
    let call = Expression::FunctionCall(Function::Custom(NamedNode::new_unchecked(name)), operands);
    *expression =
        if are_plain { Expression::Coalesce(vec![expression.clone(), call]) } else { call };
}

pub(super) fn evaluator(window_end: i64) -> QueryEvaluator {
    let now = move |_: &[Term]| {
        Some(Literal::new_typed_literal(instant(window_end).to_string(), xsd::DATE_TIME).into())
    };
    let evaluator = QueryEvaluator::new()
        .with_custom_function(NamedNode::new_unchecked(NOW), now)
        .with_custom_function(NamedNode::new_unchecked(PRODUCT), product::multiply)
        .with_custom_function(NamedNode::new_unchecked(QUOTIENT), product::divide);
    ORDERLESS.into_iter().fold(evaluator, |evaluator, (name, fold)| {
        evaluator.with_custom_aggregate_function(NamedNode::new_unchecked(name), move || {
            Box::new(Accumulator { partial: fold.start(), fold: fold.clone() })
        })
    })
}

pub(super) fn with_groups(
    evaluator: QueryEvaluator,
    groups: Vec<Vec<Option<Term>>>,
) -> QueryEvaluator {
    evaluator.with_custom_function(NamedNode::new_unchecked(CELL), move |place| {
        let [Term::Literal(group), Term::Literal(column)] = place else { return None };
        let [group, column] = [group, column].map(|number| number.value().parse::<usize>().ok());
        groups.get(group?)?.get(column?)?.clone()
    })
}

struct Accumulator {
    fold: Fold,
    partial: Partial,
}

impl AggregateFunctionAccumulator for Accumulator {
    fn accumulate(&mut self, element: Term) {
        self.fold.add(&mut self.partial, Some(&term::encode(element)));
    }

    fn finish(&mut self) -> Option<Term> {
        self.fold.finish(std::mem::replace(&mut self.partial, self.fold.start())).map(Into::into)
    }
}
