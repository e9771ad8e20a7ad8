//! The YAML documents of a rule file, with what `action` and `<<` share between them written in.

use serde::Deserialize;
use yaml_serde::Value;

/// Each document that is not empty, or why it cannot be read.
pub(super) fn read(text: &str) -> Vec<Result<Value, String>> {
    let mut shared = Shared { may_repeat: text.contains("repeat"), ..Shared::default() };
    let mut documents = Vec::new();
    for document in yaml_serde::Deserializer::from_str(text).map(Value::deserialize) {
        match document.map_err(|cause| cause.to_string()) {
            Ok(Value::Null) => {}
            Ok(document) => documents.extend(shared.complete(document).transpose()),
            Err(cause) if cause.contains("duplicate entry") => documents.push(Err(cause)),
            // After a fault of syntax, the parser gives the same error for ever.
            Err(cause) => {
                documents.push(Err(format!(
                    "YAML parse error: {cause}; the rest of the file is not read"
                )));
                break;
            }
        }
    }
    documents
}

#[derive(Default)]
struct Shared {
    global: Value,
    /// If not, there is no need to copy each document.
    may_repeat: bool,
    previous: Option<Value>,
}

impl Shared {
    /// `None` if the document only bears on later ones.
    fn complete(&mut self, mut document: Value) -> Result<Option<Value>, String> {
        document.apply_merge().map_err(|cause| cause.to_string())?;
        let Value::Mapping(keys) = &mut document else {
            return Err("a document is not a YAML mapping".to_owned());
        };
        let action = keys.remove("action");
        let own = match action.as_ref().map(Value::as_str) {
            None => document,
            Some(Some("global")) => {
                self.global = document;
                return Ok(None);
            }
            Some(Some("reset")) => {
                self.global = Value::Null;
                return Ok(None);
            }
            Some(Some("repeat")) => {
                let previous = self.previous.take().ok_or("`action: repeat` follows no rule")?;
                merged(previous, document)
            }
            Some(_) => return Err("`action` must be global, reset or repeat".to_owned()),
        };
        let whole = merged(self.global.clone(), own);
        self.previous = self.may_repeat.then(|| whole.clone());
        Ok(Some(whole))
    }
}

fn merged(base: Value, own: Value) -> Value {
    match (base, own) {
        (Value::Mapping(mut base), Value::Mapping(own)) => {
            for (key, value) in own {
                let before = base.remove(&key).unwrap_or_default();
                base.insert(key, merged(before, value));
            }
            Value::Mapping(base)
        }
        (_, own) => own,
    }
}
