//! Where a stream's text comes from.

use std::fmt;
use std::fs::File;
use std::io::{Read, stdin};
use std::path::{Path, PathBuf};

use crisol_fusion::Tally;
use crisol_inputs::{Inputs, encoding_of};
use crisol_messages::{Error, Reading, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

const EXTENSIONS: [&str; 5] = ["nq", "nquads", "trig", "nt", "ttl"];

#[derive(Clone)]
pub(crate) enum Origin {
    File(PathBuf),
    Stdin,
}

impl Origin {
    /// `-` is stdin. Of a folder, it takes the files with an extension of RDF.
    pub(crate) fn find(path: &Path, reading: &Reading, tally: &mut Tally) -> Result<Vec<Self>> {
        if path == Path::new("-") {
            return Ok(vec![Self::Stdin]);
        }
        if !path.is_dir() {
            return Ok(vec![Self::File(path.to_owned())]);
        }
        let (files, troubles) =
            Inputs::find(&[path.to_owned()], &EXTENSIONS, reading)?.into_files();
        tally.fuse(troubles);
        Ok(files.into_iter().map(|file| Self::File(file.path)).collect())
    }

    /// In lowercase, and the one before `.gz`.
    pub(crate) fn extension(&self) -> String {
        let name = self.to_string().to_lowercase();
        let name = Path::new(name.trim_end_matches(".gz"));
        name.extension().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// True if reading it may have to wait for a producer.
    pub(crate) fn is_live(&self) -> bool {
        !matches!(self, Self::File(path) if path.is_file())
    }

    /// Its text, in UTF-8.
    pub(crate) fn open(&self, reading: &Reading) -> Result<Box<dyn Read + Send>> {
        let bytes: Box<dyn Read + Send> = match self {
            Self::Stdin => Box::new(stdin()),
            Self::File(path) => {
                let file = File::open(path)
                    .map_err(|cause| Error::bad_input(format!("cannot read {self}: {cause}")))?;
                let is_gzipped = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz"));
                if is_gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) }
            }
        };
        let (encoding, mut decoder) = (encoding_of(reading)?, DecodeReaderBytesBuilder::new());
        decoder
            .encoding(encoding)
            .bom_override(true)
            .utf8_passthru(encoding.is_none())
            .strip_bom(true);
        Ok(Box::new(decoder.build(bytes)))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Stdin => f.write_str("stdin"),
        }
    }
}
