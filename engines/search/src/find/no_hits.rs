//! The round that says what might help when nothing was found.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};

use crisol_core::Context;
use crisol_gazettes::document::Field;
use crisol_messages::work::Outcome;
use crisol_messages::{Result, Value, Warning};
use crisol_survey::{Finder, Found, RowLayout, Sink, Table};
use fixedbitset::FixedBitSet;

use super::condition::Condition;
use super::hint::{self, Hint};
use super::hits::HitFinder;
use super::job::Job;
use super::spelling;

/// A longer query gets no hints about its words.
const TERMS_MAX: usize = 16;
/// About so much of a dataset's text is read for the spellings that are near each word.
const SPELLING_BYTES: usize = 16 << 20;
const SPELLING_BYTES_PER_TABLE_MIN: usize = 128 << 10;
const SPELLINGS_MAX: usize = 3;
const WITH_IMAGES: &str = "with_images";

pub(super) struct HintFinder {
    /// It gives the answer its columns and keys.
    hits: HitFinder,
    probes: Vec<Probe>,
    spelling_bytes: usize,
}

/// A question of whether any document meets a condition.
struct Probe {
    subject: Subject,
    condition: Condition,
    /// Set once a task of this node has found one, so that the others need not look.
    is_met: AtomicBool,
}

#[derive(Clone, Copy)]
enum Subject {
    Term(usize),
    /// The query without one of its clauses.
    WithoutClause(usize),
}

impl HintFinder {
    pub(super) fn new(hits: HitFinder, context: &Context) -> Self {
        let query = &hits.job.query;
        let terms = query
            .wanted
            .iter()
            .chain(&query.words_of_phrases)
            .map(|&term| (Subject::Term(term), Condition::Term(term)));
        let without = |left_out: usize| {
            let others = query.clauses.iter().enumerate().filter(|(place, _)| *place != left_out);
            let others = others.map(|(_, clause)| clause.condition.clone());
            (Subject::WithoutClause(left_out), Condition::All(others.collect()))
        };
        let clauses = (0..query.clauses.len()).filter(|_| query.clauses.len() > 1).map(without);
        let is_short = query.terms.len().max(query.clauses.len()) <= TERMS_MAX;
        let probes = (is_short.then(|| terms.chain(clauses)).into_iter().flatten())
            .map(|(subject, condition)| Probe {
                subject,
                condition,
                is_met: AtomicBool::new(false),
            })
            .collect();
        let tables = context.datasets.iter().map(|it| it.segments().len()).sum::<usize>().max(1);
        let spelling_bytes = (SPELLING_BYTES / tables).max(SPELLING_BYTES_PER_TABLE_MIN);
        Self { hits, probes, spelling_bytes }
    }

    fn job(&self) -> &Job {
        &self.hits.job
    }

    fn run_probes(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        self.job().task(table, rows, false).run(sink, |matcher, sink| {
            for (number, probe) in self.probes.iter().enumerate() {
                let mut left = rows.ones();
                while !probe.is_met.load(Ordering::Relaxed)
                    && let Some(row) = left.next()
                {
                    probe.is_met.fetch_or(matcher.meets(row, &probe.condition)?, Ordering::Relaxed);
                }
                // Also if another task found it, since that task's partial may be lost.
                if probe.is_met.load(Ordering::Relaxed) {
                    sink.note(number.into(), 1)?;
                }
            }
            Ok(())
        })
    }

    /// Only the spellings of a word that no task finds are used, and every task has noted those.
    fn note_spellings(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        let Job { find, query } = self.job();
        for probe in self.probes.iter().filter(|probe| !probe.is_met.load(Ordering::Relaxed)) {
            let Subject::Term(term) = probe.subject else { continue };
            let word = query.terms[term].phrase.as_word();
            if let Some(word) = word.filter(|word| spelling::may_be_misspelt(word)) {
                let note = |sink: &mut Sink, written: &str, slips: usize| {
                    sink.note(vec![term.to_string(), slips.to_string(), written.into()].into(), 1)
                };
                let uses_index = !find.no_index;
                spelling::each_near(
                    word,
                    (table, rows),
                    uses_index,
                    self.spelling_bytes,
                    sink,
                    note,
                )?;
            }
        }
        Ok(())
    }

    fn hints(&self, notes: &HashMap<Value, u64>) -> Vec<Hint> {
        let query = &self.job().query;
        let (mut hints, mut too_strict) = (Vec::from_iter(self.hits.lowercase_or()), Vec::new());
        for (number, probe) in self.probes.iter().enumerate() {
            match (probe.subject, notes.contains_key(&number.into())) {
                (Subject::Term(term), false) => hints.push(self.absent(term, notes)),
                (Subject::WithoutClause(clause), true) => {
                    let span = query.clauses[clause].span.clone();
                    too_strict
                        .push((query.text[span.clone()].to_owned(), Some(query.with(span, ""))));
                }
                _ => {}
            }
        }
        if !too_strict.is_empty() {
            let clauses = Vec::from_iter(too_strict.iter().map(|(clause, _)| clause.as_str()));
            let message = format!("there are hits if you leave out `{}`", clauses.join("` or `"));
            hints.push(Hint {
                warning: Warning::new("hint_leave_out", message),
                advice: too_strict,
            });
        }
        if let Some(count) = notes.get(&WITH_IMAGES.into()).filter(|&&count| count > 0) {
            let message = format!(
                "{count} of the documents searched are partly images, whose words cannot be found; \
                 `crisol report faults` lists them"
            );
            hints.push(Hint::new(Warning::new("hint_images", message), count, None));
        }
        hints
    }

    fn absent(&self, term: usize, notes: &HashMap<Value, u64>) -> Hint {
        let query = &self.job().query;
        let typed = &query.typed[term];
        let mut message = format!("no document that was searched has `{typed}`");
        if let Some(column) = &query.terms[term].column {
            message += &format!(" in its {column}");
        }
        let spellings = near_spellings(term, typed, notes);
        if !spellings.is_empty() {
            message += &format!("; some have `{}`", spellings.join("`, `"));
            let advice =
                spellings.iter().map(|it| (typed.clone(), Some(query.text.replace(typed, it))));
            return Hint {
                warning: Warning::new("hint_near_spelling", message),
                advice: advice.collect(),
            };
        }
        if typed.trim().contains(' ') {
            message += "; without quotes, the words can stand apart";
        }
        Hint::new(Warning::new("hint_word_absent", message), typed, None)
    }
}

/// The nearest ones, commonest first. Each word is given once, as it is mostly written.
fn near_spellings<'a>(term: usize, typed: &str, notes: &'a HashMap<Value, u64>) -> Vec<&'a str> {
    let term = term.to_string();
    let mut near = Vec::new();
    for (key, count) in notes {
        if let Value::List(items) = key
            && let [Some(of), Some(slips), Some(written)] = &items[..]
            && *of == term
            && written != typed
        {
            near.push((slips, Reverse(count), written.as_str()));
        }
    }
    near.sort_unstable();
    let fewest = near.first().map(|(slips, ..)| *slips);
    near.retain(|(slips, ..)| Some(*slips) == fewest);
    let mut seen = HashSet::new();
    let words = near.into_iter().map(|(.., written)| written);
    words.filter(|it| seen.insert(crisol_text::letters::fold(it))).take(SPELLINGS_MAX).collect()
}

impl Finder for HintFinder {
    fn layout(&self) -> RowLayout {
        self.hits.layout()
    }

    fn needs_text(&self) -> bool {
        self.hits.needs_text()
    }

    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        if rows.is_clear() {
            return Ok(());
        }
        if !self.probes.is_empty() {
            self.run_probes(table, rows, sink)?;
            self.note_spellings(table, rows, sink)?;
        }
        if self.needs_text() {
            let has_images = |images: &Value| images.as_integer() > Some(0);
            sink.note(WITH_IMAGES.into(), table.count(rows, Field::Images.name(), has_images)?)?;
        }
        Ok(())
    }

    fn conclude(&self, mut found: Found, context: &Context) -> Result<Outcome> {
        self.hits.add_facts(&mut found, context)?;
        hint::add(&mut found.answer, self.hints(&found.notes.into_pairs().collect()));
        Ok(found.answer.into())
    }
}
