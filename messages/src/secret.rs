//! Passwords and tokens.

use std::fmt;

use serde::{Deserialize, Deserializer};

/// Text that no log or message may show.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In a time that does not tell how much of a guess is right.
    pub fn matches(&self, guess: &str) -> bool {
        subtle::ConstantTimeEq::ct_eq(self.0.as_bytes(), guess.as_bytes()).into()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Serde's own message would quote the value.
        let unquoted = |_| serde::de::Error::custom("expected a string in quotes");
        String::deserialize(deserializer).map(Self).map_err(unquoted)
    }
}
