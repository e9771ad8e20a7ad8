//! All of a job's rules, with the correlations and filters tied to the rules that they name.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::thread;

use crisol_fusion::Tally;
use crisol_messages::events::{Level, RuleFile};
use crisol_messages::{Error, Result, Warning};
use rsigma_parser::ConditionOperator::{Eq, Gt, Gte, Lt, Lte, Neq};
use rsigma_parser::{CorrelationCondition, CorrelationRule, CorrelationType, WindowMode};

use super::names::{Names, lacking};
use super::parse::{Filter, Parsed, parse};
use super::regexes::Regexes;
use super::{Condition, Correlation, Detection, Feed, Label};

/// Sigma's parser recurses once for each bracket of a condition, of which there can be 65,536.
const PARSER_STACK_BYTES: usize = 128 << 20;
const PARSERS_MAX: usize = 8;

#[derive(Default)]
pub(crate) struct RuleSet {
    pub(crate) detections: Vec<Detection>,
    pub(crate) correlations: Vec<Correlation>,
    /// What could not be run, and how many rules were.
    pub(crate) tally: Tally,
    names: Names,
}

impl RuleSet {
    pub(crate) fn new(files: &[RuleFile], level: Level, paired: &[String]) -> Result<Self> {
        let mut texts = HashSet::new();
        // The same file, given twice or copied to another folder, is one.
        let is_first = |file: &&RuleFile| {
            texts.insert((
                Path::new(&file.name).file_name().map(ToOwned::to_owned),
                file.text.clone(),
            ))
        };
        let files = Vec::from_iter(files.iter().filter(is_first));
        let (mut set, mut ids) = (Self::default(), HashSet::new());
        let (mut correlations, mut filters) = (Vec::new(), Vec::new());
        set.tally.count("rules_not_run", 0);
        for (RuleFile { name: file, .. }, parsed) in files.iter().zip(parse_all(&files)?) {
            parsed.not_run.iter().for_each(|cause| set.not_run(file, cause));
            parsed.names_not_run.into_iter().for_each(|name| set.names.add(name, file, None));
            for remark in parsed.remarks {
                let message = format!("{file}: {remark}, so it counts as medium");
                set.tally.warnings.insert(Warning::new("rule_level_unknown", message));
            }
            let mut is_first = |set: &mut Self, label: &Label| {
                let is_first = ids.insert(label.id.clone());
                if !is_first {
                    set.not_run(
                        file,
                        &format!("`{}`: an earlier rule has its id, {}", label.title, label.id),
                    );
                }
                is_first
            };
            for (name, mut detection) in parsed.detections {
                if is_first(&mut set, &detection.label) {
                    detection.paired_with = paired.contains(file).then(|| file.clone());
                    if detection.paired_with.is_some() && detection.sources.is_empty() {
                        let message = format!(
                            "{file} is named after a log, so its rules with no log source see only \
                             files and channels of that name; rename it to have them see all"
                        );
                        set.tally.warnings.insert(Warning::new("rules_paired", message));
                    }
                    let id = &detection.label.id;
                    for name in name.filter(|name| name != id).into_iter().chain([id.clone()]) {
                        set.names.add(name, file, Some(set.detections.len()));
                    }
                    set.detections.push(detection);
                }
            }
            let firsts =
                parsed.correlations.into_iter().filter(|(label, _)| is_first(&mut set, label));
            correlations.extend(firsts.map(|(label, rule)| (file, label, rule)));
            filters.extend(parsed.filters.into_iter().map(|filter| (file, filter)));
        }
        for (file, filter) in filters {
            if let Err(cause) = set.apply(file, &filter) {
                set.not_run(file, &format!("`{}`: {cause}", filter.title));
            }
        }
        set.tie(correlations, level);
        set.finish(level)
    }

    fn not_run(&mut self, file: &str, cause: &str) {
        self.tally.count("rules_not_run", 1);
        self.tally.warnings.insert(Warning::new(
            "rule_not_run",
            format!("{file}: a rule is not run: {cause:.500}"),
        ));
    }

    /// A filter is often for more rules than one job has, and goes on to those that it has.
    fn filtered(&mut self, file: &str, filter: &Filter) -> Result<BTreeSet<usize>, String> {
        let is_absent = |name: &&String| self.names.every(name).next().is_none();
        let is_for_all = match &filter.rules[..] {
            [name] => name.eq_ignore_ascii_case("all") && is_absent(&name),
            names => names.is_empty(),
        };
        if is_for_all {
            let is_covered =
                |&place: &usize| filter.heading.covers(&self.detections[place].heading);
            return Ok((0..self.detections.len()).filter(is_covered).collect());
        }
        let places = BTreeSet::from_iter(filter.rules.iter().flat_map(|it| self.names.every(it)));
        if let Some(name) = filter.rules.iter().find(is_absent) {
            if places.is_empty() {
                return Err(lacking(name));
            }
            let message = format!(
                "{file}: `{}` filters only some of its rules: none that is run is called `{name}`",
                filter.title
            );
            self.tally.warnings.insert(Warning::new("filter_partial", message));
        }
        Ok(places)
    }

    fn apply(&mut self, file: &str, filter: &Filter) -> Result<(), String> {
        for place in self.filtered(file, filter)? {
            let condition = &mut self.detections[place].condition;
            // Flat, so that many filters do not make it deep.
            match condition {
                Condition::AtLeast(needed, parts) if *needed == parts.len() => {
                    parts.push(filter.condition.clone());
                    *needed += 1;
                }
                _ => *condition = Condition::all(vec![condition.clone(), filter.condition.clone()]),
            }
        }
        Ok(())
    }

    /// A rule that a correlation counts gives no alerts of its own, unless one says `generate`.
    fn tie(&mut self, correlations: Vec<(&String, Label, CorrelationRule)>, level: Level) {
        let mut generating = Vec::new();
        for (file, label, rule) in correlations {
            for place in rule.rules.iter().filter_map(|name| self.names.one(name, file).ok()) {
                self.detections[place].alerts = false;
                generating.extend(rule.generate.then_some(place));
            }
            if label.level >= level
                && let Err(cause) = self.correlate(file, &label, rule)
            {
                self.not_run(file, &format!("`{}` ({}): {cause}", label.title, label.id));
            }
        }
        generating.into_iter().for_each(|place| self.detections[place].alerts = true);
    }

    fn correlate(
        &mut self,
        file: &str,
        label: &Label,
        rule: CorrelationRule,
    ) -> Result<(), String> {
        let counts_values = match rule.correlation_type {
            CorrelationType::EventCount => false,
            CorrelationType::ValueCount => true,
            other => {
                return Err(format!(
                    "only event_count and value_count are run, and it is {}",
                    other.as_str()
                ));
            }
        };
        let (CorrelationCondition::Threshold { predicates, field, .. }, WindowMode::Sliding) =
            (&rule.condition, rule.window)
        else {
            return Err("only a threshold over a sliding window is run".to_owned());
        };
        let lowest = predicates.iter().filter_map(|&(operator, count)| match operator {
            Gt => Some(count.saturating_add(1)),
            Gte | Eq => Some(count.max(1)),
            Lt | Lte | Neq => None,
        });
        let threshold = lowest.max().ok_or(
            "it fires on too few events, which no event can show: give it `gte`, `gt` or `eq`",
        )?;
        let is_out_of_reach = predicates.iter().any(|&(operator, count)| match operator {
            Lt => threshold >= count,
            Lte | Eq => threshold > count,
            Neq => threshold == count,
            Gt | Gte => false,
        });
        if is_out_of_reach {
            return Err(format!(
                "its condition does not hold for {threshold}, the count at which it would fire"
            ));
        }
        let counted = match (counts_values, field) {
            (true, None) => {
                return Err("its condition names no `field` whose values to count".to_owned());
            }
            (true, Some(fields)) => fields.clone(),
            (false, _) => Vec::new(),
        };
        let places = rule.rules.iter().map(|name| self.names.one(name, file));
        let places = places.collect::<Result<BTreeSet<_>, _>>()?;
        if places.is_empty() {
            return Err("it names no rules to count".to_owned());
        }
        for place in places {
            // An alias can call a rule by its name, where `rules` has its id.
            let own_name = |field: &String| {
                let aliases = rule.aliases.iter().filter(|alias| alias.alias == *field);
                let own = aliases
                    .flat_map(|alias| &alias.mapping)
                    .filter(|(name, _)| self.names.every(name).any(|it| it == place));
                own.min().map_or(field, |(_, own)| own).clone()
            };
            self.detections[place].feeds.push(Feed {
                correlation: self.correlations.len(),
                group_by: rule.group_by.iter().map(own_name).collect(),
                counted: counted.iter().map(own_name).collect(),
            });
        }
        let span_micros =
            i64::try_from(rule.timespan.seconds.saturating_mul(1_000_000)).unwrap_or(i64::MAX);
        let (label, group_by) = (label.clone(), rule.group_by);
        self.correlations.push(Correlation {
            label,
            group_by,
            counts_values,
            span_micros,
            threshold,
        });
        Ok(())
    }

    fn finish(mut self, level: Level) -> Result<Self> {
        let has_sound_rule =
            self.detections.iter().any(|rule| rule.alerts || !rule.feeds.is_empty());
        self.detections.iter_mut().for_each(|rule| rule.alerts &= rule.label.level >= level);
        self.detections.retain(|rule| rule.alerts || !rule.feeds.is_empty());
        self.names = Names::default();
        let run =
            self.detections.iter().filter(|rule| rule.alerts).count() + self.correlations.len();
        self.tally.count("rules_run", run as u64);
        if !has_sound_rule
            && let Some(first) = self.tally.warnings.iter().find(|it| it.code == "rule_not_run")
        {
            let others = self.tally.counter("rules_not_run") - 1;
            let others = if others > 0 { format!(" (and {others} more)") } else { String::new() };
            return Err(Error::bad_input(format!("no rule can be run: {}{others}", first.message)));
        }
        if run == 0 {
            self.tally.warnings.insert(Warning::new(
                "no_rules",
                format!("no rule has the level {level} or higher"),
            ));
        }
        Ok(self)
    }
}

/// Nothing else can run until the rules are ready, so it takes every core.
fn parse_all(files: &[&RuleFile]) -> Result<Vec<Parsed>> {
    let parsers = thread::available_parallelism().map_or(1, usize::from).min(PARSERS_MAX);
    let regexes = Regexes::default();
    thread::scope(|scope| {
        let parsers = files.chunks(files.len().div_ceil(parsers).max(1)).map(|share| {
            let builder = thread::Builder::new().stack_size(PARSER_STACK_BYTES);
            builder.spawn_scoped(scope, || {
                Vec::from_iter(share.iter().map(|file| parse(file, &regexes)))
            })
        });
        let mut parsed = Vec::new();
        for parser in Vec::from_iter(parsers) {
            let parser = parser.map_err(Error::internal)?;
            parsed
                .extend(parser.join().map_err(|_| Error::internal("the rules' parser panicked"))?);
        }
        regexes.check().map(|()| parsed)
    })
}
