//! Reading areas from GeoJSON.

use crisol_messages::points::{CONVERT, check_crs};
use crisol_messages::tables::is_same_name;
use crisol_messages::{Column, ColumnType, Error, ErrorCode, Result, Row, Value, Warning};
use geojson::{Feature, GeoJson, GeometryValue, JsonObject, Position};
use serde_json::Value as Json;

use crate::antimeridian::{Reading, unwrap};
use crate::places::{Target, Targets};
use crate::shapes::{Part, Ring};

pub(crate) struct Areas {
    pub(crate) targets: Targets,
    pub(crate) parts: Vec<Part>,
    pub(crate) warnings: Vec<Warning>,
    features: Vec<Feature>,
}

fn refusal(message: impl std::fmt::Display) -> Error {
    Error::bad_input(format!("the areas cannot be read: {message:.300}"))
}

/// A collection, a feature or a geometry, or one of those to a line.
fn features(text: &str) -> Result<Vec<Feature>> {
    let unreadable = |cause| refusal(cause).hint("give GeoJSON with polygons");
    let mut features = Vec::new();
    for json in serde_json::Deserializer::from_str(text).into_iter::<Json>() {
        let json = json.map_err(unreadable)?;
        check_crs(&json["crs"]).map_err(|cause| refusal(cause.message).hint(CONVERT))?;
        match serde_json::from_value(json).map_err(unreadable)? {
            GeoJson::FeatureCollection(all) => features.extend(all.features),
            GeoJson::Feature(feature) => features.push(feature),
            GeoJson::Geometry(geometry) => features.push(geometry.into()),
        }
    }
    Ok(features)
}

fn polygons(geometry: &GeometryValue) -> Vec<&Vec<Vec<Position>>> {
    match geometry {
        GeometryValue::Polygon { coordinates } => vec![coordinates],
        GeometryValue::MultiPolygon { coordinates } => coordinates.iter().collect(),
        GeometryValue::GeometryCollection { geometries } => {
            geometries.iter().flat_map(|it| polygons(&it.value)).collect()
        }
        _ => Vec::new(),
    }
}

fn ring(positions: &[Position], number: u32) -> Result<Ring> {
    let corner = |position: &Position| {
        match *position.as_slice() {
        // Adding 0 makes -0 the same as 0.
        [lon, lat, ..] if lat.abs() <= 90.0 && lon.abs() <= 360.0 => Ok([lon + 0.0, lat + 0.0]),
        [x, y, ..] if x.abs().max(y.abs()) > 360.0 => Err(refusal(format_args!(
            "area {number} has the position [{x}, {y}], so it is in a projected system and not in degrees"
        ))
        .hint(CONVERT)),
        ref other => Err(refusal(format_args!("area {number} has the position {other:?}, which is not on Earth"))
            .hint("in GeoJSON the longitude comes first, and then the latitude")),
    }
    };
    let mut ring = positions.iter().map(corner).collect::<Result<Ring>>()?;
    ring.extend(ring.first().copied().filter(|first| Some(first) != ring.last()));
    if ring.len() < 4 {
        return Err(refusal(format_args!(
            "area {number} has a ring with fewer than three corners"
        )));
    }
    Ok(ring)
}

fn property<'a>(properties: Option<&'a JsonObject>, name: &str) -> Option<&'a Json> {
    let alike = || properties?.iter().find(|(key, _)| is_same_name(key, name)).map(|it| it.1);
    properties?.get(name).or_else(alike)
}

/// A property of each feature, with the type that holds them all.
fn column(features: &[Feature], name: &str) -> Option<(ColumnType, Row)> {
    let found = Vec::from_iter(features.iter().map(|it| property(it.properties.as_ref(), name)));
    let all = |is: fn(&Json) -> bool| found.iter().flatten().all(|it| it.is_null() || is(it));
    let kind = match () {
        () if found.iter().all(Option::is_none) => return None,
        () if all(Json::is_i64) => ColumnType::Integer,
        () if all(Json::is_number) => ColumnType::Float,
        () => ColumnType::Text,
    };
    let value = |json: &Option<&Json>| match (json.unwrap_or(&Json::Null), kind) {
        (Json::Null, _) => Value::Null,
        (Json::String(text), _) => text.as_str().into(),
        (number, ColumnType::Integer) => number.as_i64().map_or(Value::Null, Value::Integer),
        (number, ColumnType::Float) => number.as_f64().into(),
        (other, _) => other.to_string().into(),
    };
    Some((kind, found.iter().map(value).collect()))
}

fn targets(features: &[Feature], name: Option<&str>, with: &[String]) -> Result<Targets> {
    let named = |name: &str, option: &str| {
        column(features, name).ok_or_else(|| {
            let keys =
                features.iter().take(1).flat_map(|it| &it.properties).flat_map(|it| it.keys());
            let keys = Vec::from_iter(keys.map(String::as_str)).join(", ");
            let message = format!("{option} cannot use a property `{name}`, as no area has it");
            Error::new(ErrorCode::UnknownColumn, message)
                .hint(format!("the first has: {keys:.1000}"))
        })
    };
    let names =
        name.map_or_else(|| Ok(column(features, "name")), |it| named(it, "--area-name").map(Some))?;
    let (kind, names) = names.unwrap_or((ColumnType::Integer, vec![Value::Null; features.len()]));
    let target = |(number, name): (u64, Value)| {
        let name = match (name, kind) {
            (Value::Null, ColumnType::Text) => number.to_string().into(),
            (Value::Null, _) => number.into(),
            (name, _) => name,
        };
        Target { at: [0.0; 2], tags: vec![name] }
    };
    let mut targets = Targets {
        naming: vec![Column::new("area", kind)],
        all: (1..).zip(names).map(target).collect(),
        ..Targets::default()
    };
    for name in with {
        let (kind, values) = named(name, "--with")?;
        targets.carried.push(Column::new(name, kind));
        targets.all.iter_mut().zip(values).for_each(|(target, value)| target.tags.push(value));
    }
    Ok(targets)
}

impl Areas {
    pub(crate) fn read(text: &str, name: Option<&str>, with: &[String]) -> Result<Self> {
        let features = features(text.trim_start_matches('\u{feff}'))?;
        let (mut parts, mut empty, mut crossing, mut wide) = Default::default();
        for (number, feature) in (1..).zip(&features) {
            let before = Vec::len(&parts);
            let of_feature = feature.geometry.iter().flat_map(|it| polygons(&it.value));
            for rings in of_feature.filter(|rings| !rings.is_empty()) {
                let mut rings =
                    rings.iter().map(|it| ring(it, number)).collect::<Result<Vec<_>>>()?;
                match unwrap(&mut rings) {
                    Reading::Plain => {}
                    Reading::Crossing => Vec::push(&mut crossing, number),
                    Reading::Wide => Vec::push(&mut wide, number),
                }
                parts.push(Part { area: number - 1, rings });
            }
            if parts.len() == before {
                Vec::push(&mut empty, number);
            }
        }
        if parts.is_empty() {
            return Err(
                refusal("they have no polygon").hint("for points, use --queries with --radius")
            );
        }
        let warning = |(code, mut numbers, what): (&str, Vec<u32>, &str)| {
            numbers.dedup();
            let (count, first) = (numbers.len(), numbers.first()?);
            Some(Warning::new(
                code,
                format!("{count} area(s), of which number {first} is the first, {what}"),
            ))
        };
        let remarks = [
            ("area_without_polygon", empty, "have no polygon, and so no rows"),
            (
                "area_crosses_antimeridian",
                crossing,
                "have edges that were taken the short way, across longitude 180",
            ),
            (
                "area_is_wide",
                wide,
                "have edges that were taken the long way round, and not across longitude 180; to cross it, write 190 for -170",
            ),
        ];
        let warnings = remarks.into_iter().filter_map(warning).collect();
        Ok(Self { targets: targets(&features, name, with)?, parts, warnings, features })
    }

    /// Each area's, as it was given.
    pub(crate) fn geometries(&self) -> Row {
        let json = |feature: &Feature| serde_json::to_string(feature.geometry.as_ref()?).ok();
        self.features.iter().map(|it| json(it).map_or(Value::Null, Value::Object)).collect()
    }
}
