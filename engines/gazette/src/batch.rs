//! Documents as Arrow batches.

use std::sync::LazyLock;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use crisol_gazettes::document::{COLUMNS, Document, Field, Format};
use crisol_inputs::FILE_OVERHEAD_BYTES;
use crisol_messages::{Result, Value};
use crisol_store::columns;

pub(crate) static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
    columns::schema(&COLUMNS, &[Field::Id, Field::Title, Field::Text, Field::Xml].map(Field::name))
});

/// What a document counts for when segments are sized.
pub(crate) fn source_bytes(document: &Document) -> u64 {
    let pdf = match &document[Field::Original] {
        Value::Bytes(bytes) if document.format() == Format::Pdf => bytes.len(),
        _ => 0,
    };
    let texts = [Field::Xml, Field::CameWith].map(|field| document.text(field).len());
    (texts[0] + texts[1] + pdf) as u64 + FILE_OVERHEAD_BYTES
}

/// The order of every table of documents, and of every answer.
pub(crate) fn sort(documents: &mut [Document]) {
    documents
        .sort_by(|a, b| (&a[Field::Date], &a[Field::Id]).cmp(&(&b[Field::Date], &b[Field::Id])));
}

pub(crate) fn of(documents: &[Document]) -> Result<RecordBatch> {
    columns::batch(&SCHEMA, &COLUMNS, documents)
}
