//! `export`: every document back as a file, byte for byte.

use std::collections::BTreeMap;

use crisol_export::{ExportEngine, NewFile, SegmentFiles};
use crisol_gazettes as gazettes;
use crisol_gazettes::document::{Document, Field, Format};
use crisol_gazettes::origin::{Origin, Part};
use crisol_messages::{DatasetKind, Result, Value};
use crisol_store::{Segment, columns};
use encoding_rs::Encoding;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::read::{ORIGIN_SINCE, decode_as};

const NOT_IN_A_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
/// Every encoding that `--encoding` takes, the commonest first.
const ENCODINGS: &str = "utf-8 windows-1252 iso-8859-15 utf-16le utf-16be macintosh iso-8859-2 \
    iso-8859-3 iso-8859-4 iso-8859-5 iso-8859-6 iso-8859-7 iso-8859-8 iso-8859-10 iso-8859-13 \
    iso-8859-14 iso-8859-16 windows-874 windows-1250 windows-1251 windows-1253 windows-1254 \
    windows-1255 windows-1256 windows-1257 windows-1258 ibm866 koi8-r koi8-u x-mac-cyrillic gb18030 \
    big5 euc-jp euc-kr iso-2022-jp shift_jis x-user-defined";

pub const EXPORT_ENGINE: ExportEngine = ExportEngine {
    name: "export",
    kinds: &[DatasetKind::Documents],
    write: write_documents,
    is_own_name: |_| false,
};

fn write_documents(segment: &Segment, files: &mut SegmentFiles) -> Result<()> {
    let mut fields = vec![Field::Id, Field::Date, Field::Format, Field::Xml, Field::Original];
    fields.extend((segment.info().reader >= ORIGIN_SINCE).then_some(Field::CameWith));
    let names = Vec::from_iter(fields.iter().map(|field| field.name()));
    let batch = segment.read(&names, None)?;
    let mut issues: BTreeMap<String, Vec<(Part, Document)>> = BTreeMap::new();
    for row in 0..batch.num_rows() as u32 {
        let mut document = Document::default();
        let values = columns::rows(&batch, &names, Some(&[row]))?.concat();
        fields.iter().zip(values).for_each(|(&field, value)| document[field] = value);
        let Origin { part, companions, .. } = Origin::decode(&document[Field::CameWith])?;
        match part {
            Some(part) => issues.entry(part.hash.clone()).or_default().push((part, document)),
            None => write_alone(&document, &companions, files)?,
        }
    }
    issues.into_values().try_for_each(|parts| write_issue(parts, files))
}

/// One of whose documents has been replaced is no longer that file, and the rest go out one by one.
fn write_issue(mut parts: Vec<(Part, Document)>, files: &mut SegmentFiles) -> Result<()> {
    parts.sort_by_key(|(part, _)| part.place);
    if parts.len() < parts[0].0.count {
        return parts.into_iter().try_for_each(|(_, mut document)| {
            document[Field::Original] = Value::Null;
            write_alone(&document, &[], files)
        });
    }
    let texts =
        parts.iter().flat_map(|(part, it)| [&part.before, it.text(Field::Xml), &part.after]);
    let (source, rows) = (String::from_iter(texts), parts.len() as u64);
    let (Part { file, .. }, mut whole) = parts.swap_remove(0);
    whole[Field::Xml] = source.into();
    files.add(NewFile { rows, ..new_file(&whole, file, true) })
}

fn write_alone(document: &Document, companions: &[String], files: &mut SegmentFiles) -> Result<()> {
    let (id, format) = (document.text(Field::Id), document.format());
    if format != Format::Xml && Format::of_name(id).is_some() {
        return files.add(new_file(document, id.to_owned(), false));
    }
    // The id in a file's front matter can be any text.
    let id = utf8_percent_encode(id, NOT_IN_A_NAME).to_string();
    let gazette =
        gazettes::gazette_for(format, document.text(Field::Xml)).unwrap_or(gazettes::DEFAULT);
    let stem = match document[Field::Date].as_date() {
        Some(date) => gazette.export_name(&id, date),
        None => format!("undated/{id}"),
    };
    let extension = document.text(Field::Format);
    for (number, companion) in (1..).zip(companions) {
        let (name, bytes) = (format!("{stem}.part{number}.{extension}"), companion.as_bytes());
        files.add(NewFile { name, bytes, is_named_by_id: true, ..NewFile::default() })?;
    }
    files.add(new_file(document, format!("{stem}.{extension}"), format == Format::Xml))
}

fn new_file(document: &Document, name: String, is_named_by_id: bool) -> NewFile<'_> {
    let source = document.text(Field::Xml);
    let bytes = match &document[Field::Original] {
        Value::Bytes(original) => original,
        _ => source.as_bytes(),
    };
    let encoding = given_encoding(document.format(), bytes, source);
    NewFile { name, bytes, rows: 1, encoding, is_named_by_id }
}

/// The `--encoding` that gave this source, if it took one. Documents do not keep its name.
fn given_encoding(format: Format, bytes: &[u8], source: &str) -> Option<&'static str> {
    let gives_source =
        |encoding| decode_as(format, bytes, encoding).is_ok_and(|text| text == source);
    if format == Format::Pdf || gives_source(None) {
        return None;
    }
    ENCODINGS.split_whitespace().find(|name| gives_source(Encoding::for_label(name.as_bytes())))
}
