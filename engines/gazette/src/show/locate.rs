//! The round that finds which document is meant.

use crisol_core::Context;
use crisol_gazettes::document::Field;
use crisol_messages::work::Outcome;
use crisol_messages::{DatasetKind, Error, ErrorCode, Result, Value};
use crisol_store::columns;
use crisol_survey::{Finder, Found, RowLayout, Sink, Table};
use fixedbitset::FixedBitSet;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::act::id_in;
use crate::request::Show;

const IDS_SHOWN_MAX: usize = 30;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Stage {
    Locate,
    Read(Located),
    /// Only the document's own row, in one round.
    Row,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Located {
    pub(super) id: String,
    pub(super) date: Option<Date>,
    pub(super) title: String,
}

/// What a European Legislation Identifier says of an act, without the version or the format.
fn eli_of(address: &str) -> Option<String> {
    const PARTS: usize = 6;
    let address = address.to_lowercase();
    let (_, path) = address.split(['?', '#']).next()?.split_once("/eli/")?;
    Some(Vec::from_iter(path.split('/').take(PARTS)).join("/"))
}

/// The rows of the documents that some words may name. Paths that differ only in case give
/// several, and so does an act in several languages.
pub(super) fn rows_named(typed: &str, table: &Table, rows: &FixedBitSet) -> Result<Vec<u32>> {
    let eli = eli_of(typed);
    let fields: &[Field] =
        if eli.is_some() { &[Field::UrlEli] } else { &[Field::Id, Field::Celex] };
    // The name of a PDF is its id, and it also names the gazette's own document.
    let ids = [typed.trim(), id_in(typed)].map(str::to_lowercase);
    let is_named = |value: &str| match &eli {
        Some(_) => eli_of(value) == eli,
        None => ids.iter().any(|id| value.chars().flat_map(char::to_lowercase).eq(id.chars())),
    };
    let mut named = FixedBitSet::with_capacity(rows.len());
    for field in fields {
        let batch = table.columns(&[field.name()])?;
        let values = columns::texts(&batch, field.name())?.iter().enumerate();
        named.extend(values.filter(|(_, value)| value.is_some_and(is_named)).map(|(row, _)| row));
    }
    Ok(named.intersection(rows).map(|row| row as u32).collect())
}

pub(super) struct Locator(pub(super) Show);

impl Finder for Locator {
    fn layout(&self) -> RowLayout {
        RowLayout {
            shown: ["id", "date", "title"].map(str::to_owned).to_vec(),
            ..RowLayout::default()
        }
    }

    fn needs_text(&self) -> bool {
        false
    }

    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        let rows = rows_named(&self.0.id, table, rows)?;
        rows.into_iter().try_for_each(|row| sink.hit(row as usize, 0, Vec::new))
    }

    fn conclude(&self, Found { answer, .. }: Found, context: &Context) -> Result<Outcome> {
        let Show { id: typed, source, .. } = &self.0;
        let located =
            crisol_fusion::RowReader::new(answer.rows, context.blobs.as_ref()).map(|row| {
                let row = row?;
                let [id, date, title]: [&Value; 3] =
                    std::array::from_fn(|place| &row[answer.slots[place]]);
                Ok(Located { id: id.to_string(), date: date.as_date(), title: title.to_string() })
            });
        let located = located.collect::<Result<Vec<_>>>()?;
        let is_id = |it: &Located| {
            [typed.trim(), id_in(typed)].iter().any(|id| id.to_lowercase() == it.id.to_lowercase())
        };
        if located.len() > 1 && !located.iter().any(is_id) && eli_of(typed).is_none() {
            let ids = Vec::from_iter(located.iter().take(IDS_SHOWN_MAX).map(|it| it.id.as_str()))
                .join(", ");
            let message = format!("{} documents have the number {}", located.len(), id_in(typed));
            return Err(Error::bad_request(message).hint(format!("give the id of one: {ids}")));
        }
        let Some(located) =
            located.into_iter().min_by_key(|it| (it.id != typed.trim(), it.id != id_in(typed)))
        else {
            let place =
                source.dataset().map_or("the source".to_owned(), |name| format!("`{name}`"));
            let message = format!("{place} has no document `{:.200}`", id_in(typed));
            return Err(Error::new(ErrorCode::UnknownDocument, message)
                .hint("`crisol find` gives the ids of documents, and `crisol datasets` the period that is stored"));
        };
        let asked = (self.0.clone(), Stage::Read(located));
        crisol_survey::plan(asked, source, DatasetKind::Documents, context).map(Outcome::Next)
    }
}
