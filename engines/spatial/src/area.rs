//! Where a question about points looks, and how people type that.

use crisol_fusion::Blobs;
use crisol_messages::points::{Degrees, parse_coordinate};
use crisol_messages::{BlobId, DatasetName, Error, Result, codec};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Area {
    Nearest {
        places: Places,
        k: u64,
        max_km: Option<f64>,
    },
    Circle {
        places: Places,
        radius_km: f64,
    },
    /// South, west, north and east.
    Box([f64; 4]),
    Shapes {
        geojson: Sent<String>,
        /// The property that names each.
        name: Option<String>,
        /// Whether the answer has the shapes themselves.
        is_drawn: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Sent<T> {
    Inline(T),
    /// Too large for a request, and sent ahead among its job's blobs.
    Ahead(BlobId),
}

impl<T: DeserializeOwned> Sent<T> {
    pub(crate) fn take(self, blobs: &dyn Blobs) -> Result<T> {
        match self {
            Self::Inline(value) => Ok(value),
            Self::Ahead(blob) => codec::decode(&blobs.get(blob)?),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Places {
    One(Degrees),
    Many(Sent<Vec<Place>>),
    Stored(DatasetName),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Place {
    /// Latitude and longitude. A place with none is counted and passed over.
    pub at: Option<Degrees>,
    /// Given back as `query_name`.
    #[serde(default)]
    pub name: Option<String>,
    /// One for each name in `with`.
    #[serde(default)]
    pub values: Vec<Option<String>>,
}

impl From<Degrees> for Place {
    fn from(at: Degrees) -> Self {
        Self { at: Some(at), name: None, values: Vec::new() }
    }
}

impl Area {
    pub fn places(&self) -> Option<&Places> {
        match self {
            Self::Nearest { places, .. } | Self::Circle { places, .. } => Some(places),
            Self::Box(_) | Self::Shapes { .. } => None,
        }
    }
}

/// `40.4,-3.7`, or `40,4; -3,7` where the comma is the decimal mark.
pub fn parse_degrees<const N: usize>(text: &str) -> Result<[f64; N]> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || "()[]".contains(c));
    let split = |is_gap: fn(char) -> bool| {
        let number = |part: &str| parse_coordinate(&part.replace('−', "-"));
        let numbers = text.split(is_gap).filter(|part| !part.is_empty()).map(number);
        numbers.collect::<Option<Vec<f64>>>()?.try_into().ok()
    };
    let numbers = split(|c| c == ',').or_else(|| split(|c| c == ';' || c == ' '));
    numbers.ok_or_else(|| {
        let example = if N == 2 { "40.4,-3.7" } else { "36,-9.3,43.8,3.3" };
        Error::bad_request(format!("it is not {N} numbers in degrees, such as {example}"))
    })
}

pub fn parse_radius_km(text: &str) -> Result<f64> {
    let text = text.trim().to_lowercase();
    let units = [("km", 1.0, 1.0), ("mi", 1.609_344, 1.0), ("m", 1.0, 1000.0)];
    let in_km = |(unit, times, over): (&str, f64, f64)| {
        let number = text.strip_suffix(unit)?.trim_end();
        // `1,500m` can be read in two ways.
        let is_clear = number.split_once(',').is_none_or(|(_, decimals)| decimals.len() != 3);
        Some(number.replace(',', ".").parse::<f64>().ok().filter(|_| is_clear)? * times / over)
    };
    units.into_iter().find_map(in_km).or((text == "0").then_some(0.0)).ok_or_else(|| {
        Error::bad_request("it is not a number with a unit, such as 25km, 1500m or 0.5mi")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_read_as_people_type_them() {
        for typed in ["40.4,-3.7", "(40.4, -3.7)", "40.4 -3.7", "40,4; -3,7", "40.4,−3.7"] {
            assert_eq!(parse_degrees(typed), Ok([40.4, -3.7]), "{typed}");
        }
        for typed in ["", "40.4", "40,4,-3,7", "north,3"] {
            assert!(parse_degrees::<2>(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_radius_needs_its_unit() {
        for (typed, km) in [("25km", 25.0), ("2,5 KM", 2.5), ("500m", 0.5), ("1mi", 1.609_344)] {
            assert_eq!(parse_radius_km(typed), Ok(km));
        }
        for typed in ["25", "1,500m", "km", "3ft"] {
            assert!(parse_radius_km(typed).is_err(), "{typed}");
        }
    }
}
