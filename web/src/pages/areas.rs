//! How many of a table's points lie in each of some uploaded areas, drawn as a map.

use askama::Template;
use axum::Extension;
use axum::extract::{Multipart, Path};
use crisol_messages::json::GEOMETRY;
use crisol_messages::points::Degrees;
use crisol_messages::{Answer, Result, Row, Value};
use serde_json::{Value as Json, json};

use super::form::{Outcome, cell};
use super::projection::Projection;
use super::upload;
use crate::export;
use crate::failure::Answered;
use crate::language::{Texts, fill};
use crate::views::{Frame, Link, Notices, Table, downloads_with_map};
use crate::visit::{Asked, Visit, Visiting};

const ROWS_MAX: usize = 200;

#[derive(Template)]
#[template(path = "areas.html")]
struct AreasPage<'a> {
    frame: Frame,
    /// The property that names the areas, and the condition, as typed.
    fields: [String; 2],
    kept: Vec<(String, String)>,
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
    areas: Vec<Drawn>,
    edges: [String; 4],
}

struct Drawn {
    outline: String,
    shade: String,
    label: String,
}

fn show(visit: &Visit, described: &Answer, results: Result<Option<Results>>) -> Answered {
    let outcome = Outcome::of(visit, results)?;
    outcome.render(&AreasPage {
        frame: Frame::of_dataset(visit, visit.texts.areas, described, "areas"),
        fields: ["name", "where"].map(|key| visit.address.text(key)),
        kept: visit.address.pairs(&["list"]),
        outcome: &outcome,
    })
}

/// `None` until some areas have been sent.
fn question(visit: &Visit, dataset: &str, has_geometry: bool) -> Result<Option<Asked>> {
    let Some(secret) = visit.address.get("list") else { return Ok(None) };
    let body = json!({
        "dataset": dataset,
        "area": visit.console.lists.get(secret)?.texts.join("\n"),
        "area_name": visit.address.get("name"),
        "where": visit.address.get("where"),
        "by": "area",
        "geometry": has_geometry,
    });
    visit.question("within", body).map(Some)
}

pub(crate) async fn page(Extension(visit): Visiting, Path(dataset): Path<String>) -> Answered {
    let described = visit.describe(&dataset, None).await?;
    let has_geometry = visit.address.get("format").is_none_or(|it| it == "geojson");
    let results = match question(&visit, &dataset, has_geometry) {
        Ok(Some(asked)) if export::is_wanted(&visit) => {
            return export::send(&visit, &format!("{dataset}-areas"), asked).await;
        }
        Ok(Some(asked)) => results(&visit, asked).await.map(Some),
        other => other.map(|_| None),
    };
    show(&visit, &described.0, results)
}

pub(crate) async fn send(
    Extension(visit): Visiting,
    Path(dataset): Path<String>,
    form: Multipart,
) -> Answered {
    let described = visit.describe(&dataset, None).await?;
    let kept = upload::keep_texts(&visit, form).await;
    kept.or_else(|error| show(&visit, &described.0, Err(error)))
}

async fn results(visit: &Visit, asked: Asked) -> Result<Results> {
    let t = visit.texts;
    let (answer, mut rows) = visit.reply(asked).await?.into_rows().await?;
    let plot = plot(t, &answer, &rows);
    rows.sort_by(|a, b| cell(&answer, b, "count").cmp(cell(&answer, a, "count")));
    rows.truncate(ROWS_MAX);
    let heading = t.counted(answer.total, t.one_area, t.many_areas);
    Ok(Results {
        cut: (answer.total > ROWS_MAX as u64).then(|| fill(t.first_rows, &[&ROWS_MAX])),
        notices: Notices::of(visit, &answer),
        table: Table::translated(t, &heading, (&answer, &rows), &[GEOMETRY], |_, _, _| None),
        downloads: downloads_with_map(visit),
        plot,
        heading,
    })
}

/// Every list of positions within a geometry.
fn rings(json: &Json) -> Vec<Vec<Degrees>> {
    let position = |it: &Json| Some([it[1].as_f64()?, it[0].as_f64()?]);
    match json {
        Json::Array(items) if items.first().and_then(position).is_some() => {
            vec![items.iter().filter_map(position).collect()]
        }
        Json::Array(items) => items.iter().flat_map(rings).collect(),
        Json::Object(keys) => keys.values().flat_map(rings).collect(),
        _ => Vec::new(),
    }
}

fn plot(t: &Texts, answer: &Answer, rows: &[Row]) -> Option<Plot> {
    let shape = |row: &Row| match cell(answer, row, GEOMETRY) {
        Value::Object(json) => rings(&serde_json::from_str(json).unwrap_or_default()),
        _ => Vec::new(),
    };
    let mut shapes = Vec::from_iter(rows.iter().map(shape));
    // Areas on both sides of the antimeridian stay together.
    if shapes.iter().flatten().flatten().all(|[_, lon]| lon.abs() > 90.0) {
        shapes.iter_mut().flatten().flatten().for_each(|[_, lon]| *lon = lon.rem_euclid(360.0));
    }
    let projection = Projection::around(shapes.iter().flatten().flatten().copied())?;
    let count = |row: &Row| cell(answer, row, "count").as_integer().unwrap_or(0);
    let most = rows.iter().map(count).max()?;
    let outline = |ring: &Vec<Degrees>| {
        let mut corners = Vec::from_iter(ring.iter().map(|at| projection.place(*at).join(" ")));
        corners.dedup();
        format!("M{}Z", corners.join("L"))
    };
    let drawn = |(row, shape): (&Row, &Vec<Vec<Degrees>>)| Drawn {
        outline: shape.iter().map(outline).collect(),
        // The root keeps small counts apart from none.
        shade: format!("{:.2}", (count(row) as f64 / most.max(1) as f64).sqrt()),
        label: format!("{:.60}: {}", cell(answer, row, "area").to_string(), t.number(count(row))),
    };
    Some(Plot {
        label: fill(t.map_of_areas, &[&t.number(most)]),
        areas: rows.iter().zip(&shapes).map(drawn).collect(),
        edges: projection.edges(t),
    })
}
