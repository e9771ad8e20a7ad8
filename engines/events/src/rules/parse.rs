//! One rule file, parsed and compiled.

use std::path::Path;
use std::sync::Arc;

use crisol_messages::events::{Level, RuleFile};
use rsigma_parser::{
    ConditionExpr, CorrelationRule, Detection as Selection, Detections, FilterRuleTarget, Modifier,
    Quantifier, SigmaValue, parse_sigma_yaml,
};
use serde::Deserialize;

use super::values::{self, Compiled};
use super::{Condition, Detection, Label, LogSource, Test};

const DEPTH_MAX: usize = 64;
/// A condition can name a selection many times over.
const TESTS_MAX: usize = 50_000;
/// The time that YAML's scanner takes grows with the square of their nesting.
const OPEN_BRACKETS_MAX: usize = 20_000;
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
    pub(super) remarks: Vec<String>,
}

/// A further condition for other rules.
pub(super) struct Filter {
    pub(super) title: String,
    /// None for every rule of its log source.
    pub(super) rules: Vec<String>,
    pub(super) sources: Vec<LogSource>,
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

pub(super) fn parse(file: &RuleFile) -> Parsed {
    let mut parsed = Parsed::default();
    if file.text.bytes().filter(|byte| b"[{".contains(byte)).count() > OPEN_BRACKETS_MAX {
        parsed.not_run.push(format!("it has over {OPEN_BRACKETS_MAX} brackets: split the file"));
        return parsed;
    }
    if file.text.contains(char::REPLACEMENT_CHARACTER) {
        parsed.not_run.push("it has bytes that are not UTF-8: save it as UTF-8".to_owned());
        return parsed;
    }
    let collection = match parse_sigma_yaml(&file.text) {
        Ok(collection) => collection,
        Err(cause) => return Parsed { not_run: vec![cause.to_string()], ..parsed },
    };
    for rule in collection.rules {
        let label = label(&rule.title, [&rule.id, &rule.name], rule.level, &rule.author);
        let compiled =
            LogSource::all_of(&rule.logsource).and_then(|it| Ok((it, compile(&rule.detection)?)));
        parsed.add(rule.name, label, compiled);
    }
    for rule in collection.correlations {
        parsed
            .correlations
            .push((label(&rule.title, [&rule.id, &rule.name], rule.level, &rule.author), rule));
    }
    for rule in collection.filters {
        let sources = LogSource::all_of(&rule.logsource.unwrap_or_default());
        let rules = match rule.rules {
            FilterRuleTarget::Any => Vec::new(),
            FilterRuleTarget::Specific(rules) => rules,
        };
        match sources.and_then(|sources| Ok((sources, compile(&rule.detection)?))) {
            Ok((sources, condition)) => {
                parsed.filters.push(Filter { title: rule.title, rules, sources, condition })
            }
            Err(cause) => parsed.not_run.push(format!("`{}`: {cause}", rule.title)),
        }
    }
    let (remarks, mut errors): (Vec<_>, Vec<_>) = collection
        .errors
        .into_iter()
        .partition(|it| REMARKS.iter().any(|start| it.starts_with(start)));
    if !errors.is_empty() {
        parsed.take_other_documents(file, &mut errors);
    }
    parsed.remarks = remarks.into_iter().filter(|it| it.starts_with("invalid level")).collect();
    parsed
        .not_run
        .extend(errors.iter().map(|error| Vec::from_iter(error.split_whitespace()).join(" ")));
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
        compiled: Result<(Vec<LogSource>, Condition<Arc<Test>>), String>,
    ) {
        match compiled {
            Ok((sources, condition)) => {
                let (paired_with, alerts, feeds) = (None, true, Vec::new());
                self.detections.push((
                    name,
                    Detection { label, sources, condition, paired_with, alerts, feeds },
                ));
            }
            Err(cause) => self.not_run.push(format!("`{}` ({}): {cause}", label.title, label.id)),
        }
    }

    /// Sigma's parser gave an error for each short rule and for each empty document.
    fn take_other_documents(&mut self, file: &RuleFile, errors: &mut Vec<String>) {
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
            if let Some(place) = errors.iter().position(|error| error.contains(complaint)) {
                errors.remove(place);
            }
            match yaml_serde::from_value::<RegexRule>(document) {
                Ok(rule) => {
                    let title = rule.title.clone().unwrap_or_else(|| {
                        untitled += 1;
                        if untitled == 1 { stem.to_string() } else { format!("{stem} {untitled}") }
                    });
                    self.add_short(title, rule);
                }
                Err(cause) if is_short => self.not_run.push(cause.to_string()),
                Err(_) => {}
            }
        }
    }

    fn add_short(&mut self, title: String, rule: RegexRule) {
        let level = rule.level.map_or(Ok(LEVEL_DEFAULT), |level| level.parse::<Level>());
        let pattern = [SigmaValue::from_raw_string(&rule.regex)];
        let condition = values::compile(rule.field.as_deref(), &[Modifier::Re], &pattern);
        let compiled = level.as_ref().map_err(ToString::to_string).and(condition);
        let (id, level) = (rule.id.unwrap_or_else(|| title.clone()), level.unwrap_or_default());
        self.add(
            None,
            Label { id, title, level, author: rule.author },
            compiled.map(|it| (Vec::new(), it)),
        );
    }
}

fn compile(detections: &Detections) -> Compiled {
    let mut selections = Vec::new();
    for (name, given) in &detections.named {
        let (condition, mut tests) = (selection(given), 0);
        condition.iter().for_each(|it| it.each_test(&mut |_| tests += 1));
        selections.push((name.as_str(), condition, tests));
    }
    selections.sort_by_key(|(name, ..)| *name);
    let mut compiler = Compiler { selections, tests: 0 };
    let conditions = detections.conditions.iter().map(|condition| compiler.condition(condition, 0));
    match conditions.collect::<Result<Vec<_>, _>>()? {
        none if none.is_empty() => Err("its condition is empty".to_owned()),
        conditions => Ok(Condition::any(conditions)),
    }
}

struct Compiler<'a> {
    /// With how many tests each has.
    selections: Vec<(&'a str, Compiled, usize)>,
    tests: usize,
}

impl Compiler<'_> {
    fn condition(&mut self, given: &ConditionExpr, depth: usize) -> Compiled {
        if depth > DEPTH_MAX {
            return Err(format!("its condition nests over the limit of {DEPTH_MAX} deep"));
        }
        let mut each = |parts: &[ConditionExpr]| {
            parts.iter().map(|part| self.condition(part, depth + 1)).collect::<Result<Vec<_>, _>>()
        };
        Ok(match given {
            ConditionExpr::And(parts) => Condition::all(each(parts)?),
            ConditionExpr::Or(parts) => Condition::any(each(parts)?),
            ConditionExpr::Not(inner) => self.condition(inner, depth + 1)?.negated(),
            ConditionExpr::Identifier(wanted) => {
                Condition::any(self.named(wanted, |name| name == wanted)?)
            }
            ConditionExpr::Selector { quantifier, pattern } => {
                let wanted = pattern.to_string();
                let parts = self.named(&wanted, |name| match wanted.as_str() {
                    "them" => !name.starts_with('_'),
                    wanted => fits(wanted, name),
                })?;
                match quantifier {
                    Quantifier::Any => Condition::any(parts),
                    Quantifier::All => Condition::all(parts),
                    Quantifier::Count(count) => Condition::at_least(*count as usize, parts),
                }
            }
        })
    }

    fn named(
        &mut self,
        wanted: &str,
        is_meant: impl Fn(&str) -> bool,
    ) -> Result<Vec<Condition<Arc<Test>>>, String> {
        let mut parts = Vec::new();
        for (_, condition, tests) in self.selections.iter().filter(|(name, ..)| is_meant(name)) {
            self.tests += tests;
            if self.tests > TESTS_MAX {
                return Err(format!("its condition has over {TESTS_MAX} tests"));
            }
            parts.push(condition.clone()?);
        }
        if parts.is_empty() {
            Err(format!("its condition names `{wanted}`, which is no selection of it"))
        } else {
            Ok(parts)
        }
    }
}

/// The parser's own match knows only one `*`.
fn fits(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = pieces.next().and_then(|first| name.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let rest = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

fn selection(given: &Selection) -> Compiled {
    match given {
        Selection::AllOf(lines) if !lines.is_empty() => {
            let lines = lines.iter().map(|line| {
                values::compile(line.field.name.as_deref(), &line.field.modifiers, &line.values)
            });
            lines.collect::<Result<_, _>>().map(Condition::all)
        }
        Selection::AnyOf(choices) => {
            choices.iter().map(selection).collect::<Result<_, _>>().map(Condition::any)
        }
        Selection::Keywords(words) if !words.is_empty() => values::compile(None, &[], words),
        Selection::AllOf(_) | Selection::Keywords(_) => Err("a selection is empty".to_owned()),
        _ => Err("it selects within arrays, which events do not have".to_owned()),
    }
}
