//! A page's address, which holds its whole state.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::form_urlencoded;

const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Default)]
pub(crate) struct Address {
    /// Already encoded.
    path: String,
    /// None has an empty value, since a form sends every field that is blank.
    keys: Vec<(String, String)>,
}

impl Address {
    pub(crate) fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), keys: Vec::new() }
    }

    /// Adds the keys of a query string, or of a form's body.
    pub(crate) fn with_query(mut self, query: &[u8]) -> Self {
        self.keys.extend(
            form_urlencoded::parse(query).into_owned().filter(|(_, value)| !value.is_empty()),
        );
        self
    }

    /// Goes one level down. The name stays one segment, whatever it holds.
    pub(crate) fn join(mut self, name: &str) -> Self {
        self.path = format!(
            "{}/{}",
            self.path.trim_end_matches('/'),
            utf8_percent_encode(name, IN_SEGMENT)
        );
        self
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.all(key).next()
    }

    pub(crate) fn text(&self, key: &str) -> String {
        self.get(key).unwrap_or_default().to_owned()
    }

    pub(crate) fn all<'a>(&'a self, wanted: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let wanted = wanted.to_owned();
        self.keys.iter().filter(move |(key, _)| *key == wanted).map(|(_, value)| value.as_str())
    }

    pub(crate) fn without(mut self, keys: &[&str]) -> Self {
        self.keys.retain(|(key, _)| !keys.contains(&key.as_str()));
        self
    }

    pub(crate) fn without_value(mut self, key: &str, value: &str) -> Self {
        self.keys.retain(|pair| (pair.0.as_str(), pair.1.as_str()) != (key, value));
        self
    }

    /// In place of any value that the key has.
    pub(crate) fn with(self, key: &str, value: impl ToString) -> Self {
        self.without(&[key]).plus(key, value)
    }

    pub(crate) fn plus(mut self, key: &str, value: impl ToString) -> Self {
        let value = value.to_string();
        self.keys.extend((!value.is_empty()).then(|| (key.to_owned(), value)));
        self
    }

    pub(crate) fn with_keys_of(mut self, other: &Self, keys: &[&str]) -> Self {
        self.keys.extend(other.pairs(keys));
        self
    }

    /// For a link that changes the question.
    pub(crate) fn at_first_page(self) -> Self {
        self.without(&["after", "page"])
    }

    /// Some keys with their values, for a form to send again.
    pub(crate) fn pairs(&self, keys: &[&str]) -> Vec<(String, String)> {
        self.keys.iter().filter(|(key, _)| keys.contains(&key.as_str())).cloned().collect()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.keys).finish();
        write!(f, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}
