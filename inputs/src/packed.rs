//! A batch's files as one blob of zstd. Each has a tag, a length, and either its bytes or why it
//! could not be read.

use std::io::{self, BufReader, Cursor, Read, Write};

use crisol_messages::{Error, Result};

use crate::{FILE_BYTES_MAX, InputFile};

const CONTENT: u8 = 0;
const REFUSAL: u8 = 1;
const ZSTD_LEVEL: i32 = 1;

pub(super) fn pack(files: &[InputFile]) -> io::Result<Vec<u8>> {
    let mut packed = zstd::Encoder::new(Vec::new(), ZSTD_LEVEL)?;
    for file in files {
        let (tag, bytes) = match file.read() {
            Ok(bytes) => (CONTENT, bytes),
            Err(error) => (REFUSAL, error.to_string().into_bytes()),
        };
        packed.write_all(&[tag])?;
        packed.write_all(&(bytes.len() as u64).to_le_bytes())?;
        packed.write_all(&bytes)?;
    }
    packed.finish()
}

pub(super) struct Unpacker(zstd::Decoder<'static, BufReader<Cursor<Vec<u8>>>>);

impl Unpacker {
    pub(super) fn new(packed: Vec<u8>) -> Result<Self> {
        zstd::Decoder::new(Cursor::new(packed)).map(Self).map_err(garbled)
    }

    /// The outer error is the upload's, and the inner one the file's.
    pub(super) fn next_file(&mut self) -> Result<Result<Vec<u8>>> {
        let mut head = [0; 9];
        self.0.read_exact(&mut head).map_err(garbled)?;
        let [tag, length @ ..] = head;
        let length = u64::from_le_bytes(length);
        if length > FILE_BYTES_MAX {
            return Err(garbled("a file is too long"));
        }
        let mut bytes = vec![0; length as usize];
        self.0.read_exact(&mut bytes).map_err(garbled)?;
        Ok(match tag {
            CONTENT => Ok(bytes),
            _ => Err(Error::bad_input(String::from_utf8_lossy(&bytes))),
        })
    }
}

pub(super) fn garbled(cause: impl std::fmt::Display) -> Error {
    Error::bad_input(format!("the upload cannot be read: {cause}"))
        .hint("send it with `crisol ingest`")
}
