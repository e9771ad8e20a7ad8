//! Values that a request may spell in more than one way.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{DatasetName, JobId};

/// What would be typed on the command line. A year or some seconds can be a number.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a number")]
#[schemars(inline)]
pub(super) enum Typed {
    Text(String),
    Number(f64),
}

impl Typed {
    pub(super) fn of(value: impl ToString) -> Self {
        Self::Text(value.to_string())
    }

    pub(super) fn text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
        }
    }
}

/// An option that can be repeated.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
#[schemars(inline)]
pub(super) enum Several {
    One(String),
    Many(Vec<String>),
}

impl Several {
    pub(super) fn of(items: Vec<String>) -> Option<Self> {
        (!items.is_empty()).then_some(Self::Many(items))
    }

    pub(super) fn items(given: Option<Self>) -> Vec<String> {
        match given {
            None => Vec::new(),
            Some(Self::One(item)) => vec![item],
            Some(Self::Many(items)) => items,
        }
    }
}

impl JsonSchema for DatasetName {
    fn schema_name() -> Cow<'static, str> {
        "DatasetName".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": "^[a-z][a-z0-9_]*$", "maxLength": Self::LENGTH_MAX})
    }
}

impl JsonSchema for JobId {
    fn schema_name() -> Cow<'static, str> {
        "JobId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "description": "A ULID", "pattern": "^[0-9A-Za-z]{26}$"})
    }
}
