//! The one place that knows the binary encoding. Nothing stored uses it.

use serde::Serialize;
use serde::de::DeserializeOwned;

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
