//! Turning documents into a staged segment with its indexes.

use crisol_core::Context;
use crisol_messages::{Result, Value};
use crisol_store::ColumnLayout::{Archive, Plain};
use crisol_store::{
    ColumnLayout, DatasetKind, FileInfo, KeyRange, Keys, ParquetWriter, SegmentInfo,
};

use crate::document::{self, Document, Field, SCHEMA};
use crate::read;

const LAYOUTS: [(Field, ColumnLayout); 10] = [
    (Field::Id, Plain),
    (Field::Title, Plain),
    (Field::Url, Plain),
    (Field::Text, Plain),
    (Field::Digest, Plain),
    (Field::UrlPdf, Archive),
    (Field::UrlEpub, Archive),
    (Field::Source, Archive),
    (Field::Xml, Archive),
    (Field::Original, Archive),
];

/// Documents are freed as they are encoded, this many at a time.
const DOCUMENTS_AT_ONCE: usize = 128;

/// `None` if there are no documents.
pub(super) fn stage(
    context: &Context,
    mut documents: Vec<Document>,
) -> Result<Option<SegmentInfo>> {
    if documents.is_empty() {
        return Ok(None);
    }
    document::sort(&mut documents);
    let (rows, keys) = (documents.len() as u64, keys(&documents));
    let source_bytes = documents.iter().map(Document::source_bytes).sum();

    let dataset = context.dataset()?;
    let FileInfo { file, bytes } = dataset.stage_segment(&encode(documents)?)?;
    let info = SegmentInfo { file, bytes, rows, source_bytes, reader: read::VERSION, keys };
    let segment = dataset.open_segment(&info)?;
    for index in context.registry.indexes(DatasetKind::Documents) {
        segment.build_side(index)?;
    }
    Ok(Some(info))
}

fn encode(documents: Vec<Document>) -> Result<Vec<u8>> {
    let layouts = LAYOUTS.map(|(field, layout)| (field.name(), layout));
    let mut writer = ParquetWriter::new(SCHEMA.clone(), &layouts)?;
    let mut documents = documents.into_iter().peekable();
    while documents.peek().is_some() {
        let batch =
            document::batch(&documents.by_ref().take(DOCUMENTS_AT_ONCE).collect::<Vec<_>>())?;
        writer.write(&batch)?;
    }
    writer.finish()
}

fn keys(documents: &[Document]) -> Keys {
    let dates = || documents.iter().filter_map(|document| document[Field::Date].as_date());
    let added_at = documents.iter().filter_map(|document| match document[Field::AddedAt] {
        Value::Instant(at) => Some(at),
        _ => None,
    });
    Keys {
        id: KeyRange::of(documents.iter().map(|document| document.text(Field::Id).to_owned())),
        date: KeyRange::of(dates()),
        undated_rows: (documents.len() - dates().count()) as u64,
        added_at: KeyRange::of(added_at),
    }
}
