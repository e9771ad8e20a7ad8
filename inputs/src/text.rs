//! From a file's bytes to its text.

use std::borrow::Cow;

use crisol_messages::{Error, Reading, Result};
use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::Event;

/// What the user said the files' encoding is.
pub fn encoding_of(reading: &Reading) -> Result<Option<&'static Encoding>> {
    reading.encoding.as_deref().map(encoding_named).transpose()
}

pub fn encoding_named(label: &str) -> Result<&'static Encoding> {
    // The standard knows `latin1`, and Python's users type `latin-1`.
    let spellings = [label.to_owned(), label.replace(['-', '_'], "")];
    spellings.iter().find_map(|it| Encoding::for_label_no_replacement(it.as_bytes())).ok_or_else(
        || {
            Error::bad_request(format!("`{label}` is not a known encoding"))
                .hint("give --encoding a name such as utf-8, windows-1252, iso-8859-15 or utf-16le")
        },
    )
}

/// A byte order mark goes before `encoding`, and that before an XML declaration.
pub fn decode<'a>(bytes: &'a [u8], encoding: Option<&'static Encoding>) -> Result<Cow<'a, str>> {
    let encoding = encoding.or_else(|| declared_encoding(bytes)).unwrap_or(UTF_8);
    let (source, encoding, is_malformed) = encoding.decode(bytes);
    if is_malformed {
        let line = source
            .split(char::REPLACEMENT_CHARACTER)
            .next()
            .map_or(1, |good| good.split('\n').count());
        return Err(Error::bad_input(format!("line {line} is not valid {}", encoding.name()))
            .hint(
                "if it is not cut short, give it apart from the others with --encoding, such as windows-1252",
            ));
    }
    Ok(source)
}

fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    // Any other first event may be the whole file.
    let start = Some(bytes.trim_ascii_start()).filter(|start| start.starts_with(b"<?"))?;
    match quick_xml::Reader::from_reader(start).read_event() {
        // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        Ok(Event::Decl(declaration)) => declaration.encoder().map(Encoding::output_encoding),
        _ => None,
    }
}
