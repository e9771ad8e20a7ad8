//! The ids and names by which correlations and filters call rules.

use std::collections::HashMap;

/// A rule, by its place among those of its kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    Detection(usize),
    Correlation(usize),
}

/// For each, the files of the rules that have it, and those rules if they could be read.
#[derive(Default)]
pub(super) struct Names(HashMap<String, Vec<(String, Option<Target>)>>);

impl Names {
    pub(super) fn add(&mut self, name: String, file: &str, target: Option<Target>) {
        self.0.entry(name).or_default().push((file.to_owned(), target));
    }

    pub(super) fn every(&self, name: &str) -> impl Iterator<Item = Target> {
        self.0.get(name).into_iter().flatten().filter_map(|(_, target)| *target)
    }

    /// A name need be unique only within a correlation, so the rule in the caller's file comes first.
    pub(super) fn one(&self, name: &str, file: &str) -> Result<Target, String> {
        let mut bearers = Vec::from_iter(self.0.get(name).into_iter().flatten());
        if bearers.iter().any(|(own, _)| own == file) {
            bearers.retain(|(own, _)| own == file);
        }
        match bearers[..] {
            [(_, Some(target))] => Ok(*target),
            [(first, _), (second, _), ..] => Err(format!(
                "`{name}` is the name of a rule in {first} and of one in {second}: call it by its id"
            )),
            _ => Err(lacking(name)),
        }
    }
}

pub(super) fn lacking(name: &str) -> String {
    format!("it needs `{name}`, and no rule that is run has that name or id")
}
