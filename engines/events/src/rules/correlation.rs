//! A `correlation` as it is written, before it is tied to the rules that it names.

use rsigma_parser::Timespan;

use super::formula::Formula;
use super::keys::Keys;
use super::{Condition, CorrelationType, Label};

const KEYS: [&str; 9] = [
    "type",
    "rules",
    "group-by",
    "timespan",
    "condition",
    "aliases",
    "generate",
    "timeframe",
    "window",
];
const CONDITION_KEYS: [&str; 7] = ["gte", "gt", "eq", "lte", "lt", "neq", "field"];
/// The words of a condition that are no rule's name.
const OPERATORS: [&str; 3] = ["and", "or", "not"];

pub(super) struct WrittenCorrelation {
    pub(super) label: Label,
    pub(super) kind: CorrelationType,
    pub(super) rules: Vec<String>,
    pub(super) group_by: Vec<String>,
    /// The fields whose values it counts.
    pub(super) counted: Vec<String>,
    pub(super) aliases: Vec<Alias>,
    pub(super) span_micros: i64,
    /// `None` for every one of its rules.
    pub(super) threshold: Option<u64>,
    pub(super) ceiling: Option<u64>,
    /// Over places in `rules`.
    pub(super) formula: Option<Condition<usize>>,
    pub(super) generate: bool,
}

/// In the events of `rule`, `name` means `field`.
pub(super) struct Alias {
    pub(super) name: String,
    pub(super) rule: String,
    pub(super) field: String,
}

impl WrittenCorrelation {
    pub(super) fn read(
        label: Label,
        rule: Keys,
        keys: Keys,
        ignored: &mut Vec<String>,
    ) -> Result<Self, String> {
        let keys = keys.only(&KEYS)?;
        let kind = match keys.required_text("type")?.to_lowercase().as_str() {
            "event_count" => CorrelationType::EventCount,
            "value_count" => CorrelationType::ValueCount,
            "temporal" => CorrelationType::Temporal,
            "temporal_ordered" => CorrelationType::TemporalOrdered,
            other => {
                return Err(format!(
                    "it is {other}, and only event_count, value_count, temporal and \
                     temporal_ordered are run"
                ));
            }
        };
        let mut windows = keys.text("window")?.into_iter().chain(rule.text("rsigma.window")?);
        if windows.any(|window| window != "sliding") {
            return Err("only a `window` that slides is run".to_owned());
        }
        let mut written = Self {
            label,
            kind,
            rules: keys.texts("rules")?,
            group_by: keys.texts("group-by")?,
            counted: Vec::new(),
            aliases: aliases(keys)?,
            span_micros: span_micros(keys)?,
            threshold: None,
            ceiling: None,
            formula: None,
            generate: rule.flag("generate")?.or(keys.flag("generate")?).unwrap_or(false),
        };
        match keys.get("condition") {
            None if kind.is_temporal() => {}
            None => return Err("`correlation` has no `condition`".to_owned()),
            Some(text) if let Some(text) = text.as_str() => written.read_formula(text)?,
            Some(bounds) => written.read_bounds(Keys::of("condition", bounds)?, ignored)?,
        }
        if written.rules.is_empty() {
            return Err("it names no `rules`".to_owned());
        }
        let is_used = |name| written.group_by.contains(name) || written.counted.contains(name);
        let unused = written.aliases.iter().filter(|alias| !is_used(&alias.name));
        ignored.extend(unused.map(|alias| format!("it does not use the alias `{}`", alias.name)));
        Ok(written)
    }

    fn read_bounds(&mut self, keys: Keys, ignored: &mut Vec<String>) -> Result<(), String> {
        let keys = keys.only(&CONDITION_KEYS)?;
        if keys.get("neq").is_some() {
            return Err("`neq` is not run: give it `gte`, `gt` or `eq`".to_owned());
        }
        let exact = keys.count("eq")?;
        let lowest = [keys.count("gte")?, keys.count("gt")?.map(|it| it.saturating_add(1)), exact];
        let highest = [keys.count("lte")?, keys.count("lt")?.map(|it| it.saturating_sub(1)), exact];
        let threshold = lowest.into_iter().flatten().max().map(|count| count.max(1)).ok_or(
            "it fires on too few events, which no event can show: give it `gte`, `gt` or `eq`",
        )?;
        self.threshold = Some(threshold);
        self.ceiling = highest.into_iter().flatten().min();
        if self.ceiling.is_some_and(|ceiling| ceiling < threshold) {
            return Err(format!(
                "its condition does not hold for {threshold}, the count at which it would fire"
            ));
        }
        if self.kind == CorrelationType::ValueCount {
            self.counted = keys.texts("field")?;
            if self.counted.is_empty() {
                return Err("its condition names no `field` whose values to count".to_owned());
            }
        } else if keys.get("field").is_some() {
            ignored.push("only `type: value_count` counts the values of a `field`".to_owned());
        }
        Ok(())
    }

    /// Such as `a and (b or c)`, which can stand in for `rules`.
    fn read_formula(&mut self, text: &str) -> Result<(), String> {
        if self.kind != CorrelationType::Temporal {
            return Err("only `type: temporal` takes a `condition` in words".to_owned());
        }
        let words = || text.split(|it: char| it.is_whitespace() || "()".contains(it));
        if words().any(|word| word == "not") {
            return Err(
                "its condition has `not`, and no event can show that another is absent".to_owned()
            );
        }
        if self.rules.is_empty() {
            let names = words().filter(|word| !word.is_empty() && !OPERATORS.contains(word));
            self.rules = names.map(str::to_owned).collect();
            self.rules.sort_unstable();
            self.rules.dedup();
        }
        self.formula = Some(Formula::new(&[text.to_owned()], &self.rules, "rule")?.condition);
        self.threshold = Some(1);
        Ok(())
    }
}

fn span_micros(keys: Keys) -> Result<i64, String> {
    let text = match keys.text("timeframe")? {
        Some(_) if keys.get("timespan").is_some() => {
            return Err("it has both `timespan` and `timeframe`".to_owned());
        }
        Some(text) => text,
        None => keys.required_text("timespan")?,
    };
    let span = Timespan::parse(&text)
        .map_err(|_| format!("`{text}` is no timespan: write one such as 30s, 5m, 2h or 1d"))?;
    Ok(i64::try_from(span.seconds.saturating_mul(1_000_000)).unwrap_or(i64::MAX))
}

fn aliases(keys: Keys) -> Result<Vec<Alias>, String> {
    let Some(keys) = keys.part("aliases")? else {
        return Ok(Vec::new());
    };
    let mut aliases = Vec::new();
    for (name, fields) in keys.names()?.iter().zip(keys.entries.values()) {
        let fields = Keys::of(name, fields)?;
        for (rule, field) in fields.names()?.into_iter().zip(fields.entries.values()) {
            let field = field.as_str().ok_or(format!("the alias `{name}` names no field"))?;
            aliases.push(Alias { name: name.clone(), rule, field: field.to_owned() });
        }
    }
    Ok(aliases)
}
