//! JSON objects, with their keys in order.

use std::collections::HashMap;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;
use serde_json::value::RawValue;

/// An object's keys in order, with their values unread.
pub(crate) struct Entries<'a, Key>(pub(crate) Vec<(Key, &'a RawValue)>);

impl<'de, Key: Deserialize<'de>> Deserialize<'de> for Entries<'de, Key> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self(Vec::new()))
    }
}

impl<'de, Key: Deserialize<'de>> Visitor<'de> for Entries<'de, Key> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

struct Named<'a, T>(Vec<(&'a str, Vec<T>)>);

#[derive(Serialize)]
#[serde(untagged)]
enum OneOrMany<'a, T> {
    One(&'a T),
    Many(&'a [T]),
}

impl<T: Serialize> Serialize for Named<'_, T> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.collect_map(self.0.iter().map(|(name, values)| match &values[..] {
            [only] => (name, OneOrMany::One(only)),
            values => (name, OneOrMany::Many(values)),
        }))
    }
}

/// With its keys in their first order. One that comes again has a list.
pub(crate) fn json_of<'a, T: Serialize>(
    pairs: impl IntoIterator<Item = (&'a str, T)>,
) -> Option<String> {
    let (mut named, mut places) = (Vec::new(), HashMap::new());
    for (name, value) in pairs {
        let place = *places.entry(name).or_insert(named.len());
        if place == named.len() {
            named.push((name, Vec::new()));
        }
        named[place].1.push(value);
    }
    serde_json::to_string(&Named(named)).ok()
}

/// `Name: value ¦ Name: value`, so that a row of CSV stays one line.
pub(crate) fn write_on_one_line(json: &str, f: &mut fmt::Formatter) -> fmt::Result {
    let Ok(Entries::<String>(entries)) = serde_json::from_str(json) else {
        return f.write_str(json);
    };
    let mut separator = "";
    for (name, raw) in entries {
        let values = match serde_json::from_str(raw.get()).unwrap_or_default() {
            Json::Array(items) => items,
            only => vec![only],
        };
        for value in values {
            let text = if let Json::String(text) = value { text } else { value.to_string() };
            write!(f, "{}{name}:", std::mem::replace(&mut separator, " ¦ "))?;
            let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
            lines.into_iter().try_for_each(|line| write!(f, " {}", line.replace('\t', " ")))?;
        }
    }
    Ok(())
}
