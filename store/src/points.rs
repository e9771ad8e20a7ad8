//! The points of a table's rows.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Float64Array, RecordBatch};
use arrow_schema::DataType;
use crisol_messages::points::{Degrees, parse_coordinate};
use crisol_messages::tables::PointColumns;
use crisol_messages::{Result, Warning};

use crate::{Manifest, columns};

/// What each row has for a point, be it possible or not. What is missing is NaN.
pub fn of_rows(batch: &RecordBatch, point: &PointColumns) -> Result<Vec<Degrees>> {
    let (lats, lons) = (numbers(batch, &point.lat)?, numbers(batch, &point.lon)?);
    let pair = |(lat, lon): (Option<f64>, Option<f64>)| [lat, lon].map(|it| it.unwrap_or(f64::NAN));
    Ok(lats.iter().zip(&lons).map(pair).collect())
}

fn numbers(batch: &RecordBatch, name: &str) -> Result<Float64Array> {
    let array = columns::named(batch, name)?;
    Ok(match array.as_string_opt::<i32>() {
        // One odd cell makes a column text, and the other rows still have their points.
        Some(texts) => texts.iter().map(|it| parse_coordinate(it?)).collect(),
        None if array.data_type().is_numeric() => {
            crate::cast(array, &DataType::Float64)?.as_primitive::<Float64Type>().clone()
        }
        None => Float64Array::new_null(array.len()),
    })
}

/// Of the rows that questions about points leave out.
pub fn warnings(manifest: &Manifest) -> Vec<Warning> {
    let Some(PointColumns { lat, lon }) = manifest.table.as_ref().and_then(|it| it.point.as_ref())
    else {
        return Vec::new();
    };
    let keys = || manifest.segments.iter().filter_map(|segment| segment.keys.points.as_ref());
    let [points, swapped] =
        [keys().map(|it| it.count).sum(), keys().map(|it| it.swapped).sum::<u64>()];
    let mut warnings = Vec::new();
    if let missing @ 1.. = manifest.rows() - points {
        let message = format!(
            "{missing} row(s) have no point, as `{lat}` or `{lon}` is missing or impossible; \
             `near` and `within` leave them out"
        );
        warnings.push(Warning::new("rows_without_point", message));
    }
    if swapped * 10 > points {
        let message = format!(
            "`{lat}` and `{lon}` look swapped: {swapped} row(s) have a point only the other way \
             round. If the whole table is, ingest again with --lat '{lon}' --lon '{lat}'; if one \
             file is, correct its header and --replace it"
        );
        warnings.push(Warning::new("coordinates_swapped", message));
    }
    warnings
}
