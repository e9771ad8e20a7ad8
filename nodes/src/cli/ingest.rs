//! `crisol ingest`: its options, and which kind of dataset its files make.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use crisol_core::export::{Export, is_restored_whole};
use crisol_core::inputs::{InputFile, files_below};
use crisol_messages::tables::{Revision, TableOptions};
use crisol_messages::{
    DatasetKind, DatasetName, Error, ErrorCode, Files, Ingest, Question, Reading, Result,
};

use super::{Global, PointArgs, TableReadingArgs};
use crate::ask::Venue;
use crate::registry::registry;

#[derive(Args)]
pub(crate) struct IngestArgs {
    /// Created if need be
    dataset: DatasetName,
    /// Files, perhaps gzipped, or folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What the files hold [default: what the dataset does, or what they look like]
    #[arg(long, ignore_case = true)]
    kind: Option<Kind>,
    /// For a table's file that has changed: put its rows in place of those it had
    #[arg(long)]
    replace: bool,
    /// For a table's file that has changed, or is a copy of another: add its rows
    #[arg(long, conflicts_with = "replace")]
    append: bool,
    #[command(flatten)]
    reading: TableReadingArgs,
    #[command(flatten)]
    point: PointArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Documents,
    Table,
    Events,
}

impl IngestArgs {
    pub(super) fn into_ingest(self, global: &Global) -> Result<Ingest> {
        let Self { dataset, paths, kind, replace, append, reading, point } = self;
        let (reading, point): (Reading, _) = (reading.into(), point.columns());
        let Reading { decimal, sheet, header_row, nulls, texts, quotes, keep_totals, .. } =
            &reading;
        let has_table_options = decimal.is_some()
            || sheet.is_some()
            || header_row.is_some()
            || nulls.is_some()
            || !texts.is_empty()
            || quotes.is_some()
            || *keep_totals
            || point.is_some();
        let export = match &paths[..] {
            [folder] => Export::in_folder(folder)?.map(|export| export.record.kind),
            _ => None,
        };
        let kind = match kind {
            Some(Kind::Documents) => DatasetKind::Documents,
            Some(Kind::Events) => DatasetKind::Events,
            Some(Kind::Table) => DatasetKind::Table,
            None if has_table_options => DatasetKind::Table,
            None => {
                export.map_or_else(|| kind_to_ingest(&dataset, &paths, &reading, global), Ok)?
            }
        };
        if has_table_options && kind != DatasetKind::Table {
            return Err(Error::bad_request(format!(
                "each of --sheet, --lat and the like is for tables, and these are {}",
                kind.items()
            ))
            .hint("leave it out"));
        }
        let is_restore = export == Some(kind) && is_restored_whole(kind) && !has_table_options;
        let revision = match (kind, replace, append) {
            (DatasetKind::Alerts, ..) | (_, _, false) if is_restore => Revision::Restore,
            (DatasetKind::Table, true, _) => Revision::Replace,
            (DatasetKind::Table, _, true) => Revision::Append,
            _ => Revision::Refuse,
        };
        let (files, table) = (Files::Paths { paths, reading }, TableOptions { revision, point });
        Ok(Ingest { dataset, kind, files, table })
    }
}

/// Gazette files speak for themselves. Otherwise a dataset that exists goes before its new files.
fn kind_to_ingest(
    dataset: &DatasetName,
    paths: &[PathBuf],
    reading: &Reading,
    global: &Global,
) -> Result<DatasetKind> {
    let of_files = registry().kind_of(paths, reading);
    if of_files.is_some_and(|guess| guess.is_sure && guess.kind == DatasetKind::Documents) {
        return Ok(DatasetKind::Documents);
    }
    let stored =
        match Venue::of(global)?.ask_for_rows(Question::Describe { dataset: dataset.clone() }) {
            Err(error) if error.code == ErrorCode::UnknownDataset => None,
            described => Some(described?.0.kind),
        };
    // An export of no events is an empty file, and no table is.
    let is_empty =
        |file: &InputFile| file.content_bytes() < 32 && file.start(reading).trim().is_empty();
    let has_table = || {
        files_below(paths).any(|file| {
            crisol_tables::EXTENSIONS.contains(&&*file.extension())
                && (of_files.is_none() || !is_empty(&file))
        })
    };
    Ok(match (stored.filter(|kind| *kind != DatasetKind::Alerts), of_files) {
        (Some(kind), _) => kind,
        (_, Some(guess)) if guess.is_sure || guess.kind == DatasetKind::Documents => guess.kind,
        _ if reading.channel.is_none() && has_table() => DatasetKind::Table,
        _ => of_files.unwrap_or_default().kind,
    })
}
