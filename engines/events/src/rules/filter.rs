//! Filters: events that other rules are not to match.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::keys::Keys;
use super::names::{Names, Target};
use super::values::Setting;
use super::{Condition, Detection, Heading, LogSource, Test, detection};

pub(super) struct Filter {
    pub(super) title: String,
    /// None for every rule of its log source.
    rules: Vec<String>,
    heading: Heading,
    /// It holds for the events that are kept.
    kept: Condition<Arc<Test>>,
}

impl Filter {
    /// Also gives the selections that it does not use.
    pub(super) fn read(
        title: String,
        rule: Keys,
        keys: Keys,
        setting: Setting,
    ) -> Result<(Self, Vec<String>), String> {
        if keys.get("rules").is_none() {
            return Err("`filter` has no `rules`: list them, or write `rules: any`".to_owned());
        }
        let heading = Heading::of(rule)?;
        LogSource::all_of(&heading, &Condition::Is(true))?;
        let selections = detection::compile(keys, &["rules"], setting)?;
        // To leave a selection out, Sigma's specification writes `condition: selection`, and pySigma
        // `condition: not selection`.
        let kept = match selections.is_negative {
            true => selections.condition,
            false => selections.condition.negated(),
        };
        Ok((Self { title, rules: keys.texts("rules")?, heading, kept }, selections.unused))
    }

    /// Gives its warnings, each with its code.
    pub(super) fn apply(
        &self,
        detections: &mut [Detection],
        names: &Names,
    ) -> Result<Vec<(&'static str, String)>, String> {
        let named = |name: &str| {
            Vec::from_iter(names.every(name).filter_map(|target| match target {
                Target::Detection(place) => Some(place),
                Target::Correlation(_) => None,
            }))
        };
        let is_covered = |place: &usize| self.heading.covers(&detections[*place].heading);
        let is_for_all = match &self.rules[..] {
            [name] => ["any", "all"].contains(&&*name.to_lowercase()) && named(name).is_empty(),
            names => names.is_empty(),
        };
        let places: BTreeSet<usize> = match is_for_all {
            true => (0..detections.len()).filter(is_covered).collect(),
            false => self.rules.iter().flat_map(|name| named(name)).collect(),
        };

        let mut warnings = Vec::new();
        // A filter is often for more rules than one job has, and goes on to those that it has.
        if let Some(name) = self.rules.iter().find(|name| !is_for_all && named(name).is_empty()) {
            let absent = format!("no rule about single events that is run is called `{name}`");
            if places.is_empty() {
                return Err(absent);
            }
            warnings
                .push(("filter_partial", format!("it filters only some of its rules: {absent}")));
        }
        if let Some(&place) = places.iter().find(|place| !is_covered(place)) {
            let title = &detections[place].label.title;
            let text = format!("it lists `{title}`, and so filters it despite its own `logsource`");
            warnings.push(("rule_part_ignored", text));
        }
        for place in places {
            match &mut detections[place].condition {
                // Flat, so that many filters do not make it deep.
                Condition::AtLeast(needed, parts) if *needed == parts.len() => {
                    parts.push(self.kept.clone());
                    *needed += 1;
                }
                other => *other = Condition::all(vec![other.clone(), self.kept.clone()]),
            }
        }
        Ok(warnings)
    }
}
