//! The places that a question names.

use crisol_messages::points::{Degrees, is_on_earth};
use crisol_messages::{Column, ColumnType, Error, ErrorCode, Result, Row, Value};
use crisol_store::{Dataset, columns, points};
use crisol_survey::find_column;
use serde::{Deserialize, Serialize};

use crate::area::{Area, Place, Places, Sent};

const PLACES_MAX: usize = 1_000_000;
/// The first of these columns that a file of places has names them.
const NAME_COLUMNS: [&str; 5] = ["query", "id", "name", "label", "nombre"];

/// A place or an area, with what the rows that answer it say of it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Target {
    pub(crate) at: Degrees,
    pub(crate) tags: Row,
}

#[derive(Default)]
pub(crate) struct Targets {
    /// The columns that number or name each. Its tags have these values first.
    pub(crate) naming: Vec<Column>,
    /// Those of `--with`.
    pub(crate) carried: Vec<Column>,
    pub(crate) all: Vec<Target>,
    /// How many places have no point, and are left out.
    pub(crate) unplaced: usize,
}

/// A place's point if it has one, its name, and the values that it carries.
type Given = (Option<Degrees>, Option<String>, Row);

impl Targets {
    pub(crate) fn listed(places: Vec<Place>, with: &[String]) -> Result<Self> {
        if let Some(odd) = places.iter().position(|place| place.values.len() != with.len()) {
            return Err(Error::bad_request(format!(
                "place {} of the queries does not have one value for each column of `with`",
                odd + 1
            ))
            .hint("give a table with those columns, or each place its `values`"));
        }
        let given =
            |Place { at, name, values }| (at, name, values.into_iter().map(Value::from).collect());
        let carried = with.iter().map(|name| Column::new(name, ColumnType::Text)).collect();
        Self::numbered(places.into_iter().map(given).collect(), carried)
    }

    pub(crate) fn stored(dataset: &Dataset, with: &[String]) -> Result<Self> {
        let (given, carried) = read(dataset, with)?.ok_or_else(|| {
            Error::bad_request(format!("`{}` has no latitudes and longitudes", dataset.name()))
                .hint("name them when you ingest it, with --lat and --lon")
        })?;
        Self::numbered(given, carried)
    }

    /// A place with no point keeps its number, so that the others' are those of their rows.
    fn numbered(given: Vec<Given>, carried: Vec<Column>) -> Result<Self> {
        check_places(given.iter().map(|(at, ..)| *at))?;
        let is_named = given.iter().any(|(_, name, _)| name.is_some());
        let mut naming = vec![Column::new("query", ColumnType::Integer)];
        naming.extend(is_named.then(|| Column::new("query_name", ColumnType::Text)));
        let target = |(number, (at, name, values)): (u64, Given)| {
            let name = is_named.then(|| name.into());
            Some(Target {
                at: at?,
                tags: [number.into()].into_iter().chain(name).chain(values).collect(),
            })
        };
        let unplaced = given.iter().filter(|(at, ..)| at.is_none()).count();
        Ok(Self { naming, carried, unplaced, all: (1..).zip(given).filter_map(target).collect() })
    }
}

/// The rows of a table as places, for a request. `None` if it has no columns for points.
pub fn places_in(dataset: &Dataset, with: &[String]) -> Result<Option<Vec<Place>>> {
    let text = |value: Value| (value != Value::Null).then(|| value.to_string());
    let place = |(at, name, values): Given| Place {
        at,
        name,
        values: values.into_iter().map(text).collect(),
    };
    Ok(read(dataset, with)?.map(|(given, _)| given.into_iter().map(place).collect()))
}

/// In order of ingestion, with the columns that `with` names.
fn read(dataset: &Dataset, with: &[String]) -> Result<Option<(Vec<Given>, Vec<Column>)>> {
    let Some((manifest, point)) =
        dataset.manifest().and_then(|it| Some((it, it.table.as_ref()?.point.as_ref()?)))
    else {
        return Ok(None);
    };
    check_count(manifest.rows() as usize)?;
    let name = NAME_COLUMNS.iter().find_map(|wanted| {
        manifest.columns.iter().find(|column| column.name.eq_ignore_ascii_case(wanted))
    });
    let column = |name: &String| {
        Ok(manifest.columns[find_column(&manifest.columns, name, "--with")?].clone())
    };
    let carried = with.iter().map(column).collect::<Result<Vec<_>>>()?;
    let tags = carried.iter().chain(name).map(|column| column.name.as_str());
    let tags = Vec::from_iter([columns::ROW].into_iter().chain(tags));
    let mut places = Vec::new();
    for info in dataset.segments() {
        let wanted = [&tags[..], &[&point.lat, &point.lon]].concat();
        let batch = dataset.open_segment(info)?.read(&wanted, None)?;
        places.extend(
            columns::rows(&batch, &tags, None)?.into_iter().zip(points::of_rows(&batch, point)?),
        );
    }
    places.sort_by(|a, b| a.0[0].cmp(&b.0[0]));
    let given = |(mut tags, at): (Row, Degrees)| {
        let name = name.and_then(|_| tags.pop()).map(|name| name.to_string());
        (Some(at).filter(|at| !at.iter().any(|it| it.is_nan())), name, tags.split_off(1))
    };
    Ok(Some((places.into_iter().map(given).collect(), carried)))
}

pub(crate) fn check(area: &Area) -> Result<()> {
    match *area {
        Area::Nearest { k: 0, .. } => {
            return Err(Error::bad_request("k cannot be 0").hint("ask for 1 row or more"));
        }
        Area::Circle { radius_km, .. } | Area::Nearest { max_km: Some(radius_km), .. }
            if !(0.0..f64::INFINITY).contains(&radius_km) =>
        {
            return Err(Error::bad_request(format!("the radius cannot be {radius_km} km"))
                .hint("give a distance of 0 or more, such as 25km"));
        }
        Area::Box([south, west, north, east]) => {
            check_point("the box's south-west corner", [south, west])?;
            check_point("the box's north-east corner", [north, east])?;
            if south > north {
                return Err(Error::bad_request(format!(
                    "the box's south, {south}, is above its north, {north}"
                ))
                .hint("the order is south, west, north, east"));
            }
        }
        _ => {}
    }
    match area.places() {
        Some(Places::One(at)) => check_point("the place", *at),
        Some(Places::Many(Sent::Inline(places))) => check_places(places.iter().map(|it| it.at)),
        _ => Ok(()),
    }
}

fn check_places(places: impl ExactSizeIterator<Item = Option<Degrees>>) -> Result<()> {
    let count = places.len();
    check_count(count)?;
    let mut placed = (1..).zip(places).filter_map(|(number, at)| Some((number, at?))).peekable();
    if count > 0 && placed.peek().is_none() {
        return Err(Error::bad_input("no place of the queries has a latitude and a longitude")
            .hint("write them in decimal degrees, as in 40.4 and -3.7"));
    }
    placed.find(|(_, at)| !is_on_earth(*at)).map_or(Ok(()), |(number, at): (u32, _)| {
        check_point(&format!("place {number} of the queries"), at)
    })
}

fn check_count(places: usize) -> Result<()> {
    if places > PLACES_MAX {
        let message = format!("there are {places} places, and the limit is {PLACES_MAX}");
        return Err(Error::new(ErrorCode::TooLarge, message).hint("split them"));
    }
    Ok(())
}

fn check_point(what: &str, [lat, lon]: Degrees) -> Result<()> {
    if is_on_earth([lat, lon]) {
        return Ok(());
    }
    let message = if lat.is_nan() || lon.is_nan() {
        format!("{what} has a latitude or longitude that is missing or not a number")
    } else {
        format!("{what}, at latitude {lat} and longitude {lon}, is not on Earth")
    };
    Err(Error::bad_request(message)
        .hint("latitude comes first, from -90 to 90, and then longitude, from -180 to 180"))
}
