//! `export`: every document back as a file, byte for byte.

use crisol_export::{ExportEngine, NewFile, SegmentFiles};
use crisol_gazettes::document::Field;
use crisol_inputs::decode;
use crisol_messages::{DatasetKind, Result, Value};
use crisol_store::{Segment, columns};
use encoding_rs::Encoding;

use crate::read::GAZETTE_FORMAT;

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
    let names =
        [Field::Id, Field::Date, Field::Format, Field::Xml, Field::Original].map(Field::name);
    let batch = segment.read(&names, None)?;
    for row in 0..batch.num_rows() as u32 {
        let values = columns::rows(&batch, &names, Some(&[row]))?.concat();
        let [id, date, format, xml, original] = &values[..] else { continue };
        let is_gazette = format.as_text() == Some(GAZETTE_FORMAT);
        let source = xml.as_text().unwrap_or_default();
        let bytes = match original {
            Value::Bytes(original) => original,
            _ => source.as_bytes(),
        };
        files.add(NewFile {
            name: file_name(&id.to_string(), date, is_gazette),
            bytes,
            rows: 1,
            encoding: given_encoding(bytes, source),
            is_named_by_id: is_gazette,
        })?;
    }
    Ok(())
}

/// The `--encoding` that gave this source, if it took one. Documents do not keep its name.
fn given_encoding(bytes: &[u8], source: &str) -> Option<&'static str> {
    let gives_source = |encoding| decode(bytes, encoding).is_ok_and(|text| text == source);
    if gives_source(None) {
        return None;
    }
    ENCODINGS.split_whitespace().find(|name| gives_source(Encoding::for_label(name.as_bytes())))
}

fn file_name(id: &str, date: &Value, is_gazette: bool) -> String {
    match date.as_date() {
        _ if !is_gazette => id.to_owned(),
        Some(date) => format!("{:04}/{id}.xml", date.year()),
        None => format!("undated/{id}.xml"),
    }
}
