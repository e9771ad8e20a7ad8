//! A file that comes alone keeps what came with its stored copy, such as its date and its annexes.

use crisol_gazettes::document::{Document, Field, Format};
use crisol_gazettes::origin::Origin;
use crisol_messages::{Result, Value};
use crisol_store::{Dataset, columns};

use super::settle::StoredCopy;
use crate::read;

const KEPT: [Field; 3] = [Field::CameWith, Field::Xml, Field::Digest];

pub(super) fn inherit(dataset: &Dataset, document: &mut Document, copy: StoredCopy) -> Result<()> {
    let is_alone = document.format() == Format::Xml
        && document[Field::Date] == Value::Null
        && document[Field::CameWith] == Value::Null;
    let holds_it = |info: &&crisol_store::SegmentInfo| {
        is_alone && info.key() == copy.segment && info.reader >= read::ORIGIN_SINCE
    };
    let Some(info) = dataset.segments().iter().find(holds_it) else { return Ok(()) };
    let names = KEPT.map(Field::name);
    let batch = dataset.open_segment(info)?.read(&names, Some(&[copy.row]))?;
    let [origin, source, digest] = &columns::rows(&batch, &names, None)?.concat()[..] else {
        return Ok(());
    };
    if *origin == Value::Null {
        return Ok(());
    }
    read::set_origin(document, &Origin { part: None, ..Origin::decode(origin)? })?;
    if *source == document[Field::Xml] {
        document[Field::Digest] = digest.clone();
    }
    read::derive(document)
}
