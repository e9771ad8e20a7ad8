//! `crisol ingest`: its options, and which kind of dataset its files make.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use crisol_catalog::Describe;
use crisol_core::Registry;
use crisol_export::is_restored_whole;
use crisol_ingest::{Files, Ingest, Revision, TableOptions};
use crisol_inputs::export_record::Export;
use crisol_inputs::{InputFile, TABLE_EXTENSIONS, files_below};
use crisol_messages::reading::{PointArgs, TableReadingArgs};
use crisol_messages::{DatasetKind, DatasetName, Error, ErrorCode, Reading, Result};

use crate::{Exit, Global, Session};

/// Store documents, tables or event logs
#[derive(Args)]
#[command(after_help = "\
Examples:
  crisol ingest boe ~/Downloads/boe
  crisol ingest sales sales.xlsx --sheet 2031 --replace
  crisol ingest logs Security.evtx exports/
  crisol ingest notes minutes.txt drafts/ --encoding windows-1252

Documents: .xml, .pdf, .html, .md, .txt. One whose id is already there replaces the old one.
Tables: .csv, .tsv, .xlsx, .xls, .ods, .jsonl, .json, .geojson, .parquet.
Events: .evtx, .xml, .jsonl, .csv.")]
pub(super) struct IngestArgs {
    /// Created if need be
    dataset: DatasetName,
    /// Files, perhaps gzipped, or folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What the files hold [default: what the dataset does, or what they look like]
    #[arg(long, ignore_case = true)]
    kind: Option<Kind>,
    /// For a table's file that has changed: put its rows in place of those it had. For a text file, a PDF or a web page: replace one of its name from another folder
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

pub(super) fn run(arguments: IngestArgs, global: Global) -> Result<Exit> {
    let (session, registry) = (Session::open(&global)?, (global.registry)());
    let ingest = arguments.into_ingest(&session, &registry)?;
    registry.require(ingest.kind)?;
    session.ask_and_print(ingest.into())
}

impl IngestArgs {
    fn into_ingest(self, session: &Session, registry: &Registry) -> Result<Ingest> {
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
            None => export.map_or_else(
                || kind_to_ingest(&paths, &reading, registry, || stored_kind(&dataset, session)),
                Ok,
            )?,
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
            (DatasetKind::Table | DatasetKind::Documents, true, _) => Revision::Replace,
            (DatasetKind::Table, _, true) => Revision::Append,
            _ => Revision::Refuse,
        };
        let (files, table) = (Files::Paths { paths, reading }, TableOptions { revision, point });
        Ok(Ingest { dataset, kind, files, table })
    }
}

fn stored_kind(dataset: &DatasetName, session: &Session) -> Result<Option<DatasetKind>> {
    match session.ask_for_rows(Describe { dataset: dataset.clone() }) {
        Err(error) if error.code == ErrorCode::UnknownDataset => Ok(None),
        described => Ok(Some(described?.0.kind)),
    }
}

/// Gazette files speak for themselves. Otherwise a dataset that exists goes before its new files.
pub(super) fn kind_to_ingest(
    paths: &[PathBuf],
    reading: &Reading,
    registry: &Registry,
    stored: impl FnOnce() -> Result<Option<DatasetKind>>,
) -> Result<DatasetKind> {
    let of_files = registry.kind_of(paths, reading)?;
    if of_files.is_some_and(|guess| guess.is_sure && guess.kind == DatasetKind::Documents) {
        return Ok(DatasetKind::Documents);
    }
    let stored = stored()?;
    // An export of no events is an empty file, and no table is.
    let is_empty =
        |file: &InputFile| file.content_bytes() < 32 && file.start(reading).trim().is_empty();
    let has_table = || {
        files_below(paths).any(|file| {
            TABLE_EXTENSIONS.contains(&&*file.extension())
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
