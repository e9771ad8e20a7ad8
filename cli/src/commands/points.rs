//! `crisol near` and `crisol within`, whose table and places can be files.

use std::mem::take;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use crisol_messages::reading::{PointArgs, TableReadingArgs};
use crisol_messages::{Error, Question, Reading, Result, Source};
use crisol_spatial::{Near, PointOptions, Within};

use super::places::read_places;
use crisol_store::Store;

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
#[command(group = ArgGroup::new("where").args(["at", "queries", "edges"]).required(true))]
pub(super) struct WithinArgs {
    #[command(flatten)]
    within: Within,
    #[command(flatten)]
    files: FileArgs,
}

#[derive(Args)]
struct FileArgs {
    /// A table's dataset, or a file or folder to read in place
    source: PathBuf,
    /// A table of places, with a latitude, a longitude and perhaps a name for each
    #[arg(long, value_name = "FILE")]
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

pub(super) fn within(WithinArgs { mut within, files }: WithinArgs, global: Global) -> Result<Exit> {
    let table = files.read_into(&mut within.common, &global)?;
    ask(Question::checked(within, &global.options)?, table, &global)
}

fn ask(question: Question, table: Option<Scratch>, global: &Global) -> Result<Exit> {
    match &table {
        Some(file) => ask_of_files(question, Store::new(file.data()), table.as_slice(), global),
        None => Session::open(global)?.ask_and_print(question),
    }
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
        request.queries =
            self.queries.map(|file| read_places(&file, options, global)).transpose()?;
        match source {
            Source::Path { path, .. } => {
                return Scratch::of(path, reading, point, global).map(Some);
            }
            stored => request.dataset = stored.into_dataset()?,
        }
        Ok(None)
    }
}
