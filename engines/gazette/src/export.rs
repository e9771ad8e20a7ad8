//! `export`: every document back as a file, byte for byte.

use std::path::{Component, Path, PathBuf};

use crisol_core::columns;
use crisol_core::export::{ExportEngine, write_file};
use crisol_messages::{DatasetKind, Result, Value};
use crisol_store::Segment;

use crate::document::Field;
use crate::read::GAZETTE_FORMAT;

pub const EXPORT_ENGINE: ExportEngine =
    ExportEngine { name: "export", kinds: &[DatasetKind::Documents], write: write_documents };

fn write_documents(segment: &Segment, folder: &Path, written: &mut u64) -> Result<()> {
    let names =
        [Field::Id, Field::Date, Field::Format, Field::Xml, Field::Original].map(Field::name);
    let batch = segment.read(&names, None)?;
    for row in 0..batch.num_rows() as u32 {
        let values = columns::rows(&batch, &names, Some(&[row]))?.concat();
        let [id, date, format, xml, original] = &values[..] else { continue };
        let name = file_name(&id.to_string(), date, format.as_text() == Some(GAZETTE_FORMAT));
        if !name.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(segment.damaged(&format_args!("the id `{id}` leads out of the folder")));
        }
        let bytes = match original {
            Value::Bytes(original) => original,
            _ => xml.as_text().unwrap_or_default().as_bytes(),
        };
        write_file(&folder.join(name), bytes)?;
        *written += 1;
    }
    Ok(())
}

fn file_name(id: &str, date: &Value, is_gazette: bool) -> PathBuf {
    match date.as_date() {
        _ if !is_gazette => id.into(),
        Some(date) => format!("{:04}/{id}.xml", date.year()).into(),
        None => format!("undated/{id}.xml").into(),
    }
}
