//! An answer at a size that a model can read. Whatever is left out, it says so.

use std::io;

use crisol_messages::json::{write_closing, write_opening, write_row};
use crisol_messages::{Answer, Error, Result, Row, Value};
use crisol_service::Reply;
use serde_json::{Map, Value as Json};

/// About 6,000 tokens.
const ROWS_BYTES_MAX: usize = 24 << 10;
const TEXT_CHARS_MAX: usize = 2000;
/// A paragraph of a document can be had in no other way.
const PARAGRAPH_CHARS_MAX: usize = 20_000;
const SECTION_ROWS_MAX: usize = 25;
const DROPPED_KEYS: [&str; 8] =
    ["job", "columns", "next", "stats", "truncated", "by_month", "segments", "sources"];

pub(crate) fn write(
    Reply { job, answer, shown, rows }: Reply,
    offset: u64,
    is_document: bool,
) -> Result<String> {
    let written = || {
        let mut frame = Vec::new();
        write_opening(&mut frame, job, &answer, shown)?;
        write_closing(&mut frame, &answer, None, None)?;
        let mut result: Map<String, Json> = serde_json::from_slice(&frame)?;
        result.retain(|key, _| !DROPPED_KEYS.contains(&key.as_str()));
        if is_document && offset > 0 {
            result.retain(|key, _| !["document", "related"].contains(&key.as_str()));
        }
        shorten_sections(&mut result);
        let given = first_rows(&answer, rows, offset, is_document)?;
        let end = offset.saturating_add(given.len() as u64);
        let skipped = answer.fact("skipped").and_then(Value::as_integer).unwrap_or(0) as u64;
        if end.saturating_add(skipped) < answer.total {
            result.insert("next_offset".to_owned(), end.into());
        }
        // The cursor is of the last row that was asked for.
        if end < shown {
            result.remove("cursor");
        }
        result.insert("rows".to_owned(), given.into());
        io::Result::Ok(Json::Object(result).to_string())
    };
    written().map_err(|cause| cause.downcast().unwrap_or_else(Error::internal))
}

fn first_rows(
    answer: &Answer,
    rows: impl Iterator<Item = io::Result<Row>>,
    offset: u64,
    is_document: bool,
) -> io::Result<Vec<Json>> {
    let (mut given, mut bytes) = (Vec::new(), 0);
    for (place, row) in (0..).zip(rows) {
        let row = row?;
        if place < offset {
            continue;
        }
        let mut json = Vec::new();
        write_row(&mut json, answer, &row)?;
        let mut row: Json = serde_json::from_slice(&json)?;
        shorten(&mut row, if is_document { PARAGRAPH_CHARS_MAX } else { TEXT_CHARS_MAX });
        bytes += row.to_string().len();
        if bytes > ROWS_BYTES_MAX && !given.is_empty() {
            break;
        }
        given.push(row);
    }
    Ok(given)
}

fn shorten_sections(result: &mut Map<String, Json>) {
    let mut left_out = Map::new();
    for (name, section) in result.iter_mut().filter(|(name, _)| *name != "warnings") {
        if let Json::Array(rows) = section
            && rows.len() > SECTION_ROWS_MAX
        {
            left_out.insert(name.clone(), (rows.len() - SECTION_ROWS_MAX).into());
            rows.truncate(SECTION_ROWS_MAX);
        }
        shorten(section, TEXT_CHARS_MAX);
    }
    if !left_out.is_empty() {
        result.insert("rows_left_out_of".to_owned(), left_out.into());
    }
}

/// Also drops the keys that have no value.
fn shorten(value: &mut Json, chars_max: usize) {
    match value {
        Json::String(text) => {
            if let Some((end, _)) = text.char_indices().nth(chars_max) {
                *text = format!(
                    "{}… [cut: {} more characters]",
                    &text[..end],
                    text[end..].chars().count()
                );
            }
        }
        Json::Array(items) => items.iter_mut().for_each(|item| shorten(item, chars_max)),
        Json::Object(keys) => {
            keys.retain(|_, value| {
                !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty())
            });
            keys.values_mut().for_each(|value| shorten(value, chars_max));
        }
        _ => {}
    }
}
