//! The places that a question names.

use crisol_messages::points::{Degrees, is_on_earth};
use crisol_messages::{Error, ErrorCode, Result, Value};
use crisol_store::{Dataset, columns, points};

use crate::area::{Area, Place, Places};

const PLACES_MAX: usize = 1_000_000;
/// The first of these columns that a file of places has names them.
const NAME_COLUMNS: [&str; 5] = ["query", "id", "name", "label", "nombre"];

/// The rows of a table as places, in order of ingestion. `None` if it has no columns for points.
pub fn places_in(dataset: &Dataset) -> Result<Option<Vec<Place>>> {
    let Some((manifest, point)) =
        dataset.manifest().and_then(|it| Some((it, it.table.as_ref()?.point.as_ref()?)))
    else {
        return Ok(None);
    };
    check_count(manifest.rows() as usize)?;
    let mut names = NAME_COLUMNS.iter().filter_map(|wanted| {
        manifest.columns.iter().find(|column| column.name.eq_ignore_ascii_case(wanted))
    });
    let tags = Vec::from_iter([columns::ROW].into_iter().chain(names.next().map(|it| &*it.name)));
    let mut places = Vec::new();
    for info in dataset.segments() {
        let wanted = [&tags[..], &[&point.lat, &point.lon]].concat();
        let batch = dataset.open_segment(info)?.read(&wanted, None)?;
        places.extend(
            columns::rows(&batch, &tags, None)?.into_iter().zip(points::of_rows(&batch, point)?),
        );
    }
    places.sort_by(|a, b| a.0.cmp(&b.0));
    let place =
        |(tags, at): (Vec<Value>, Degrees)| Place { at, name: tags.get(1).map(Value::to_string) };
    Ok(Some(places.into_iter().map(place).collect()))
}

pub(crate) fn check(area: &Area) -> Result<()> {
    match *area {
        Area::Nearest { k: 0, .. } => {
            return Err(Error::bad_request("k cannot be 0").hint("ask for 1 row or more"));
        }
        Area::Circle { radius_km, .. } if !(0.0..f64::INFINITY).contains(&radius_km) => {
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
        Some(Places::Many(places)) => {
            check_count(places.len())?;
            let lost = places.iter().position(|place| !is_on_earth(place.at));
            lost.map_or(Ok(()), |lost| {
                check_point(&format!("place {} of the queries", lost + 1), places[lost].at)
            })
        }
        _ => Ok(()),
    }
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
