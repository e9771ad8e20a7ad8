//! A rule's `detection` or `filter`: its selections, put together as its condition says.

use std::sync::Arc;

use rsigma_parser::{Modifier, SigmaValue, parse_field_spec};
use yaml_serde::Value;

use super::formula::{Formula, TESTS_MAX, too_many_tests};
use super::keys::{Keys, one_or_many, scalar};
use super::values::{self, Compiled, Setting};
use super::{Condition, Test, pcre};

pub(super) struct Selections {
    pub(super) condition: Condition<Arc<Test>>,
    /// It starts with `not`, or holds for an event that is in no selection.
    pub(super) is_negative: bool,
    /// The keys that the condition does not name.
    pub(super) unused: Vec<String>,
}

/// Every key is a selection, but for `condition` and the `reserved`.
pub(super) fn compile(
    keys: Keys,
    reserved: &[&str],
    setting: Setting,
) -> Result<Selections, String> {
    let entries = keys.names()?.into_iter().zip(keys.entries.values());
    let (names, given): (Vec<String>, Vec<&Value>) = entries
        .filter(|(name, _)| name != "condition" && !reserved.contains(&name.as_str()))
        .unzip();
    let formula = Formula::new(&keys.texts("condition")?, &names, "selection")?;
    let mut uses = vec![0; names.len()];
    formula.condition.each_test(&mut |&place| uses[place] += 1);

    let mut selections = Vec::new();
    let mut unused = Vec::new();
    let mut tests = 0;
    for ((name, given), uses) in names.into_iter().zip(given).zip(uses) {
        let compiled = if uses > 0 { selection(given, setting)? } else { Condition::Is(false) };
        compiled.each_test(&mut |_| tests += uses);
        selections.push(compiled);
        unused.extend((uses == 0).then_some(name));
    }
    if tests > TESTS_MAX {
        return Err(too_many_tests());
    }
    Ok(Selections {
        condition: formula.condition.map(&mut |&place| selections[place].clone()),
        is_negative: formula.is_negation || formula.condition.holds(&mut |_| false),
        unused,
    })
}

fn selection(given: &Value, setting: Setting) -> Compiled {
    let is_nested = |value: &Value| value.is_mapping() || value.is_sequence();
    match given {
        Value::Mapping(lines) if !lines.is_empty() => {
            let lines = lines.iter().map(|(key, values)| line(key, values, setting));
            lines.collect::<Result<_, _>>().map(Condition::all)
        }
        Value::Sequence(choices) if choices.iter().any(is_nested) => {
            let choices = choices.iter().map(|choice| selection(choice, setting));
            choices.collect::<Result<_, _>>().map(Condition::any)
        }
        keywords => line(&Value::from(""), keywords, setting),
    }
}

fn line(key: &Value, given: &Value, setting: Setting) -> Compiled {
    let key = scalar(key).ok_or("the name of a field is no text")?;
    let field = parse_field_spec(&key).map_err(|cause| cause.to_string())?;
    let name = field.name.as_deref();
    if name.is_some_and(|name| name.ends_with(']') || name.contains("].")) {
        return Err(format!("`{key:.80}` selects within an array, which events do not have"));
    }
    let given = one_or_many(given);
    let is_blank = |value: &Value| value.as_mapping().is_some_and(|lines| lines.is_empty());
    if name.is_none() && given.iter().all(is_blank) {
        return Err("a selection is empty".to_owned());
    }
    let value = |value: &Value| match value {
        Value::Mapping(_) | Value::Sequence(_) | Value::Tagged(_) => {
            Err(format!("`{:.80}` has a nested value", name.unwrap_or("a keyword")))
        }
        Value::String(pattern) if field.has_modifier(Modifier::Re) => {
            Ok(SigmaValue::from_raw_string(&pcre::to_rust(pattern)))
        }
        plain => Ok(SigmaValue::from_yaml(plain)),
    };
    let values = given.iter().map(value).collect::<Result<Vec<_>, _>>()?;
    values::compile(name, &field.modifiers, &values, setting)
}
