use std::any::Any;
use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, Result, codec};

/// An engine's own value, which actors carry without knowing its type.
/// It is encoded only if it leaves the process.
#[derive(Clone)]
pub struct Payload(Form);

#[derive(Clone)]
enum Form {
    Live(Arc<dyn Carried>),
    Encoded(Arc<Vec<u8>>),
}

trait Carried: Any + Send + Sync {
    fn encode(&self) -> Result<Vec<u8>>;
}

impl<T: Serialize + Any + Send + Sync> Carried for T {
    fn encode(&self) -> Result<Vec<u8>> {
        codec::encode(self)
    }
}

impl Payload {
    pub fn new<T: Serialize + Any + Send + Sync>(value: T) -> Self {
        Self(Form::Live(Arc::new(value)))
    }

    /// Looks at the value without copying it.
    pub fn inspect<T: DeserializeOwned + Any, R>(&self, look: impl FnOnce(&T) -> R) -> Result<R> {
        match &self.0 {
            Form::Live(value) => {
                (value.as_ref() as &dyn Any).downcast_ref().map(look).ok_or_else(mistyped)
            }
            Form::Encoded(bytes) => Ok(look(&codec::decode(bytes)?)),
        }
    }

    /// The value, moved out when this is its only holder.
    pub fn take<T: DeserializeOwned + Any + Clone + Send + Sync>(self) -> Result<T> {
        match self.0 {
            Form::Live(value) => (value as Arc<dyn Any + Send + Sync>)
                .downcast()
                .map(Arc::unwrap_or_clone)
                .map_err(|_| mistyped()),
            Form::Encoded(bytes) => codec::decode(&bytes),
        }
    }
}

fn mistyped() -> Error {
    Error::internal("a payload is not of the expected type")
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Form::Live(value) => {
                let bytes = value.as_ref().encode().map_err(serde::ser::Error::custom)?;
                serializer.serialize_bytes(&bytes)
            }
            Form::Encoded(bytes) => serializer.serialize_bytes(bytes),
        }
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Form::Encoded(Arc::new(Vec::deserialize(deserializer)?))))
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Payload")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_is_the_same_after_crossing_a_wire() {
        let payload = Payload::new(("año".to_owned(), 7_u32));
        let crossed: Payload = codec::decode(&codec::encode(&payload).unwrap()).unwrap();
        assert_eq!(crossed.take::<(String, u32)>().unwrap(), ("año".to_owned(), 7));
        assert!(payload.take::<u8>().is_err());
    }
}
