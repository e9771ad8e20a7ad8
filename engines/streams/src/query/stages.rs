//! Cutting a query into what each engine runs, and what runs once their partials are fused.

use crisol_messages::{Error, Result};
use oxrdf::{Literal, NamedNode, Variable};
use spargebra::Query;
use spargebra::algebra::{
    AggregateExpression, AggregateFunction, Expression, Function, GraphPattern, OrderExpression,
};
use spargebra::term::TermPattern;

use super::algebra::{all_expressions, each_expression, each_pattern, hidden, in_scope};
use crate::evaluate::aggregate::{Aggregate, Fold};
use crate::evaluate::functions::{self, CELL, NOW};

/// A pattern, with the variables to take from its solutions.
pub(crate) struct Selection {
    pub(crate) pattern: GraphPattern,
    pub(crate) variables: Vec<Variable>,
}

impl Selection {
    fn new(pattern: GraphPattern) -> Self {
        Self { pattern, variables: Vec::new() }
    }

    /// Where its value will be in a solution.
    pub(crate) fn slot(&mut self, variable: &Variable) -> usize {
        self.variables.iter().position(|known| known == variable).unwrap_or_else(|| {
            self.variables.push(variable.clone());
            self.variables.len() - 1
        })
    }

    fn compute(&mut self, expression: Expression) -> usize {
        if let Expression::Variable(variable) = &expression {
            return self.slot(variable);
        }
        let variable = hidden(self.variables.len());
        let inner = Box::new(std::mem::take(&mut self.pattern));
        self.pattern = GraphPattern::Extend { inner, variable: variable.clone(), expression };
        self.slot(&variable)
    }

    /// `like` gives the base of relative IRIs.
    pub(crate) fn query(&self, like: &Query) -> Query {
        let (inner, variables) = (Box::new(self.pattern.clone()), self.variables.clone());
        let pattern = GraphPattern::Project { inner, variables };
        Query::Select { dataset: None, pattern, base_iri: like.base_iri().cloned() }
    }
}

/// How solutions become an answer's rows.
pub(crate) struct Modifiers {
    pub(crate) variables: Vec<Variable>,
    pub(crate) slots: Vec<usize>,
    /// The slots to order by, each with whether it descends.
    pub(crate) order: Vec<(usize, bool)>,
    pub(crate) is_distinct: bool,
    pub(crate) offset: usize,
    pub(crate) limit: Option<usize>,
}

pub(crate) struct Grouping {
    /// Slots of the engines' solutions.
    pub(crate) keys: Vec<usize>,
    pub(crate) aggregates: Vec<Aggregate>,
    /// `HAVING`, and the expressions on aggregates. [`Self::over`] gives it its groups.
    pub(crate) after: Selection,
}

impl Grouping {
    /// The rest of the query, on groups that are numbered from 0 and read through [`CELL`].
    pub(crate) fn over(&self, groups: usize) -> Selection {
        let mut pattern = self.after.pattern.clone();
        each_pattern(&mut pattern, &mut |pattern| {
            if let GraphPattern::Values { variables, bindings } = pattern
                && *variables == [hidden("group")]
            {
                bindings.extend((0..groups).map(|it| vec![Some(Literal::from(it as i64).into())]));
            }
        });
        Selection { pattern, variables: self.after.variables.clone() }
    }
}

pub(crate) struct Stages {
    pub(crate) engines: Selection,
    pub(crate) grouping: Option<Grouping>,
    /// Of the solutions of the grouping, if there is one.
    pub(crate) modifiers: Modifiers,
    pub(crate) reads_clock: bool,
}

pub(super) fn cut(mut pattern: GraphPattern) -> Result<Stages> {
    let reads_clock = pin_clock(&mut pattern);
    all_expressions(&mut pattern, &mut functions::replace_product);
    let (mut is_distinct, mut offset, mut limit, mut order) = (false, 0, None, Vec::new());
    if let GraphPattern::Slice { inner, start, length } = pattern {
        (pattern, offset, limit) = (*inner, start, length);
    }
    if let GraphPattern::Distinct { inner } | GraphPattern::Reduced { inner } = pattern {
        (pattern, is_distinct) = (*inner, true);
    }
    let mut variables = Vec::from_iter(in_scope(&pattern));
    if let GraphPattern::Project { inner, variables: projected } = pattern {
        (pattern, variables) = (*inner, projected);
    }
    if let GraphPattern::OrderBy { inner, expression } = pattern {
        (pattern, order) = (*inner, expression);
    }

    let mut last = Selection::new(pattern);
    let slots = variables.iter().map(|variable| last.slot(variable)).collect();
    let key = |key| match key {
        OrderExpression::Asc(expression) => (last.compute(expression), false),
        OrderExpression::Desc(expression) => (last.compute(expression), true),
    };
    let order = order.into_iter().map(key).collect();
    let modifiers = Modifiers { variables, slots, order, is_distinct, offset, limit };
    let (mut engines, grouping) = match take_group(&mut last.pattern) {
        None => (last, None),
        Some((inner, keys, aggregates)) => {
            let mut engines = Selection::new(inner);
            let keys = keys.iter().map(|key| engines.slot(key)).collect();
            let aggregates = aggregates.into_iter().map(|it| aggregate(it, &mut engines));
            let aggregates = aggregates.collect::<Result<_>>()?;
            (engines, Some(Grouping { keys, aggregates, after: last }))
        }
    };
    each_pattern(&mut engines.pattern, &mut prepare);
    Ok(Stages { engines, grouping, modifiers, reads_clock })
}

/// Makes `NOW()` the window's end, so that a window gives the same whenever it runs. True if there is one.
fn pin_clock(pattern: &mut GraphPattern) -> bool {
    let mut is_found = false;
    all_expressions(pattern, &mut |expression| {
        if let Expression::FunctionCall(function @ Function::Now, _) = expression {
            (*function, is_found) = (Function::Custom(NamedNode::new_unchecked(NOW)), true);
        }
    });
    is_found
}

type Group = (GraphPattern, Vec<Variable>, Vec<AggregateExpression>);

/// Takes out the query's own `GROUP BY`, unless what follows it needs the triples.
fn take_group(pattern: &mut GraphPattern) -> Option<Group> {
    match pattern {
        GraphPattern::Group { inner, variables, aggregates } => {
            let (names, aggregates): (Vec<_>, _) = std::mem::take(aggregates).into_iter().unzip();
            let (inner, keys) = (std::mem::take(&mut **inner), std::mem::take(variables));
            *pattern = GraphPattern::Values { variables: vec![hidden("group")], bindings: vec![] };
            for (column, variable) in keys.iter().cloned().chain(names).enumerate() {
                let place = vec![hidden("group").into(), Literal::from(column as i64).into()];
                let expression = Expression::FunctionCall(
                    Function::Custom(NamedNode::new_unchecked(CELL)),
                    place,
                );
                let inner = Box::new(std::mem::take(pattern));
                *pattern = GraphPattern::Extend { inner, variable, expression };
            }
            Some((inner, keys, aggregates))
        }
        GraphPattern::Join { left, right } if matches!(**right, GraphPattern::Values { .. }) => {
            take_group(left)
        }
        GraphPattern::Filter { inner, expr: expression }
        | GraphPattern::Extend { inner, expression, .. } => {
            let mut needs_triples = false;
            each_expression(expression, &mut |it| {
                needs_triples |= matches!(it, Expression::Exists(_))
            });
            if needs_triples { None } else { take_group(inner) }
        }
        _ => None,
    }
}

fn aggregate(aggregate: AggregateExpression, engines: &mut Selection) -> Result<Aggregate> {
    Ok(match aggregate {
        AggregateExpression::CountSolutions { distinct } => {
            let mut variables = in_scope(&engines.pattern);
            variables.retain(|_| distinct);
            let slots = variables.iter().map(|variable| engines.slot(variable)).collect();
            Aggregate { fold: Fold::Solutions, slots, is_distinct: distinct }
        }
        AggregateExpression::FunctionCall { name, expr, distinct } => {
            let fold = Fold::of(&name).ok_or_else(|| {
                Error::bad_request(format!("{name} is not an aggregate of SPARQL 1.1"))
            })?;
            Aggregate { fold, slots: vec![engines.compute(expr)], is_distinct: distinct }
        }
    })
}

/// A blank node becomes a variable, so that it can be the key. A subquery's aggregates become our
/// own, whose results do not depend on the order of solutions.
fn prepare(pattern: &mut GraphPattern) {
    let name = |term: &mut TermPattern| {
        if let TermPattern::BlankNode(node) = term {
            *term = hidden(format_args!("blank-{}", node.as_str())).into();
        }
    };
    match pattern {
        GraphPattern::Bgp { patterns } => {
            patterns.iter_mut().flat_map(|it| [&mut it.subject, &mut it.object]).for_each(name);
        }
        GraphPattern::Path { subject, object, .. } => [subject, object].into_iter().for_each(name),
        GraphPattern::Group { inner, aggregates, .. } => {
            for (result, aggregate) in aggregates {
                prepare_aggregate(aggregate, result, inner);
            }
        }
        _ => {}
    }
}

fn prepare_aggregate(
    aggregate: &mut AggregateExpression,
    result: &Variable,
    input: &mut GraphPattern,
) {
    match aggregate {
        // Oxigraph would tell solutions apart by what their blank nodes and paths matched.
        AggregateExpression::CountSolutions { distinct: true } => {
            let variables = Vec::from_iter(in_scope(input));
            *input = GraphPattern::Project { inner: Box::new(std::mem::take(input)), variables };
        }
        AggregateExpression::CountSolutions { .. } => {}
        // A count leaves errors out. Oxigraph's does so only for an unbound variable.
        AggregateExpression::FunctionCall { name: AggregateFunction::Count, expr, .. }
            if !matches!(expr, Expression::Variable(_)) =>
        {
            let variable = hidden(format_args!("counted-{}", result.as_str()));
            let expression = std::mem::replace(expr, variable.clone().into());
            let inner = Box::new(std::mem::take(input));
            *input = GraphPattern::Extend { inner, variable, expression };
        }
        AggregateExpression::FunctionCall { name, .. } => functions::make_orderless(name),
    }
}
