//! The CSV of Event Viewer and of PowerShell, also after a spreadsheet has saved it.

use crisol_messages::{Error, Result};
use csv::{Reader, ReaderBuilder, StringRecord, Trim};

use super::names;
use super::sink::EventSink;
use crate::event::Slot;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// Room for `#TYPE`, `sep=;` and a title.
const ROWS_ABOVE_MAX: usize = 20;

/// A file, read as far as its header.
struct Sheet<'a> {
    rows: Reader<&'a [u8]>,
    header: StringRecord,
    slots: Vec<Option<Slot>>,
    time: usize,
}

impl<'a> Sheet<'a> {
    /// The header is the first row that names a time and an event's id.
    fn open(text: &'a str, delimiter: Option<u8>) -> Option<Self> {
        let delimiters = delimiter.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref);
        delimiters.iter().find_map(|&delimiter| {
            let mut rows = (ReaderBuilder::new()
                .delimiter(delimiter)
                .has_headers(false)
                .flexible(true)
                .trim(Trim::All))
            .from_reader(text.as_bytes());
            let (header, slots, time) =
                rows.records().take(ROWS_ABOVE_MAX).flatten().find_map(|header| {
                    let slots = names::slots(header.iter());
                    let time = slots.iter().position(|slot| *slot == Some(Slot::Time))?;
                    slots.contains(&Some(Slot::EventId)).then_some((header, slots, time))
                })?;
            Some(Self { rows, header, slots, time })
        })
    }

    fn is_own_answer(&self) -> bool {
        names::is_own_answer(|name| self.header.iter().any(|column| column == name))
    }
}

/// Many a table has a `time` and an `id`, so it takes a third column of an event's.
pub(super) fn recognises(start: &str) -> bool {
    Sheet::open(start, None).filter(|sheet| !sheet.is_own_answer()).is_some_and(|sheet| {
        sheet.slots.iter().flatten().count() > 2
            || sheet.header.iter().any(|name| name.eq_ignore_ascii_case("message"))
    })
}

pub(super) fn read(text: &str, sink: &mut EventSink) -> Result<()> {
    let open = || {
        Sheet::open(text, sink.reading.delimiter).ok_or_else(|| {
            Error::bad_input("no row is a header with a time and an event's id").hint(
                "name those columns `TimeCreated` and `Id`, or export the log as .evtx or XML",
            )
        })
    };
    let (mut first_pass, Sheet { mut rows, header, slots, .. }) = (open()?, open()?);
    if first_pass.is_own_answer() {
        return Err(names::own_answer());
    }
    let times = first_pass.rows.records().flatten();
    sink.clock.settle(times.filter_map(|row| Some(row.get(first_pass.time)?.to_owned())))?;

    let named = header.iter().enumerate().filter(|(_, name)| !name.is_empty());
    let width = named.last().map_or(0, |(place, _)| place + 1);
    let mut row = StringRecord::new();
    while rows.read_record(&mut row).map_err(|cause| Error::bad_input(cause.to_string()))? {
        if row.iter().all(|cell| cell.is_empty()) || row == header || row[0].starts_with("#TYPE ") {
            continue;
        }
        sink.draft.clear();
        for (place, cell) in row.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            // Event Viewer gives the message's column no name.
            let name = header.get(place).filter(|_| place < width).unwrap_or("Message");
            sink.lacks_fields |= name.eq_ignore_ascii_case("Message");
            names::put(&mut sink.draft, slots.get(place).copied().flatten(), name, cell);
        }
        if let Err(cause) = sink.accept()? {
            let line = row.position().map_or(0, |position| position.line());
            sink.lose(1, format_args!("line {line}: {cause}"));
        }
    }
    if !text.ends_with('\n') && text.bytes().filter(|&byte| byte == b'"').count() % 2 == 1 {
        sink.doubt("it ends within a quoted cell, so it may be cut short");
    }
    Ok(())
}
