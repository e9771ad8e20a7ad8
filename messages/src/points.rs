//! Points on Earth.

/// Latitude and longitude.
pub type Degrees = [f64; 2];

pub fn is_on_earth([lat, lon]: Degrees) -> bool {
    lat.abs() <= 90.0 && lon.abs() <= 180.0
}

/// With either decimal mark.
pub fn parse_coordinate(text: &str) -> Option<f64> {
    text.trim().replace(',', ".").parse().ok()
}
