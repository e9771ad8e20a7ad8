//! From a file's bytes to its content.

use std::io;

use crisol_gazettes::pdf::Content;
use crisol_messages::{Error, Result};
use encoding_rs::WINDOWS_1252;
use flate2::read::ZlibDecoder;
use hayro_interpret::InterpreterCache;
use hayro_interpret::hayro_syntax::object::dict::keys::{CONTENTS, COUNT, PAGES};
use hayro_interpret::hayro_syntax::object::{Array, Dict, Stream};
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::hayro_syntax::{DecryptionError, Filter, LoadPdfError, Pdf};
use memchr::memmem;

use crate::{glyphs, margins, paragraphs};

/// Viewers look for the marks of a file's start and end within so many bytes.
const SLACK_BYTES: usize = 1024;

fn damaged(how: impl std::fmt::Display) -> Error {
    Error::bad_input(format!("it is damaged: {how}")).hint("download it again")
}

fn open(bytes: Vec<u8>) -> Result<Pdf> {
    if memmem::find(&bytes[..bytes.len().min(SLACK_BYTES)], b"%PDF-").is_none() {
        return Err(
            Error::bad_input("it is not a PDF, and may be an error page").hint("download it again")
        );
    }
    // The library would mend a file that is cut short, and give a part of its text for the whole.
    let length = bytes.iter().rposition(|byte| *byte > b' ').unwrap_or(0) + 1;
    let end = memmem::rfind(&bytes, b"%%EOF").map(|at| &bytes[at..length]);
    if end.is_none_or(|end| end.len() > SLACK_BYTES && memmem::find(end, b" obj").is_some()) {
        return Err(damaged("it is cut short"));
    }
    Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(DecryptionError::PasswordProtected) => {
            Error::bad_input("it needs a password").hint("save a copy without the password")
        }
        LoadPdfError::Decryption(_) => Error::bad_input("its encryption cannot be read")
            .hint("save a copy without the encryption"),
        LoadPdfError::Invalid => damaged("it has no page that can be found"),
    })
}

/// The library passes over a page's streams where they are missing or garbled.
fn is_whole(page: &Page) -> bool {
    let is_sound = |stream: Stream| match stream.filters()[..] {
        [Filter::FlateDecode] => {
            let inflated = io::copy(&mut ZlibDecoder::new(&*stream.raw_data()), &mut io::sink());
            // Some writers leave the checksum out.
            inflated.err().is_none_or(|error| error.kind() == io::ErrorKind::UnexpectedEof)
        }
        _ => stream.decoded_data().is_ok(),
    };
    let own = page.raw();
    match (own.get::<Stream>(CONTENTS), own.get::<Array>(CONTENTS)) {
        (Some(stream), _) => is_sound(stream),
        (_, Some(all)) => {
            all.filter_iter::<Stream>().map(is_sound).filter(|it| *it).count()
                == all.raw_iter().count()
        }
        _ => own.get_ref(CONTENTS).is_none(),
    }
}

pub(crate) fn read(bytes: Vec<u8>) -> Result<Content> {
    let pdf = open(bytes)?;
    let root = pdf.xref().get::<Dict>(pdf.xref().root_id());
    let stated = root.and_then(|root| root.get::<Dict>(PAGES)?.get::<usize>(COUNT));
    let count = pdf.pages().len();
    if count == 0 || stated.is_some_and(|stated| stated > count) {
        return Err(damaged(format_args!("only {count} of its pages can be found")));
    }
    let (cache, mut sheets) = (InterpreterCache::new(), Vec::new());
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        if !is_whole(page) {
            return Err(damaged(format_args!("page {number} cannot be read")));
        }
        sheets.push(glyphs::read(page, number, &cache));
    }
    let title = pdf.metadata().title.as_deref().unwrap_or_default();
    let mut content = Content {
        title: WINDOWS_1252.decode(title).0.replace(char::is_control, " "),
        pages: count as u32,
        masthead: margins::masthead(&sheets[0]),
        margins: margins::take(&mut sheets),
        scanned: sheets.iter().filter(|it| it.is_scanned()).map(|it| it.number).collect(),
        images: sheets.iter().map(|sheet| sheet.large_pictures()).sum(),
        paragraphs: Vec::new(),
    };
    content.paragraphs = paragraphs::of(sheets);
    Ok(content)
}
