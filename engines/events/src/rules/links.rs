//! Tying correlations to the rules that they name, which can be other correlations.
//!
//! A correlation groups the events of an inner one by its own fields. So every detection below it
//! feeds it directly, and such an event counts only if the inner correlation fires on it.

use std::collections::{BTreeMap, BTreeSet};

use super::correlation::WrittenCorrelation;
use super::names::{Names, Target, lacking};
use super::{Alerts, Correlation, CorrelationType, Detection, Feed};
use crate::level::Level;

const DEPTH_MAX: usize = 16;
const LEAVES_MAX: usize = 10_000;

/// A correlation that can be run.
struct Linked {
    /// One for each of its `rules`.
    parts: Vec<Target>,
    leaves: BTreeSet<Leaf>,
    /// 0 if it names only detections.
    depth: usize,
}

/// A detection whose events reach a correlation.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Leaf {
    /// The rule of the correlation's own by which they come.
    part: Target,
    detection: usize,
    /// The detection's field for each alias.
    fields: BTreeMap<String, String>,
}

pub(super) struct Links<'a> {
    /// Each with its file.
    written: &'a [(&'a str, WrittenCorrelation)],
    names: &'a Names,
    linked: Vec<Option<Result<Linked, String>>>,
}

impl<'a> Links<'a> {
    pub(super) fn new(written: &'a [(&'a str, WrittenCorrelation)], names: &'a Names) -> Self {
        let mut links = Self { written, names, linked: written.iter().map(|_| None).collect() };
        // Each pass links those whose inner correlations an earlier one has linked.
        for _ in 0..DEPTH_MAX {
            for place in 0..written.len() {
                if links.linked[place].is_none() {
                    links.linked[place] = links.link(place).transpose();
                }
            }
        }
        links
    }

    /// The places of those that cannot be run, and why.
    pub(super) fn failures(&self) -> impl Iterator<Item = (usize, String)> {
        self.linked.iter().enumerate().filter_map(|(place, linked)| match linked {
            Some(Ok(_)) => None,
            Some(Err(cause)) => Some((place, cause.clone())),
            None => Some((place, too_deep())),
        })
    }

    /// `None` while it waits for an inner correlation.
    fn link(&self, place: usize) -> Result<Option<Linked>, String> {
        let (file, rule) = &self.written[place];
        let parts = rule.rules.iter().map(|name| self.names.one(name, file));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let distinct = BTreeSet::from_iter(parts.iter().copied());
        let most =
            if rule.kind == CorrelationType::Temporal { distinct.len() } else { parts.len() };
        if let Some(needed) =
            rule.threshold.filter(|&it| rule.kind.is_temporal() && it > most as u64)
        {
            return Err(format!("its condition asks for {needed} of its rules, and it has {most}"));
        }

        // An alias can call a rule by its name, where `rules` has its id.
        let mut aliases = BTreeMap::<Target, Vec<_>>::new();
        for alias in &rule.aliases {
            let mut bearers = self.names.every(&alias.rule).filter(|it| distinct.contains(it));
            let part = bearers.next().ok_or_else(|| {
                format!(
                    "the alias `{}` names `{}`, which is none of its rules",
                    alias.name, alias.rule
                )
            })?;
            aliases.entry(part).or_default().push(alias);
        }

        let mut leaves = BTreeSet::new();
        let mut depth = 0;
        for (&part, name) in parts.iter().zip(&rule.rules) {
            let below = match part {
                Target::Detection(detection) => vec![(detection, BTreeMap::new())],
                Target::Correlation(inner) => {
                    let Some(inner) = &self.linked[inner] else {
                        return Ok(None);
                    };
                    let inner = inner.as_ref().map_err(|_| lacking(name))?;
                    depth = depth.max(inner.depth + 1);
                    inner.leaves.iter().map(|leaf| (leaf.detection, leaf.fields.clone())).collect()
                }
            };
            for (detection, inner_fields) in below {
                let mut fields = inner_fields.clone();
                for alias in aliases.get(&part).into_iter().flatten() {
                    let field = inner_fields.get(&alias.field).unwrap_or(&alias.field);
                    fields.insert(alias.name.clone(), field.clone());
                }
                leaves.insert(Leaf { part, detection, fields });
            }
            if leaves.len() > LEAVES_MAX {
                return Err(format!("it counts over the limit of {LEAVES_MAX} rules"));
            }
        }
        if depth >= DEPTH_MAX {
            return Err(too_deep());
        }
        Ok(Some(Linked { parts, leaves, depth }))
    }

    /// The correlations to run, inner ones first. Their detections get feeds, and give no alerts of
    /// their own unless some correlation of theirs says `generate`.
    pub(super) fn tie(&self, detections: &mut [Detection], level: Level) -> Vec<Correlation> {
        let sound = self.linked.iter().enumerate();
        let mut sound = Vec::from_iter(
            sound.filter_map(|(place, linked)| Some((place, linked.as_ref()?.as_ref().ok()?))),
        );
        sound.sort_by_key(|(_, linked)| linked.depth);

        let mut generates = BTreeMap::<Target, bool>::new();
        for (place, linked) in &sound {
            for &part in &linked.parts {
                *generates.entry(part).or_default() |= self.written[*place].1.generate;
            }
        }
        let is_silent = |target| generates.get(&target) == Some(&false);
        for (place, detection) in detections.iter_mut().enumerate() {
            if is_silent(Target::Detection(place)) {
                detection.alerts = Alerts::IfUncounted;
            }
        }
        let alerts = |place: usize| {
            !is_silent(Target::Correlation(place)) && self.written[place].1.label.reaches(level)
        };
        let mut needed = BTreeSet::<Target>::new();
        for (place, linked) in sound.iter().rev() {
            if alerts(*place) || needed.contains(&Target::Correlation(*place)) {
                needed.extend(&linked.parts);
            }
        }

        let mut correlations = Vec::new();
        for (place, linked) in sound {
            let is_inner = needed.contains(&Target::Correlation(place));
            if alerts(place) || is_inner {
                let written = &self.written[place].1;
                self.feed(written, linked, correlations.len(), detections);
                let correlation = self.correlation(written, linked, detections);
                correlations.push(Correlation { alerts: alerts(place), is_inner, ..correlation });
            }
        }
        correlations
    }

    fn id(&self, target: Target, detections: &[Detection]) -> String {
        match target {
            Target::Detection(place) => detections[place].label.id.clone(),
            Target::Correlation(place) => self.written[place].1.label.id.clone(),
        }
    }

    fn feed(
        &self,
        written: &WrittenCorrelation,
        linked: &Linked,
        correlation: usize,
        detections: &mut [Detection],
    ) {
        for Leaf { part, detection, fields } in &linked.leaves {
            let own_name = |name: &String| fields.get(name).unwrap_or(name).clone();
            let is_told_apart =
                written.kind.is_temporal() || matches!(part, Target::Correlation(_));
            let feed = Feed {
                correlation,
                part: is_told_apart.then(|| self.id(*part, detections)),
                group_by: written.group_by.iter().map(own_name).collect(),
                counted: written.counted.iter().map(own_name).collect(),
            };
            detections[*detection].feeds.push(feed);
        }
    }

    fn correlation(
        &self,
        written: &WrittenCorrelation,
        linked: &Linked,
        detections: &[Detection],
    ) -> Correlation {
        let parts = Vec::from_iter(linked.parts.iter().map(|&part| self.id(part, detections)));
        let inner = linked.parts.iter().filter(|part| matches!(part, Target::Correlation(_)));
        let all = match written.kind {
            CorrelationType::TemporalOrdered => parts.len(),
            _ => BTreeSet::from_iter(&parts).len(),
        };
        Correlation {
            label: written.label.clone(),
            kind: written.kind,
            group_by: written.group_by.clone(),
            span_micros: written.span_micros,
            threshold: written.threshold.unwrap_or(all as u64),
            ceiling: written.ceiling,
            formula: written.formula.clone(),
            inner: inner.map(|&part| self.id(part, detections)).collect(),
            parts,
            alerts: true,
            is_inner: false,
        }
    }
}

fn too_deep() -> String {
    format!("its correlations name each other in a circle, or go over {DEPTH_MAX} deep")
}
