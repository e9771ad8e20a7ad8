//! Values that are JSON objects.

use std::collections::HashMap;
use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use crate::Value;
use crate::json_reader::Entries;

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

impl Value {
    /// With its keys in their first order. One that comes again has a list.
    pub fn object<'a, T: Serialize>(pairs: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let (mut named, mut places) = (Vec::new(), HashMap::new());
        for (name, value) in pairs {
            let place = *places.entry(name).or_insert(named.len());
            if place == named.len() {
                named.push((name, Vec::new()));
            }
            named[place].1.push(value);
        }
        serde_json::to_string(&Named(named)).map_or(Self::Null, Self::Object)
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_name_has_a_list_and_text_takes_one_line() {
        let value = Value::object([("Z", r"C:\a"), ("Data", "x\r\n\ty"), ("Data", "")]);
        assert_eq!(value, Value::Object(r#"{"Z":"C:\\a","Data":["x\r\n\ty",""]}"#.to_owned()));
        assert_eq!(value.to_string(), r"Z: C:\a ¦ Data: x y ¦ Data:");
    }
}
