//! Checking events against many rules at about the cost of a few.
//!
//! 1. An event's channel and id pick a [`Route`]: the rules that such an event can still match, with
//!    what they ask of its id worked out already. An event with no rule is not even read.
//! 2. A route looks for all the literals of one field in one pass.
//! 3. A rule is evaluated only if a literal that it cannot do without was found.

mod coverage;
mod route;
mod view;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use crisol_fusion::Tally;
use crisol_messages::{Error, Result, Value, Warning};
use crisol_store::columns;
use crisol_survey::Table;
use fixedbitset::FixedBitSet;

pub(crate) use self::coverage::Coverage;
use self::route::{Kind, Marks, Route};
use self::view::{Rows, View};
use crate::event::HAS_OWN_ID;
use crate::fields::fold;
use crate::rules::{Detection, RuleSet, is_named_after};

/// An event that a detection matched.
pub(crate) struct Hit {
    pub(crate) row: u32,
    pub(crate) detection: usize,
    /// The fields by which it matched.
    pub(crate) matched: Value,
    /// For each of the detection's feeds: the values of its group, and then those that it counts.
    /// `None` is a field that the event lacks.
    pub(crate) fed: Vec<Vec<Option<String>>>,
}

type LateRoute = Arc<OnceLock<Result<Arc<Route>>>>;

pub(crate) struct Matcher {
    pub(crate) rules: RuleSet,
    /// Coverage is also kept by file.
    is_watching: bool,
    /// Those that some rule names. All others are alike, which bounds the number of routes.
    channels: HashSet<String>,
    event_ids: HashSet<i64>,
    routes: Mutex<HashMap<Kind, LateRoute>>,
}

impl Matcher {
    pub(crate) fn new(rules: RuleSet, is_watching: bool) -> Self {
        let (mut channels, mut event_ids) = (HashSet::new(), HashSet::new());
        for rule in &rules.detections {
            channels.extend(rule.sources.iter().map(|source| source.channel.clone()));
            event_ids.extend(rule.sources.iter().flat_map(|source| source.event_ids));
            rule.condition.each_test(&mut |test| {
                event_ids.extend(route::event_ids(test).into_iter().flatten())
            });
        }
        Self { rules, is_watching, channels, event_ids, routes: Mutex::default() }
    }

    fn route(
        &self,
        channel: Option<&str>,
        event_id: Option<i64>,
        has_own_id: bool,
    ) -> Result<Arc<Route>> {
        let kind = Kind {
            has_channel: channel.is_some(),
            channel: channel.map(fold).filter(|channel| self.channels.contains(channel)),
            event_id: event_id.filter(|id| self.event_ids.contains(id)),
            has_own_id,
        };
        let route = self
            .routes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(kind.clone())
            .or_default()
            .clone();
        route.get_or_init(|| Route::new(&self.rules, &kind).map(Arc::new)).clone()
    }

    /// The hits among some rows, in order of row.
    pub(crate) fn check(
        &self,
        table: &Table,
        rows: &FixedBitSet,
        tally: &mut Tally,
        coverage: &mut Coverage,
    ) -> Result<Vec<Hit>> {
        let (routes, routed) = self.route_rows(table, rows, tally, coverage)?;
        if routed.is_empty() {
            return Ok(Vec::new());
        }
        tally.count("candidates", routed.len() as u64);
        let mut names =
            Vec::from_iter(routes.iter().flat_map(|route| route.columns()).chain(["text"]));
        let has_paired = self.rules.detections.iter().any(|rule| rule.paired_with.is_some());
        names.extend(["source", "channel"].into_iter().filter(|_| has_paired));
        names.sort_unstable();
        names.dedup();
        let (batch, is_whole) = match table {
            Table::Stored(segment) if routed.len() < table.row_count() / 2 => (
                segment.read(&names, Some(&Vec::from_iter(routed.iter().map(|(row, _)| *row))))?,
                false,
            ),
            _ => (table.columns(&names)?, true),
        };
        let events = Rows::new(&batch)?;
        let [sources, channels] =
            ["source", "channel"].map(|name| columns::texts(&batch, name).ok());

        let (mut view, mut marks, mut hits) = (View::new(&events), Marks::default(), Vec::new());
        for (index, &(row, route)) in routed.iter().enumerate() {
            let route = &routes[route as usize];
            let place = if is_whole { row as usize } else { index };
            view.show(place, &route.fields);
            route.each_match(&mut view, &mut marks, |rule, view, marks| {
                let detection = &self.rules.detections[rule.detection];
                let is_its_file = |name: &String| {
                    let [file, channel] =
                        [sources, channels].map(|it| it.map(|it| it.value(place)));
                    is_paired(name, file, channel)
                };
                if rule.needs_its_file && !detection.paired_with.as_ref().is_some_and(is_its_file) {
                    return;
                }
                let matched = route.matched(rule, view, marks);
                let fed = rule
                    .fed
                    .iter()
                    .map(|fields| fields.iter().map(|&field| view.first_value(field)).collect());
                hits.push(Hit { row, detection: rule.detection, matched, fed: fed.collect() });
            });
        }
        Ok(hits)
    }

    /// The routes that have a rule, and the rows that take each.
    #[expect(clippy::type_complexity)]
    fn route_rows(
        &self,
        table: &Table,
        rows: &FixedBitSet,
        tally: &mut Tally,
        coverage: &mut Coverage,
    ) -> Result<(Vec<Arc<Route>>, Vec<(u32, u32)>)> {
        let mut names = vec!["channel", "event_id", HAS_OWN_ID];
        names.extend(self.is_watching.then_some("source"));
        let batch = table.columns(&names)?;
        let wrong = || Error::internal("a column of events has another type");
        let channels = columns::texts(&batch, "channel")?;
        let event_ids = columns::named(&batch, "event_id")?
            .as_primitive_opt::<Int64Type>()
            .ok_or_else(wrong)?;
        let has_own_id = columns::named(&batch, HAS_OWN_ID)?.as_boolean_opt().ok_or_else(wrong)?;
        let files = self.is_watching.then(|| columns::texts(&batch, "source")).transpose()?;

        let mut routes = Vec::new();
        let mut routed = Vec::new();
        let mut known = HashMap::new();
        let mut last = None;
        let mut without_channel = 0;
        let mut without_rules = 0;
        for row in rows.ones() {
            let channel = channels.is_valid(row).then(|| channels.value(row));
            let event_id = event_ids.is_valid(row).then(|| event_ids.value(row));
            let file = files.map(|files| files.value(row));
            let key = (channel, event_id, has_own_id.value(row), file);
            let found = last.filter(|(last, _)| *last == key).map(|(_, found)| found);
            let (place, has_rule) = match found.or_else(|| known.get(&key).copied()) {
                Some(found) => found,
                None => {
                    let route = self.route(channel, event_id, key.2)?;
                    let has_rule = route.has_rule
                        || route.paired_files.iter().any(|name| is_paired(name, file, channel));
                    coverage.note(channel, file, has_rule);
                    tally.warnings.extend(channel.and_then(|_| self.untried(&route)));
                    let place = (!route.is_empty()).then_some(routes.len() as u32);
                    routes.extend(place.map(|_| route));
                    known.insert(key, (place, has_rule));
                    (place, has_rule)
                }
            };
            last = Some((key, (place, has_rule)));
            without_channel += u64::from(channel.is_none());
            without_rules += u64::from(!has_rule);
            routed.extend(place.map(|place| (row as u32, place)));
        }
        let needs_channel =
            |rule: &Detection| !rule.sources.is_empty() && rule.paired_with.is_none();
        if without_channel > 0 && self.rules.detections.iter().any(needs_channel) {
            tally.count("events_without_channel", without_channel);
        }
        if without_rules > 0 {
            tally.count("events_without_rules", without_rules);
        }
        Ok((routes, routed))
    }

    fn untried(&self, route: &Route) -> Option<Warning> {
        let &(first, field) = route.untried.first()?;
        let message = format!(
            "{} rule(s) for the registry were not tried on the Security log's event 4657, which \
             lacks fields that only Sysmon records: `{}` asks for `{field}`",
            route.untried.len(),
            self.rules.detections[first].label.title
        );
        Some(Warning::new("rules_need_sysmon", message))
    }
}

fn is_paired(rule_file: &str, file: Option<&str>, channel: Option<&str>) -> bool {
    file.is_some_and(|file| is_named_after(rule_file, file))
        || channel.is_some_and(|channel| is_named_after(rule_file, &channel.replace('/', " ")))
}
