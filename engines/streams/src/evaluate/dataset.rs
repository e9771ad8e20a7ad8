//! A window's content and the static data, as Oxigraph's evaluator reads them.

use std::cell::RefCell;

use crisol_core::Stop;
use crisol_messages::{Error, Result};
use oxrdf::{BlankNode, Term};
use spareval::{
    ExpressionTerm, InternalQuad, QueryEvaluationError, QueryEvaluator, QueryResults,
    QueryableDataset,
};
use spargebra::Query;

use super::graph::Graph;
use crate::background::Background;
use crate::term::{self, Dictionary};

/// Numbers the terms of the static data first, and then those of a job's triples.
pub(super) struct Vocabulary<'a> {
    background: &'a Dictionary<Box<str>>,
    streamed: Dictionary<&'a str>,
}

impl<'a> Vocabulary<'a> {
    pub(super) fn new(background: &'a Background) -> Self {
        Self { background: &background.terms, streamed: Dictionary::default() }
    }

    pub(super) fn add(&mut self, term: &'a str) -> u32 {
        let known = self.background.get_index_of(term);
        known.unwrap_or_else(|| self.background.len() + self.streamed.insert_full(term).0) as u32
    }

    fn find(&self, term: &str) -> Option<usize> {
        let streamed = || Some(self.background.len() + self.streamed.get_index_of(term)?);
        self.background.get_index_of(term).or_else(streamed)
    }

    fn len(&self) -> usize {
        self.background.len() + self.streamed.len()
    }
}

pub(super) struct Dataset<'a> {
    vocabulary: &'a Vocabulary<'a>,
    /// The terms of the query and of its expressions, numbered after the vocabulary's.
    computed: RefCell<Dictionary<Box<str>>>,
    /// Graphs under one name have no triple in common. The default graph has no name.
    graphs: Vec<(Option<u32>, &'a Graph)>,
    stop: &'a Stop,
}

impl<'a> Dataset<'a> {
    pub(super) fn new(vocabulary: &'a Vocabulary<'a>, stop: &'a Stop) -> Self {
        Self { vocabulary, computed: RefCell::default(), graphs: Vec::new(), stop }
    }

    pub(super) fn add(&mut self, name: Option<&oxrdf::NamedNode>, graph: &'a Graph) {
        self.graphs.push((name.map(|name| self.number(name.clone().into())), graph));
    }

    fn number(&self, term: ExpressionTerm) -> u32 {
        let mut text = String::new();
        term::encode_into(term, &mut text);
        let computed = || {
            self.vocabulary.len() + self.computed.borrow_mut().insert_full(text.as_str().into()).0
        };
        self.vocabulary.find(&text).unwrap_or_else(computed) as u32
    }

    pub(super) fn with_text<T>(&self, number: u32, read: impl FnOnce(&str) -> T) -> T {
        let (Vocabulary { background, streamed }, number) = (self.vocabulary, number as usize);
        match (number.checked_sub(background.len()), number.checked_sub(self.vocabulary.len())) {
            (None, _) => read(&background[number]),
            (Some(place), None) => read(streamed[place]),
            (_, Some(place)) => read(&self.computed.borrow()[place]),
        }
    }

    pub(super) fn text(&self, number: Option<u32>) -> Option<String> {
        number.map(|number| self.with_text(number, str::to_owned))
    }

    /// Visits the solutions of a `SELECT`, as the numbers of their terms.
    pub(super) fn solve(
        &self,
        evaluator: &QueryEvaluator,
        query: &Query,
        mut visit: impl FnMut(&[Option<u32>]) -> Result<()>,
    ) -> Result<()> {
        let QueryResults::Solutions(solutions) =
            evaluator.prepare(query).execute(self).map_err(failure)?
        else {
            return Err(Error::internal("not a SELECT"));
        };
        let mut numbers = Vec::new();
        for solution in solutions {
            self.stop.check()?;
            numbers.clear();
            numbers.extend(solution.map_err(failure)?.values().iter().map(|term| match term {
                Some(Term::BlankNode(node)) => {
                    node.as_ref().unique_id().map(|number| number as u32)
                }
                _ => None,
            }));
            visit(&numbers)?;
        }
        Ok(())
    }
}

fn failure(cause: QueryEvaluationError) -> Error {
    match cause {
        QueryEvaluationError::Dataset(own) => {
            own.downcast().map_or_else(Error::internal, |own| *own)
        }
        other => Error::bad_request(format!("the query cannot run: {other}")),
    }
}

impl<'a, 'b> QueryableDataset<'a> for &'a Dataset<'b> {
    type InternalTerm = u32;
    type Error = Error;

    fn internal_quads_for_pattern(
        &self,
        subject: Option<&u32>,
        predicate: Option<&u32>,
        object: Option<&u32>,
        graph_name: Option<Option<&u32>>,
    ) -> impl Iterator<Item = Result<InternalQuad<u32>>> + use<'a, 'b> {
        let pattern = [subject, predicate, object].map(Option::<&u32>::copied);
        let (wanted, dataset) = (graph_name.map(Option::<&u32>::copied), *self);
        let is_wanted = move |name: &Option<u32>| wanted.map_or(name.is_some(), |it| it == *name);
        dataset.graphs.iter().filter(move |(name, _)| is_wanted(name)).flat_map(
            move |&(graph_name, graph)| {
                graph.matching(pattern).map(move |[subject, predicate, object]| {
                    dataset.stop.check().map(|()| InternalQuad {
                        subject,
                        predicate,
                        object,
                        graph_name,
                    })
                })
            },
        )
    }

    /// An empty window is a graph too.
    fn internal_named_graphs(&self) -> impl Iterator<Item = Result<u32>> + use<'a, 'b> {
        self.graphs.iter().filter_map(|(name, _)| name.map(Ok))
    }

    fn contains_internal_graph_name(&self, name: &u32) -> Result<bool> {
        Ok(self.graphs.iter().any(|(known, _)| *known == Some(*name)))
    }

    fn internalize_term(&self, term: Term) -> Result<u32> {
        Ok(self.number(term.into()))
    }

    fn internalize_expression_term(&self, term: ExpressionTerm) -> Result<u32> {
        Ok(self.number(term))
    }

    /// The evaluator calls this only to hand a solution to [`Dataset::solve`], which wants numbers.
    /// A blank node carries one without allocating.
    fn externalize_term(&self, number: u32) -> Result<Term> {
        Ok(BlankNode::new_from_unique_id(number.into()).into())
    }

    fn externalize_expression_term(&self, number: u32) -> Result<ExpressionTerm> {
        Ok(self.with_text(number, term::decode))
    }
}
