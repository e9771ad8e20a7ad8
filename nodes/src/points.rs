//! `crisol near` and `crisol within`.

use std::mem::take;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use crisol_messages::api::Request;
use crisol_messages::points::{Area, Degrees, Places, Points, parse_degrees, parse_radius_km};
use crisol_messages::tables::SCRATCH_DATASET;
use crisol_messages::{Error, Question, Reading, Result, Source};

use crate::Exit;
use crate::ask::{ask, ask_of_files};
use crate::cli::{Global, PointArgs, TableReadingArgs, source};
use crate::places::read_places;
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
    common.ask(|places| Some(Area::Nearest { places: places?, k }), global)
}

pub(crate) fn within(arguments: WithinArgs, global: &Global) -> Result<Exit> {
    let WithinArgs { radius, edges, common } = arguments;
    let circle =
        |places: Option<Places>| Some(Area::Circle { places: places?, radius_km: radius? });
    common.ask(|places| edges.map(Area::Box).or(circle(places)), global)
}

impl CommonArgs {
    fn ask(
        self,
        area: impl FnOnce(Option<Places>) -> Option<Area>,
        global: &Global,
    ) -> Result<Exit> {
        let Self { source: named, at, queries, condition, by, reading, point } = self;
        let source = source(named, Reading::default(), global)?;
        // The options for files are the source's, unless that is a dataset.
        let mut options = (Reading::from(reading), point.columns());
        let of_source = if matches!(source, Source::Path { .. }) {
            take(&mut options)
        } else {
            Default::default()
        };
        let places = match queries {
            Some(file) => Some(Places::Many(read_places(&file, options, global)?)),
            None if options == Default::default() => at.map(Places::One),
            None => {
                return Err(Error::bad_request("each of --lat, --encoding and the like is for files, and the source is a dataset")
                    .hint("give it to `crisol ingest`"));
            }
        };
        let area = area(places).ok_or_else(|| Error::internal("no area"))?;
        let question = |dataset| {
            Question::Points(Points { dataset, area, condition, by, limit: global.limit })
        };
        match source {
            Source::Dataset(dataset) => ask(Request::Run(question(dataset)), global),
            Source::Path { path, .. } => {
                let files = [Scratch::of(path, of_source.0, of_source.1, global)?];
                ask_of_files(question(SCRATCH_DATASET.parse()?), files[0].data(), &files, global)
            }
        }
    }
}
