//! Walking SPARQL's algebra.

use std::collections::BTreeSet;

use oxrdf::Variable;
use spargebra::algebra::{AggregateExpression, Expression, GraphPattern, OrderExpression};

/// A pattern's inputs, left first, and its expressions.
pub(super) fn parts(pattern: &mut GraphPattern) -> (Vec<&mut GraphPattern>, Vec<&mut Expression>) {
    use GraphPattern::*;
    match pattern {
        Bgp { .. } | Path { .. } | Values { .. } => (vec![], vec![]),
        Join { left, right }
        | Lateral { left, right }
        | Union { left, right }
        | Minus { left, right } => (vec![left, right], vec![]),
        LeftJoin { left, right, expression } => {
            (vec![left, right], expression.iter_mut().collect())
        }
        Filter { inner, expr: expression } | Extend { inner, expression, .. } => {
            (vec![inner], vec![expression])
        }
        OrderBy { inner, expression } => {
            let keys = expression.iter_mut();
            (
                vec![inner],
                keys.map(|(OrderExpression::Asc(it) | OrderExpression::Desc(it))| it).collect(),
            )
        }
        Group { inner, aggregates, .. } => {
            let arguments = aggregates.iter_mut().filter_map(|(_, aggregate)| match aggregate {
                AggregateExpression::CountSolutions { .. } => None,
                AggregateExpression::FunctionCall { expr, .. } => Some(expr),
            });
            (vec![inner], arguments.collect())
        }
        Graph { inner, .. }
        | Project { inner, .. }
        | Distinct { inner }
        | Reduced { inner }
        | Slice { inner, .. }
        | Service { inner, .. } => (vec![inner], vec![]),
    }
}

/// Visits all the operands of an expression and then itself, but not the patterns of an `EXISTS`.
pub(super) fn each_expression(expression: &mut Expression, visit: &mut dyn FnMut(&mut Expression)) {
    use Expression::*;
    let operands: Vec<&mut Expression> = match expression {
        NamedNode(_) | Literal(_) | Variable(_) | Bound(_) | Exists(_) => vec![],
        UnaryPlus(a) | UnaryMinus(a) | Not(a) => vec![a],
        Or(a, b)
        | And(a, b)
        | Equal(a, b)
        | SameTerm(a, b)
        | Greater(a, b)
        | GreaterOrEqual(a, b)
        | Less(a, b)
        | LessOrEqual(a, b)
        | Add(a, b)
        | Subtract(a, b)
        | Multiply(a, b)
        | Divide(a, b) => vec![a, b],
        If(a, b, c) => vec![a, b, c],
        In(a, list) => list.iter_mut().chain([&mut **a]).collect(),
        Coalesce(list) | FunctionCall(_, list) => list.iter_mut().collect(),
    };
    operands.into_iter().for_each(|operand| each_expression(operand, visit));
    visit(expression);
}

/// Visits a pattern and every one below it, in an `EXISTS` too.
pub(super) fn each_pattern(pattern: &mut GraphPattern, visit: &mut dyn FnMut(&mut GraphPattern)) {
    visit(pattern);
    let (inputs, expressions) = parts(pattern);
    inputs.into_iter().for_each(|input| each_pattern(input, visit));
    for expression in expressions {
        each_expression(expression, &mut |expression| {
            if let Expression::Exists(inner) = expression {
                each_pattern(inner, visit);
            }
        });
    }
}

/// Visits every expression in a pattern and below it.
pub(super) fn all_expressions(pattern: &mut GraphPattern, visit: &mut dyn FnMut(&mut Expression)) {
    each_pattern(pattern, &mut |pattern| {
        parts(pattern).1.into_iter().for_each(|expression| each_expression(expression, visit));
    });
}

/// Oxigraph orders a group's triples for each window, in time that grows with their fourth power.
/// So a long group is matched a part at a time, each with the bindings of those before it.
pub(super) fn cut_long_group(pattern: &mut GraphPattern) {
    const TRIPLES_MAX: usize = 24;
    if let GraphPattern::Bgp { patterns } = pattern
        && patterns.len() > TRIPLES_MAX
    {
        let parts =
            patterns.chunks(TRIPLES_MAX).map(|it| GraphPattern::Bgp { patterns: it.into() });
        let chain =
            |left, right| GraphPattern::Lateral { left: Box::new(left), right: Box::new(right) };
        *pattern = parts.reduce(chain).unwrap_or_default();
    }
}

pub(super) fn in_scope(pattern: &GraphPattern) -> BTreeSet<Variable> {
    let mut variables = BTreeSet::new();
    pattern.on_in_scope_variable(|variable| _ = variables.insert(variable.clone()));
    variables
}

/// Variables that every solution binds. It may miss some.
pub(super) fn always_bound(pattern: &GraphPattern) -> BTreeSet<Variable> {
    use GraphPattern::*;
    match pattern {
        Bgp { .. } | Path { .. } => in_scope(pattern),
        Values { .. } | Service { .. } => BTreeSet::new(),
        Join { left, right } => &always_bound(left) | &always_bound(right),
        Union { left, right } => &always_bound(left) & &always_bound(right),
        LeftJoin { left: inner, .. }
        | Minus { left: inner, .. }
        | Lateral { left: inner, .. }
        | Filter { inner, .. }
        | Graph { inner, .. }
        | Extend { inner, .. }
        | OrderBy { inner, .. }
        | Distinct { inner }
        | Reduced { inner }
        | Slice { inner, .. } => always_bound(inner),
        Project { inner, variables } | Group { inner, variables, .. } => {
            always_bound(inner).into_iter().filter(|it| variables.contains(it)).collect()
        }
    }
}

/// No query can spell its name.
pub(super) fn hidden(name: impl std::fmt::Display) -> Variable {
    Variable::new_unchecked(format!("-{name}"))
}
