//! The requests of `crisol near` and `crisol within`.

use clap::Args;
use crisol_messages::points::Degrees;
use crisol_messages::spelling::{self, Several, Typed};
use crisol_messages::tables::SCRATCH_DATASET;
use crisol_messages::{
    BlobId, DatasetName, Error, Question, Request, RequestType, Result, RowKind,
};
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use crate::area::{Area, Place, Places, Sent, parse_degrees, parse_radius_km};

/// List the rows of a table that are nearest to a place.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = r#"Examples:
  crisol near cases --at 30.59,114.30 -k 1000
  crisol near cases --at -33.9,-70.7 -k 10 --where "sex = 'female'" --format geojson
  crisol near clinics --queries cases -k 1 --with age,sex --max-distance 50km
  crisol near clinics --queries cases -k 1 --by row"#)]
pub struct Near {
    /// How many rows.
    #[arg(short, long, value_name = "N", allow_negative_numbers = true)]
    pub k: u64,
    /// Only rows at most this far away, such as 50km; in JSON, a number is in km.
    #[arg(long, value_name = "DISTANCE", value_parser = parse_radius_km, allow_hyphen_values = true)]
    #[serde(default, serialize_with = "write_radius", deserialize_with = "read_radius")]
    #[schemars(with = "Option<Typed>")]
    pub max_distance: Option<f64>,
    #[command(flatten)]
    #[serde(flatten)]
    pub common: PointOptions,
}

/// List the rows of a table that lie in a circle, a box or some areas.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "\
Examples:
  crisol within cases --at 30.59,114.30 --radius 25km
  crisol within cities --box 36,-9.3,43.8,3.3 --by countrycode
  crisol within cases --queries clinics.csv --radius 2mi --by query
  crisol within cases --area districts.geojson --by area --format geojson")]
pub struct Within {
    /// Such as 25km, 500m or 2mi; the rim is included. In JSON, a number is in km.
    #[arg(long, value_parser = parse_radius_km, allow_hyphen_values = true)]
    #[arg(required_unless_present_any = ["edges", "area"], conflicts_with_all = ["edges", "area"])]
    #[serde(default, serialize_with = "write_radius", deserialize_with = "read_radius")]
    #[schemars(with = "Option<Typed>")]
    pub radius: Option<f64>,
    /// South, west, north and east, which are included; if west exceeds east, it crosses the antimeridian.
    #[arg(long = "box", value_name = "SOUTH,WEST,NORTH,EAST")]
    #[arg(value_parser = parse_degrees::<4>, allow_hyphen_values = true)]
    #[serde(rename = "box")]
    pub edges: Option<[f64; 4]>,
    /// GeoJSON with polygons, as an object or as text. Their borders are included.
    #[arg(skip)]
    #[serde(default, rename = "area", deserialize_with = "read_geojson")]
    #[schemars(with = "Option<GeoJson>")]
    pub geojson: Option<String>,
    #[arg(skip)]
    #[schemars(with = "Option<u64>", extend("x-internal" = true))]
    pub area_upload: Option<BlobId>,
    /// The property that names each area [default: `name`, or else its number from 1].
    #[arg(long, value_name = "PROPERTY", requires = "area")]
    pub area_name: Option<String>,
    /// With `by` set to `area`: add each area's `geometry`.
    #[arg(skip)]
    #[serde(default)]
    pub geometry: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub common: PointOptions,
}

#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct PointOptions {
    // The command line puts the dataset here, once it has read any files that are named in place.
    #[arg(skip = DatasetName::known(SCRATCH_DATASET))]
    pub dataset: DatasetName,
    /// The place: its latitude and longitude, in degrees.
    #[arg(long, value_name = "LAT,LON", value_parser = parse_degrees::<2>, allow_hyphen_values = true)]
    pub at: Option<Degrees>,
    /// Many places instead of `at`: a list, or a dataset's name. Each row's `query` is its place's number, from 1.
    #[arg(skip)]
    pub queries: Option<Queries>,
    #[arg(skip)]
    #[schemars(with = "Option<u64>", extend("x-internal" = true))]
    pub upload: Option<BlobId>,
    /// Only rows that pass this SQL condition; `near` chooses its k among them.
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// Count by a column, for each place or area; `query` and `area` give their totals, and `row` counts the places that each row answers.
    #[arg(long, value_name = "COLUMN")]
    pub by: Option<String>,
    /// Carry these columns of the queries, or properties of the areas, into the answer.
    #[arg(long, value_name = "COLUMN,…")]
    #[serde(
        default,
        deserialize_with = "spelling::several",
        skip_serializing_if = "Vec::is_empty"
    )]
    #[schemars(with = "Option<Several>")]
    pub with: Vec<String>,
    #[arg(skip)]
    #[schemars(skip)]
    pub limit: Option<u64>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Queries {
    Stored(DatasetName),
    Listed(Vec<Place>),
}

/// By hand, so that the error says what is wrong with a place.
impl<'de> Deserialize<'de> for Queries {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let queries = match Json::deserialize(json)? {
            name @ Json::String(_) => serde_json::from_value(name).map(Self::Stored),
            places => serde_json::from_value(places).map(Self::Listed),
        };
        queries.map_err(D::Error::custom)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected an object or a string")]
#[schemars(inline)]
enum GeoJson {
    Text(String),
    Object(serde_json::Map<String, Json>),
}

fn read_geojson<'de, D: Deserializer<'de>>(json: D) -> Result<Option<String>, D::Error> {
    Ok(Option::deserialize(json)?.map(|geojson| match geojson {
        GeoJson::Text(text) => text,
        GeoJson::Object(object) => Json::Object(object).to_string(),
    }))
}

impl PointOptions {
    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        (self.with, self.limit) = (spelling::names(&self.with), limit);
        Ok(())
    }

    fn places(&self) -> Result<Option<Places>> {
        match (self.at, &self.queries, self.upload) {
            (None, None, None) => Ok(None),
            (Some(at), None, None) => Ok(Some(Places::One(at))),
            (None, Some(Queries::Stored(name)), None) => Ok(Some(Places::Stored(name.clone()))),
            (None, Some(Queries::Listed(places)), None) => {
                Ok(Some(Places::Many(Sent::Inline(places.clone()))))
            }
            (None, None, Some(blob)) => Ok(Some(Places::Many(Sent::Ahead(blob)))),
            _ => Err(Error::bad_request("`at` and `queries` cannot both be given")),
        }
    }
}

/// The options of either request, or `None` for any other.
pub(crate) fn options_of(question: &Question) -> Option<&PointOptions> {
    let of_near = question.get::<Near>().map(|near| &near.common);
    of_near.or(question.get::<Within>().map(|within| &within.common))
}

pub(crate) fn area_of(question: &Question) -> Result<Area> {
    if let Some(Near { k, max_distance, common }) = question.get() {
        let places =
            common.places()?.ok_or_else(|| Error::bad_request("give `at` or `queries`"))?;
        return Ok(Area::Nearest { places, k: *k, max_km: *max_distance });
    }
    let Within { radius, edges, geojson, area_upload, area_name, geometry, common } =
        question.claimed()?;
    let geojson = geojson.clone().map(Sent::Inline).or(area_upload.map(Sent::Ahead));
    match (common.places()?, *radius, *edges, geojson) {
        (Some(places), Some(radius_km), None, None) => Ok(Area::Circle { places, radius_km }),
        (None, None, Some(edges), None) => Ok(Area::Box(edges)),
        (None, None, None, Some(geojson)) => {
            Ok(Area::Shapes { geojson, name: area_name.clone(), is_drawn: *geometry })
        }
        _ => {
            Err(Error::bad_request("give `radius` with `at` or `queries`, or else `box` or `area`"))
        }
    }
}

impl Request for Near {
    const TYPE: RequestType = RequestType::for_readers("near").sent_ahead();

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.common.dataset)
    }

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        self.common.complete(limit)
    }

    fn row_kind(&self) -> RowKind {
        RowKind::Rows
    }
}

impl Request for Within {
    const TYPE: RequestType = RequestType::for_readers("within").sent_ahead();

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.common.dataset)
    }

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        self.common.complete(limit)
    }

    fn row_kind(&self) -> RowKind {
        RowKind::Rows
    }
}

fn write_radius<S: Serializer>(radius_km: &Option<f64>, json: S) -> Result<S::Ok, S::Error> {
    radius_km.map(|km| format!("{km}km")).serialize(json)
}

fn read_radius<'de, D: Deserializer<'de>>(json: D) -> Result<Option<f64>, D::Error> {
    let km = Option::deserialize(json)?.map(|typed| match typed {
        Typed::Text(text) => parse_radius_km(&text),
        Typed::Number(km) => Ok(km),
    });
    km.transpose().map_err(D::Error::custom)
}
