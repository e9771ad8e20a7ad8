//! From files to documents that have their sources, and are yet to be derived.

use std::collections::BTreeMap;
use std::mem::take;
use std::path::PathBuf;

use crisol_fusion::{Blobs, Tally};
use crisol_gazettes::document::{Digest, Document, Field, Format};
use crisol_gazettes::front_matter::FrontMatter;
use crisol_gazettes::origin::{Origin, Part};
use crisol_gazettes::{self as gazettes, Issue, Member, web_page};
use crisol_inputs::{FileBatch, InputFile, Prefilter, decode, encoding_named, encoding_of};
use crisol_messages::{Result, Value, Warning};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use crate::batch;

/// Raise it whenever the same PDF would give other text. It is then read when it is next ingested.
const PDF_READER: u8 = 1;

/// A document's file among those of the job, and its place in that file.
pub(crate) type Place = (u64, usize);
pub(crate) type Lot = Vec<(Place, Document)>;

/// A page is in the charset that a browser takes for a saved one.
pub(crate) fn decode_as(
    format: Format,
    bytes: &[u8],
    given: Option<&'static Encoding>,
) -> Result<String> {
    let of_page = || {
        let mut labels = web_page::declared_charsets(bytes);
        let declared =
            labels.find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        let undeclared = || if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
        let has_prolog = bytes.starts_with(b"<?xml");
        declared.map(Encoding::output_encoding).or_else(|| (!has_prolog).then(undeclared))
    };
    let encoding = given.or_else(|| (format == Format::Html).then(of_page)?);
    Ok(decode(bytes, encoding)?.into_owned())
}

/// Sets what came with a document, and its digest, which covers that too.
pub(crate) fn set_origin(document: &mut Document, origin: &Origin) -> Result<()> {
    document[Field::CameWith] = origin.encode()?;
    let mut digest = blake3::Hasher::new();
    match document.format() {
        Format::Pdf => digest.update(&[PDF_READER]),
        _ => digest.update(document.text(Field::Xml).as_bytes()),
    };
    if let Value::Bytes(original) = &document[Field::Original] {
        digest.update(original);
    }
    digest.update(document.text(Field::CameWith).as_bytes());
    document[Field::Digest] =
        Value::Bytes(digest.finalize().as_bytes()[..size_of::<Digest>()].to_vec());
    Ok(())
}

/// Puts a source into a document that has its `id` and `format`.
pub(super) fn put_source(
    document: &mut Document,
    bytes: Vec<u8>,
    encoding: Option<&'static Encoding>,
) -> Result<()> {
    if document.format() == Format::Html && bytes.starts_with(b"%PDF-") {
        document[Field::Format] = "pdf".into();
    }
    let source = match document.format() {
        Format::Pdf => String::new(),
        format => decode_as(format, &bytes, encoding)?,
    };
    // EUR-Lex names its XHTML as XML.
    let is_page =
        || web_page::is_page(&source) && gazettes::recognising(Format::Html, &source).is_some();
    match document.format() {
        Format::Xml if is_page() => document[Field::Format] = "xhtml".into(),
        Format::Markdown if let Some(keys) = FrontMatter::of(&source) => {
            keys.check()?;
            keys.id().into_iter().for_each(|id| document[Field::Id] = id.into());
        }
        _ => {}
    }
    let is_same = document.format() != Format::Pdf && bytes == source.as_bytes();
    document[Field::Original] = if is_same { Value::Null } else { Value::Bytes(bytes) };
    document[Field::Xml] = source.into();
    Ok(())
}

type MemberFile = (Member, u64, Document);

#[derive(Default)]
struct Loader {
    lot: Lot,
    bytes: u64,
    /// The files of the acts that come as several, by folder and act.
    acts: BTreeMap<(PathBuf, String), Vec<MemberFile>>,
}

impl Loader {
    fn add(&mut self, place: Place, mut document: Document, origin: &Origin) -> Result<()> {
        set_origin(&mut document, origin)?;
        self.bytes += batch::source_bytes(&document);
        self.lot.push((place, document));
        Ok(())
    }

    fn load(
        &mut self,
        place: u64,
        file: &InputFile,
        bytes: Vec<u8>,
        encoding: Option<&'static Encoding>,
    ) -> Result<()> {
        let mut document = Document::default();
        let (name, path) = (file.name().display().to_string(), file.path.display().to_string());
        document[Field::Id] = name.as_str().into();
        document[Field::Source] = path.as_str().into();
        document[Field::Format] = file.extension().into();
        put_source(&mut document, bytes, encoding)?;
        let source = document.text(Field::Xml);
        let is_xml = document.format() == Format::Xml;
        let Some(gazette) = is_xml.then(|| gazettes::recognising(Format::Xml, source)).flatten()
        else {
            return self.add((place, 0), document, &Origin::default());
        };
        if let Some(issue) = gazette.issue(source)? {
            return self.add_issue(place, document, issue);
        }
        if let Some(member) = gazette.member(source)? {
            let folder = file.name().parent().map(PathBuf::from).unwrap_or_default();
            self.acts
                .entry((folder, member.act.clone()))
                .or_default()
                .push((member, place, document));
            return Ok(());
        }
        let published_on = gazette.date_in(&name).or(gazette.date_in(path.trim_end_matches(".gz")));
        self.add((place, 0), document, &Origin { published_on, ..Origin::default() })
    }

    fn add_issue(&mut self, place: u64, mut whole: Document, issue: Issue) -> Result<()> {
        let (source, mut original) =
            (take(&mut whole[Field::Xml]), take(&mut whole[Field::Original]));
        let source = source.as_text().unwrap_or_default();
        let hash = crisol_inputs::export_record::hash(source.as_bytes());
        let (count, mut done) = (issue.documents.len(), 0);
        for (number, span) in issue.documents.into_iter().enumerate() {
            let part = Part {
                file: issue.file.clone(),
                hash: hash.clone(),
                place: number,
                count,
                before: source[done..span.start].to_owned(),
                after: if number + 1 == count { &source[span.end..] } else { "" }.to_owned(),
            };
            done = span.end;
            let mut document = whole.clone();
            // The first keeps the bytes of the whole file, if they differ from its text.
            (document[Field::Xml], document[Field::Original]) =
                (source[span].into(), take(&mut original));
            let origin =
                Origin { published_on: Some(issue.date), part: Some(part), companions: Vec::new() };
            self.add((place, number), document, &origin)?;
        }
        Ok(())
    }

    fn add_acts(&mut self, tally: &mut Tally) -> Result<()> {
        for mut files in take(&mut self.acts).into_values() {
            files.sort_by_key(|(member, ..)| (!member.has_text, member.place.clone()));
            files.dedup_by(|a, b| a.2[Field::Xml] == b.2[Field::Xml]);
            let mut files = files.into_iter();
            let Some((member, place, document)) = files.next() else { continue };
            if !member.has_text {
                let message = "skipped the tables of contents of Formex, and any record whose act is not beside it";
                tally.warnings.insert(Warning::new("files_skipped", message));
                continue;
            }
            let companions = files.map(|(.., other)| other.text(Field::Xml).to_owned()).collect();
            self.add((place, 0), document, &Origin { companions, ..Origin::default() })?;
        }
        Ok(())
    }
}

/// Whether a file is one sound document, whose text cannot match.
fn is_ruled_out(
    (file, bytes): (&InputFile, &[u8]),
    encoding: Option<&'static Encoding>,
    may_match: &Prefilter,
) -> Option<bool> {
    let format = Format::of_extension(&file.extension());
    let format = format.filter(|format| matches!(format, Format::Xml | Format::Text))?;
    Some(!may_match(&gazettes::characters(format, &decode(bytes, encoding).ok()?)?))
}

/// Gives the documents in lots of about `bytes_max` at most. Those of one file are in one lot. Returns
/// how many it passed over because they cannot match.
pub(crate) fn load_files(
    (files, may_match): (&FileBatch, Option<&Prefilter>),
    blobs: &dyn Blobs,
    bytes_max: u64,
    tally: &mut Tally,
    mut visit: impl FnMut(Lot, &mut Tally) -> Result<()>,
) -> Result<u64> {
    let given = encoding_of(&files.reading)?;
    let (mut loader, mut passed) = (Loader::default(), 0);
    files.each_file(blobs, |place, file, content| {
        let encoding = file.encoding.as_deref().map(encoding_named).transpose()?.or(given);
        if let (Ok(bytes), Some(may_match)) = (&content, may_match)
            && is_ruled_out((file, bytes), encoding, may_match) == Some(true)
        {
            passed += 1;
            return Ok(());
        }
        if let Err(error) = content.and_then(|bytes| loader.load(place, file, bytes, encoding)) {
            tally.refused.insert(file.refusal(error));
        }
        if loader.bytes >= bytes_max {
            loader.bytes = 0;
            visit(take(&mut loader.lot), tally)?;
        }
        Ok(())
    })?;
    loader.add_acts(tally)?;
    if !loader.lot.is_empty() {
        visit(loader.lot, tally)?;
    }
    Ok(passed)
}
