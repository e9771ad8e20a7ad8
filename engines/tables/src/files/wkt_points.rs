//! Points that are written as `POINT (LON LAT)`, which get columns of degrees.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Float64Array, StringArray};
use crisol_messages::Result;
use crisol_messages::points::{Degrees, check_system};
use crisol_messages::tables::PointColumns;
use wkt::Wkt;

use super::grid::{Grid, GridColumn, Origin};

/// So many of a column's first cells tell whether it has points.
const SAMPLE_CELLS: usize = 32;

/// With the system that PostGIS writes before it, as in `SRID=4326;`.
fn point(cell: &str) -> Option<(Option<&str>, Degrees)> {
    let starts =
        |text: &str, word: &str| text.get(..5).is_some_and(|it| it.eq_ignore_ascii_case(word));
    let cell = cell.trim();
    let (system, shape) = match starts(cell, "SRID=") {
        true => cell[5..].split_once(';').map(|(system, shape)| (Some(system), shape))?,
        false => (None, cell),
    };
    let Wkt::Point(point) = starts(shape, "POINT").then(|| shape.parse::<Wkt>().ok())?? else {
        return None;
    };
    point.coord().map(|at| (system, [at.y, at.x]))
}

/// Adds `latitude` and `longitude` from the first column of points, unless there are such columns.
pub(super) fn add_degrees(grid: &mut Grid) -> Result<()> {
    let has_points = |cells: &&StringArray| {
        let filled = cells.iter().flatten().filter(|cell| !cell.is_empty());
        filled.take(SAMPLE_CELLS).any(|cell| point(cell).is_some())
    };
    if grid.columns.iter().any(|column| PointColumns::is_usual(&column.name)) {
        return Ok(());
    }
    let mut texts = grid.columns.iter().filter_map(|column| column.cells.as_string_opt());
    let Some(cells) = texts.find(has_points) else { return Ok(()) };
    let mut points = Vec::new();
    for found in cells.iter().map(|cell| point(cell?)) {
        if let Some((Some(system), _)) = found.filter(|(system, _)| *system != Some("0")) {
            check_system(&format!("EPSG:{system}"))?;
        }
        points.push(found.map(|(_, at)| at));
    }
    for (axis, name) in ["latitude", "longitude"].into_iter().enumerate() {
        let cells = Arc::new(Float64Array::from_iter(points.iter().map(|at| Some((*at)?[axis]))));
        grid.columns.push(GridColumn { name: name.to_owned(), cells, origin: Origin::Typed });
    }
    Ok(())
}
