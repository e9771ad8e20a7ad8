//! The requests about points.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::{is_default, read};
use super::spelling::Typed;
use super::{Body, LARGE_REQUEST_BYTES_MAX, Request, Terms};
use crate::points::{Area, Degrees, Place, Places, Points, parse_radius_km};
use crate::{BlobId, DatasetName, Error, JobId, Question, Result, parse_duration};

/// A body with the keys that `near` and `within` share.
macro_rules! points_body {
    ($(#[$about:meta])* $name:ident $required:tt optional { $($optional:tt)* }) => {
        body! {
            $(#[$about])* $name $required optional {
                $($optional)*
                /// Latitude and longitude.
                #[serde(skip_serializing_if = "Option::is_none")]
                at: Option<Degrees>,
                /// Many places, instead of `at`. Each row's `query` is its place's number, from 1.
                #[serde(skip_serializing_if = "Option::is_none")]
                queries: Option<Vec<Place>>,
                /// The places that `crisol` has uploaded for this job.
                #[serde(skip_serializing_if = "Option::is_none")]
                upload: Option<u64>,
                /// One expression of SQL. Only the rows that pass it count.
                #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
                condition: Option<String>,
                /// Count by a column.
                #[serde(skip_serializing_if = "Option::is_none")]
                by: Option<String>,
            }
        }

        impl $name {
            fn around(self, places: Places) -> Self {
                match places {
                    Places::One(at) => Self { at: Some(at), ..self },
                    Places::Many(places) => Self { queries: Some(places), ..self },
                    Places::Uploaded(blob) => Self { upload: Some(blob.0), ..self },
                }
            }

            fn places(&mut self) -> Result<Option<Places>> {
                match (self.at, self.queries.take(), self.upload) {
                    (None, None, None) => Ok(None),
                    (Some(at), None, None) => Ok(Some(Places::One(at))),
                    (None, Some(places), None) => Ok(Some(Places::Many(places))),
                    (None, None, Some(blob)) => Ok(Some(Places::Uploaded(BlobId(blob)))),
                    _ => Err(Error::bad_request("`at` and `queries` cannot both be given")),
                }
            }

            fn asking(self, area: Area) -> Request {
                let Self { dataset, condition, by, limit, .. } = self;
                Request::Run(Question::Points(Points { dataset, area, condition, by, limit }))
            }
        }
    };
}

points_body! {
    /// The `k` rows of a table that are nearest to a place.
    NearBody {
        dataset: DatasetName,
        k: u64,
    } optional {}
}

points_body! {
    /// The rows of a table within a radius of a place, or in a box.
    WithinBody {
        dataset: DatasetName,
    } optional {
        /// Such as `25km`, `500m` or `10mi`.
        #[serde(skip_serializing_if = "Option::is_none")]
        radius: Option<Typed>,
        /// South, west, north and east, instead of a place and a radius.
        #[serde(rename = "box", skip_serializing_if = "Option::is_none")]
        edges: Option<[f64; 4]>,
    }
}

pub(super) fn encode(points: Points, terms: &Terms) -> Result<(&'static str, Vec<u8>)> {
    let Points { dataset, area, condition, by, .. } = points;
    match area {
        Area::Nearest { places, k } => {
            NearBody { condition, by, ..NearBody::new(dataset, k, terms) }.around(places).encode()
        }
        Area::Circle { places, radius_km } => {
            let radius = Some(Typed::Text(format!("{radius_km}km")));
            let body = WithinBody { condition, by, radius, ..WithinBody::new(dataset, terms) };
            body.around(places).encode()
        }
        Area::Box(edges) => {
            WithinBody { condition, by, edges: Some(edges), ..WithinBody::new(dataset, terms) }
                .encode()
        }
    }
}

asks!(NearBody, "crisol.ask.near", up to LARGE_REQUEST_BYTES_MAX, |mut body| {
    let places = body.places()?.ok_or_else(|| Error::bad_request("give `at` or `queries`"))?;
    let area = Area::Nearest { places, k: body.k };
    body.asking(area)
});

asks!(WithinBody, "crisol.ask.within", up to LARGE_REQUEST_BYTES_MAX, |mut body| {
    let area = match (body.places()?, read("radius", &body.radius, parse_radius_km)?, body.edges) {
        (Some(places), Some(radius_km), None) => Area::Circle { places, radius_km },
        (None, None, Some(edges)) => Area::Box(edges),
        _ => return Err(Error::bad_request("give `radius` with `at` or `queries`, or else `box`")),
    };
    body.asking(area)
});
