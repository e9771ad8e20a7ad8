//! A sheet is held as a whole rectangle, where its file leaves out the cells that are empty or that
//! repeat. So a tiny file can stand for gigabytes, and is refused before it is opened out.

use std::io::{BufReader, Cursor};

use crisol_messages::{Error, Result};
use quick_xml::events::{BytesStart, Event};

use super::limits::unreadable;

/// About 200 MB.
const FREE_CELLS_MAX: u64 = 4 << 20;
/// A larger rectangle may have this many cells for each one that the file spells out.
const CELLS_FOR_EACH_WRITTEN_MAX: u64 = 20;

pub(super) fn check(area: u64, written: u64) -> Result<()> {
    if area <= FREE_CELLS_MAX.max(written.saturating_mul(CELLS_FOR_EACH_WRITTEN_MAX)) {
        return Ok(());
    }
    Err(Error::bad_input(format!(
        "it spans {area} cells, nearly all empty or repeated, over the limit of {FREE_CELLS_MAX}"
    ))
    .hint("delete the cells that lie far from the table, or save it as CSV"))
}

/// From the first row and column that have a value to the last ones.
#[derive(Default)]
pub(super) struct Rectangle {
    /// The first row and column, and those after the last.
    corners: Option<[(u64, u64); 2]>,
}

impl Rectangle {
    pub(super) fn include(&mut self, start: (u64, u64), end: (u64, u64)) {
        let [first, last] = self.corners.get_or_insert([start, end]);
        *first = (first.0.min(start.0), first.1.min(start.1));
        *last = (last.0.max(end.0), last.1.max(end.1));
    }

    pub(super) fn area(&self) -> u64 {
        self.corners.map_or(0, |[first, last]| (last.0 - first.0).saturating_mul(last.1 - first.1))
    }
}

/// Passes anything that is no `.ods`. The reader of those opens every sheet at once.
pub(super) fn check_ods(workbook: &[u8]) -> Result<()> {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(workbook)) else { return Ok(()) };
    let Ok(content) = archive.by_name("content.xml") else { return Ok(()) };
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(content));
    let mut buffer = Vec::new();
    let mut sheets: Vec<Rectangle> = Vec::new();
    let mut rows = 0..0;
    let mut column = 0;
    let mut written = 0;
    loop {
        buffer.clear();
        let element = match xml.read_event_into(&mut buffer).map_err(unreadable)? {
            Event::Start(element) | Event::Empty(element) => element,
            Event::Eof => break,
            _ => continue,
        };
        match element.local_name().as_ref() {
            "table" => {
                sheets.push(Rectangle::default());
                rows = 0..0;
            }
            "table-row" => {
                rows = rows.end..rows.end + repeats(&element, "table:number-rows-repeated");
                column = 0;
            }
            "table-cell" | "covered-table-cell" => {
                let start = (rows.start, column);
                column += repeats(&element, "table:number-columns-repeated");
                let attributes = element.attributes_raw();
                let has_value = attributes.contains("value") || attributes.contains(":formula");
                if let Some(sheet) = sheets.last_mut().filter(|_| has_value) {
                    sheet.include(start, (rows.end, column));
                    written += 1;
                }
            }
            _ => {}
        }
    }
    check(sheets.iter().map(Rectangle::area).fold(0, u64::saturating_add), written)
}

fn repeats(element: &BytesStart, name: &str) -> u64 {
    let attribute = element.try_get_attribute(name).ok().flatten();
    attribute.and_then(|it| it.value.parse::<u64>().ok()).map_or(1, |it| it.min(u32::MAX.into()))
}
