//! The files of `--queries` and `--area`. The first is a table, or has a place to a line.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use crisol_inputs::{Inputs, decode};
use crisol_messages::tables::{PointColumns, SCRATCH_DATASET};
use crisol_messages::{Error, Reading, Result};
use crisol_spatial::{Place, parse_degrees};
use crisol_store::{Dataset, Intent, Store};

use crate::Global;
use crate::scratch::Scratch;

pub(crate) fn read_places(
    file: &Path,
    (reading, point): (Reading, Option<PointColumns>),
    with: &[String],
    global: &Global,
) -> Result<Vec<Place>> {
    if let Some(places) = point.is_none().then(|| bare_places(file)).flatten() {
        return places;
    }
    // Names stay as they are written, and no other column can get the file refused.
    let reading = Reading { texts: vec!["*".to_owned()], ..reading };
    let scratch = Scratch::of(file.to_owned(), reading, point, global)?.whole()?;
    let dataset = Store::new(scratch.data()).pin(&SCRATCH_DATASET.parse()?, Intent::Use)?;
    places_of(&dataset, with, &file.display())
}

pub(crate) fn places_of(
    dataset: &Dataset,
    with: &[String],
    name: &dyn Display,
) -> Result<Vec<Place>> {
    crisol_spatial::places_in(dataset, with)?.ok_or_else(|| {
        Error::bad_input(format!("{name} has no latitudes and longitudes")).hint(
            "give it a header with `lat` and `lon`, or only a place to a line, as in 40.4,-3.7",
        )
    })
}

/// The text of a file of GeoJSON, which may be gzipped.
pub(crate) fn read_areas(path: &Path) -> Result<String> {
    let named = |cause: &dyn Display| Error::bad_input(format!("{}: {cause}", path.display()));
    let inputs =
        Inputs::find(&[path.to_owned()], &["geojson", "json", "geojsonl"], &Reading::default())?;
    let (files, tally) = inputs.into_files();
    let [file] = &files[..] else {
        let cause = tally.refused.first().map_or("it is not one file", |it| &it.message);
        return Err(named(&cause).hint("give one .geojson file; `ogr2ogr -t_srs EPSG:4326 NEW.geojson OLD` converts other formats"));
    };
    let bytes = file.read().map_err(|cause| named(&cause))?;
    Ok(decode(&bytes, None).map_err(|cause| named(&cause.message))?.into_owned())
}

/// A spreadsheet's error, such as `#N/A` or `#REF!`, stands for a latitude and is no comment.
fn is_comment(line: &str) -> bool {
    let cell = line.split([',', ';', '\t', ' ']).next().unwrap_or_default();
    let is_error = cell.starts_with("#N/") || cell.ends_with(['!', '?']);
    line.starts_with('#') && (!is_error || cell.contains(char::is_lowercase))
}

/// `None` unless its first line is a place.
fn bare_places(path: &Path) -> Option<Result<Vec<Place>>> {
    let lines = (1..).zip(BufReader::new(File::open(path).ok()?).lines());
    let mut places = lines.filter_map(|(number, line)| {
        let place = match line.as_ref().map(|line| line.trim_start_matches('\u{feff}').trim()) {
            Ok(line) if line.trim_matches([',', ';', '"']).is_empty() || is_comment(line) => {
                return None;
            }
            Ok(line) => {
                let plain = line.replace("\",\"", ";").replace('\t', ";").replace('"', "");
                parse_degrees(&plain).map_err(|cause| cause.message)
            }
            Err(cause) => Err(cause.to_string()),
        };
        let refuse =
            |cause| Error::bad_input(format!("{}, line {number}: {cause}", path.display()));
        Some(place.map(Place::from).map_err(refuse))
    });
    let first = places.next()?.ok()?;
    Some([Ok(first)].into_iter().chain(places).collect())
}
