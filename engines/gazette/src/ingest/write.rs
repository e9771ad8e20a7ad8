//! Turning documents into a staged segment with its indexes.

use std::collections::BTreeSet;

use crisol_core::Context;
use crisol_days::withheld::Withheld;
use crisol_gazettes::document::{Document, Field, Format};
use crisol_messages::{Period, Result, Value};
use crisol_store::ColumnLayout::{Compressed, Plain, Seekable};
use crisol_store::{
    ColumnLayout, Contents, DatasetKind, KeyRange, Keys, SegmentInfo, UNCOMMITTED, encode_parquet,
    shared_lines,
};
use crisol_survey::unseen;

use crate::batch::{self, SCHEMA};
use crate::read;

const LAYOUTS: [(Field, ColumnLayout); 11] = [
    (Field::Id, Plain),
    (Field::Title, Plain),
    (Field::Url, Plain),
    (Field::Text, Seekable),
    (Field::Digest, Plain),
    (Field::UrlPdf, Compressed),
    (Field::UrlEpub, Compressed),
    (Field::Source, Compressed),
    (Field::Xml, Compressed),
    (Field::Original, Compressed),
    (Field::CameWith, Compressed),
];

/// Documents are freed as they are encoded, this many at a time.
const DOCUMENTS_AT_ONCE: usize = 128;

/// `None` if there are no documents.
pub(super) fn stage(
    context: &Context,
    mut documents: Vec<Document>,
    withheld: &Withheld,
) -> Result<Option<SegmentInfo>> {
    if documents.is_empty() {
        return Ok(None);
    }
    for document in &mut documents {
        document[Field::Withheld] = Value::Boolean(withheld.contains(document.text(Field::Id)));
    }
    batch::sort(&mut documents);
    let mut contents = Contents {
        rows: documents.len() as u64,
        source_bytes: documents.iter().map(batch::source_bytes).sum(),
        reader: read::VERSION,
        keys: keys(&documents),
    };
    contents.keys.has_shared_lines = share_lines(&mut documents);
    let mut documents = documents.into_iter();
    let batches = std::iter::from_fn(|| {
        let lot: Vec<Document> = documents.by_ref().take(DOCUMENTS_AT_ONCE).collect();
        (!lot.is_empty()).then(|| batch::of(&lot))
    });
    let parquet =
        encode_parquet(&SCHEMA, &LAYOUTS.map(|(field, layout)| (field.name(), layout)), batches)?;
    let indexes = context.registry.indexes(DatasetKind::Documents);
    context.dataset()?.stage_segment(parquet, contents, indexes).map(Some)
}

/// Takes out of the sources of text files the lines that their texts have. False if none is taken out.
fn share_lines(documents: &mut [Document]) -> bool {
    let is_plain = |it: &Document| matches!(it.format(), Format::Text | Format::Markdown);
    let has_marks = |it: &Document| shared_lines::has_any(it.text(Field::Xml).as_bytes());
    if !documents.iter().any(is_plain) || documents.iter().any(has_marks) {
        return false;
    }
    for document in documents.iter_mut().filter(|it| is_plain(it)) {
        let stored = shared_lines::without(document.text(Field::Xml), document.text(Field::Text));
        document[Field::Xml] = stored.into();
    }
    documents.iter().any(has_marks)
}

fn keys(documents: &[Document]) -> Keys {
    let dates = || documents.iter().filter_map(|document| document[Field::Date].as_date());
    let added_at = documents.iter().filter_map(|document| document[Field::AddedAt].as_instant());
    let runs = unseen::date_runs(dates().map(Period::of));
    let runs = Vec::from_iter(runs.iter().map(|run| KeyRange { min: run.first, max: run.last }));
    let textless = documents.iter().filter(|it| it[Field::NoText] == Value::Boolean(true));
    let commit = |it: &Document| it[Field::Commit].as_integer().map_or(UNCOMMITTED, |n| n as u64);
    let gazettes = documents
        .iter()
        .map(|it| crisol_gazettes::source_key(it.format(), it[Field::GazetteName].as_text()));
    let scanned = documents.iter().filter(|it| unseen::is_scanned(&it[Field::ScannedPages]));
    Keys {
        gazettes: BTreeSet::from_iter(gazettes).into_iter().map(str::to_owned).collect(),
        pdf_rows: documents.iter().filter(|it| it.format() == Format::Pdf).count() as u64,
        scanned_rows: scanned.count() as u64,
        commits: KeyRange::of(documents.iter().map(commit)),
        date_runs: if runs.len() > 1 { runs } else { Vec::new() },
        textless_rows: textless.count() as u64,
        id: KeyRange::of(documents.iter().map(|document| document.text(Field::Id).to_owned())),
        date: KeyRange::of(dates()),
        undated_rows: (documents.len() - dates().count()) as u64,
        added_at: KeyRange::of(added_at),
        ..Keys::default()
    }
}
