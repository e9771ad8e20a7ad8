//! A rule's `detection`: its selections, put together as its condition says.

use std::sync::Arc;

use rsigma_parser::{
    ConditionExpr, Detection as Selection, DetectionItem, Detections, Modifier, Quantifier,
    SigmaValue,
};

use super::values::{self, Compiled, Setting};
use super::{Condition, Test, pcre};

const DEPTH_MAX: usize = 64;
/// A condition can name a selection many times over.
const TESTS_MAX: usize = 50_000;

pub(super) fn compile(detections: &Detections, setting: Setting) -> Compiled {
    let mut selections = Vec::new();
    for (name, given) in &detections.named {
        let (condition, mut tests) = (selection(given, setting), 0);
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
                let pattern = if wanted == "them" { "*" } else { &wanted };
                // A selection whose name starts with `_` counts only if it is asked for so.
                let is_offered = |name: &str| !name.starts_with('_') || pattern.starts_with('_');
                let parts = self.named(&wanted, |name| is_offered(name) && fits(pattern, name))?;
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

fn line(DetectionItem { field, values }: &DetectionItem, setting: Setting) -> Compiled {
    let compile = |values: &[SigmaValue]| {
        values::compile(field.name.as_deref(), &field.modifiers, values, setting)
    };
    if !field.modifiers.contains(&Modifier::Re) {
        return compile(values);
    }
    compile(&Vec::from_iter(values.iter().map(|value| match value {
        // A nested value must stay as it is, to be refused as one.
        SigmaValue::String(pattern) if !values::is_nested(&pattern.original) => {
            SigmaValue::from_raw_string(&pcre::to_rust(&pattern.original))
        }
        other => other.clone(),
    })))
}

fn selection(given: &Selection, setting: Setting) -> Compiled {
    match given {
        Selection::AllOf(lines) if !lines.is_empty() => {
            let lines = lines.iter().map(|it| line(it, setting));
            lines.collect::<Result<_, _>>().map(Condition::all)
        }
        Selection::AnyOf(choices) => choices
            .iter()
            .map(|choice| selection(choice, setting))
            .collect::<Result<_, _>>()
            .map(Condition::any),
        Selection::Keywords(words) if !words.is_empty() => {
            values::compile(None, &[], words, setting)
        }
        Selection::AllOf(_) | Selection::Keywords(_) => Err("a selection is empty".to_owned()),
        _ => Err("it selects within arrays, which events do not have".to_owned()),
    }
}
