//! What runs where, and why.

use crisol_messages::{Answer, Column, ColumnType, Value};
use jiff::SignedDuration;
use regex::Regex;

use super::Program;

impl Program {
    pub(crate) fn explain(&self, engines: u32) -> Answer {
        let mut rows = Vec::new();
        let mut add = |step: &str, what: String, how: String| {
            rows.push([step.to_owned(), what, how].map(|text| Value::from(tidy(&text))).to_vec());
        };
        match &self.split.key {
            Ok(key) => {
                add("engines", engines.to_string(), format!("each owns some values of {key}"))
            }
            Err(why) => add("engines", "1".to_owned(), format!("it runs on one engine: {why}")),
        }
        for window in &self.schedule.windows {
            let [range, step] = [window.range, window.step].map(SignedDuration::from_millis);
            let name =
                window.name.as_ref().map_or("the default graph".to_owned(), ToString::to_string);
            let stream = &self.streams[window.stream].name;
            add("window", name, format!("{range:#} of the stream `{stream}`, every {step:#}"));
        }
        let mut needs = self.split.needs.clone();
        needs.dedup_by(|a, b| (&a.pattern, a.key_place) == (&b.pattern, b.key_place));
        for need in &needs {
            let how = match need.key_place {
                _ if self.key_slot.is_none() => "to the one engine".to_owned(),
                Ok(place) => {
                    format!("partitioned by its {}", ["subject", "predicate", "object"][place])
                }
                Err(why) => format!("copied to every engine: {why}"),
            };
            add("triples", need.pattern.clone(), how);
        }
        if self.split.needs.iter().all(|need| need.terms.iter().any(Option::is_some)) {
            add("triples", "any other".to_owned(), "dropped".to_owned());
        }
        let modifiers = &self.stages.modifiers;
        let cuts_early = self.stages.grouping.is_none();
        let early = if cuts_early {
            "on each engine, and again on the fusioner"
        } else {
            "on the fusioner"
        };
        let steps = [
            (!cuts_early, "aggregates", "in part on each engine, and merged on the fusioner"),
            (modifiers.is_distinct, "DISTINCT", early),
            (!modifiers.order.is_empty(), "ORDER BY", early),
            (modifiers.limit.is_some(), "LIMIT", early),
            (self.template.is_some(), "CONSTRUCT", "on the fusioner"),
        ];
        for (_, what, how) in steps.into_iter().filter(|(is_used, ..)| *is_used) {
            add("fusion", what.to_owned(), how.to_owned());
        }
        let columns = ["step", "what", "how"].map(|name| Column::new(name, ColumnType::Text));
        Answer::table(columns.to_vec(), rows)
    }
}

/// Without the namespaces of IRIs, and with blank nodes as the query has them.
pub(super) fn tidy(text: &str) -> String {
    [(r"<[^<> ]*[/#]([^<> /#]+)>", ":$1"), (r"\?-blank-\w+", "[]")].into_iter().fold(
        text.to_owned(),
        |text, (pattern, short)| match Regex::new(pattern) {
            Ok(pattern) => pattern.replace_all(&text, short).into_owned(),
            Err(_) => text,
        },
    )
}
