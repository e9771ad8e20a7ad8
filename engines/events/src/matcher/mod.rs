//! Checking events against many rules at about the cost of a few.
//!
//! 1. An event's channel and id pick a [`Route`]: the rules that such an event can still match, with
//!    what they ask of its id worked out already. An event with no rule is not even read.
//! 2. A route looks for all the literals of one field in one pass.
//! 3. A rule is evaluated only if a literal that it cannot do without was found.

mod route;
mod view;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use crisol_core::columns;
use crisol_core::survey::Table;
use crisol_fusion::Tally;
use crisol_messages::{Error, Result};
use fixedbitset::FixedBitSet;

use self::route::{Kind, Marks, Route};
use self::view::{Rows, View};
use crate::event::HAS_OWN_ID;
use crate::fields::fold;
use crate::rules::{RuleSet, is_named_after};

/// An event that a detection matched.
pub(crate) struct Hit {
    pub(crate) row: u32,
    pub(crate) detection: usize,
    /// For each of the detection's feeds: the values of its group, and then those that it counts.
    pub(crate) fed: Vec<Vec<Option<String>>>,
}

type LateRoute = Arc<OnceLock<Result<Arc<Route>>>>;

pub(crate) struct Matcher {
    pub(crate) rules: RuleSet,
    /// Those that some rule names. All others are alike, which bounds the number of routes.
    channels: HashSet<String>,
    event_ids: HashSet<i64>,
    routes: Mutex<HashMap<Kind, LateRoute>>,
}

impl Matcher {
    pub(crate) fn new(rules: RuleSet) -> Self {
        let (mut channels, mut event_ids) = (HashSet::new(), HashSet::new());
        for rule in &rules.detections {
            channels.extend(rule.sources.iter().map(|source| source.channel.clone()));
            event_ids.extend(rule.sources.iter().flat_map(|source| source.event_ids));
            rule.condition.each_test(&mut |test| {
                event_ids.extend(route::event_ids(test).into_iter().flatten())
            });
        }
        Self { rules, channels, event_ids, routes: Mutex::default() }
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
    ) -> Result<Vec<Hit>> {
        let (routes, routed) = self.route_rows(table, rows, tally)?;
        if routed.is_empty() {
            return Ok(Vec::new());
        }
        tally.count("candidates", routed.len() as u64);
        let mut names =
            Vec::from_iter(routes.iter().flat_map(|route| route.columns()).chain(["text"]));
        let is_paired = self.rules.detections.iter().any(|rule| rule.paired_with.is_some());
        names.extend(["source", "channel"].into_iter().filter(|_| is_paired));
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
            let (route, place) =
                (&routes[route as usize], if is_whole { row as usize } else { index });
            view.show(place, &route.fields);
            route.each_match(&mut view, &mut marks, |rule, view| {
                let detection = &self.rules.detections[rule.detection];
                let is_its_file = |name: &String| {
                    sources.is_some_and(|files| is_named_after(name, files.value(place)))
                        || channels.is_some_and(|it| {
                            is_named_after(name, &it.value(place).replace('/', " "))
                        })
                };
                if rule.needs_its_file && !detection.paired_with.as_ref().is_some_and(is_its_file) {
                    return;
                }
                let fed = rule
                    .fed
                    .iter()
                    .map(|fields| fields.iter().map(|&field| view.first_value(field)).collect());
                hits.push(Hit { row, detection: rule.detection, fed: fed.collect() });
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
    ) -> Result<(Vec<Arc<Route>>, Vec<(u32, u32)>)> {
        let batch = table.columns(&["channel", "event_id", HAS_OWN_ID])?;
        let wrong = || Error::internal("a column of events has another type");
        let channels = columns::texts(&batch, "channel")?;
        let event_ids = columns::named(&batch, "event_id")?
            .as_primitive_opt::<Int64Type>()
            .ok_or_else(wrong)?;
        let has_own_id = columns::named(&batch, HAS_OWN_ID)?.as_boolean_opt().ok_or_else(wrong)?;

        let (mut routes, mut routed, mut unnamed) = (Vec::new(), Vec::new(), 0);
        let (mut known, mut last) = (HashMap::new(), None);
        for row in rows.ones() {
            let channel = channels.is_valid(row).then(|| channels.value(row));
            let key = (
                channel,
                event_ids.is_valid(row).then(|| event_ids.value(row)),
                has_own_id.value(row),
            );
            unnamed += u64::from(channel.is_none());
            let place = match last
                .filter(|(last, _)| *last == key)
                .map(|(_, place)| place)
                .or_else(|| known.get(&key).copied())
            {
                Some(place) => place,
                None => {
                    let route =
                        Some(self.route(key.0, key.1, key.2)?).filter(|route| !route.is_empty());
                    let place = route.is_some().then_some(routes.len() as u32);
                    routes.extend(route);
                    known.insert(key, place);
                    place
                }
            };
            last = Some((key, place));
            routed.extend(place.map(|place| (row as u32, place)));
        }
        if unnamed > 0
            && self
                .rules
                .detections
                .iter()
                .any(|rule| !rule.sources.is_empty() && rule.paired_with.is_none())
        {
            tally.count("events_without_channel", unnamed);
        }
        Ok((routes, routed))
    }
}
