//! One rule file, parsed and compiled.

use std::path::Path;
use std::sync::Arc;

use crisol_messages::events::{Level, RuleFile};
use rsigma_parser::{CorrelationRule, FilterRuleTarget, Modifier, SigmaValue, parse_sigma_yaml};
use serde::Deserialize;

use super::brackets::can_nest_over;
use super::detection::compile;
use super::regexes::Regexes;
use super::values::Setting;
use super::{Condition, Detection, Heading, Label, LogSource, Test, values};

const OPEN_BRACKETS_MAX: usize = 500;
const LEVEL_DEFAULT: Level = Level::Medium;
/// How the parser's remarks start when it has kept the rule.
const REMARKS: [&str; 5] =
    ["invalid status", "invalid level", "invalid sigma-version", "related[", "'related'"];

#[derive(Default)]
pub(super) struct Parsed {
    /// Each with the name by which a correlation can call it.
    pub(super) detections: Vec<(Option<String>, Detection)>,
    pub(super) correlations: Vec<(Label, CorrelationRule)>,
    pub(super) filters: Vec<Filter>,
    pub(super) not_run: Vec<String>,
    pub(super) names_not_run: Vec<String>,
    pub(super) remarks: Vec<String>,
}

/// A further condition for other rules.
pub(super) struct Filter {
    pub(super) title: String,
    /// None for every rule of its log source.
    pub(super) rules: Vec<String>,
    pub(super) heading: Heading,
    pub(super) condition: Condition<Arc<Test>>,
}

/// Crisol's own short form.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RegexRule {
    regex: String,
    field: Option<String>,
    title: Option<String>,
    id: Option<String>,
    level: Option<String>,
    author: Option<String>,
}

pub(super) fn parse(file: &RuleFile, regexes: &Regexes) -> Parsed {
    let mut parsed = Parsed::default();
    if can_nest_over(&file.text, OPEN_BRACKETS_MAX) {
        parsed.not_run.push(format!("it has over {OPEN_BRACKETS_MAX} brackets open at once"));
        return parsed;
    }
    if file.text.contains(char::REPLACEMENT_CHARACTER) {
        parsed.not_run.push("it has bytes that are not UTF-8: save it as UTF-8".to_owned());
        return parsed;
    }
    let setting = Setting { text: &file.text, regexes };
    let collection = match parse_sigma_yaml(&with_lowercase_levels(&file.text)) {
        Ok(collection) => collection,
        Err(cause) => return Parsed { not_run: vec![cause.to_string()], ..parsed },
    };
    for rule in collection.rules {
        let label = label(&rule.title, [&rule.id, &rule.name], rule.level, &rule.author);
        let compiled = LogSource::all_of(&rule.logsource)
            .and_then(|it| Ok((it, compile(&rule.detection, setting)?)));
        parsed.add(rule.name, label, Heading::of(&rule.logsource), compiled);
    }
    for rule in collection.correlations {
        parsed
            .correlations
            .push((label(&rule.title, [&rule.id, &rule.name], rule.level, &rule.author), rule));
    }
    for rule in collection.filters {
        let source = rule.logsource.unwrap_or_default();
        let rules = match rule.rules {
            FilterRuleTarget::Any => Vec::new(),
            FilterRuleTarget::Specific(rules) => rules,
        };
        match LogSource::all_of(&source).and_then(|_| compile(&rule.detection, setting)) {
            Ok(condition) => {
                let heading = Heading::of(&source);
                parsed.filters.push(Filter { title: rule.title, rules, heading, condition })
            }
            Err(cause) => parsed.not_run.push(format!("`{}`: {cause}", rule.title)),
        }
    }
    let (remarks, mut errors): (Vec<_>, Vec<_>) = collection
        .errors
        .into_iter()
        .partition(|it| REMARKS.iter().any(|start| it.starts_with(start)));
    if !errors.is_empty() {
        parsed.take_other_documents(file, &mut errors, regexes);
    }
    parsed.remarks = remarks.into_iter().filter(|it| it.starts_with("invalid level")).collect();
    parsed.not_run.extend(errors.iter().map(|error| {
        let line = Vec::from_iter(error.split_whitespace()).join(" ");
        let is_last = error.starts_with("YAML parse error");
        if is_last { format!("{line}; the rest of the file is not read") } else { line }
    }));
    if parsed.detections.len()
        + parsed.correlations.len()
        + parsed.filters.len()
        + parsed.not_run.len()
        == 0
    {
        parsed.not_run.push("it holds no rule".to_owned());
    }
    parsed
}

/// Sigma's parser knows `high` and not `High`.
fn with_lowercase_levels(text: &str) -> String {
    let lowered = |line: &str| match line.starts_with("level:") {
        true => line.to_lowercase(),
        false => line.to_owned(),
    };
    text.split_inclusive('\n').map(lowered).collect()
}

fn label(
    title: &str,
    names: [&Option<String>; 2],
    level: Option<rsigma_parser::Level>,
    author: &Option<String>,
) -> Label {
    Label {
        id: names.into_iter().flatten().next().map_or(title, String::as_str).to_owned(),
        title: title.to_owned(),
        level: level.and_then(|level| level.as_str().parse().ok()).unwrap_or(LEVEL_DEFAULT),
        author: author.clone(),
    }
}

impl Parsed {
    fn add(
        &mut self,
        name: Option<String>,
        label: Label,
        heading: Heading,
        compiled: Result<(Vec<LogSource>, Condition<Arc<Test>>), String>,
    ) {
        match compiled {
            Ok((sources, condition)) => {
                let (paired_with, alerts, feeds) = (None, true, Vec::new());
                self.detections.push((
                    name,
                    Detection { label, sources, heading, condition, paired_with, alerts, feeds },
                ));
            }
            Err(cause) => {
                self.names_not_run.extend(name);
                self.not_run.push(format!("`{}` ({}): {cause}", label.title, label.id));
            }
        }
    }

    /// Sigma's parser gave an error for each short rule and for each empty document.
    fn take_other_documents(
        &mut self,
        file: &RuleFile,
        errors: &mut Vec<String>,
        regexes: &Regexes,
    ) {
        let documents =
            yaml_serde::Deserializer::from_str(&file.text).map(yaml_serde::Value::deserialize);
        let stem = Path::new(&file.name).file_stem().unwrap_or_default().to_string_lossy();
        let mut untitled = 0;
        for document in documents.map_while(Result::ok) {
            let is_short = document.get("regex").is_some() && document.get("detection").is_none();
            let complaint = match document.get("title").and_then(|title| title.as_str()) {
                _ if document.is_null() => "not a YAML mapping",
                Some(_) if is_short => "'detection'",
                None if is_short => "'title'",
                _ => continue,
            };
            if let Some(place) = errors.iter().rposition(|error| error.contains(complaint)) {
                errors.remove(place);
            }
            match yaml_serde::from_value::<RegexRule>(document) {
                Ok(rule) => {
                    let title = rule.title.clone().unwrap_or_else(|| {
                        untitled += 1;
                        if untitled == 1 { stem.to_string() } else { format!("{stem} {untitled}") }
                    });
                    self.add_short(title, rule, regexes);
                }
                Err(cause) if is_short => self.not_run.push(cause.to_string()),
                Err(_) => {}
            }
        }
    }

    fn add_short(&mut self, title: String, rule: RegexRule, regexes: &Regexes) {
        let level = rule.level.map_or(Ok(LEVEL_DEFAULT), |level| level.parse::<Level>());
        let pattern = [SigmaValue::from_raw_string(&rule.regex)];
        let condition = values::compile(
            rule.field.as_deref(),
            &[Modifier::Re],
            &pattern,
            Setting { text: &rule.regex, regexes },
        );
        let compiled = level.as_ref().map_err(ToString::to_string).and(condition);
        let (id, level) = (rule.id.unwrap_or_else(|| title.clone()), level.unwrap_or_default());
        self.add(
            None,
            Label { id, title, level, author: rule.author },
            Heading::default(),
            compiled.map(|it| (Vec::new(), it)),
        );
    }
}
