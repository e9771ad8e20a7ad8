use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};

use crisol_fusion::Blobs;
use crisol_messages::{BlobId, Error, ErrorCode, Result};

const BYTES_MAX: u64 = 8 << 30;

/// Blobs in a temporary file with no name, so that even a killed process leaves nothing.
#[derive(Default)]
pub struct SpillFile(Mutex<Spilled>);

#[derive(Default)]
struct Spilled {
    file: Option<File>,
    places: Vec<Range<u64>>,
}

fn failed(cause: &io::Error) -> Error {
    Error::io("keep a long answer in", &std::env::temp_dir(), cause)
        .hint("set TMPDIR to a folder with room, or ask for fewer rows with --limit")
}

impl Blobs for SpillFile {
    fn put(&self, bytes: &[u8]) -> Result<BlobId> {
        let Spilled { file, places } = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let start = places.last().map_or(0, |place| place.end);
        let end = start + bytes.len() as u64;
        if end > BYTES_MAX {
            let message = format!("the answer is over the limit of {} GiB", BYTES_MAX >> 30);
            return Err(Error::new(ErrorCode::TooLarge, message)
                .hint("use --limit or --by, or ask a period at a time"));
        }
        let file = match file {
            Some(file) => file,
            None => file.insert(tempfile::tempfile().map_err(|cause| failed(&cause))?),
        };
        file.write_all_at(bytes, start).map_err(|cause| failed(&cause))?;
        places.push(start..end);
        Ok(BlobId(places.len() as u64 - 1))
    }

    fn get(&self, id: BlobId) -> Result<Vec<u8>> {
        let spilled = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = spilled.file.as_ref().zip(spilled.places.get(id.0 as usize));
        let (file, place) = found.ok_or_else(|| Error::internal("unknown blob"))?;
        let mut bytes = vec![0; (place.end - place.start) as usize];
        file.read_exact_at(&mut bytes, place.start).map_err(|cause| failed(&cause))?;
        Ok(bytes)
    }
}
