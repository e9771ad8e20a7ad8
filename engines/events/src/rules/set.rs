//! All of a job's rules, with the correlations and filters tied to the rules that they name.

use std::collections::HashSet;
use std::path::Path;
use std::thread;

use crisol_fusion::Tally;
use crisol_messages::{Error, Result, Warning};

use super::links::Links;
use super::names::{Names, Target};
use super::parse::{Parsed, parse};
use super::regexes::Regexes;
use super::{Alerts, Correlation, Detection, Label, is_named_after};
use crate::level::Level;
use crate::request::RuleFile;

/// Sigma's parser recurses once for each bracket of a condition, of which there can be 65,536.
const PARSER_STACK_BYTES: usize = 128 << 20;
const PARSERS_MAX: usize = 8;

/// In a watch, how the name of a rule file bears on what its rules see.
#[derive(Default)]
pub(crate) struct Pairing<'a> {
    /// Rule files whose rules with no log source are to see only the logs that they are named after.
    pub(crate) narrowed: &'a [String],
    /// The files being checked. If a rule file is named after one, its rules with a log source also
    /// see that file's events that name no channel.
    pub(crate) logs: Vec<&'a str>,
}

#[derive(Default)]
pub(crate) struct RuleSet {
    pub(crate) detections: Vec<Detection>,
    /// Each comes after those that it counts.
    pub(crate) correlations: Vec<Correlation>,
    /// What could not be run, and how many rules were.
    pub(crate) tally: Tally,
    /// Those that follow it can be its consequences.
    first_failure: Option<String>,
}

impl RuleSet {
    pub(crate) fn new(files: &[RuleFile], level: Level, pairing: &Pairing) -> Result<Self> {
        let mut texts = HashSet::new();
        // The same file, given twice or copied to another folder, is one.
        let is_first = |file: &&RuleFile| {
            texts.insert((
                Path::new(&file.name).file_name().map(ToOwned::to_owned),
                file.text.clone(),
            ))
        };
        let files = Vec::from_iter(files.iter().filter(is_first));
        let mut set = Self::default();
        let mut names = Names::default();
        let mut ids = HashSet::new();
        let mut correlations = Vec::new();
        let mut filters = Vec::new();
        set.tally.count("rules_not_run", 0);
        for (RuleFile { name: file, .. }, parsed) in files.iter().zip(parse_all(&files)?) {
            parsed.not_run.iter().for_each(|cause| set.not_run(file, cause));
            parsed.names_not_run.into_iter().for_each(|name| names.add(name, file, None));
            parsed.remarks.iter().for_each(|(code, text)| set.warn(code, file, text));
            let mut enlist = |set: &mut Self, name: Option<String>, label: &Label, target| {
                let Label { title, id, .. } = label;
                if !ids.insert(id.clone()) {
                    set.not_run(file, &format!("`{title}`: an earlier rule has its id, {id}"));
                    return false;
                }
                for name in name.filter(|name| name != id).into_iter().chain([id.clone()]) {
                    names.add(name, file, Some(target));
                }
                true
            };
            let is_narrowed = pairing.narrowed.contains(file);
            let has_log = pairing.logs.iter().any(|log| is_named_after(file, log));
            for (name, mut detection) in parsed.detections {
                let target = Target::Detection(set.detections.len());
                if enlist(&mut set, name, &detection.label, target) {
                    let is_paired =
                        if detection.sources.is_empty() { is_narrowed } else { has_log };
                    detection.paired_with = is_paired.then(|| file.clone());
                    set.detections.push(detection);
                }
            }
            for (name, rule) in parsed.correlations {
                if enlist(&mut set, name, &rule.label, Target::Correlation(correlations.len())) {
                    correlations.push((file.as_str(), rule));
                }
            }
            filters.extend(parsed.filters.into_iter().map(|filter| (file, filter)));
        }
        for (file, filter) in filters {
            match filter.apply(&mut set.detections, &names) {
                Ok(warnings) => warnings.into_iter().for_each(|(code, text)| {
                    set.warn(code, file, &format!("`{}`: {text}", filter.title))
                }),
                Err(cause) => set.not_run(file, &format!("`{}`: {cause}", filter.title)),
            }
        }
        let links = Links::new(&correlations, &names);
        for (place, cause) in links.failures() {
            let (file, rule) = &correlations[place];
            set.not_run(file, &format!("`{}` ({}): {cause}", rule.label.title, rule.label.id));
        }
        set.correlations = links.tie(&mut set.detections, level);
        set.finish(level)
    }

    pub(crate) fn labels(&self) -> impl Iterator<Item = &Label> {
        let detections = self.detections.iter().map(|rule| &rule.label);
        detections.chain(self.correlations.iter().map(|rule| &rule.label))
    }

    fn warn(&mut self, code: &str, file: &str, text: &str) {
        self.tally.warnings.insert(Warning::new(code, format!("{file}: {text:.520}")));
    }

    fn not_run(&mut self, file: &str, cause: &str) {
        self.tally.count("rules_not_run", 1);
        self.first_failure.get_or_insert_with(|| format!("{file}: {cause:.500}"));
        self.warn("rule_not_run", file, &format!("a rule is not run: {cause}"));
    }

    fn finish(mut self, level: Level) -> Result<Self> {
        if self.detections.is_empty()
            && let Some(first) = &self.first_failure
        {
            let others = self.tally.counter("rules_not_run") - 1;
            let others = if others > 0 { format!(" (and {others} more)") } else { String::new() };
            return Err(Error::bad_input(format!("no rule can be run: {first}{others}")));
        }
        for rule in self.detections.iter_mut().filter(|rule| !rule.label.reaches(level)) {
            rule.alerts = Alerts::Never;
        }
        self.detections.retain(|rule| rule.alerts == Alerts::Always || !rule.feeds.is_empty());
        let run = self.detections.iter().filter(|rule| rule.alerts == Alerts::Always).count()
            + self.correlations.iter().filter(|rule| rule.alerts).count();
        self.tally.count("rules_run", run as u64);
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
