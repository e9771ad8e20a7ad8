//! `crisol near` and `crisol within`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use crisol_messages::api::Request;
use crisol_messages::points::{
    Area, Degrees, Place, Places, Points, parse_degrees, parse_radius_km,
};
use crisol_messages::tables::{PointColumns, SCRATCH_DATASET};
use crisol_messages::{Error, Question, Reading, Result, Source};
use crisol_store::{Intent, Store};

use crate::Exit;
use crate::ask::{ask, ask_of_files};
use crate::cli::{Global, PointArgs, TableReadingArgs, source};
use crate::scratch::Scratch;

#[derive(Args)]
#[command(group = ArgGroup::new("where").args(["at", "queries"]).required(true))]
pub(crate) struct NearArgs {
    /// How many rows
    #[arg(short, long, value_name = "N", allow_negative_numbers = true)]
    k: u64,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Args)]
#[command(group = ArgGroup::new("where").args(["at", "queries", "edges"]).required(true))]
pub(crate) struct WithinArgs {
    /// Such as 25km, 500m or 2mi; the rim is included
    #[arg(long, value_parser = parse_radius_km, allow_hyphen_values = true)]
    #[arg(required_unless_present = "edges", conflicts_with = "edges")]
    radius: Option<f64>,
    /// The edges are included; if west exceeds east, it crosses the antimeridian
    #[arg(long = "box", value_name = "SOUTH,WEST,NORTH,EAST")]
    #[arg(value_parser = parse_degrees::<4>, allow_hyphen_values = true)]
    edges: Option<[f64; 4]>,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Args)]
struct CommonArgs {
    /// A table's dataset, or a file or folder to read in place
    source: PathBuf,
    /// The place, in degrees
    #[arg(long, value_name = "LAT,LON", value_parser = parse_degrees::<2>, allow_hyphen_values = true)]
    at: Option<Degrees>,
    /// A table of places, with a latitude, a longitude and perhaps a name for each
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// Only rows that pass this SQL condition; `near` chooses its k among them
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    condition: Option<String>,
    /// Count by a column; with --queries, for each place, and `query` gives their totals
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    #[command(flatten)]
    reading: TableReadingArgs,
    #[command(flatten)]
    point: PointArgs,
}

pub(crate) fn near(NearArgs { k, common }: NearArgs, global: &Global) -> Result<Exit> {
    let area = Area::Nearest { places: common.places(global)?, k };
    common.ask(area, global)
}

pub(crate) fn within(arguments: WithinArgs, global: &Global) -> Result<Exit> {
    let WithinArgs { radius, edges, common } = arguments;
    let area = match (edges, radius) {
        (Some(edges), _) => Area::Box(edges),
        (_, Some(radius_km)) => Area::Circle { places: common.places(global)?, radius_km },
        _ => return Err(Error::internal("neither a box nor a radius")),
    };
    common.ask(area, global)
}

impl CommonArgs {
    fn places(&self, global: &Global) -> Result<Places> {
        match (self.at, &self.queries) {
            (Some(at), _) => Ok(Places::One(at)),
            (_, Some(file)) => read_places(file, global).map(Places::Many),
            _ => Err(Error::internal("no place")),
        }
    }

    fn ask(self, area: Area, global: &Global) -> Result<Exit> {
        let Self { source: named, condition, by, reading, point, .. } = self;
        let question = |dataset| {
            Question::Points(Points { dataset, area, condition, by, limit: global.limit })
        };
        match (source(named, reading.into(), global)?, point.columns()) {
            (Source::Dataset(dataset), None) => ask(Request::Run(question(dataset)), global),
            (Source::Dataset(dataset), Some(_)) => Err(Error::bad_request(format!(
                "--lat and --lon are for files, and `{dataset}` names a dataset"
            ))
            .hint("give them to `crisol ingest`")),
            (Source::Path { path, reading }, point) => {
                let files = [Scratch::of(path, reading, point, global)?];
                ask_of_files(question(SCRATCH_DATASET.parse()?), files[0].data(), &files, global)
            }
        }
    }
}

fn read_places(file: &Path, global: &Global) -> Result<Vec<Place>> {
    let read = |reading, point| {
        let scratch = Scratch::of(file.to_owned(), reading, point, global)?.whole()?;
        let dataset = Store::new(scratch.data()).pin(&SCRATCH_DATASET.parse()?, Intent::Use)?;
        Ok((crisol_spatial::places_in(&dataset)?, dataset.manifest().map(|it| it.columns.len())))
    };
    // Two numbers to a line need no header.
    let bare = || {
        let point = PointColumns { lat: "column_1".to_owned(), lon: "column_2".to_owned() };
        let reading = Reading { header_row: Some(0), ..Reading::default() };
        let (places, columns): (Option<Vec<Place>>, _) = read(reading, Some(point)).ok()?;
        places.filter(|places| {
            columns == Some(2) && places.first().is_some_and(|it| !it.at[0].is_nan())
        })
    };
    let headed: Result<_> = read(Reading::default(), None).map(|(places, _)| places);
    match headed {
        Ok(Some(places)) => Ok(places),
        failed => bare().ok_or_else(|| {
            failed.err().unwrap_or_else(|| {
                Error::bad_input(format!("{} has no latitudes and longitudes", file.display()))
                    .hint("name two of its columns `lat` and `lon`")
            })
        }),
    }
}
