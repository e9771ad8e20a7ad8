//! Generated queries and streams, against plain Oxigraph on each window's content.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use crisol_core::continuous::{Content, ContinuousQueries, Delivery, RunningQuery};
use crisol_core::{Context, Engine, Stop};
use crisol_messages::streams::{Checkpoint, Definition, Position, WindowResult};
use crisol_messages::work::Outcome;
use crisol_messages::{Answer, Question, Result, Row, Value, codec};
use crisol_store::{SpillFile, Store as DataFolder};
use oxigraph::io::RdfFormat;
use oxigraph::sparql::{QueryResults, SparqlEvaluator};
use oxigraph::store::Store;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::{RdfQueries, WindowsEngine, term};

const PREFIX: &str = "PREFIX : <http://t/>\n";
const BACKGROUND: &str = "@prefix : <http://t/> . :a :p :b . :c :q :a . :b :v 2 .";

/// Runs a job as the actors do. Its work and partials cross a wire.
fn ask(question: Question) -> Result<Answer> {
    let context = Context {
        caller: Default::default(),
        registry: Arc::default(),
        store: Arc::new(DataFolder::new("none".as_ref())),
        datasets: Vec::new(),
        blobs: Arc::new(SpillFile::default()),
        cores: 1,
    };
    let (engine, stop) = (WindowsEngine::default(), Stop::default());
    let plan = engine.plan(&question, &context)?;
    let round = engine.prepare(plan.step, context)?;
    let sent = |payload| codec::decode(&codec::encode(&payload)?);
    let partials = plan.units.into_iter().map(|unit| sent(round.scan(sent(unit.work)?, &stop)?.0));
    match round.finish(partials.collect::<Result<_>>()?, &stop)? {
        Outcome::Answer(answer) => Ok(*answer),
        _ => unreachable!(),
    }
}

/// An event's second, and its triples in Turtle.
type Event = (i64, String);
/// By the second at which each window ends.
type Windows = BTreeMap<i64, Vec<Row>>;

fn message((second, triples): &Event) -> String {
    let time = jiff::Timestamp::from_second(*second).unwrap();
    format!(
        "{PREFIX} :e <http://www.w3.org/ns/prov#generatedAtTime> \"{time}\" . :e {{ {triples} }}"
    )
}

struct Run {
    definition: Definition,
    messages: Vec<String>,
    running: Box<dyn RunningQuery>,
    next: usize,
    windows: Windows,
}

impl Run {
    fn new(query: &str, events: &[Event], engines: u32, lateness_ms: u64) -> Self {
        let (query, background) = (format!("{PREFIX}{query}"), Some(BACKGROUND.to_owned()));
        let definition = Definition {
            query,
            background,
            lateness_ms,
            engines: Some(engines),
            memory_bytes: None,
        };
        let start = Checkpoint { inputs: vec![Position::default()], ..Checkpoint::default() };
        let running = RdfQueries.resume(&definition, start, 1, vec![u64::MAX]).unwrap();
        Self {
            definition,
            messages: events.iter().map(message).collect(),
            running,
            next: 0,
            windows: Windows::new(),
        }
    }

    /// Delivers up to so many messages, of which the last is the end. False once that has been.
    fn step(&mut self, count: usize) -> bool {
        let end = (self.next + count).min(self.messages.len() + 1);
        let delivery = |place: usize| {
            let rdf = self
                .messages
                .get(place)
                .map(|it| Content::Rdf { text: it.as_bytes(), scope: None });
            Delivery {
                sequence: place as u64,
                arrived_ms: 0,
                bytes: 1,
                content: rdf.unwrap_or(Content::End),
            }
        };
        self.running.take(0, &Vec::from_iter((self.next..end).map(delivery)));
        self.next = end;
        let mut emit = |WindowResult { end, answer, .. }: WindowResult| {
            assert_eq!(answer.failure, None);
            let own = |row: &Row| answer.slots[2..].iter().map(|&slot| row[slot].clone()).collect();
            let rows = answer.rows.inline.iter().map(own).collect();
            assert!(self.windows.insert(end.as_second(), rows).is_none(), "{end} came out twice");
            Ok(())
        };
        self.running.settle(&mut ask, &mut emit).unwrap();
        end <= self.messages.len()
    }

    fn move_to_another_node(&mut self) {
        let checkpoint = self.running.checkpoint();
        self.next = checkpoint.inputs[0].resume as usize;
        self.running = RdfQueries.resume(&self.definition, checkpoint, 1, vec![u64::MAX]).unwrap();
    }

    fn finish(&mut self) -> Windows {
        while self.step(5) {}
        self.windows.clone().into_iter().filter(|(_, rows)| !rows.is_empty()).collect()
    }
}

fn oxigraph(sparql: &str, events: &[Event], windows: [(i64, i64); 2]) -> Windows {
    let holds = |(range, step): (i64, i64), end: i64, second: i64| {
        let start = (end - range).div_euclid(step) * step;
        (start..start + range).contains(&second)
    };
    let closes =
        |end: i64| windows.into_iter().filter(move |(range, step)| (end - range) % step == 0);
    let is_busy =
        |&end: &i64| closes(end).any(|window| events.iter().any(|it| holds(window, end, it.0)));
    let (first, last) = ((0..100).find(is_busy).unwrap(), (0..100).rfind(is_busy).unwrap());
    let rows = |end: i64| {
        let (store, mut trig) = (Store::new().unwrap(), BACKGROUND.to_owned());
        for (name, window) in ["w", "u"].into_iter().zip(windows) {
            let inside = events.iter().filter(|event| holds(window, end, event.0));
            inside.for_each(|(_, triples)| write!(trig, ":{name} {{ {triples} }}").unwrap());
            store
                .insert_named_graph(oxrdf::NamedNodeRef::new_unchecked(&format!("http://t/{name}")))
                .unwrap();
        }
        store.load_from_slice(RdfFormat::TriG, &trig).unwrap();
        let query = SparqlEvaluator::new().parse_query(&format!("{PREFIX}{sparql}")).unwrap();
        let QueryResults::Solutions(solutions) = query.on_store(&store).execute().unwrap() else {
            unreachable!()
        };
        let value = |it: &Option<oxrdf::Term>| {
            it.clone().map_or(Value::Null, |it| term::value(&term::encode(it)))
        };
        (end, Vec::from_iter(solutions.map(|it| it.unwrap().values().iter().map(value).collect())))
    };
    (first..=last)
        .filter(|&end| closes(end).count() > 0)
        .map(rows)
        .filter(|it| !it.1.is_empty())
        .collect()
}

fn one_of(texts: &'static [&'static str]) -> impl Strategy<Value = String> + Clone {
    select(texts).prop_map(str::to_owned)
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let node = one_of(&[":a", ":b", ":c", ":d", ":f"]);
    let link = (node.clone(), one_of(&[":p", ":q", ":unused"]), node.clone());
    let measure = (node, one_of(&[":v"]), one_of(&["1", "02", "2", "3", "7", "2.5", "0.5e0"]));
    let triple =
        prop_oneof![2 => link, 1 => measure].prop_map(|(s, p, o)| format!("{s} {p} {o} . "));
    let event = (20..32_i64, prop::collection::vec(triple, 1..7).prop_map(|it| it.concat()));
    prop::collection::vec(event, 1..12)
}

/// `?x`, `?y` and `?z` are nodes, and `?n` and `?m` numbers.
fn pattern() -> impl Strategy<Value = String> {
    let node = one_of(&["?x", "?x", "?x", "?y", "?y", "?z", ":a", "[]"]);
    let path = one_of(&[
        ":p", ":p", ":p", ":p", ":q", ":q", ":q", ":q", "^:q", ":p|^:q", ":p/:q", ":p+", ":q*",
        "!(:p|:v)",
    ]);
    let link = (node.clone(), path, node.clone());
    let measure = (node, one_of(&[":v"]), one_of(&["?n", "?n", "?m", "2"]));
    let triple =
        prop_oneof![2 => link, 1 => measure].prop_map(|(s, p, o)| format!("{s} {p} {o} . "));
    let graph =
        one_of(&["GRAPH :w", "GRAPH :w", "GRAPH :w", "GRAPH :w", "GRAPH :u", "GRAPH ?g", ""]);
    let leaf = (graph, prop::collection::vec(triple, 1..3))
        .prop_map(|(graph, it)| format!("{graph} {{ {} }}", it.concat()));
    leaf.prop_recursive(3, 6, 2, |inner| {
        let forms = one_of(&[
            "{ A } { B }",
            "{ A } OPTIONAL { B }",
            "{ A } OPTIONAL { B FILTER (?x != ?y) }",
            "{ A } UNION { B }",
            "{ A } MINUS { B }",
            "{ A FILTER NOT EXISTS { B } }",
            "{ A FILTER (EXISTS { B } || ?n > 1) }",
            "{ A FILTER (?n < 3 || !BOUND(?n)) }",
            "{ A } VALUES ?x { :a :b UNDEF }",
            "{ A } { SELECT DISTINCT ?x { B } }",
            "{ A } { SELECT (?y AS ?x) { { SELECT ?y { B } } } }",
            "{ A } { SELECT ?x (COUNT(*) AS ?m) { B } GROUP BY ?x }",
            "{ A } { SELECT (SUM(?n) AS ?m) { B } }",
            "{ A } { SELECT ?y { B } ORDER BY ?y LIMIT 2 }",
        ]);
        (forms, inner.clone(), inner).prop_map(|(form, a, b)| {
            let words = form.split(' ').map(|word| match word {
                "A" => a.as_str(),
                "B" => b.as_str(),
                other => other,
            });
            Vec::from_iter(words).join(" ")
        })
    })
}

/// What comes before the pattern, and after. An order that is given is total.
fn modifiers() -> impl Strategy<Value = (&'static str, &'static str)> {
    select(
        &[
            ("SELECT *", ""),
            ("SELECT ?x ?y ?n", ""),
            ("SELECT DISTINCT ?y", ""),
            ("SELECT DISTINCT ?y ?x", "ORDER BY DESC(?y) ?x LIMIT 3 OFFSET 1"),
            ("SELECT ?x (?n * 2 AS ?d)", "ORDER BY DESC(?n + 1) ?x LIMIT 4"),
            (
                "SELECT (COUNT(*) AS ?c) (COUNT(DISTINCT ?y) AS ?d) (SUM(?n) AS ?s) (AVG(?n) AS ?e)",
                "",
            ),
            ("SELECT ?y (COUNT(?n) AS ?c) (MIN(?n) AS ?l) (MAX(?x) AS ?h)", "GROUP BY ?y"),
            ("SELECT ?x (SUM(DISTINCT ?n) AS ?s)", "GROUP BY ?x HAVING (COUNT(*) > 1)"),
            (
                "SELECT ?x (STRLEN(GROUP_CONCAT(STR(?y))) AS ?c)",
                "GROUP BY ?x ORDER BY DESC(COUNT(*)) ?x LIMIT 2",
            ),
            ("SELECT ?x (COUNT(*) AS ?c)", "GROUP BY ?x HAVING (EXISTS { GRAPH :w { ?x :q [] } })"),
        ][..],
    )
}

fn window() -> impl Strategy<Value = (i64, i64)> {
    select(&[(6, 2), (4, 4), (5, 2), (12, 6)][..])
}

pub(crate) fn config(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |it| it.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..Config::default() }
}

fn sorted(mut windows: Windows) -> Windows {
    windows.values_mut().for_each(|rows| rows.sort());
    windows
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn any_number_of_engines_gives_the_rows_of_oxigraph(
        pattern in pattern(),
        (head, tail) in modifiers(),
        events in events(),
        windows in [window(), window()],
    ) {
        let from = |name, (range, step)| format!("FROM NAMED WINDOW :{name} ON :s [RANGE PT{range}S STEP PT{step}S]");
        let (w, u) = (from("w", windows[0]), from("u", windows[1]));
        prop_assume!(pattern.contains("GRAPH"));
        let query = format!("{head} {w} {u} {{ {pattern} }} {tail}").replace("GRAPH", "WINDOW");
        let expected = oxigraph(&format!("{head} {{ {pattern} }} {tail}"), &events, windows);
        let of_one = Run::new(&query, &events, 1, 20_000).finish();
        if tail.contains("ORDER") {
            prop_assert_eq!(&of_one, &expected, "{}", query);
        }
        prop_assert_eq!(sorted(of_one.clone()), sorted(expected), "{}", query);
        for engines in [2, 5, 8] {
            prop_assert_eq!(&Run::new(&query, &events, engines, 20_000).finish(), &of_one, "{}", query);
        }
    }

    #[test]
    fn moving_to_another_node_changes_no_result_and_no_count(
        operator in one_of(&["RSTREAM", "ISTREAM", "DSTREAM"]),
        selection in one_of(&["?x ?y", "(COUNT(*) AS ?c)"]),
        (range, step) in prop_oneof![window(), Just((1, 3)), Just((1, 1))],
        mut events in events(),
        is_in_order: bool,
        lateness_s in 0..4_u64,
        turns in prop::collection::vec((1..4_usize, any::<bool>()), 0..20),
    ) {
        if is_in_order {
            events.sort();
        }
        let query = format!("REGISTER {operator} :o AS SELECT {selection} FROM STREAM :s [RANGE {range}s STEP {step}s] {{ ?x :p ?y }}");
        let [mut calm, mut moved] = [(); 2].map(|()| Run::new(&query, &events, 2, lateness_s * 1000));
        for (count, moves) in turns {
            if moved.next <= events.len() {
                moved.step(count);
            }
            if moves {
                moved.move_to_another_node();
            }
        }
        prop_assert_eq!(moved.finish(), calm.finish());
        prop_assert_eq!(moved.running.checkpoint().counts, calm.running.checkpoint().counts);
    }

    #[test]
    fn wrong_dates_change_nothing_else_and_real_gaps_lose_nothing(
        steps in prop::collection::vec(prop_oneof![4 => 1..4_i64, 1 => 700..90_000_i64], 2..20),
        wrong in prop::collection::btree_map(0..20_usize, (3_000_000..200_000_000_000_i64, 1..3_i64), 0..4),
        per_message in 1..4_usize,
        turns in prop::collection::vec((1..4_usize, any::<bool>()), 0..30),
    ) {
        let query = "SELECT ?y FROM STREAM :s [RANGE 4s STEP 2s] { ?x :r ?y }";
        let mut right = Vec::new();
        let mut mixed = Vec::new();
        let mut second = 0;
        for (place, step) in steps.iter().enumerate() {
            // Three right events follow each run of wrong ones, and the first are never two.
            if let Some(&(date, count)) = wrong.get(&place) {
                let count = if place == 0 { 1 } else { count };
                mixed.extend((0..count).map(|more| (date + more, ":a :r :wrong".to_owned())));
            }
            second += step;
            for _ in 0..if wrong.contains_key(&place) { 3 } else { 1 } {
                second += 1;
                right.push((second, format!(":a :r {second}")));
                mixed.extend(right.last().cloned());
            }
        }
        let expected = Run::new(query, &right, 1, 0).finish();
        prop_assert_eq!(expected.values().flatten().count(), 2 * right.len());

        let mut moved = Run::new(query, &mixed, 3, 0);
        let named = |(place, text): (usize, &String)| text.replace(":e ", &format!(":e{place} "));
        let named = Vec::from_iter(moved.messages.iter().enumerate().map(named));
        moved.messages = named.chunks(per_message).map(|texts| texts.concat()).collect();
        for (count, moves) in turns {
            if moved.next <= moved.messages.len() {
                moved.step(count);
            }
            if moves {
                moved.move_to_another_node();
            }
        }
        prop_assert_eq!(moved.finish(), expected);
        let counts = moved.running.checkpoint().counts;
        let set_aside = (mixed.len() - right.len()) as u64;
        prop_assert_eq!((counts.events, counts.future, counts.late), (mixed.len() as u64, set_aside, 0));
    }

    #[test]
    fn a_sum_of_doubles_is_exact_on_any_number_of_engines(exponents in prop::collection::vec(-30..30_i32, 1..100)) {
        let pair = |(place, exponent)| format!(":n{place} :v 1e{exponent} . :m{place} :v -1e{exponent} . ");
        let events = [(0, exponents.into_iter().enumerate().map(pair).collect::<String>() + ":z :v 1e-5 .")];
        let query = "SELECT (SUM(?n) AS ?s) FROM NAMED STREAM :s [RANGE 1s] { GRAPH :s { ?x :v ?n } }";
        for engines in [1, 5] {
            prop_assert_eq!(&Run::new(query, &events, engines, 0).finish()[&1], &[[Value::from(1e-5)]]);
        }
    }
}
