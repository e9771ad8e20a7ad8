//! Reading any part of a [`crate::ColumnLayout::Seekable`] column without decoding the rest.
//!
//! Places are counted in the decoded column: all its pages, decoded, one after another.

use std::ops::Range;
use std::sync::Arc;

use crisol_messages::{Error, Result};
use parquet::basic::Compression;
use parquet::errors::ParquetError;

use crate::Segment;
use crate::lz4::{self, Joint};
use crate::page_reader::{PlainColumn, plain_values, unexpected};
use crate::pages::PageCache;

/// A scan reads the file in steps of this size.
const READ_AHEAD_BYTES: u32 = 128 << 10;
/// Decoded text that is behind the reader is dropped past this, so the buffer stays in cache.
const BEHIND_BYTES_MAX: usize = 128 << 10;

/// A reader that has decoded this much is no selective one, and would only flush a node's cache.
const CACHED_BYTES_MAX: u64 = 256 << 10;
/// Sets the keys of a segment's runs apart from those of its columns.
const RUN_KEY: u64 = 1 << 32;

/// A stretch of a column that decodes by itself. It starts where the one before it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// The bytes of the file that decoding it takes.
    pub stored_start: u32,
    pub stored_end: u32,
    pub decoded_end: u32,
}

impl Segment {
    /// Visits each value with its place, and gives the column's runs.
    pub fn for_each_value(
        &self,
        column: &str,
        mut visit: impl FnMut(usize, &[u8]),
    ) -> Result<Vec<Run>> {
        let column = PlainColumn::open(self, column)?;
        Self::walk(&column, &mut visit).map_err(|cause| self.failure(&cause))
    }

    fn walk(
        column: &PlainColumn,
        visit: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<Vec<Run>, ParquetError> {
        let PlainColumn { chunk, places, .. } = column;
        if chunk.compression() != Compression::LZ4_RAW {
            return Err(unexpected());
        }
        // The crate does not tell where a page's header ends. Read as if uncompressed, a page gives
        // its stored body, and the body is what ends the page.
        let as_stored =
            chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;

        let (mut runs, mut page_start) = (Vec::new(), 0);
        let pages = column.pages(&as_stored)?.zip(column.pages(chunk)?);
        for (place, (stored, decoded)) in places.iter().zip(pages) {
            let (decoded, values) = plain_values(decoded?)?;
            values.into_iter().for_each(|value| visit(page_start + value.start, &decoded[value]));

            let stored = stored?;
            let block = stored.buffer();
            let block_start =
                usize::try_from(place.offset + i64::from(place.compressed_page_size))?
                    - block.len();
            let mut joints = lz4::joints(block);
            joints.push(Joint { stored: block.len(), decoded: decoded.len() });
            for [joint, next] in joints.array_windows() {
                runs.push(Run {
                    stored_start: (block_start + joint.stored).try_into()?,
                    stored_end: (block_start + block.len().min(next.stored + lz4::READ_PAST_BYTES))
                        .try_into()?,
                    decoded_end: (page_start + next.decoded).try_into()?,
                });
            }
            page_start += decoded.len();
        }
        Ok(runs)
    }
}

/// Decodes ranges of a column. It is fastest when they come in order.
pub struct RunReader<'a> {
    segment: &'a Segment,
    runs: &'a [Run],
    /// Whether nearly all of the column will be read.
    is_scan: bool,
    /// The whole column, if a node's page cache has it.
    cached: Option<Arc<Vec<u8>>>,
    /// The segment's, in that cache.
    key: u64,
    joined: Vec<u8>,
    stored: Vec<u8>,
    /// What `stored` holds of the file, and where in `stored` that starts.
    stored_range: Range<u32>,
    stored_offset: usize,
    decoded: Vec<u8>,
    /// What `decoded` holds of the column. It starts with a run.
    decoded_range: Range<usize>,
    bytes_decoded: u64,
}

impl<'a> RunReader<'a> {
    pub fn new(segment: &'a Segment, runs: &'a [Run], is_scan: bool) -> Result<Self> {
        let mut reader = Self {
            segment,
            runs,
            is_scan,
            cached: None,
            key: segment.info().key(),
            joined: Vec::new(),
            stored: Vec::new(),
            stored_range: 0..0,
            stored_offset: 0,
            decoded: Vec::new(),
            decoded_range: 0..0,
            bytes_decoded: 0,
        };
        if is_scan {
            reader.fetch_ahead(runs.last().map(|last| 0..last.decoded_end as usize))?;
        }
        let Some((cache, last)) = segment.pages().zip(runs.last()) else { return Ok(reader) };
        let (key, bytes) = (reader.key, last.decoded_end as usize);
        reader.cached = cache.text(key);
        if reader.cached.is_none() && is_scan && cache.admits_text(bytes) {
            reader.read(0..bytes)?;
            reader.cached = Some(cache.keep_text(key, std::mem::take(&mut reader.decoded)));
        }
        Ok(reader)
    }

    /// As [`Segment::fetch_ahead`], for ranges of the column.
    pub fn fetch_ahead(&self, ranges: impl IntoIterator<Item = Range<usize>>) -> Result<()> {
        let stored = |range: Range<usize>| {
            let first = self.runs.get(self.run_at(range.start))?;
            let last = self.runs.get(self.run_at(range.end.checked_sub(1)?))?;
            Some(first.stored_start.into()..last.stored_end.into())
        };
        self.segment.fetch_ahead(ranges.into_iter().filter_map(stored))
    }

    pub fn bytes_decoded(&self) -> u64 {
        self.bytes_decoded
    }

    pub fn read(&mut self, range: Range<usize>) -> Result<&[u8]> {
        if range.is_empty() {
            return Ok(&[]);
        }
        if self.cached.is_some() {
            let text = self.cached.as_ref().and_then(|column| column.get(range));
            return text.ok_or_else(|| self.outside());
        }
        let is_selective =
            !self.is_scan && self.bytes_decoded + (range.len() as u64) < CACHED_BYTES_MAX;
        if let Some(cache) = self.segment.pages().filter(|_| is_selective) {
            return self.read_through(cache, range);
        }
        if range.start < self.decoded_range.start || range.end > self.decoded_range.end {
            self.move_to(self.start_of(self.run_at(range.start)));
            self.decode_up_to(range.end)?;
        }
        Ok(&self.decoded[range.start - self.decoded_range.start..][..range.len()])
    }

    /// Joins a range from the runs in a node's cache, and adds those that it lacks.
    fn read_through(&mut self, cache: &PageCache, range: Range<usize>) -> Result<&[u8]> {
        self.decoded_range = 0..0;
        self.joined.clear();
        for index in self.run_at(range.start)..=self.run_at(range.end - 1) {
            let run = self.runs.get(index).ok_or_else(|| self.outside())?;
            let (start, end) = (self.start_of(index), run.decoded_end as usize);
            let text = cache.piece((self.key, RUN_KEY + u64::from(run.stored_start)), || {
                self.decoded = vec![0; end - start];
                self.decode_run(run, run.stored_end, 0..end - start)?;
                Ok(std::mem::take(&mut self.decoded))
            })?;
            self.joined.extend(&text[range.start.max(start) - start..range.end.min(end) - start]);
        }
        Ok(&self.joined)
    }

    fn outside(&self) -> Error {
        self.segment.damaged(&"a text lies outside its column")
    }

    fn run_at(&self, place: usize) -> usize {
        self.runs.partition_point(|run| run.decoded_end as usize <= place)
    }

    fn start_of(&self, run: usize) -> usize {
        run.checked_sub(1).map_or(0, |before| self.runs[before].decoded_end as usize)
    }

    /// Keeps what is decoded from `start` on.
    fn move_to(&mut self, start: usize) {
        let held = self.decoded_range.clone();
        if !held.contains(&start) {
            self.decoded_range = start..start;
        } else if start - held.start > BEHIND_BYTES_MAX {
            self.decoded.copy_within(start - held.start..held.len(), 0);
            self.decoded_range.start = start;
        }
    }

    fn decode_up_to(&mut self, end: usize) -> Result<()> {
        let (first, last) = (self.run_at(self.decoded_range.end), self.run_at(end - 1));
        let runs = self.runs.get(first..=last).ok_or_else(|| self.outside())?;
        // LZ4 cannot resume, so a run that is asked for a second time is decoded to its end.
        let is_second_time = first == last && self.decoded_range.end > self.start_of(first);
        let is_whole = self.is_scan || is_second_time;
        let end = if is_whole { self.runs[last].decoded_end as usize } else { end };
        let base = self.decoded_range.start;
        if self.decoded.len() < end - base {
            self.decoded.resize(end - base, 0);
        }
        let mut start = self.start_of(first);
        for run in runs {
            let stop = end.min(run.decoded_end as usize);
            self.decode_run(run, self.runs[last].stored_end, start - base..stop - base)?;
            (start, self.decoded_range.end) = (stop, stop);
        }
        Ok(())
    }

    /// Fills a place in `decoded` from the start of a run.
    fn decode_run(&mut self, run: &Run, wanted_end: u32, place: Range<usize>) -> Result<()> {
        let stored = self.fetch(run, wanted_end)?;
        self.bytes_decoded += place.len() as u64;
        lz4::decode(&self.stored[stored], &mut self.decoded[place])
            .ok_or_else(|| self.segment.damaged(&"a text page cannot be decoded"))
    }

    /// Where a run is in `stored`, after reading it, and perhaps what follows up to `wanted_end`.
    fn fetch(&mut self, run: &Run, wanted_end: u32) -> Result<Range<usize>> {
        if run.stored_start < self.stored_range.start || run.stored_end > self.stored_range.end {
            let column_end = self.runs.last().map_or(wanted_end, |last| last.stored_end);
            let ahead = run.stored_start.saturating_add(READ_AHEAD_BYTES).min(if self.is_scan {
                column_end
            } else {
                wanted_end
            });
            let range = run.stored_start..run.stored_end.max(ahead);
            self.stored_range = 0..0;
            self.stored_offset = self
                .segment
                .read_checked(range.start.into()..range.end.into(), &mut self.stored)?
                .start;
            self.stored_range = range;
        }
        let start = self.stored_offset + (run.stored_start - self.stored_range.start) as usize;
        Ok(start..start + (run.stored_end - run.stored_start) as usize)
    }
}
