//! From a file's bytes to a document.

use arrow_array::RecordBatch;
use crisol_fusion::{Blobs, Tally};
use crisol_gazettes::document::{self, COLUMNS, Document, Field};
use crisol_gazettes::{self as gazettes, Gazette, plain};
use crisol_inputs::{FileBatch, InputFile, Reader, decode, encoding_named, encoding_of};
use crisol_messages::{Column, Error, Refusal, Result, Value};
use crisol_store::{DatasetKind, Segment, UNCOMMITTED, columns};
use encoding_rs::Encoding;

use crate::batch;

/// Raise it whenever the same source would give other columns. Segments of earlier versions are
/// then derived again from their `xml`.
pub(crate) const VERSION: u32 = 3;
/// The first version whose segments have `withheld`.
const WITHHELD_SINCE: u32 = 2;
const EXTENSIONS: &[&str] = &[GAZETTE_FORMAT, "txt", "md"];
pub(crate) const GAZETTE_FORMAT: &str = "xml";

/// Gzipped files can make a batch far larger than planned; it is then read in several goes.
const IN_PLACE_BYTES_MAX: u64 = 32 << 20;
/// How many stored documents are decoded at a time.
const STORED_ROWS_AT_ONCE: usize = 1024;

pub struct DocumentReader;

impl Reader for DocumentReader {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Documents
    }

    fn version(&self) -> u32 {
        VERSION
    }

    fn columns(&self) -> Vec<Column> {
        COLUMNS.clone()
    }

    fn normalizes(&self, column: &str) -> bool {
        ![Field::Id, Field::Source, Field::Xml].map(Field::name).contains(&column)
    }

    fn extensions(&self) -> &'static [&'static str] {
        EXTENSIONS
    }

    fn whereabouts(&self) -> &'static [&'static str] {
        &["url"]
    }

    fn recognises(&self, file: &InputFile, start: &str) -> bool {
        file.extension() == GAZETTE_FORMAT && gazettes::recognising(start).is_some()
    }

    fn read(
        &self,
        files: &FileBatch,
        blobs: &dyn Blobs,
        tally: &mut Tally,
        visit: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        load_files(files, blobs, IN_PLACE_BYTES_MAX, tally, |lot, tally| {
            let documents = derive_lot(lot, tally).into_iter().map(|(_, document)| document);
            visit(sorted_batch(documents.collect())?)
        })
    }

    fn derive_again(&self, segment: &Segment) -> Result<RecordBatch> {
        sorted_batch(read_stored(segment)?)
    }
}

fn sorted_batch(mut documents: Vec<Document>) -> Result<RecordBatch> {
    batch::sort(&mut documents);
    batch::of(&documents)
}

/// Gives the documents, each with its file's place in the job, in lots of about `bytes_max` at most.
/// They have their sources, and are yet to be [derived](derive_lot).
pub(crate) fn load_files(
    files: &FileBatch,
    blobs: &dyn Blobs,
    bytes_max: u64,
    tally: &mut Tally,
    mut visit: impl FnMut(Vec<(u64, Document)>, &mut Tally) -> Result<()>,
) -> Result<()> {
    let given = encoding_of(&files.reading)?;
    let (mut lot, mut bytes) = (Vec::new(), 0);
    files.each_file(blobs, |place, file, content| {
        let encoding = file.encoding.as_deref().map(encoding_named).transpose()?.or(given);
        match content.and_then(|content| load(named_after(file), content, encoding)) {
            Ok(document) => {
                bytes += batch::source_bytes(&document);
                lot.push((place, document));
            }
            Err(error) => _ = tally.refused.insert(file.refusal(error)),
        }
        if bytes >= bytes_max {
            visit(std::mem::take(&mut lot), tally)?;
            bytes = 0;
        }
        Ok(())
    })?;
    if lot.is_empty() { Ok(()) } else { visit(lot, tally) }
}

/// A document that cannot be read goes into the tally.
pub(crate) fn derive_lot(lot: Vec<(u64, Document)>, tally: &mut Tally) -> Vec<(u64, Document)> {
    let derived = |(place, document): (u64, Document)| {
        let source = document.text(Field::Source).to_owned();
        let refuse =
            |error: Error| tally.refused.insert(Refusal { source, message: error.to_string() });
        Some((place, derive(document).map_err(refuse).ok()?))
    };
    lot.into_iter().filter_map(derived).collect()
}

/// The id that a document which is not derived yet nearly always turns out to have.
pub(crate) fn likely_id(document: &Document) -> &str {
    if document.text(Field::Format) != GAZETTE_FORMAT {
        return document.text(Field::Id);
    }
    let source = document.text(Field::Xml);
    gazette_for(source).likely_id(source).unwrap_or_default()
}

/// The default gazette says what is wrong with a file that none recognises.
fn gazette_for(source: &str) -> &'static dyn Gazette {
    gazettes::recognising(source).unwrap_or(gazettes::DEFAULT)
}

fn named_after(file: &InputFile) -> Document {
    let mut document = Document::default();
    document[Field::Id] = file.name().to_string_lossy().into_owned().into();
    document[Field::Source] = file.path.display().to_string().into();
    document[Field::Format] = file.extension().into();
    document
}

/// Puts a source into a document that has its `id` and `format`.
fn load(
    mut document: Document,
    bytes: Vec<u8>,
    encoding: Option<&'static Encoding>,
) -> Result<Document> {
    let source = decode(&bytes, encoding)?.into_owned();
    let original = Some(bytes).filter(|bytes| bytes != source.as_bytes());
    let mut digest = blake3::Hasher::new();
    digest.update(source.as_bytes()).update(original.as_deref().unwrap_or_default());
    document[Field::Digest] =
        Value::Bytes(digest.finalize().as_bytes()[..size_of::<document::Digest>()].to_vec());
    document[Field::Original] = original.map_or(Value::Null, Value::Bytes);
    document[Field::Xml] = source.into();
    Ok(document)
}

/// A segment's documents, derived afresh from their sources.
pub(crate) fn read_stored(segment: &Segment) -> Result<Vec<Document>> {
    let mut kept = vec![
        Field::Id,
        Field::Format,
        Field::Source,
        Field::AddedAt,
        Field::Original,
        Field::Xml,
        Field::Digest,
    ];
    kept.extend((segment.info().reader >= WITHHELD_SINCE).then_some(Field::Withheld));
    let commits = segment.info().keys.commit_range();
    kept.extend((commits.min < commits.max).then_some(Field::Commit));
    let only_commit = Some(commits.min).filter(|&commit| commit != UNCOMMITTED);
    let names = Vec::from_iter(kept.iter().map(|field| field.name()));
    let all_rows: Vec<u32> = (0..segment.info().rows as u32).collect();
    let mut documents = Vec::with_capacity(all_rows.len());
    for rows in all_rows.chunks(STORED_ROWS_AT_ONCE) {
        for row in columns::rows(&segment.read(&names, Some(rows))?, &names, None)? {
            let mut document = Document::default();
            document[Field::Commit] = only_commit.into();
            kept.iter().zip(row).for_each(|(&field, value)| document[field] = value);
            let id = document.text(Field::Id).to_owned();
            if document[Field::Xml] == Value::Null {
                return Err(segment.damaged(&format_args!("{id} has no source")));
            }
            // A reader must go on accepting whatever an earlier one stored.
            let derived = derive(document);
            documents
                .push(derived.map_err(|error| Error::internal(format_args!("{id}: {error}")))?);
        }
    }
    Ok(documents)
}

/// Fills in every column that follows from the source.
fn derive(mut document: Document) -> Result<Document> {
    let source = std::mem::take(&mut document[Field::Xml]);
    let text = source.as_text().unwrap_or_default();
    if document.text(Field::Format) == GAZETTE_FORMAT {
        let gazette = gazette_for(text);
        gazette.read(&mut document, text)?;
        document[Field::Url] = gazette.address(document.text(Field::Id)).into();
    } else {
        plain::derive(&mut document, text, gazettes::DEFAULT)?;
    }
    document[Field::Xml] = source;
    Ok(document)
}

/// Whether an id is the path of a plain file.
pub(crate) fn is_plain_id(id: &str) -> bool {
    let extension = id.rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
    extension.is_some_and(|extension| EXTENSIONS[1..].contains(&extension.as_str()))
}

#[cfg(test)]
mod tests;
