//! A `condition`, over the names that it can use: selections, or a correlation's rules.

use rsigma_parser::{ConditionExpr, Quantifier, parse_condition};

use super::Condition;

const DEPTH_MAX: usize = 64;
/// A condition can name a selection many times over.
pub(super) const TESTS_MAX: usize = 50_000;

pub(super) struct Formula {
    /// Its tests are places among the names.
    pub(super) condition: Condition<usize>,
    /// The whole of it is under a `not`.
    pub(super) is_negation: bool,
}

impl Formula {
    /// Any one of the texts must hold. `noun` is what the names are of.
    pub(super) fn new(texts: &[String], names: &[String], noun: &str) -> Result<Self, String> {
        if texts.is_empty() {
            return Err("it has no `condition`".to_owned());
        }
        let mut compiler = Compiler { names, noun, tests: 0 };
        let mut choices = Vec::new();
        let mut is_negation = true;
        for text in texts {
            let given = parse_condition(text).map_err(|cause| cause.to_string())?;
            is_negation &= matches!(given, ConditionExpr::Not(_));
            choices.push(compiler.condition(&given, 0)?);
        }
        Ok(Self { condition: Condition::any(choices), is_negation })
    }
}

pub(super) fn too_many_tests() -> String {
    format!("its condition has over {TESTS_MAX} tests")
}

struct Compiler<'a> {
    names: &'a [String],
    noun: &'a str,
    tests: usize,
}

impl Compiler<'_> {
    fn condition(
        &mut self,
        given: &ConditionExpr,
        depth: usize,
    ) -> Result<Condition<usize>, String> {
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
                match *quantifier {
                    Quantifier::Any => Condition::any(parts),
                    Quantifier::All => Condition::all(parts),
                    Quantifier::Count(count) if (1..=parts.len() as u64).contains(&count) => {
                        Condition::at_least(count as usize, parts)
                    }
                    Quantifier::Count(count) => {
                        let found = parts.len();
                        return Err(format!(
                            "its condition asks for {count} of `{wanted}`, which means {found}"
                        ));
                    }
                }
            }
        })
    }

    fn named(
        &mut self,
        wanted: &str,
        is_meant: impl Fn(&str) -> bool,
    ) -> Result<Vec<Condition<usize>>, String> {
        let places = (0..self.names.len()).filter(|&place| is_meant(&self.names[place]));
        let parts = Vec::from_iter(places.map(Condition::Test));
        self.tests += parts.len();
        if self.tests > TESTS_MAX {
            return Err(too_many_tests());
        }
        if parts.is_empty() {
            return Err(format!("its condition names `{wanted}`, which is no {} of it", self.noun));
        }
        Ok(parts)
    }
}

/// The parser's own match knows only one `*`.
fn fits(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = pieces.next().and_then(|first| name.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    let rest = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}
