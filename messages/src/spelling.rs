//! Values that a request may spell in more than one way, and serde's readers for them.

use std::borrow::Cow;
use std::time::Duration;

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};

use crate::{DatasetName, JobId, parse_duration, parse_instant, parse_size};

/// What would be typed on the command line. A year or some seconds can be a number.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a number")]
#[schemars(inline)]
pub enum Typed {
    Text(String),
    Number(f64),
}

/// An option that can be repeated.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
#[schemars(inline)]
pub enum Several {
    One(String),
    Many(Vec<String>),
}

/// Reads a [`Typed`] with the parser of its command-line option.
pub fn typed<'de, D: Deserializer<'de>, T>(
    json: D,
    parse: fn(&str) -> crate::Result<T>,
) -> Result<Option<T>, D::Error> {
    let parsed = Option::deserialize(json)?.map(|typed| match typed {
        Typed::Text(text) => parse(&text),
        Typed::Number(number) => parse(&number.to_string()),
    });
    parsed.transpose().map_err(serde::de::Error::custom)
}

pub fn several<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<String>, D::Error> {
    Ok(match Option::deserialize(json)? {
        None => Vec::new(),
        Some(Several::One(item)) => vec![item],
        Some(Several::Many(items)) => items,
    })
}

pub fn instant<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Timestamp>, D::Error> {
    typed(json, parse_instant)
}

pub fn duration<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Duration>, D::Error> {
    typed(json, parse_duration)
}

pub fn size<'de, D: Deserializer<'de>>(json: D) -> Result<Option<u64>, D::Error> {
    typed(json, parse_size)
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

/// The names in an option that can be repeated, and can have commas between them.
pub fn names(typed: &[String]) -> Vec<String> {
    typed.iter().flat_map(|it| it.split(',')).map(|name| name.trim().to_owned()).collect()
}
