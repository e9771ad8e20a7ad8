//! From log files to batches of events.

mod clock;
mod csv;
mod cut;
mod evtx;
mod json;
mod names;
mod parquet;
mod rendered;
mod section;
mod sink;
mod splunk;
mod xml;

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use crisol_fusion::{Blobs, Tally};
use crisol_inputs::{Cuts, FileBatch, InputFile, Reader, decode, encoding_of};
use crisol_messages::{Column, DatasetKind, Error, Reading, Result};
use crisol_store::Segment;

use self::clock::Clock;
pub(crate) use self::sink::Batching;
use self::sink::EventSink;
use crate::event::{BatchBuilder, COLUMNS, VERSION};
use crate::segments;

pub const EXTENSIONS: &[&str] =
    &["evtx", "xml", "jsonl", "ndjson", "json", "csv", "tsv", "parquet"];
/// The columns that say which event it is.
pub(crate) const WHEREABOUTS: &[&str] = &["time", "computer", "channel", "event_id", "record_id"];

pub struct EventReader;

impl Reader for EventReader {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Events
    }

    fn version(&self) -> u32 {
        VERSION
    }

    fn columns(&self) -> Vec<Column> {
        COLUMNS.clone()
    }

    fn whereabouts(&self) -> &'static [&'static str] {
        WHEREABOUTS
    }

    fn extensions(&self) -> &'static [&'static str] {
        EXTENSIONS
    }

    fn recognises(&self, file: &InputFile, start: &str) -> bool {
        match file.extension().as_str() {
            "evtx" => true,
            "parquet" => parquet::recognises(file),
            "xml" => xml::recognises(start),
            "csv" | "tsv" => csv::recognises(start),
            _ => json::recognises(start),
        }
    }

    fn cuts(&self, file: &InputFile, rows: u32) -> Option<Cuts> {
        // A file that cannot be read is refused when its turn comes.
        cut::cuts(file.seekable()?, &file.extension(), rows).ok()?
    }

    fn read(
        &self,
        files: &FileBatch,
        blobs: &dyn Blobs,
        tally: &mut Tally,
        visit: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let visit = &mut |batch| visit(segments::in_order(&batch)?);
        read_files(files, blobs, Batching::CHECKED, tally, visit).map(|_| ())
    }

    fn derive_again(&self, _: &Segment) -> Result<RecordBatch> {
        Err(Error::internal("events keep no source to be read again"))
    }
}

/// Finds a bad option before any file is read.
pub(crate) fn check(reading: &Reading) -> Result<()> {
    Clock::new(reading).map(|_| ())
}

/// Gives how many events each file had, unless it was refused.
pub(crate) fn read_files(
    files: &FileBatch,
    blobs: &dyn Blobs,
    batching: Batching,
    tally: &mut Tally,
    visit: &mut dyn FnMut(RecordBatch) -> Result<()>,
) -> Result<BTreeMap<String, u64>> {
    let (mut builder, mut counts) = (BatchBuilder::new(batching.added_at), BTreeMap::new());
    files.each_file(blobs, |_, file, content| {
        let mut sink = EventSink::new(file, &files.reading, batching, &mut builder, visit)?;
        let read = content.and_then(|bytes| {
            tally.count("bytes_read", bytes.len() as u64);
            read_file(file, bytes, &mut sink)
        });
        if let Some(events) = sink.close(read, tally)? {
            *counts.entry(file.path.display().to_string()).or_default() += events;
        }
        Ok(())
    })?;
    if builder.rows() > 0 {
        visit(builder.take()?)?;
    }
    Ok(counts)
}

fn read_file(file: &InputFile, bytes: Vec<u8>, sink: &mut EventSink) -> Result<()> {
    let read_text = match file.extension().as_str() {
        "evtx" => return evtx::read(&bytes, file.part, sink),
        "parquet" => return parquet::read(bytes, sink),
        "xml" => xml::read,
        "csv" | "tsv" => csv::read,
        _ => json::read,
    };
    let text = decode(&bytes, encoding_of(sink.reading)?)?;
    // As `wevtutil` and `Export-Csv` leave it when there are no events, and a failed copy too.
    if text.trim().is_empty() {
        sink.doubt("it is empty");
        return Ok(());
    }
    read_text(&text, sink)
}
