//! The rows of a table that are near a place, with a plot that needs no map.

use askama::Template;
use axum::Extension;
use axum::extract::Path;
use crisol_messages::points::{is_on_earth, parse_coordinate};
use crisol_messages::{Answer, Error, Result, Row};
use serde_json::{Value as Json, json};

use super::form::{Outcome, cell, merged};
use super::projection::Projection;
use crate::export;
use crate::failure::Answered;
use crate::language::{Texts, fill};
use crate::views::{Frame, Link, Notices, Table, downloads_with_map};
use crate::visit::{Visit, Visiting};

const POINTS_MAX: usize = 1500;
const ROWS_MAX: usize = 100;
const NEAREST_DEFAULT: u64 = 10;

#[derive(Template)]
#[template(path = "points.html")]
struct PointsPage<'a> {
    frame: Frame,
    /// The latitude, the longitude, how many, and the radius, as typed.
    fields: [String; 4],
    /// The dataset of places, the greatest distance, and their columns to show, as typed.
    queries: [String; 3],
    counts_places: bool,
    outcome: &'a Outcome<Results>,
}

struct Results {
    heading: String,
    cut: Option<String>,
    notices: Notices,
    plot: Option<Plot>,
    table: Table,
    downloads: Vec<Link>,
}

struct Plot {
    label: String,
    /// Each with its name.
    dots: Vec<([String; 2], String)>,
    centre: Option<[String; 2]>,
    /// North, south, west and east.
    edges: [String; 4],
}

/// People here write a decimal comma.
fn number(visit: &Visit, key: &str) -> Result<Option<f64>> {
    let read = |typed: &str| {
        let number = typed.trim().replace(',', ".").parse().ok().filter(|it: &f64| it.is_finite());
        number.ok_or_else(|| Error::bad_request(format!("`{typed:.40}` is not a number")))
    };
    visit.address.get(key).map(read).transpose()
}

/// With no place, it is every point.
fn question(visit: &Visit, dataset: &str) -> Result<(&'static str, Json)> {
    if let Some(queries) = visit.address.get("queries") {
        let (with, by) = (visit.address.get("with"), visit.address.get("by"));
        let keys = json!({"max_distance": number(visit, "max")?, "with": with, "by": by});
        return Ok((
            "near",
            merged(json!({"dataset": dataset, "queries": queries.trim(), "k": 1}), keys),
        ));
    }
    Ok(match (number(visit, "lat")?, number(visit, "lon")?, number(visit, "radius")?) {
        (Some(lat), Some(lon), Some(radius)) => (
            "within",
            json!({"dataset": dataset, "at": [lat, lon], "radius": format!("{radius}km")}),
        ),
        (Some(lat), Some(lon), None) => (
            "near",
            json!({"dataset": dataset, "at": [lat, lon], "k": number(visit, "k")?.map_or(NEAREST_DEFAULT, |k| k as u64)}),
        ),
        (None, None, _) => ("within", json!({"dataset": dataset, "box": [-90, -180, 90, 180]})),
        _ => return Err(Error::bad_request("a place needs a latitude and a longitude")),
    })
}

pub(crate) async fn page(Extension(visit): Visiting, Path(dataset): Path<String>) -> Answered {
    let described = visit.describe(&dataset, None).await?;
    if export::is_wanted(&visit) {
        let (name, body) = question(&visit, &dataset)?;
        return export::send(&visit, &dataset, visit.question(name, body)?).await;
    }
    let outcome = Outcome::of(&visit, results(&visit, &dataset, &described.0).await.map(Some))?;
    outcome.render(&PointsPage {
        frame: Frame::of_dataset(&visit, visit.texts.map, &described.0, "points"),
        fields: ["lat", "lon", "k", "radius"].map(|key| visit.address.text(key)),
        queries: ["queries", "max", "with"].map(|key| visit.address.text(key)),
        counts_places: visit.address.get("by").is_some(),
        outcome: &outcome,
    })
}

async fn results(visit: &Visit, dataset: &str, described: &Answer) -> Result<Results> {
    let t = visit.texts;
    let (name, body) = question(visit, dataset)?;
    let (answer, rows) = visit.ask(name, merged(body, json!({"limit": POINTS_MAX}))).await?;
    let columns = ["lat", "lon"]
        .map(|fact| described.fact(fact).map(ToString::to_string).unwrap_or_default());
    let point = |row: &Row| {
        let [lat, lon] = columns
            .each_ref()
            .map(|column| parse_coordinate(&cell(&answer, row, column).to_string()));
        Some(([lat?, lon?], format!("{:.60}", row[answer.slots[0]].to_string())))
            .filter(|(at, _)| is_on_earth(*at))
    };
    let centre = number(visit, "lat")?.zip(number(visit, "lon")?).map(<[f64; 2]>::from);
    let heading = if answer.total == 0 {
        t.no_rows.to_owned()
    } else {
        t.counted(answer.total, t.one_row, t.many_rows)
    };
    Ok(Results {
        cut: (answer.total > ROWS_MAX as u64).then(|| fill(t.first_rows, &[&ROWS_MAX])),
        notices: Notices::of(visit, &answer),
        plot: plot(t, rows.iter().filter_map(point).collect(), centre),
        table: Table::plain(t, &heading, &answer, &rows[..rows.len().min(ROWS_MAX)]),
        downloads: downloads_with_map(visit),
        heading,
    })
}

fn plot(t: &Texts, mut points: Vec<([f64; 2], String)>, centre: Option<[f64; 2]>) -> Option<Plot> {
    // So that points on both sides of the antimeridian stay together.
    for ([_, lon], _) in &mut points {
        *lon = centre
            .map_or(*lon, |[_, middle]| middle + (*lon - middle + 180.0).rem_euclid(360.0) - 180.0);
    }
    let projection = Projection::around(points.iter().map(|(at, _)| *at).chain(centre))?;
    Some(Plot {
        label: fill(t.plot, &[&t.number(points.len())]),
        centre: centre.map(|at| projection.place(at)),
        edges: projection.edges(t),
        dots: points.iter().map(|(at, name)| (projection.place(*at), name.clone())).collect(),
    })
}
