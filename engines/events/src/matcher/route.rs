//! The rules that one kind of event can match, compiled together.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use crisol_messages::{Error, Result, Value};

use super::view::{Field, View};
use crate::fields::fold;
use crate::rules::{Check, Condition, Detection, LogSource, Place, Renamed, RuleSet, Test};

/// Up to this, a field's literals get the automaton that is fastest to run and slowest to build.
const TABLE_BYTES_MAX: usize = 4 << 10;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    pub(super) has_channel: bool,
    /// Folded. `None` also for a channel or an id that no rule names.
    pub(super) channel: Option<String>,
    pub(super) event_id: Option<i64>,
    pub(super) has_own_id: bool,
}

/// The only event ids that pass a test, if it is such a test.
pub(super) fn event_ids(test: &Test) -> Option<Vec<i64>> {
    test.field
        .as_ref()
        .filter(|name| name.eq_ignore_ascii_case("EventID"))
        .and_then(|_| test.check.event_ids())
}

enum Probe {
    /// It passes if its field's scan has set this mark. `commonness` guesses how often that is.
    Marked {
        field: usize,
        mark: usize,
        commonness: f64,
        test: Arc<Test>,
    },
    Direct {
        field: usize,
        other_field: usize,
        test: Arc<Test>,
    },
}

pub(super) struct RoutedRule {
    pub(super) detection: usize,
    /// It is for this event only if its file is named after the event's file or channel.
    pub(super) needs_its_file: bool,
    /// The fields of each feed.
    pub(super) fed: Vec<Vec<usize>>,
    /// The event id, if the rule tests it and the route has settled that.
    event_id: Option<i64>,
    condition: Condition<Probe>,
}

/// All the literals that are looked for in one field.
struct Scanner {
    automaton: AhoCorasick,
    /// For each literal, where it must stand to set a mark.
    marks: Vec<Vec<(Place, usize)>>,
    /// For keywords, which few events have: whether the whole text can hold any.
    gate: Option<AhoCorasick>,
}

#[derive(Default)]
pub(super) struct Route {
    pub(super) fields: Vec<Field>,
    rules: Vec<RoutedRule>,
    scanners: Vec<Option<Scanner>>,
    /// For each mark, the rules that it makes worth evaluating.
    triggered: Vec<Vec<usize>>,
    trigger_fields: Vec<usize>,
    untriggered: Vec<usize>,
    /// Such events are of some rule's log source, whether or not it can match them.
    pub(super) has_rule: bool,
    /// The rule files for which that holds if they are named after the event's file or channel.
    pub(super) paired_files: BTreeSet<String>,
    /// The detections that ask for a field that such events have nothing like, and that field.
    pub(super) untried: Vec<(usize, &'static str)>,
}

/// What is known of the current event. An entry counts if it holds that event's number.
#[derive(Default)]
pub(super) struct Marks {
    event: u64,
    set: Vec<u64>,
    scanned: Vec<u64>,
    candidates: Vec<usize>,
}

#[derive(Default)]
struct Builder {
    route: Route,
    places: HashMap<(Option<String>, Option<Renamed>), usize>,
    literals: Vec<BTreeMap<String, Vec<(Place, usize)>>>,
}

impl Builder {
    fn field(&mut self, name: Option<&str>, source: Option<&LogSource>) -> usize {
        let renamed = name.zip(source).and_then(|(name, source)| source.renamed(name));
        *self.places.entry((name.map(fold), renamed)).or_insert_with(|| {
            self.route.fields.push(Field::new(name, renamed));
            self.literals.push(BTreeMap::new());
            self.literals.len() - 1
        })
    }

    fn probe(&mut self, test: &Arc<Test>, source: Option<&LogSource>) -> Probe {
        let field = self.field(test.field.as_deref(), source);
        match &test.check {
            Check::Literals(literals) => {
                let mark = self.route.triggered.len();
                self.route.triggered.push(Vec::new());
                for (place, literal) in literals {
                    self.literals[field].entry(literal.clone()).or_default().push((*place, mark));
                }
                let commonness: f64 = literals
                    .iter()
                    .map(|(_, literal)| 0.5_f64.powi(literal.len().min(16) as i32))
                    .sum();
                Probe::Marked { field, mark, commonness, test: test.clone() }
            }
            Check::Field(_, other) => Probe::Direct {
                field,
                other_field: self.field(Some(other), source),
                test: test.clone(),
            },
            _ => Probe::Direct { field, other_field: field, test: test.clone() },
        }
    }

    fn add(&mut self, place: usize, detection: &Detection, kind: &Kind) {
        let channel = kind.channel.as_deref();
        let has_id = |source: &&LogSource| {
            source.event_ids.is_empty()
                || kind.event_id.is_some_and(|id| source.event_ids.contains(&id))
        };
        let mut sources = detection.sources.iter().filter(has_id);
        let (source, needs_its_file) = match &detection.paired_with {
            None if detection.sources.is_empty() => (None, false),
            Some(_) if detection.sources.is_empty() => (None, true),
            // The file's name stands in for a channel that its events lack.
            Some(_) if !kind.has_channel => (sources.next(), true),
            _ => (sources.find(|source| Some(source.channel.as_str()) == channel), false),
        };
        if source.is_none() && !detection.sources.is_empty() {
            return;
        }
        if let Some(field) = source.and_then(|source| source.lacks) {
            return self.route.untried.push((place, field));
        }
        match detection.paired_with.as_ref().filter(|_| needs_its_file) {
            Some(file) => _ = self.route.paired_files.insert(file.clone()),
            None => self.route.has_rule = true,
        }
        let mut left = detection.condition.map(&mut |test| match event_ids(test)
            .filter(|_| !kind.has_own_id)
        {
            Some(ids) => Condition::Is(kind.event_id.is_some_and(|id| {
                ids.contains(&id) && test.check.passes(&id.to_string(), &id.to_string())
            })),
            None => Condition::Test(test.clone()),
        });
        if matches!(left, Condition::Is(false)) {
            return;
        }
        if let Some(test) = source.and_then(|source| source.test.clone()) {
            left = Condition::all(vec![left, Condition::Test(test)]);
        }
        let condition = left.map(&mut |test| Condition::Test(self.probe(test, source)));
        let fed = Vec::from_iter(detection.feeds.iter().map(|feed| {
            Vec::from_iter(
                feed.group_by
                    .iter()
                    .chain(&feed.counted)
                    .map(|name| self.field(Some(name), source)),
            )
        }));
        let cost = |probe: &Probe| {
            if let Probe::Marked { commonness, .. } = probe { Some(*commonness) } else { None }
        };
        let (rule, route) = (self.route.rules.len(), &mut self.route);
        match condition.triggers(&cost) {
            None => route.untriggered.push(rule),
            Some((_, probes)) => {
                for probe in probes {
                    if let &Probe::Marked { field, mark, .. } = probe {
                        route.triggered[mark].push(rule);
                        route.trigger_fields.push(field);
                    }
                }
            }
        }
        let mut tests_id = false;
        detection.condition.each_test(&mut |test| tests_id |= event_ids(test).is_some());
        let event_id = kind.event_id.filter(|_| tests_id && !kind.has_own_id);
        route.rules.push(RoutedRule { detection: place, needs_its_file, fed, event_id, condition });
    }
}

impl Scanner {
    fn new(literals: BTreeMap<String, Vec<(Place, usize)>>, field: &Field) -> Result<Option<Self>> {
        if literals.is_empty() {
            return Ok(None);
        }
        let is_small = literals.keys().map(String::len).sum::<usize>() <= TABLE_BYTES_MAX;
        let kind = if is_small { AhoCorasickKind::DFA } else { AhoCorasickKind::ContiguousNFA };
        let mut builder = AhoCorasick::builder();
        let automaton = builder.kind(Some(kind)).build(literals.keys()).map_err(Error::internal)?;
        // In the text, a tab follows each line end of a value.
        let in_text = literals.keys().map(|literal| literal.replace('\n', "\n\t"));
        let gate =
            field.is_keyword().then(|| builder.match_kind(MatchKind::LeftmostFirst).build(in_text));
        let gate = gate.transpose().map_err(Error::internal)?;
        Ok(Some(Self { automaton, marks: literals.into_values().collect(), gate }))
    }
}

impl Route {
    pub(super) fn new(rules: &RuleSet, kind: &Kind) -> Result<Self> {
        let mut builder = Builder::default();
        rules
            .detections
            .iter()
            .enumerate()
            .for_each(|(place, rule)| builder.add(place, rule, kind));
        let Builder { mut route, literals, .. } = builder;
        let scanners = literals
            .into_iter()
            .zip(&route.fields)
            .map(|(of_field, field)| Scanner::new(of_field, field));
        route.scanners = scanners.collect::<Result<_>>()?;
        route.trigger_fields.sort_unstable();
        route.trigger_fields.dedup();
        Ok(route)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Those that it reads, beside the text.
    pub(super) fn columns(&self) -> impl Iterator<Item = &'static str> {
        self.fields.iter().filter_map(Field::column)
    }

    pub(super) fn each_match(
        &self,
        view: &mut View,
        marks: &mut Marks,
        mut visit: impl FnMut(&RoutedRule, &mut View, &mut Marks),
    ) {
        marks.event += 1;
        marks.set.resize(marks.set.len().max(self.triggered.len()), 0);
        marks.scanned.resize(marks.scanned.len().max(self.fields.len()), 0);
        marks.candidates.clone_from(&self.untriggered);
        self.trigger_fields.iter().for_each(|&field| self.scan(field, view, marks));
        marks.candidates.sort_unstable();
        marks.candidates.dedup();
        // No other field has a mark that triggers, so the list grows no more.
        for place in 0..marks.candidates.len() {
            let rule = &self.rules[marks.candidates[place]];
            if rule.condition.holds(&mut |probe| self.passes(probe, view, marks)) {
                visit(rule, view, marks);
            }
        }
    }

    /// The fields by which a rule has matched the current event, as an object.
    pub(super) fn matched(&self, rule: &RoutedRule, view: &mut View, marks: &mut Marks) -> Value {
        let mut probes = Vec::new();
        rule.condition.reasons(&mut |probe| self.passes(probe, view, marks), &mut probes);
        let mut pairs: Vec<(&str, Cow<str>)> = Vec::new();
        for probe in probes {
            let (fields, test) = match probe {
                Probe::Marked { field, test, .. } => ([*field; 2], test),
                Probe::Direct { field, other_field, test } => ([*field, *other_field], test),
            };
            for field in fields {
                let mut found = view.as_written(field);
                if self.fields[field].is_keyword() {
                    found.retain(|(_, value)| test.check.passes(value, &fold(value)));
                }
                found.retain(|(name, _)| pairs.iter().all(|(known, _)| known != name));
                pairs.extend(found);
            }
        }
        // It has a column of its own, so it is repeated only where nothing else was asked for.
        if let (true, Some(id)) = (pairs.is_empty(), rule.event_id) {
            pairs.push(("EventID", id.to_string().into()));
        }
        Value::object(pairs)
    }

    fn scan(&self, field: usize, view: &mut View, marks: &mut Marks) {
        let is_done = std::mem::replace(&mut marks.scanned[field], marks.event) == marks.event;
        let Some(scanner) = self.scanners[field].as_ref().filter(|_| !is_done) else { return };
        if scanner.gate.as_ref().is_some_and(|gate| gate.find(view.folded_text()).is_none()) {
            return;
        }
        for number in view.values(field) {
            let value = view.value(number).1.as_bytes();
            for found in scanner.automaton.find_overlapping_iter(value) {
                for &(place, mark) in &scanner.marks[found.pattern()] {
                    if marks.set[mark] != marks.event
                        && place.admits(&value[..found.start()], &value[found.end()..])
                    {
                        marks.set[mark] = marks.event;
                        marks.candidates.extend(&self.triggered[mark]);
                    }
                }
            }
        }
    }

    fn passes(&self, probe: &Probe, view: &mut View, marks: &mut Marks) -> bool {
        let (mut values, others, check) = match probe {
            &Probe::Marked { field, mark, .. } => {
                self.scan(field, view, marks);
                return marks.set[mark] == marks.event;
            }
            Probe::Direct { field, other_field, test } => {
                (view.values(*field), view.values(*other_field), &test.check)
            }
        };
        (values.is_empty() && matches!(check, Check::Blank))
            || values.any(|number| match (view.value(number), check) {
                ((_, folded), Check::Field(place, _)) => {
                    others.clone().any(|it| place.has(folded, view.value(it).1))
                }
                ((raw, folded), _) => check.passes(raw, folded),
            })
    }
}
