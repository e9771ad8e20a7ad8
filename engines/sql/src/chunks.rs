//! Rows on their way from one part of a plan to the next.
//!
//! Within a process they stay as they are, for as long as there is memory. Otherwise they are
//! Arrow IPC: in the message if they are few, and in blobs if not.

use std::sync::Arc;

use crisol_fusion::Blobs;
use crisol_messages::{BlobId, Error, Result};
use crisol_store::columns::memory_bytes;
use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::StreamWriter;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation};
use serde::{Deserialize, Serialize};

use crate::runtime::blocking;

const MESSAGE_BYTES_MAX: usize = 64 << 10;
const BLOB_BYTES_MAX: usize = 4 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum RowChunk {
    Encoded(Arc<Vec<u8>>),
    Sent(BlobId),
    #[serde(skip)]
    Held(
        Vec<RecordBatch>,
        #[expect(dead_code, reason = "it is given back when dropped")] Arc<MemoryReservation>,
    ),
}

impl RowChunk {
    pub(crate) fn batches(&self, blobs: &dyn Blobs) -> Result<Vec<RecordBatch>> {
        let decode = |bytes: &[u8]| {
            StreamReader::try_new(bytes, None).and_then(Iterator::collect).map_err(Error::internal)
        };
        match self {
            Self::Held(batches, _) => Ok(batches.clone()),
            Self::Encoded(bytes) => decode(bytes),
            Self::Sent(blob) => decode(&blocking(|| blobs.get(*blob))?),
        }
    }

    pub(crate) fn message_bytes(&self) -> usize {
        if let Self::Encoded(bytes) = self { bytes.len() } else { 0 }
    }
}

/// Gathers batches into chunks, in order.
pub(crate) struct Packer<'a> {
    blobs: &'a dyn Blobs,
    /// Set if the chunks will never leave this process.
    pool: Option<Arc<dyn MemoryPool>>,
    blob_bytes: usize,
    waiting: Vec<RecordBatch>,
    waiting_bytes: usize,
    chunks: Vec<RowChunk>,
    pub(crate) spilled_bytes: u64,
}

impl<'a> Packer<'a> {
    pub(crate) fn new(
        blobs: &'a dyn Blobs,
        pool: Option<Arc<dyn MemoryPool>>,
        budget: usize,
    ) -> Self {
        let blob_bytes = BLOB_BYTES_MAX.min(budget / 16);
        Self {
            blobs,
            pool,
            blob_bytes,
            waiting: Vec::new(),
            waiting_bytes: 0,
            chunks: Vec::new(),
            spilled_bytes: 0,
        }
    }

    pub(crate) fn push(&mut self, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let batch = compacted(batch).map_err(Error::internal)?;
        self.waiting_bytes +=
            batch.columns().iter().map(memory_bytes).sum::<usize>() + size_of::<RecordBatch>();
        self.waiting.push(batch);
        if self.waiting_bytes >= self.blob_bytes { self.seal() } else { Ok(()) }
    }

    pub(crate) fn finish(&mut self) -> Result<Vec<RowChunk>> {
        self.seal().map(|()| std::mem::take(&mut self.chunks))
    }

    fn seal(&mut self) -> Result<()> {
        let batches = std::mem::take(&mut self.waiting);
        let bytes = std::mem::take(&mut self.waiting_bytes);
        let Some(first) = batches.first() else { return Ok(()) };
        let reservation = self.pool.as_ref().map(|pool| MemoryConsumer::new("lots").register(pool));
        if let Some(reservation) = reservation.filter(|it| it.try_grow(bytes).is_ok()) {
            self.chunks.push(RowChunk::Held(batches, Arc::new(reservation)));
            return Ok(());
        }
        let encode = || {
            let mut writer = StreamWriter::try_new(Vec::with_capacity(bytes), &first.schema())?;
            batches.iter().try_for_each(|batch| writer.write(batch))?;
            writer.into_inner()
        };
        let encoded = encode().map_err(Error::internal)?;
        self.chunks.push(if encoded.len() <= MESSAGE_BYTES_MAX && self.pool.is_none() {
            RowChunk::Encoded(Arc::new(encoded))
        } else {
            self.spilled_bytes += if self.pool.is_some() { encoded.len() as u64 } else { 0 };
            RowChunk::Sent(blocking(|| self.blobs.put(&encoded))?)
        });
        Ok(())
    }
}

/// A few texts that passed a filter would otherwise keep whole pages alive, and be sent with them.
fn compacted(batch: RecordBatch) -> Result<RecordBatch, ArrowError> {
    let compact = |array: &ArrayRef| match array.data_type() {
        DataType::Utf8View => Arc::new(array.as_string_view().gc()) as ArrayRef,
        _ => array.clone(),
    };
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(
        batch.schema(),
        batch.columns().iter().map(compact).collect(),
        &options,
    )
}
