//! The one place that knows the binary encoding. Nothing stored uses it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, Result};

/// Stops a damaged length from allocating without bound.
const DECODED_BYTES_MAX: usize = 1 << 30;

pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).map_err(Error::internal)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let config = bincode::config::standard().with_limit::<DECODED_BYTES_MAX>();
    let (value, _) = bincode::serde::decode_from_slice(bytes, config).map_err(Error::internal)?;
    Ok(value)
}

/// A request, or a part of one, within a step. It crosses a wire as its public JSON, since the
/// binary encoding cannot read keys that are flattened or spelt in several ways.
#[derive(Clone)]
pub struct AsJson<T>(pub T);

impl<T: Serialize> Serialize for AsJson<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::to_string(&self.0).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for AsJson<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = String::deserialize(deserializer)?;
        serde_json::from_str(&json).map(Self).map_err(serde::de::Error::custom)
    }
}

impl<T> std::ops::Deref for AsJson<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
