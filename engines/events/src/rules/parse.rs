//! One rule file, parsed and compiled.

use std::path::Path;
use std::sync::Arc;

use rsigma_parser::{Modifier, SigmaValue};
use serde::Deserialize;
use yaml_serde::Value;

use super::brackets::can_nest_over;
use super::correlation::WrittenCorrelation;
use super::filter::Filter;
use super::keys::Keys;
use super::regexes::Regexes;
use super::values::{Respelt, Setting};
use super::{
    Alerts, Condition, Detection, Heading, Label, LogSource, Tags, Test, detection, documents, top,
    values,
};
use crate::level::Level;
use crate::request::RuleFile;

const OPEN_BRACKETS_MAX: usize = 500;
const LEVEL_DEFAULT: Level = Level::Medium;
/// A rule is exactly one of these.
const KINDS: [&str; 3] = ["detection", "correlation", "filter"];

#[derive(Default)]
pub(super) struct Parsed {
    /// Each with the name by which a correlation can call it.
    pub(super) detections: Vec<(Option<String>, Detection)>,
    pub(super) correlations: Vec<(Option<String>, WrittenCorrelation)>,
    pub(super) filters: Vec<Filter>,
    pub(super) not_run: Vec<String>,
    pub(super) names_not_run: Vec<String>,
    /// Of rules that are run: the code of a warning, and its text.
    pub(super) remarks: Vec<(&'static str, String)>,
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
    let refused = |cause: &str| Parsed { not_run: vec![cause.to_owned()], ..Parsed::default() };
    if can_nest_over(&file.text, OPEN_BRACKETS_MAX) {
        return refused(&format!("it has over {OPEN_BRACKETS_MAX} brackets open at once"));
    }
    if file.text.contains(char::REPLACEMENT_CHARACTER) {
        return refused("it has bytes that are not UTF-8: save it as UTF-8");
    }
    let documents = documents::read(&file.text);
    if documents.is_empty() {
        return refused("it holds no rule");
    }
    let mut parser = Parser {
        file,
        setting: Setting { respelt: &Respelt::new(&file.text), regexes },
        untitled: 0,
        parsed: Parsed::default(),
    };
    for document in documents {
        if let Err(cause) = document.and_then(|document| parser.add(document)) {
            parser.parsed.not_run.push(Vec::from_iter(cause.split_whitespace()).join(" "));
        }
    }
    parser.parsed
}

struct Parser<'a> {
    file: &'a RuleFile,
    setting: Setting<'a>,
    untitled: usize,
    parsed: Parsed,
}

impl Parser<'_> {
    fn add(&mut self, document: Value) -> Result<(), String> {
        if document.get("regex").is_some() && KINDS.iter().all(|it| document.get(it).is_none()) {
            return self.add_short(yaml_serde::from_value(document).map_err(|it| it.to_string())?);
        }
        let rule = Keys::of("the rule", &document)?;
        let title = rule.text("title")?.ok_or("it has no `title`")?;
        let name = rule.text("name")?;
        let id = rule.text("id")?.or(name.clone()).unwrap_or_else(|| title.clone());
        let called = if id == title { format!("`{title}`") } else { format!("`{title}` ({id})") };

        let mut remarks = Vec::new();
        if let Err(cause) = self.add_sigma(rule, id, title, name.clone(), &mut remarks) {
            self.parsed.names_not_run.extend(name);
            return Err(format!("{called}: {cause}"));
        }
        let remarks = remarks.into_iter().map(|(code, text)| (code, format!("{called}: {text}")));
        self.parsed.remarks.extend(remarks);
        Ok(())
    }

    fn add_sigma(
        &mut self,
        rule: Keys,
        id: String,
        title: String,
        name: Option<String>,
        remarks: &mut Vec<(&'static str, String)>,
    ) -> Result<(), String> {
        let mut ignored = top::check(rule)?;
        let level = rule.text("level")?.map(|level| level.parse().map_err(|_| level));
        if let Some(Err(level)) = &level {
            let text = format!("`{level}` is no level, so it runs at any, and counts as medium");
            remarks.push(("rule_level_unknown", text));
        }
        let authors = rule.texts("author")?;
        let mut written_ids = ["id", "name"].into_iter().filter_map(|key| rule.get(key)?.as_str());
        let label = Label {
            former_id: Some(written_ids.next().unwrap_or(&title).to_owned()).filter(|it| *it != id),
            id,
            title,
            is_level_unknown: matches!(level, Some(Err(_))),
            level: level.and_then(Result::ok).unwrap_or(LEVEL_DEFAULT),
            author: (!authors.is_empty()).then(|| authors.join(", ")),
            // These decide nothing, so an odd one does not stop the rule.
            description: (rule.text("description").ok().flatten())
                .map(|text| Vec::from_iter(text.split_whitespace()).join(" ")),
            tags: Tags::new(rule.texts("tags").unwrap_or_default()),
        };
        let unused = |name: String| format!("its condition does not use `{name}`");
        match KINDS.map(|kind| rule.part(kind)) {
            [Ok(Some(keys)), Ok(None), Ok(None)] => {
                let heading = Heading::of(rule)?;
                let selections = detection::compile(keys, &[], self.setting)?;
                let sources = LogSource::all_of(&heading, &selections.condition)?;
                ignored.extend(selections.unused.into_iter().map(unused));
                self.add_detection(name, label, heading, sources, selections.condition);
            }
            [Ok(None), Ok(Some(keys)), Ok(None)] => {
                let correlation = WrittenCorrelation::read(label, rule, keys, &mut ignored)?;
                self.parsed.correlations.push((name, correlation));
            }
            [Ok(None), Ok(None), Ok(Some(keys))] => {
                let (filter, others) = Filter::read(label.title, rule, keys, self.setting)?;
                ignored.extend(others.into_iter().map(unused));
                self.parsed.filters.push(filter);
            }
            [Err(cause), ..] | [_, Err(cause), _] | [.., Err(cause)] => return Err(cause),
            [Ok(None), Ok(None), Ok(None)] => return Err("it has no `detection`".to_owned()),
            _ => {
                return Err("it has more than one of `detection`, `correlation` and `filter` at \
                            its top: check the indentation, or put `---` between rules"
                    .to_owned());
            }
        }
        remarks.extend(ignored.into_iter().map(|text| ("rule_part_ignored", text)));
        Ok(())
    }

    fn add_short(&mut self, rule: RegexRule) -> Result<(), String> {
        let title = rule.title.unwrap_or_else(|| {
            let stem = Path::new(&self.file.name).file_stem().unwrap_or_default().to_string_lossy();
            self.untitled += 1;
            if self.untitled == 1 { stem.into() } else { format!("{stem} {}", self.untitled) }
        });
        let named = |cause: String| format!("`{title}`: {cause}");
        let level = rule.level.map_or(Ok(LEVEL_DEFAULT), |level| level.parse::<Level>());
        let level = level.map_err(|cause| named(cause.to_string()))?;
        let pattern = [SigmaValue::from_raw_string(&rule.regex)];
        let condition =
            values::compile(rule.field.as_deref(), &[Modifier::Re], &pattern, self.setting)
                .map_err(named)?;
        let id = rule.id.unwrap_or_else(|| title.clone());
        let label = Label { id, title, level, author: rule.author, ..Label::default() };
        self.add_detection(None, label, Heading::default(), Vec::new(), condition);
        Ok(())
    }

    fn add_detection(
        &mut self,
        name: Option<String>,
        label: Label,
        heading: Heading,
        sources: Vec<LogSource>,
        condition: Condition<Arc<Test>>,
    ) {
        let detection = Detection {
            label,
            sources,
            heading,
            condition,
            paired_with: None,
            alerts: Alerts::Always,
            feeds: Vec::new(),
        };
        self.parsed.detections.push((name, detection));
    }
}
