//! Running a query on windows: on each engine, and then once on their fused partials.

pub(crate) mod aggregate;
mod construct;
mod dataset;
pub(crate) mod functions;
pub(crate) mod graph;
mod product;
mod rank;
mod solutions;
mod sum;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use crisol_core::Stop;
use crisol_messages::{Error, ErrorCode, Result};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use self::aggregate::{Aggregate, Partial};
use self::dataset::{Dataset, Vocabulary};
use self::graph::Graph;
use self::solutions::Solutions;
use crate::query::stages::Grouping;
use crate::query::{Operator, Program};
use crate::route::Part;
use crate::term::{self, Terms};
use crate::window::Window;

/// Rows or groups, in all the windows of a job. A job that has more is run a window at a time.
const ROWS_MAX: usize = 2_000_000;

/// Groups of a part that are in the same windows.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Stretch {
    pub(crate) pane: i64,
    pub(crate) stream: usize,
    /// It came too late for the windows that end by then.
    pub(crate) missed: i64,
    pub(crate) groups: Range<u32>,
}

impl Stretch {
    pub(crate) fn is_in(&self, window: &Window, span: &Range<i64>) -> bool {
        self.stream == window.stream && span.contains(&self.pane) && span.end > self.missed
    }
}

/// One engine's triples.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(crate) engine: u32,
    pub(crate) parts: Vec<Arc<Part>>,
    /// Each with the place of its part, in the order of their panes.
    pub(crate) stretches: Arc<Vec<(usize, Stretch)>>,
}

/// What some engines found in one window: groups if the query has them, and else solutions.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Found {
    solutions: Solutions,
    groups: BTreeMap<Terms, Vec<Partial>>,
}

impl Found {
    pub(crate) fn len(&self) -> usize {
        self.solutions.len() + self.groups.len()
    }

    pub(crate) fn fuse(&mut self, other: Self, program: &Program) {
        self.solutions.fuse(other.solutions, &program.stages.modifiers);
        let aggregates = program.stages.grouping.as_ref().map_or(&[][..], |it| &it.aggregates);
        for (key, partials) in other.groups {
            match self.groups.entry(key) {
                Entry::Vacant(place) => _ = place.insert(partials),
                Entry::Occupied(mut own) => {
                    for ((own, other), aggregate) in
                        own.get_mut().iter_mut().zip(partials).zip(aggregates)
                    {
                        aggregate.fold.fuse(own, other);
                    }
                }
            }
        }
    }
}

pub(crate) fn check_rows(count: usize) -> Result<()> {
    if count <= ROWS_MAX {
        return Ok(());
    }
    Err(Error::new(ErrorCode::TooLarge, format!("the window gives over {ROWS_MAX} rows or groups"))
        .hint("check that the query's patterns share variables, or give it a LIMIT or a shorter range"))
}

/// For each of the evaluations at `ends`.
pub(crate) fn scan(
    program: &Program,
    work: &Work,
    engines: u32,
    ends: &[i64],
    stop: &Stop,
) -> Result<Vec<Found>> {
    let mut vocabulary = Vocabulary::new(&program.background);
    let numbers: Vec<Vec<u32>> = work
        .parts
        .iter()
        .map(|part| part.terms().map(|term| vocabulary.add(term)).collect())
        .collect();
    let content = |window: &Window, end: i64| {
        let span = window.closed_at(end);
        let first = work.stretches.partition_point(|(_, it)| it.pane < span.start);
        let stretches = work.stretches[first..].iter().take_while(|(_, it)| it.pane < span.end);
        let mut triples = Vec::new();
        for (part, stretch) in stretches.filter(|(_, it)| it.is_in(window, &span)) {
            let own = work.parts[*part].triples(&stretch.groups);
            triples.extend(own.map(|triple| triple.map(|term| numbers[*part][term as usize])));
        }
        triples
    };
    let (background, mut all, mut rows) = (&program.background, Vec::new(), 0);
    for &end in ends {
        let (mut graphs, mut unnamed) = (Vec::new(), Vec::new());
        for window in &program.schedule.windows {
            match &window.name {
                Some(name) => graphs.push((Some(name), Graph::new(content(window, end)))),
                None => unnamed.extend(content(window, end)),
            }
        }
        unnamed.retain(|triple| background.graph.matching(triple.map(Some)).next().is_none());
        graphs.push((None, Graph::new(unnamed)));
        let mut dataset = Dataset::new(&vocabulary, stop);
        graphs.iter().for_each(|(name, graph)| dataset.add(*name, graph));
        for name in program.background_names.iter().map(Some).chain([None]) {
            dataset.add(name, &background.graph);
        }
        let found = find(program, &dataset, (work.engine, engines), end, rows)?;
        rows += found.len();
        all.push(found);
    }
    Ok(all)
}

fn find(
    program: &Program,
    dataset: &Dataset,
    (engine, engines): (u32, u32),
    end: i64,
    rows_before: usize,
) -> Result<Found> {
    let (modifiers, mut solutions) = (&program.stages.modifiers, Solutions::default());
    let (mut groups, mut key) =
        (FxHashMap::<Vec<Option<u32>>, Vec<Partial>>::default(), Vec::new());
    dataset.solve(&functions::evaluator(end), &program.query, |numbers| {
        let key_term = program.key_slot.filter(|_| engines > 1).and_then(|slot| numbers[slot]);
        if key_term
            .is_some_and(|it| dataset.with_text(it, |key| term::owner(key, engines)) != engine)
        {
            return Ok(());
        }
        match &program.stages.grouping {
            None => solutions.add(modifiers, dataset, numbers),
            Some(Grouping { keys, aggregates, .. }) => {
                key.clear();
                key.extend(keys.iter().map(|&slot| numbers[slot]));
                let partials = match groups.get_mut(&key) {
                    Some(partials) => partials,
                    None => groups
                        .entry(key.clone())
                        .or_insert(aggregates.iter().map(Aggregate::start).collect()),
                };
                for (aggregate, partial) in aggregates.iter().zip(partials) {
                    accumulate(aggregate, partial, dataset, numbers);
                }
            }
        }
        check_rows(rows_before + solutions.len() + groups.len())
    })?;
    solutions.trim(modifiers);
    let texts = |key: Vec<Option<u32>>| key.into_iter().map(|it| dataset.text(it)).collect();
    Ok(Found { solutions, groups: groups.into_iter().map(|(key, it)| (texts(key), it)).collect() })
}

fn accumulate(
    aggregate: &Aggregate,
    partial: &mut Partial,
    dataset: &Dataset,
    numbers: &[Option<u32>],
) {
    let mut arguments = aggregate.slots.iter().map(|&slot| numbers[slot]);
    if let Partial::Distinct(seen) = partial {
        seen.insert(arguments.map(|it| dataset.text(it)).collect());
    } else if let Some(argument) = arguments.next().flatten() {
        dataset.with_text(argument, |text| aggregate.fold.add(partial, Some(text)));
    } else {
        aggregate.fold.add(partial, None);
    }
}

/// The window's rows, in order.
pub(crate) fn finish(program: &Program, end: i64, found: Found) -> Result<Vec<Terms>> {
    let (modifiers, Found { mut solutions, mut groups }) = (&program.stages.modifiers, found);
    if let Some(grouping @ Grouping { keys, aggregates, .. }) = &program.stages.grouping {
        if keys.is_empty() && groups.is_empty() {
            groups.insert(Vec::new(), aggregates.iter().map(Aggregate::start).collect());
        }
        let cells = |(key, partials): (Terms, Vec<Partial>)| {
            let key = key.into_iter().map(|term| term.as_deref().map(term::decode));
            let values = aggregates.iter().zip(partials).map(|(it, partial)| it.finish(partial));
            key.chain(values).map(|term| term.map(Into::into)).collect()
        };
        let query = grouping.over(groups.len()).query(&program.query);
        let evaluator = functions::with_groups(
            functions::evaluator(end),
            groups.into_iter().map(cells).collect(),
        );
        let (vocabulary, stop) = (Vocabulary::new(&program.background), Stop::default());
        let dataset = Dataset::new(&vocabulary, &stop);
        dataset.solve(&evaluator, &query, |numbers| {
            solutions.add(modifiers, &dataset, numbers);
            Ok(())
        })?;
    }
    let rows = solutions.finish(modifiers);
    Ok(match &program.template {
        Some(template) => {
            let window = (program.operator == Operator::Rstream).then_some(end);
            construct::construct(template, &modifiers.variables, &rows, window)
        }
        None => rows,
    })
}
