//! Reading a part of a rule strictly. A key or a value that was passed over would make the rule
//! mean something else, so each is an error.

use yaml_serde::{Mapping, Value};

#[derive(Clone, Copy)]
pub(super) struct Keys<'a> {
    /// What messages call this part.
    name: &'a str,
    pub(super) entries: &'a Mapping,
}

impl<'a> Keys<'a> {
    pub(super) fn of(name: &'a str, value: &'a Value) -> Result<Self, String> {
        match value {
            Value::Mapping(entries) => Ok(Self { name, entries }),
            _ => Err(format!("`{name}` must have keys and values, indented below it")),
        }
    }

    pub(super) fn names(self) -> Result<Vec<String>, String> {
        let name = |key| scalar(key).ok_or_else(|| format!("a key of `{}` is no text", self.name));
        self.entries.keys().map(name).collect()
    }

    pub(super) fn only(self, known: &[&str]) -> Result<Self, String> {
        let Some(key) = self.names()?.into_iter().find(|key| !known.contains(&key.as_str())) else {
            return Ok(self);
        };
        let advice = match misspelt(&key, known) {
            Some(meant) => format!("write `{meant}`"),
            None => format!("its keys are {}", known.join(", ")),
        };
        Err(format!("`{key:.80}` is not a key of `{}`: {advice}", self.name))
    }

    /// A key with no value counts as absent.
    pub(super) fn get(self, key: &str) -> Option<&'a Value> {
        self.entries.get(key).filter(|value| !value.is_null())
    }

    pub(super) fn part(self, key: &'a str) -> Result<Option<Self>, String> {
        self.get(key).map(|value| Self::of(key, value)).transpose()
    }

    pub(super) fn text(self, key: &str) -> Result<Option<String>, String> {
        let text = |value| scalar(value).ok_or_else(|| format!("`{key}` must be a single value"));
        self.get(key).map(text).transpose()
    }

    pub(super) fn required_text(self, key: &str) -> Result<String, String> {
        self.text(key)?.ok_or_else(|| format!("`{}` has no `{key}`", self.name))
    }

    /// One, or a list.
    pub(super) fn texts(self, key: &str) -> Result<Vec<String>, String> {
        let texts: Option<Vec<String>> =
            self.get(key).map_or(&[][..], one_or_many).iter().map(scalar).collect();
        texts.ok_or_else(|| format!("`{key}` must be a value, or a list of values"))
    }

    pub(super) fn flag(self, key: &str) -> Result<Option<bool>, String> {
        let flag = |text: String| match text.to_lowercase().as_str() {
            // Python's YAML, which pySigma uses, also takes these words.
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err(format!("`{key}` must be true or false")),
        };
        self.text(key)?.map(flag).transpose()
    }

    pub(super) fn count(self, key: &str) -> Result<Option<u64>, String> {
        let count =
            |text: String| text.parse().map_err(|_| format!("`{key}` must be a whole number"));
        self.text(key)?.map(count).transpose()
    }
}

pub(super) fn one_or_many(value: &Value) -> &[Value] {
    value.as_sequence().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

/// The known key that another differs from only by a slip of typing.
pub(super) fn misspelt<'k>(key: &str, known: &[&'k str]) -> Option<&'k str> {
    let letters = |key: &str| key.to_lowercase().replace(['-', '_', ' '], "");
    let typed = letters(key);
    let is_near = |known: &&str| {
        let known = letters(known);
        let slips_max = match known.len() {
            ..5 => 0,
            5..9 => 1,
            _ => 2,
        };
        typed.len().abs_diff(known.len()) <= slips_max
            && strsim::osa_distance(&typed, &known) <= slips_max
    };
    known.iter().copied().find(is_near)
}
