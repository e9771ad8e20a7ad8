//! Points on Earth.

use crate::{Error, Result};

/// Of the sphere that stands for the Earth.
pub const RADIUS_KM: f64 = 6371.0088;
/// Distances are in whole micrometres, so that equal ones tie whatever the last bits of the arithmetic.
pub const STEPS_PER_KM: f64 = 1e9;
/// WGS 84, and the national systems in degrees that are within a few metres of it.
const SYSTEMS_IN_DEGREES: [&str; 18] = [
    "CRS84", "CRS84H", "CRS83", "4326", "4979", "4258", "4937", "4081", "4171", "4269", "4617",
    "4674", "4283", "7844", "4167", "4490", "4612", "6668",
];

/// A point of the unit sphere.
pub type Vector = [f64; 3];

/// Latitude and longitude.
pub type Degrees = [f64; 2];

pub fn is_on_earth([lat, lon]: Degrees) -> bool {
    lat.abs() <= 90.0 && lon.abs() <= 180.0
}

/// With either decimal mark.
pub fn parse_coordinate(text: &str) -> Option<f64> {
    text.trim().replace(',', ".").parse().ok()
}

#[inline]
pub fn vector([lat, lon]: Degrees) -> Vector {
    let ((z, across), (y, x)) = (lat.to_radians().sin_cos(), lon.to_radians().sin_cos());
    [across * x, across * y, z]
}

/// Along the surface. This form is as exact between antipodes as between neighbours.
#[inline]
pub fn steps_between(a: Vector, b: Vector) -> u64 {
    let length = |sign: f64| (0..3).map(|i| (a[i] + sign * b[i]).powi(2)).sum::<f64>().sqrt();
    (2.0 * RADIUS_KM * length(-1.0).atan2(length(1.0)) * STEPS_PER_KM).round() as u64
}

/// Refuses a reference system, named as in `urn:ogc:def:crs:EPSG::25830`, that is not in degrees.
pub fn check_system(name: &str) -> Result<()> {
    let code = name.trim().rsplit([':', '/', '#']).next().unwrap_or_default().to_uppercase();
    if SYSTEMS_IN_DEGREES.contains(&code.as_str()) {
        return Ok(());
    }
    Err(Error::bad_input(format!(
        "its coordinates are in the system {name:.100}, and not WGS 84's latitudes and longitudes"
    ))
    .hint(CONVERT))
}

pub const CONVERT: &str = "save it in EPSG:4326, as `ogr2ogr -t_srs EPSG:4326 NEW OLD` does";

/// The same for the `crs` that GeoJSON had before RFC 7946.
pub fn check_crs(crs: &serde_json::Value) -> Result<()> {
    match (crs["properties"]["name"].as_str(), &crs["properties"]["code"]) {
        (Some(name), _) => check_system(name),
        (_, serde_json::Value::Null) => Ok(()),
        (_, code) => check_system(&format!("EPSG:{}", code.to_string().trim_matches('"'))),
    }
}
