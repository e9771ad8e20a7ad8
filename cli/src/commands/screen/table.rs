//! The names in a table.

use std::path::Path;

use crisol_messages::tables::SCRATCH_DATASET;
use crisol_messages::{DatasetKind, Error, ErrorCode, Reading, Result, Row, Value, Warning};
use crisol_search::{NAMES_MAX, too_many_names};
use crisol_store::{Intent, Store, columns};

use super::headers;
use crate::Global;
use crate::scratch::Scratch;

struct Table {
    headers: Vec<String>,
    /// In the file's order.
    rows: Vec<Row>,
    warnings: Vec<Warning>,
}

pub(super) fn names(
    path: &Path,
    column: Option<&str>,
    reading: Reading,
    global: &Global,
) -> Result<(Vec<String>, Vec<Warning>)> {
    (global.registry)().require(DatasetKind::Table)?;
    let table = Table::read(path, reading.clone(), global)?;
    let headers = Vec::from_iter(table.headers.iter().map(String::as_str));
    let places = match column {
        Some(column) => Some(named(column, &headers, path)?),
        None => headers::name_columns(&headers),
    };
    match (places, headers.len()) {
        (Some(places), _) => Ok(table.into_names(&places)),
        // What was taken for a header may be the first name.
        (None, 1) if reading.header_row.is_none() && !is_self_describing(path) => {
            let whole = Table::read(path, Reading { header_row: Some(0), ..reading }, global)?;
            Ok(whole.into_names(&[0]))
        }
        (None, 1) => Ok(table.into_names(&[0])),
        (None, _) => {
            let message =
                format!("it is not clear which column of {} has the names", path.display());
            Err(Error::bad_input(message).hint(format!(
                "give --column one of: {}; if each whole line is a name, add --delimiter none",
                headers.join(", ")
            )))
        }
    }
}

/// Whether its format keeps the names of columns apart from the rows.
fn is_self_describing(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    [".json", ".jsonl", ".ndjson", ".parquet"]
        .iter()
        .any(|it| name.trim_end_matches(".gz").ends_with(it))
}

fn named(column: &str, headers: &[&str], path: &Path) -> Result<Vec<usize>> {
    let place = |name: &str| {
        let is_alike = |header: &&str| {
            headers::key(header) == headers::key(name) && !headers::key(name).is_empty()
        };
        headers
            .iter()
            .position(|header| *header == name)
            .or_else(|| headers.iter().position(is_alike))
    };
    let places =
        place(column).map(|place| vec![place]).or_else(|| column.split(',').map(place).collect());
    places.ok_or_else(|| {
        Error::new(ErrorCode::UnknownColumn, format!("{} has no column `{column}`", path.display()))
            .hint(format!("choose one of: {}", headers.join(", ")))
    })
}

impl Table {
    fn read(path: &Path, reading: Reading, global: &Global) -> Result<Self> {
        // Names stay as they are written, and no other column can get the file refused. A company can
        // be called `Total`.
        let reading = Reading { texts: vec!["*".to_owned()], keep_totals: true, ..reading };
        let scratch = Scratch::of(path.to_owned(), reading, None, global)?.whole()?;
        let dataset = Store::new(scratch.data()).pin(&SCRATCH_DATASET.parse()?, Intent::Use)?;
        let manifest =
            dataset.manifest().ok_or_else(|| Error::bad_input("the list has no names"))?;
        if manifest.rows() > NAMES_MAX as u64 {
            return Err(too_many_names());
        }
        let headers =
            manifest.columns.iter().filter(|it| !it.is_hidden()).map(|it| it.name.as_str());
        let wanted = Vec::from_iter([columns::ROW].into_iter().chain(headers));
        let mut rows = Vec::new();
        for info in dataset.segments() {
            rows.extend(columns::rows(
                &dataset.open_segment(info)?.read(&wanted, None)?,
                &wanted,
                None,
            )?);
        }
        rows.sort_unstable_by(|a, b| a[0].cmp(&b[0]));
        let headers = wanted[1..].iter().map(|&name| name.to_owned()).collect();
        Ok(Self { headers, rows, warnings: scratch.warnings().cloned().collect() })
    }

    fn into_names(self, places: &[usize]) -> (Vec<String>, Vec<Warning>) {
        let name = |row: &Row| {
            let parts = places.iter().map(|place| &row[place + 1]).filter(|it| **it != Value::Null);
            Vec::from_iter(parts.map(|part| part.to_string().trim().to_owned())).join(" ")
        };
        (self.rows.iter().map(name).collect(), self.warnings)
    }
}
