//! Where a large log can be cut, so that every core gets a part of it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crisol_inputs::Cuts;
use memchr::memmem;

use super::evtx::{self, CHUNK_BYTES, HEADER_BYTES};

const PART_BYTES_MAX: u64 = 32 << 20;
const WINDOW_BYTES: usize = 64 << 10;

pub(super) fn cuts(file: File, extension: &str, events: u32) -> io::Result<Option<Cuts>> {
    let log = Log { bytes: file.metadata()?.len(), file, events: events.into() };
    match extension {
        "evtx" => log.at_chunks().map(Some),
        "xml" => log.at_marks("<Event "),
        "jsonl" | "ndjson" | "json" => log.at_marks("\n{"),
        // A line of CSV may be within a quoted message.
        _ => Ok(None),
    }
}

struct Log {
    file: File,
    bytes: u64,
    events: u64,
}

impl Log {
    fn window(&self, start: u64, bytes: usize) -> io::Result<Vec<u8>> {
        let mut window = vec![0; self.bytes.saturating_sub(start).min(bytes as u64) as usize];
        self.file.read_exact_at(&mut window, start).map(|()| window)
    }

    /// Only between two sound chunks, so that a part can count what a damaged one held.
    fn at_chunks(&self) -> io::Result<Cuts> {
        let (mut offsets, mut events, mut is_after_sound) = (Vec::new(), 0, false);
        for start in (HEADER_BYTES as u64..self.bytes).step_by(CHUNK_BYTES) {
            let ids = evtx::record_ids(&self.window(start, 512)?);
            let bytes = start - offsets.last().unwrap_or(&0);
            let is_due = events >= self.events || bytes >= PART_BYTES_MAX;
            if (is_due && is_after_sound && ids.is_some()) || bytes >= 3 * PART_BYTES_MAX {
                offsets.push(start);
                events = 0;
            }
            events += ids.as_ref().map_or(0, evtx::count);
            is_after_sound = ids.is_some();
        }
        Ok(Cuts { head_bytes: HEADER_BYTES as u64, offsets })
    }

    /// Before a mark that starts an event.
    fn at_marks(&self, mark: &str) -> io::Result<Option<Cuts>> {
        let start = self.window(0, WINDOW_BYTES)?;
        let is_wide = start.starts_with(b"\xff\xfe");
        let spelt = |text: &str| match is_wide {
            true => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            false => text.as_bytes().to_vec(),
        };
        let (wide_mark, step) = (spelt(mark), 1 + usize::from(is_wide));
        let marks = |window: &[u8]| {
            Vec::from_iter(memmem::find_iter(window, &wide_mark).filter(|at| at % step == 0))
        };
        // Without record ids, equal events are told apart by counting them through the whole file.
        let is_numbered = ["RecordI", "record_id", "RecordNumber"]
            .iter()
            .any(|name| memmem::find(&start, &spelt(name)).is_some());
        let first_marks = marks(&start);
        let (true, Some(&first)) = (is_numbered, first_marks.first()) else { return Ok(None) };
        // Each part needs the byte order mark, and that of XML its declaration too.
        let head_bytes = if mark.starts_with('<') { first as u64 } else { 2 * u64::from(is_wide) };
        let event_bytes = (start.len() / first_marks.len()) as u64;
        let part_bytes = (event_bytes * self.events).clamp(1, PART_BYTES_MAX).next_multiple_of(2);

        let (mut offsets, mut from) = (Vec::new(), head_bytes + part_bytes);
        while from < self.bytes {
            match marks(&self.window(from, WINDOW_BYTES)?).first() {
                Some(&at) => {
                    offsets.push(from + at as u64);
                    from += at as u64 + part_bytes;
                }
                None => from += WINDOW_BYTES as u64,
            }
        }
        Ok(Some(Cuts { head_bytes, offsets }))
    }
}
