//! Which engine needs which triples.
//!
//! One variable that every solution binds is the *key*, and each engine owns the solutions whose
//! key hashes to it. A pattern that holds the key sends a triple only to the owner of that term;
//! any other sends it to all.
//!
//! That is sound where, by induction over the algebra, an engine finds exactly the true solutions
//! among those whose key is its own or unbound. Joins, unions, filters, `DISTINCT` and groups by the
//! key preserve this. The right side of `OPTIONAL`, `MINUS` or `EXISTS` does only if the left side
//! always binds the key, since a solution without it could depend on a foreign one. Everywhere else
//! the patterns are copied to all, and so give every engine the same, true solutions. An engine may
//! also find wrong solutions with a foreign key, and drops them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crisol_messages::{Error, Result};
use oxrdf::{NamedNode, Variable};
use spargebra::algebra::{
    AggregateExpression, AggregateFunction, Expression, Function, GraphPattern,
    PropertyPathExpression as Path,
};
use spargebra::term::{NamedNodePattern, TermPattern};

use super::algebra::{always_bound, each_expression, parts};
use crate::term::encode;
use crate::window::Window;

/// The triples of a stream that one pattern can use.
#[derive(Clone, Debug)]
pub(crate) struct Need {
    pub(crate) stream: usize,
    /// What the subject, predicate and object must be.
    pub(crate) terms: [Option<String>; 3],
    /// Where the key is, or why the triples go to every engine.
    pub(crate) key_place: Result<usize, &'static str>,
    pub(crate) pattern: String,
}

impl Need {
    fn covers(&self, other: &Self) -> bool {
        let mut terms = self.terms.iter().zip(&other.terms);
        self.stream == other.stream && terms.all(|(own, other)| own.is_none() || own == other)
    }
}

pub(crate) struct Split {
    /// Or why the query runs on one engine.
    pub(crate) key: Result<Variable, String>,
    pub(crate) needs: Vec<Need>,
    /// A pattern that only the static data can match.
    pub(crate) static_pattern: Option<String>,
}

/// `graphs` are the names under which the query may read the static data.
pub(super) fn split(
    pattern: &mut GraphPattern,
    windows: &[Window],
    graphs: &[NamedNode],
) -> Result<Split> {
    let candidates = always_bound(pattern);
    let mut survey = |key: Option<Variable>| {
        let mut survey = Survey {
            windows,
            graphs,
            key,
            needs: Vec::new(),
            static_pattern: None,
            obstacle: None,
            error: None,
        };
        survey.pattern(pattern, Place::default());
        survey
    };
    let Survey { needs, static_pattern, obstacle, error, .. } = survey(None);
    error.map_or(Ok(()), Err)?;
    if needs.is_empty() {
        return Err(Error::bad_request("no pattern of the query reads a window")
            .hint("put the stream's patterns in WINDOW NAME { … }; the others read --static"));
    }
    if let Some(why) = obstacle {
        return Ok(Split { key: Err(why.to_owned()), needs, static_pattern });
    }
    let splits = candidates.into_iter().map(|key| survey(Some(key)));
    let why = match splits.min_by_key(|it| Reverse(it.merit())) {
        Some(best)
            if best.merit().0 > 0
                && let Some(key) = best.key.clone() =>
        {
            return Ok(Split { key: Ok(key), needs: best.needs, static_pattern });
        }
        Some(best) => {
            let copied = best.needs.iter().find_map(|it| Some((&it.pattern, it.key_place.err()?)));
            let cause = copied.map(|(pattern, why)| format!(", as for {pattern} ({why})"));
            format!(
                "with any key, every engine would need every triple{}",
                cause.unwrap_or_default()
            )
        }
        None => "no variable is bound in every solution, so none can be the key".to_owned(),
    };
    Ok(Split { key: Err(why), needs, static_pattern })
}

struct Survey<'a> {
    windows: &'a [Window],
    graphs: &'a [NamedNode],
    key: Option<Variable>,
    needs: Vec<Need>,
    static_pattern: Option<String>,
    /// What makes any split unsafe.
    obstacle: Option<&'static str>,
    error: Option<Error>,
}

#[derive(Clone, Copy, Default)]
struct Place<'a> {
    graph: Option<&'a NamedNodePattern>,
    /// Why the key cannot route the patterns here.
    adrift: Option<&'static str>,
    is_optional_or_negated: bool,
}

impl Place<'_> {
    fn adrift_unless(self, is_anchored: bool, why: &'static str) -> Self {
        Self { adrift: self.adrift.or((!is_anchored).then_some(why)), ..self }
    }
}

impl Survey<'_> {
    /// The patterns whose triples are really divided, and those of them with the key as subject,
    /// which tends to have the most values.
    fn merit(&self) -> (usize, usize) {
        let is_copied = |need: &&Need| {
            self.needs.iter().any(|other| other.key_place.is_err() && other.covers(need))
        };
        let divided = Vec::from_iter(self.needs.iter().filter(|need| !is_copied(need)));
        (divided.len(), divided.iter().filter(|need| need.key_place == Ok(0)).count())
    }

    fn pattern(&mut self, pattern: &mut GraphPattern, mut place: Place) {
        let key = self.key.clone();
        let has_key =
            |variables: &[Variable]| key.as_ref().is_some_and(|it| variables.contains(it));
        match pattern {
            GraphPattern::Bgp { patterns } => {
                for triple in patterns {
                    let terms = [&triple.subject, &triple.predicate.clone().into(), &triple.object];
                    self.need(terms.map(Some), place, &triple.to_string());
                }
            }
            GraphPattern::Path { subject, path, object } => {
                let text = format!("{subject} {path} {object}");
                self.path(path, [Some(subject), Some(object)], place, &text);
            }
            GraphPattern::Graph { name, inner } => {
                self.check_graph(name, place);
                return self.pattern(inner, Place { graph: Some(name), ..place });
            }
            GraphPattern::Project { variables, .. } => {
                place =
                    place.adrift_unless(has_key(variables), "its subquery does not give the key");
            }
            GraphPattern::Group { variables, aggregates, .. } => {
                place = place
                    .adrift_unless(has_key(variables), "its subquery is not grouped by the key");
                if aggregates.iter().any(|(_, aggregate)| depends_on_order(aggregate)) {
                    self.obstacle = Some(
                        "SAMPLE or GROUP_CONCAT in a subquery depends on the order of solutions",
                    );
                }
            }
            GraphPattern::Slice { .. } => {
                self.obstacle =
                    Some("LIMIT or OFFSET in a subquery chooses among all its solutions");
            }
            GraphPattern::Service { .. } => {
                self.error = Some(
                    Error::bad_request("a continuous query cannot call a SERVICE")
                        .hint("save what it would give, and pass that to --static"),
                );
            }
            _ => {}
        }
        let is_symmetric =
            matches!(pattern, GraphPattern::Join { .. } | GraphPattern::Union { .. });
        let is_lateral = matches!(pattern, GraphPattern::Lateral { .. });
        let (mut inputs, expressions) = parts(pattern);
        let Some((left, right)) = inputs.split_first_mut() else { return };
        let has_dependants = !is_symmetric && right.len() + expressions.len() > 0;
        let is_anchored = !has_dependants
            || (!is_lateral && key.is_some_and(|key| always_bound(left).contains(&key)));
        let dependent = place.adrift_unless(
            is_anchored,
            "it is optional or negated, for solutions that may lack the key",
        );
        let is_optional_or_negated = place.is_optional_or_negated || !is_symmetric;
        let dependent = Place { is_optional_or_negated, ..dependent };
        self.pattern(left, place);
        right.iter_mut().for_each(|right| self.pattern(right, dependent));
        for expression in expressions {
            each_expression(expression, &mut |expression| match expression {
                Expression::Exists(inner) => self.pattern(inner, dependent),
                Expression::FunctionCall(
                    Function::Rand | Function::Uuid | Function::StrUuid | Function::BNode,
                    _,
                ) => self.obstacle = Some("RAND, UUID and BNODE would differ between engines"),
                _ => {}
            });
        }
    }

    fn path(&mut self, path: &Path, ends: [Option<&TermPattern>; 2], place: Place, text: &str) {
        let [from, to] = ends;
        let anywhere = place
            .adrift_unless(false, "a property path of several steps can pass through any node");
        match path {
            Path::NamedNode(predicate) => {
                self.need([from, Some(&predicate.clone().into()), to], place, text);
            }
            Path::NegatedPropertySet(_) => self.need([from, None, to], place, text),
            Path::Reverse(inner) => self.path(inner, [to, from], place, text),
            Path::Alternative(a, b) => {
                [a, b].iter().for_each(|it| self.path(it, ends, place, text))
            }
            Path::Sequence(a, b) => {
                [a, b].iter().for_each(|it| self.path(it, [None; 2], anywhere, text));
            }
            Path::OneOrMore(inner) => self.path(inner, [None; 2], anywhere, text),
            // A path of no steps matches every node of the graph, whatever triple it is in.
            Path::ZeroOrMore(_) | Path::ZeroOrOne(_) => self.need([None; 3], anywhere, text),
        }
    }

    fn need(&mut self, terms: [Option<&TermPattern>; 3], place: Place, text: &str) {
        let is_key = |term: &Option<&TermPattern>| matches!(term, Some(TermPattern::Variable(it)) if Some(it) == self.key.as_ref());
        let key_place = match place.adrift {
            Some(why) => Err(why),
            None if let Some(key_place) = terms.iter().position(is_key) => Ok(key_place),
            None if place.is_optional_or_negated => {
                Err("it is optional or negated, and lacks the key")
            }
            None => Err("it lacks the key"),
        };
        let terms = terms.map(|term| match term? {
            TermPattern::NamedNode(node) => Some(encode(node.clone())),
            TermPattern::Literal(literal) => Some(encode(literal.clone())),
            TermPattern::BlankNode(_) | TermPattern::Variable(_) => None,
        });
        let is_read = |window: &&Window| match (place.graph, &window.name) {
            (Some(NamedNodePattern::NamedNode(graph)), Some(name)) => graph == name,
            (graph, name) => graph.is_some() == name.is_some(),
        };
        if !self.windows.iter().any(|window| is_read(&window)) {
            self.static_pattern.get_or_insert_with(|| text.to_owned());
        }
        for stream in BTreeSet::from_iter(self.windows.iter().filter(is_read).map(|it| it.stream)) {
            self.needs.push(Need {
                stream,
                terms: terms.clone(),
                key_place,
                pattern: text.to_owned(),
            });
        }
    }

    fn check_graph(&mut self, name: &NamedNodePattern, place: Place) {
        let mut names = self.windows.iter().filter_map(|it| it.name.as_ref()).chain(self.graphs);
        let is_known = match name {
            NamedNodePattern::NamedNode(name) => names.any(|known| known == name),
            NamedNodePattern::Variable(_) => names.next().is_some(),
        };
        if place.graph.is_some() {
            self.error =
                Some(Error::bad_request(format!("GRAPH or WINDOW {name} is inside another")).hint(
                    "a window is the union of its events' graphs: put its patterns directly in it",
                ));
        } else if !is_known {
            self.error = Some(
                Error::bad_request(format!("the query reads {name}, and names no such window"))
                    .hint("declare it with FROM NAMED WINDOW, or FROM NAMED STREAM"),
            );
        }
    }
}

fn depends_on_order(aggregate: &AggregateExpression) -> bool {
    matches!(
        aggregate,
        AggregateExpression::FunctionCall {
            name: AggregateFunction::Sample | AggregateFunction::GroupConcat { .. },
            ..
        }
    )
}
