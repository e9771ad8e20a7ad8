//! `.evtx`: a header, and then chunks that each read by themselves.
//!
//! The header of a log that was open counts too few chunks, so every slot is looked at. Each chunk
//! says which records it holds, which is how the lost ones are counted.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crisol_inputs::{FilePart, contain};
use crisol_messages::{Error, Result};
use evtx::{EvtxChunkData, EvtxChunkHeader, EvtxFileHeader, ParserSettings};

use super::rendered;
use super::sink::EventSink;
use super::xml::Walker;

pub(super) const HEADER_BYTES: usize = 4 << 10;
pub(super) const CHUNK_BYTES: usize = 64 << 10;
const CHUNK_HEADER_BYTES: usize = 512;
/// The smallest record has 28 bytes.
const CHUNK_RECORDS_MAX: u64 = CHUNK_BYTES as u64 / 28;
/// For a file with no sound chunk to go by.
const CHUNK_RECORDS_USUAL: u64 = 100;

/// The ids that a chunk's header gives its records, if that header is sound.
pub(super) fn record_ids(slot: &[u8]) -> Option<RangeInclusive<u64>> {
    let head = EvtxChunkData::new(slot.get(..CHUNK_HEADER_BYTES)?.to_vec(), false).ok()?;
    let EvtxChunkHeader { first_event_record_id: first, last_event_record_id: last, .. } =
        head.header;
    let is_empty = head.header.free_space_offset as usize <= CHUNK_HEADER_BYTES;
    let is_sound = last.checked_sub(first).is_some_and(|span| span < CHUNK_RECORDS_MAX);
    (is_sound && !is_empty).then_some(first..=last)
}

pub(super) fn count(ids: &RangeInclusive<u64>) -> u64 {
    ids.end() - ids.start() + 1
}

pub(super) fn read(bytes: &[u8], part: Option<FilePart>, sink: &mut EventSink) -> Result<()> {
    let slots = Vec::from_iter(bytes.get(HEADER_BYTES..).unwrap_or_default().chunks(CHUNK_BYTES));
    let ids = Vec::from_iter(slots.iter().map(|slot| record_ids(slot)));
    let header = EvtxFileHeader::from_bytes(bytes).ok();
    let sound = || ids.iter().flatten();
    if header.is_none() && sound().next().is_none() {
        let what = if bytes.is_empty() { "it is empty" } else { "it is not a Windows event log" };
        return Err(Error::bad_input(what).hint("copy or export the log again"));
    }
    let usual = sound().map(count).sum::<u64>().checked_div(sound().count() as u64);
    let usual = usual.unwrap_or(CHUNK_RECORDS_USUAL);
    let first_slot = part.map_or(0, |part| part.start as usize / CHUNK_BYTES);
    let counted_slots = header.as_ref().map_or(0, |header| usize::from(header.chunk_count));
    let settings = Arc::new(ParserSettings::new().indent(false));
    let mut chunks = Chunks { settings, walker: Walker::default(), sink };

    let mut index = 0;
    while index < slots.len() {
        let number = first_slot + index + 1;
        if let Some(ids) = &ids[index] {
            let (read, is_intact) = chunks.read(slots[index].to_vec())?;
            if read < count(ids) {
                let what = if slots[index].len() < CHUNK_BYTES { "cut short" } else { "damaged" };
                chunks.sink.lose(count(ids) - read, format_args!("chunk {number} is {what}"));
            } else if !is_intact {
                let cause =
                    format_args!("chunk {number} fails its checksum, so a value may be wrong");
                chunks.sink.doubt(cause);
            }
            index += 1;
            continue;
        }
        let end = (index..slots.len()).find(|&next| ids[next].is_some()).unwrap_or(slots.len());
        let (run, cause) = (&slots[index..end], format_args!("chunk {number} is damaged"));
        let before = index.checked_sub(1).and_then(|before| ids[before].as_ref());
        let after = ids.get(end).and_then(Option::as_ref);
        let between = before.zip(after).and_then(|(before, after)| {
            let missing = after.start().checked_sub(*before.end())?.checked_sub(1)?;
            (missing <= run.len() as u64 * CHUNK_RECORDS_MAX).then_some((before.end() + 1, missing))
        });
        match between {
            Some((_, 0)) => {}
            Some((first, missing)) => {
                let read = chunks.salvage(run, &(first..=first + missing - 1))?;
                if read < missing {
                    chunks.sink.lose(missing - read, cause);
                }
            }
            // Past what the header counts, and with nothing after them, slots may never have been used.
            None => {
                let is_used = |&(at, slot): &(usize, &&[u8])| {
                    let is_blank = EvtxChunkHeader::from_bytes(slot)
                        .is_ok_and(|it| it.free_space_offset as usize <= CHUNK_HEADER_BYTES);
                    !is_blank
                        && (after.is_some() || at <= counted_slots || slot.starts_with(b"ElfChnk"))
                };
                let used = (number..).zip(run).filter(is_used).count();
                let later =
                    before.filter(|_| after.is_none()).map_or(0, |ids| ids.end().saturating_add(1));
                let read = chunks.salvage(&run[..used], &(later..=u64::MAX))?;
                if used > 0 {
                    chunks
                        .sink
                        .lose_about((used as u64 * usual).saturating_sub(read).max(1), cause);
                }
            }
        }
        index = end;
    }
    let missing_slots = counted_slots.saturating_sub(first_slot + slots.len());
    if missing_slots > 0 && part.is_none_or(|part| part.end.is_none()) {
        let cause = format_args!("it is cut short, {missing_slots} chunk(s) before its end");
        chunks.sink.lose_about(missing_slots as u64 * usual, cause);
    }
    Ok(())
}

struct Chunks<'a, 'b> {
    settings: Arc<ParserSettings>,
    walker: Walker,
    sink: &'a mut EventSink<'b>,
}

impl Chunks<'_, '_> {
    /// How many events it gave, and whether its checksums hold.
    fn read(&mut self, mut slot: Vec<u8>) -> Result<(u64, bool)> {
        slot.resize(CHUNK_BYTES, 0);
        let Ok(mut data) = EvtxChunkData::new(slot, false) else { return Ok((0, false)) };
        let (is_intact, mut read) = (data.validate_checksum(), 0);
        let mut walk = || -> Result<()> {
            let Ok(mut chunk) = data.parse(self.settings.clone()) else { return Ok(()) };
            for record in chunk.iter().flatten().filter_map(|record| record.into_xml().ok()) {
                let (xml, draft) = (&record.data, &mut self.sink.draft);
                if rendered::fill(xml, draft).is_some() || self.walker.fill(xml, draft).is_ok() {
                    read += u64::from(self.sink.accept()?.is_ok());
                }
            }
            Ok(())
        };
        // One bad chunk must not end a job, or be the file on which a watch fails for ever.
        contain(|| Ok(walk())).unwrap_or(Ok(()))?;
        Ok((read, is_intact))
    }

    /// Reads the records of chunks that have lost only their header, by giving them a new one.
    fn salvage(&mut self, slots: &[&[u8]], ids: &RangeInclusive<u64>) -> Result<u64> {
        let mut header = [0; CHUNK_HEADER_BYTES];
        header[..7].copy_from_slice(b"ElfChnk");
        header[24..32].copy_from_slice(&ids.start().to_le_bytes());
        header[32..40].copy_from_slice(&ids.end().to_le_bytes());
        // The last record, and the free space.
        header[44..52].copy_from_slice([(CHUNK_BYTES as u32).to_le_bytes(); 2].as_flattened());
        let records = slots.iter().filter_map(|slot| slot.get(CHUNK_HEADER_BYTES..));
        records.map(|records| Ok(self.read([&header, records].concat())?.0)).sum()
    }
}
