//! The request by which another engine gives a table's rows.

use std::collections::{BTreeMap, HashMap};

use crisol_core::{Context, Round, Stop};
use crisol_messages::work::Outcome;
use crisol_messages::{Answer, Column, DatasetKind, DatasetName, Error, Payload, Result};
use crisol_survey::event_fields;
use datafusion::arrow::datatypes::{Field, Schema};
use serde_json::json;

use crate::query::{View, is_path};
use crate::settings::Settings;

pub(super) const PATTERNS_MAX: usize = 8;
/// Marks a column that is one of an event's own fields.
pub(super) const OF_EVENT: &str = "of_event";

/// An engine's round, and its work by the key of each segment.
pub(super) type Prepared = (Box<dyn Round>, HashMap<u64, Vec<Payload>>);

/// What the engine calls a column.
pub(super) fn asked_name(field: &Field) -> String {
    let is_field = field.metadata().contains_key(OF_EVENT) && field.name() != event_fields::ALL;
    format!("{}{}", if is_field { event_fields::PREFIX } else { "" }, field.name())
}

/// Another engine's request, as its public JSON.
#[derive(Clone, Debug)]
pub(super) struct Ask {
    name: &'static str,
    body: serde_json::Value,
    /// What a plan calls it.
    pub(super) label: String,
}

impl Ask {
    pub(super) fn of(
        view: &View,
        dataset: &DatasetName,
        settings: &Settings,
        context: &Context,
    ) -> Result<Option<Self>> {
        let attached = |path: &String| {
            let mut all: BTreeMap<String, String> =
                settings.attached.open(context.blobs.as_ref())?;
            all.remove(path).ok_or_else(|| {
                Error::bad_request(format!(
                    "`{path:.200}` is a path, and only the command line reads files"
                ))
                .hint("give the YAML or the GeoJSON itself, as a parameter")
            })
        };
        Ok(match view {
            View::Detect(rules) => {
                context.registry.require(DatasetKind::Events)?;
                let body = match is_path(rules) {
                    true => json!({"dataset": dataset, "packed_rules": attached(rules)?}),
                    false => json!({"dataset": dataset, "rules": rules}),
                };
                Some(Self { name: "detect", body, label: "Detect".to_owned() })
            }
            View::Within(areas) => {
                let area = if is_path(areas) { attached(areas)? } else { areas.clone() };
                let body = json!({"dataset": dataset, "area": area});
                Some(Self { name: "within", body, label: "Within areas".to_owned() })
            }
            View::Whole => None,
            View::Report { kind, all_acts } => Some(Self {
                name: "report",
                body: json!({"dataset": dataset, "report": kind, "all_acts": all_acts}),
                label: format!("Report: {}{}", kind[..1].to_uppercase(), &kind[1..]),
            }),
            View::Matches(pattern) => {
                let mut ask = Self::search(dataset, vec![pattern.clone()]);
                ask.body["only_matching"] = true.into();
                Some(ask)
            }
            View::Find { query, exact } => Some(Self {
                name: "find",
                body: json!({"dataset": dataset, "query": query, "exact": exact, "sort": "oldest", "all": true}),
                label: format!("Find, with the n-gram index of documents: {query}"),
            }),
            View::Screen(names) => Some(Self {
                name: "screen",
                body: json!({"dataset": dataset, "names": names}),
                label: format!("Screen: {} name(s)", names.len()),
            }),
            View::Show(id) => Some(Self {
                name: "show",
                body: json!({"dataset": dataset, "id": id}),
                label: format!("Show: {id}"),
            }),
        })
    }

    /// The documents that match all of one or more patterns.
    pub(super) fn search(dataset: &DatasetName, patterns: Vec<String>) -> Self {
        Self {
            name: "search",
            body: json!({"dataset": dataset, "pattern": patterns[0], "and": patterns[1..], "all": true}),
            label: format!(
                "Search, with the n-gram index of documents: {}",
                patterns.join(" and ")
            ),
        }
    }

    pub(super) fn showing(mut self, schema: &Schema) -> Self {
        if self.takes_more_columns() {
            self.body["with"] = schema.fields().iter().map(|field| asked_name(field)).collect();
        }
        self
    }

    /// The others give them all anyway.
    pub(super) fn takes_more_columns(&self) -> bool {
        !["show", "within"].contains(&self.name)
    }

    /// A correlation spans segments, and a question about areas has no work for some.
    pub(super) fn needs_every_segment(&self) -> bool {
        ["detect", "within"].contains(&self.name)
    }

    pub(super) fn columns(&self, context: &Context) -> Result<Vec<Column>> {
        Ok(answer(self.prepare(context)?.0.as_ref(), Vec::new())?.columns)
    }

    pub(super) fn prepare(&self, context: &Context) -> Result<Prepared> {
        let question = context.registry.question(self.name, &self.body)?;
        let engine = context.registry.choose(&question, &context.datasets)?;
        let plan = engine.plan_rows(&question, context)?;
        let mut work = HashMap::<_, Vec<_>>::new();
        plan.units.into_iter().for_each(|unit| work.entry(unit.key).or_default().push(unit.work));
        Ok((engine.prepare(plan.step, context.clone())?, work))
    }
}

pub(super) fn answer(round: &dyn Round, partials: Vec<Payload>) -> Result<Answer> {
    match round.finish(partials, &Stop::default())? {
        Outcome::Answer(answer) => Ok(*answer),
        _ => Err(Error::internal("a search or a report took several rounds")),
    }
}
