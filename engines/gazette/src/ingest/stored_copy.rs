//! What a stored copy means for a new file with its id.

use crisol_gazettes::document::{Document, Field, Format};
use crisol_gazettes::origin::Origin;
use crisol_messages::{Refusal, Result, Value};
use crisol_store::{Dataset, columns};

use super::settle::StoredCopy;
use crate::read;

/// Some columns of a stored copy. `None` if its segment is too old to have them.
fn read<const N: usize>(
    dataset: &Dataset,
    copy: StoredCopy,
    fields: [Field; N],
) -> Result<Option<[Value; N]>> {
    let mut segments = dataset.segments().iter().filter(|it| it.reader >= read::ORIGIN_SINCE);
    let Some(info) = segments.find(|info| info.key() == copy.segment) else { return Ok(None) };
    let names = fields.map(Field::name);
    let batch = dataset.open_segment(info)?.read(&names, Some(&[copy.row]))?;
    Ok(columns::rows(&batch, &names, None)?.concat().try_into().ok())
}

/// Publishers give many files one name, such as `anuncio.pdf`. One from another place is more likely
/// another document than a correction.
pub(super) fn namesake(
    dataset: &Dataset,
    document: &Document,
    copy: StoredCopy,
) -> Result<Option<Refusal>> {
    let is_named_by_path = match document.format() {
        Format::Xml => false,
        Format::Markdown => Format::of_name(document.text(Field::Id)).is_some(),
        Format::Text | Format::Pdf | Format::Html => true,
    };
    if !is_named_by_path {
        return Ok(None);
    }
    let stored = read(dataset, copy, [Field::Source, Field::Original, Field::Xml])?;
    let is_same = |[source, original, text]: &[Value; 3]| {
        *source == document[Field::Source]
            || (*original == document[Field::Original]
                && (*original != Value::Null || *text == document[Field::Xml]))
    };
    Ok(stored.filter(|it| !is_same(it)).map(|[source, ..]| Refusal {
        source: document.text(Field::Source).to_owned(),
        message: format!(
            "another file of this name is stored, from {source}; to keep both, rename it or ingest the \
             folder above its own, and to replace that one, add --replace"
        ),
    }))
}

/// A file that comes alone keeps what came with its stored copy, such as its date and its annexes.
pub(super) fn inherit(dataset: &Dataset, document: &mut Document, copy: StoredCopy) -> Result<()> {
    let is_alone = document.format() == Format::Xml
        && document[Field::Date] == Value::Null
        && document[Field::CameWith] == Value::Null;
    if !is_alone {
        return Ok(());
    }
    let stored = read(dataset, copy, [Field::CameWith, Field::Xml, Field::Digest])?;
    let Some([origin, source, digest]) = &stored else { return Ok(()) };
    if *origin == Value::Null {
        return Ok(());
    }
    read::set_origin(document, &Origin { part: None, ..Origin::decode(origin)? })?;
    if *source == document[Field::Xml] {
        document[Field::Digest] = digest.clone();
    }
    read::derive(document)
}
