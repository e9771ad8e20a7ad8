//! From a file's bytes to a document.

mod load;

use std::mem::take;

use arrow_array::RecordBatch;
use crisol_fusion::{Blobs, Tally};
use crisol_gazettes as gazettes;
use crisol_gazettes::document::{COLUMNS, Document, Field, Format};
use crisol_inputs::{FileBatch, InputFile, Prefilter, Reader};
use crisol_messages::{Column, Error, Refusal, Result, Value};
use crisol_store::{DatasetKind, Segment, UNCOMMITTED, columns};

pub(crate) use self::load::{Lot, Place, decode_as, load_files, set_origin};
use crate::batch;

/// Raise it whenever the same source would give other columns. Segments of earlier versions are
/// then derived again from their `xml`.
pub(crate) const VERSION: u32 = 4;
/// The first versions whose segments have `withheld`, and `_origin`.
const WITHHELD_SINCE: u32 = 2;
pub(crate) const ORIGIN_SINCE: u32 = 4;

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
        Format::EXTENSIONS
    }

    fn whereabouts(&self) -> &'static [&'static str] {
        &["url"]
    }

    fn recognises(&self, file: &InputFile, start: &str) -> bool {
        let is_known = |format| gazettes::recognising(format, start).is_some();
        file.extension() == "xml" && (is_known(Format::Xml) || is_known(Format::Html))
    }

    fn read(
        &self,
        files: &FileBatch,
        blobs: &dyn Blobs,
        tally: &mut Tally,
        visit: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        read_in_place((files, None), blobs, tally, visit).map(|_| ())
    }

    fn read_possible(
        &self,
        (files, may_match): (&FileBatch, &Prefilter),
        blobs: &dyn Blobs,
        tally: &mut Tally,
        visit: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<u64> {
        read_in_place((files, Some(may_match)), blobs, tally, visit)
    }

    fn derive_again(&self, segment: &Segment) -> Result<RecordBatch> {
        sorted_batch(read_stored(segment)?)
    }
}

fn read_in_place(
    files: (&FileBatch, Option<&Prefilter>),
    blobs: &dyn Blobs,
    tally: &mut Tally,
    visit: &mut dyn FnMut(RecordBatch) -> Result<()>,
) -> Result<u64> {
    load_files(files, blobs, IN_PLACE_BYTES_MAX, tally, |lot, tally| {
        let documents = derive_lot(lot, tally, || Ok(()))?.into_iter().map(|(_, it)| it);
        visit(sorted_batch(documents.collect())?)
    })
}

fn sorted_batch(mut documents: Vec<Document>) -> Result<RecordBatch> {
    batch::sort(&mut documents);
    batch::of(&documents)
}

/// A document that cannot be read goes into the tally. `check` can stop it between two.
pub(crate) fn derive_lot(
    lot: Lot,
    tally: &mut Tally,
    check: impl Fn() -> Result<()>,
) -> Result<Lot> {
    let mut derived = Vec::with_capacity(lot.len());
    for (place, mut document) in lot {
        check()?;
        let content = match (document.format(), &document[Field::Original]) {
            (Format::Pdf, Value::Bytes(pdf)) => {
                read_pdf(pdf)?.map(|it| document[Field::Xml] = it.into())
            }
            _ => Ok(()),
        };
        match content.and_then(|()| derive(&mut document)) {
            Ok(()) => derived.push((place, document)),
            Err(error) => {
                let is_part = document.text(Field::CameWith).contains(r#""part":{"#);
                let part =
                    if is_part { format!(" (document {})", place.1 + 1) } else { String::new() };
                let source = format!("{}{part}", document.text(Field::Source));
                tally.refused.insert(Refusal { source, message: error.to_string() });
            }
        }
    }
    Ok(derived)
}

#[cfg(feature = "pdf")]
use crisol_pdf::read as read_pdf;

#[cfg(not(feature = "pdf"))]
fn read_pdf(_: &[u8]) -> Result<Result<String>> {
    Err(Error::left_out("pdf"))
}

/// The id that a document which is not derived yet nearly always turns out to have.
pub(crate) fn likely_id(document: &Document) -> &str {
    let source = document.text(Field::Xml);
    match document.format() {
        Format::Xml => gazettes::gazette_for(Format::Xml, source)
            .and_then(|it| it.likely_id(source))
            .unwrap_or_default(),
        _ => document.text(Field::Id),
    }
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
    kept.extend((segment.info().reader >= ORIGIN_SINCE).then_some(Field::CameWith));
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
            derive(&mut document)
                .map_err(|error| Error::internal(format_args!("{id}: {error}")))?;
            documents.push(document);
        }
    }
    Ok(documents)
}

/// Fills in every column that follows from the source.
pub(crate) fn derive(document: &mut Document) -> Result<()> {
    let source = take(&mut document[Field::Xml]);
    let derived = gazettes::derive(document, source.as_text().unwrap_or_default());
    document[Field::Xml] = source;
    derived
}

#[cfg(test)]
mod tests;
