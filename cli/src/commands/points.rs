//! `crisol near` and `crisol within`, whose table and places can be files.

use std::mem::take;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use crisol_messages::reading::{PointArgs, TableReadingArgs};
use crisol_messages::{DatasetName, Error, Question, Reading, Result, Source, spelling};
use crisol_spatial::{Near, PointOptions, Queries, Within};

use super::places::{places_of, read_areas, read_places};
use crate::output::Format;
use crisol_store::{Intent, Store};

use crate::scratch::{Scratch, ask_of_files};
use crate::source::find_source;
use crate::{Exit, Global, Session};

#[derive(Args)]
#[command(group = ArgGroup::new("where").args(["at", "queries"]).required(true))]
pub(super) struct NearArgs {
    #[command(flatten)]
    near: Near,
    #[command(flatten)]
    files: FileArgs,
}

#[derive(Args)]
#[command(group = ArgGroup::new("where").args(["at", "queries", "edges", "area"]).required(true))]
pub(super) struct WithinArgs {
    #[command(flatten)]
    within: Within,
    /// A GeoJSON file of polygons, whose borders are included; each row then says which `area` it is in
    #[arg(long, value_name = "FILE")]
    area: Option<PathBuf>,
    #[command(flatten)]
    files: FileArgs,
}

#[derive(Args)]
struct FileArgs {
    /// A table's dataset, or a file or folder to read in place
    source: PathBuf,
    /// A dataset or a file of places, with a latitude, a longitude and perhaps a name for each
    #[arg(long, value_name = "SOURCE")]
    queries: Option<PathBuf>,
    #[command(flatten)]
    reading: TableReadingArgs,
    #[command(flatten)]
    point: PointArgs,
}

pub(super) fn near(NearArgs { mut near, files }: NearArgs, global: Global) -> Result<Exit> {
    let table = files.read_into(&mut near.common, &global)?;
    ask(Question::checked(near, &global.options)?, table, &global)
}

pub(super) fn within(
    WithinArgs { mut within, area, files }: WithinArgs,
    global: Global,
) -> Result<Exit> {
    within.geojson = area.as_deref().map(read_areas).transpose()?;
    within.geometry = area.is_some() && global.format == Format::Geojson;
    let table = files.read_into(&mut within.common, &global)?;
    ask(Question::checked(within, &global.options)?, table, &global)
}

fn ask(question: Question, table: Option<Scratch>, global: &Global) -> Result<Exit> {
    match &table {
        Some(file) => ask_of_files(question, Store::new(file.data()), table.as_slice(), global),
        None => Session::open(global)?.ask_and_print(question),
    }
}

/// A file goes before a dataset of its name.
fn dataset_named(path: &Path) -> Option<DatasetName> {
    path.to_str().and_then(|name| name.parse().ok()).filter(|_| !path.exists())
}

impl FileArgs {
    /// Gives the table, if it is a file.
    fn read_into(self, request: &mut PointOptions, global: &Global) -> Result<Option<Scratch>> {
        let source =
            find_source(Source::Path { path: self.source, reading: Reading::default() }, global)?;
        // The options for files are the source's, unless that is a dataset.
        let mut options = (Reading::from(self.reading), self.point.columns());
        let (reading, point) =
            if source.dataset().is_none() { take(&mut options) } else { Default::default() };
        if self.queries.is_none() && options != Default::default() {
            let message =
                "each of --lat, --encoding and the like is for files, and the source is a dataset";
            return Err(Error::bad_request(message).hint("give it to `crisol ingest`"));
        }
        let with = spelling::names(&request.with);
        request.queries = match self.queries {
            None => None,
            Some(path) => Some(match dataset_named(&path) {
                // A file in place is asked in a store of its own, which has no other dataset.
                Some(name) if source.dataset().is_none() => {
                    let dataset = global.store(None)?.pin(&name, Intent::Use)?;
                    Queries::Listed(places_of(&dataset, &with, &name)?)
                }
                Some(name) => Queries::Stored(name),
                None => Queries::Listed(read_places(&path, options, &with, global)?),
            }),
        };
        match source {
            Source::Path { path, .. } => {
                return Scratch::of(path, reading, point, global).map(Some);
            }
            stored => request.dataset = stored.into_dataset()?,
        }
        Ok(None)
    }
}
