//! The requests of `crisol near` and `crisol within`.

use clap::Args;
use crisol_messages::points::Degrees;
use crisol_messages::spelling::{self, Typed};
use crisol_messages::tables::SCRATCH_DATASET;
use crisol_messages::{
    BlobId, DatasetName, Error, Question, Request, RequestType, Result, RowKind,
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::area::{Area, Place, Places, parse_degrees, parse_radius_km};

/// List the rows of a table that are nearest to a place.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = r#"Examples:
  crisol near cases --at 30.59,114.30 -k 1000
  crisol near cases --at -33.9,-70.7 -k 10 --where "sex = 'female'" --format geojson
  crisol near cities --queries shops.csv -k 1"#)]
pub struct Near {
    /// How many rows.
    #[arg(short, long, value_name = "N", allow_negative_numbers = true)]
    pub k: u64,
    #[command(flatten)]
    #[serde(flatten)]
    pub common: PointOptions,
}

/// List the rows of a table that lie in a circle or a box.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "\
Examples:
  crisol within cases --at 30.59,114.30 --radius 25km
  crisol within cities --box 36,-9.3,43.8,3.3 --by countrycode
  crisol within cases --queries clinics.csv --radius 2mi --by query")]
pub struct Within {
    /// Such as 25km, 500m or 2mi; the rim is included.
    #[arg(long, value_parser = parse_radius_km, allow_hyphen_values = true)]
    #[arg(required_unless_present = "edges", conflicts_with = "edges")]
    #[serde(default, serialize_with = "write_radius", deserialize_with = "read_radius")]
    #[schemars(with = "Option<Typed>")]
    pub radius: Option<f64>,
    /// South, west, north and east, which are included; if west exceeds east, it crosses the antimeridian.
    #[arg(long = "box", value_name = "SOUTH,WEST,NORTH,EAST")]
    #[arg(value_parser = parse_degrees::<4>, allow_hyphen_values = true)]
    #[serde(rename = "box")]
    pub edges: Option<[f64; 4]>,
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
    /// Many places, instead of `at`. Each row's `query` is its place's number, from 1.
    #[arg(skip)]
    pub queries: Option<Vec<Place>>,
    #[arg(skip)]
    #[schemars(with = "Option<u64>", extend("x-internal" = true))]
    pub upload: Option<BlobId>,
    /// Only rows that pass this SQL condition; `near` chooses its k among them.
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// Count by a column; with many places, for each place, and `query` gives their totals.
    #[arg(long, value_name = "COLUMN")]
    pub by: Option<String>,
    #[arg(skip)]
    #[schemars(skip)]
    pub limit: Option<u64>,
}

impl PointOptions {
    fn places(&self) -> Result<Option<Places>> {
        match (self.at, &self.queries, self.upload) {
            (None, None, None) => Ok(None),
            (Some(at), None, None) => Ok(Some(Places::One(at))),
            (None, Some(places), None) => Ok(Some(Places::Many(places.clone()))),
            (None, None, Some(blob)) => Ok(Some(Places::Uploaded(blob))),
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
    if let Some(Near { k, common }) = question.get() {
        let places =
            common.places()?.ok_or_else(|| Error::bad_request("give `at` or `queries`"))?;
        return Ok(Area::Nearest { places, k: *k });
    }
    let Within { radius, edges, common } = question.claimed()?;
    match (common.places()?, *radius, *edges) {
        (Some(places), Some(radius_km), None) => Ok(Area::Circle { places, radius_km }),
        (None, None, Some(edges)) => Ok(Area::Box(edges)),
        _ => Err(Error::bad_request("give `radius` with `at` or `queries`, or else `box`")),
    }
}

impl Request for Near {
    const TYPE: RequestType = RequestType::for_readers("near").large();

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.common.dataset)
    }

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        self.common.limit = limit;
        Ok(())
    }

    fn row_kind(&self) -> RowKind {
        RowKind::Rows
    }
}

impl Request for Within {
    const TYPE: RequestType = RequestType::for_readers("within").large();

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.common.dataset)
    }

    fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        self.common.limit = limit;
        Ok(())
    }

    fn row_kind(&self) -> RowKind {
        RowKind::Rows
    }
}

fn write_radius<S: Serializer>(radius_km: &Option<f64>, json: S) -> Result<S::Ok, S::Error> {
    radius_km.map(|km| format!("{km}km")).serialize(json)
}

fn read_radius<'de, D: Deserializer<'de>>(json: D) -> Result<Option<f64>, D::Error> {
    spelling::typed(json, parse_radius_km)
}
