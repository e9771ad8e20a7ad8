//! The round that reads a document, and finds the acts that say that they change it.

use std::collections::HashSet;

use crisol_core::Context;
use crisol_fusion::RowReader;
use crisol_gazettes::document::{COLUMNS, Field, Format};
use crisol_gazettes::origin::Origin;
use crisol_gazettes::reports::{self, Reference};
use crisol_gazettes::{self as gazettes};
use crisol_messages::work::Outcome;
use crisol_messages::{Column, ColumnType, Error, Result, Row, Scope, Section, Value};
use crisol_store::columns;
use crisol_survey::{Finder, Found, RowLayout, Sink, Table};
use fixedbitset::FixedBitSet;

use super::blocks;
use super::locate::{Located, rows_named};
use crate::act::ActName;
use crate::report::ReportRow;
use crate::request::Show;
use crate::stored_rows;

const PDF: &str = "pdf";
const CAME_WITH: &str = "came_with";
const FIRST: [&str; 8] = ["id", "date", "title", "section", "department", "rank", "url", PDF];

pub(super) struct DocumentFinder {
    pub(super) show: Show,
    /// `None` if only the row is wanted.
    pub(super) located: Option<Located>,
}

fn name_in(title: &str) -> Option<&str> {
    gazettes::ALL.iter().find_map(|gazette| gazette.name_in(title))
}

impl DocumentFinder {
    /// The values of its own columns.
    fn own_values(&self, table: &Table, row: u32) -> Result<Row> {
        let names = [Field::UrlPdf, Field::GazetteName, Field::Format].map(Field::name);
        let stored = table.rows(&names, &[row])?.concat();
        let site =
            stored[1].as_text().and_then(|name| gazettes::named(name).ok()).map(|it| it.site());
        let address = |path: &str| {
            format!("{}{path}", site.filter(|_| path.starts_with('/')).unwrap_or_default())
        };
        let read = |field: Field, is_wanted: bool| match is_wanted {
            true => Ok::<_, Error>(table.rows(&[field.name()], &[row])?.concat().swap_remove(0)),
            false => Ok(Value::Null),
        };
        let is_pdf = Format::of_column(&stored[2]) == Format::Pdf;
        Ok(vec![
            stored[0].as_text().map(address).into(),
            read(Field::CameWith, self.show.blocks)?,
            read(Field::Original, self.show.original && is_pdf)?,
        ])
    }

    /// Notes each link as JSON, after its place in the list.
    fn note_links(
        &self,
        located: &Located,
        table: &Table,
        rows: &FixedBitSet,
        sink: &mut Sink,
    ) -> Result<()> {
        if let Table::Stored(segment) = table
            && let keys = &segment.info().keys
            && keys.undated_rows == 0
            && keys.date.as_ref().is_some_and(|dates| Some(dates.max) < located.date)
        {
            return Ok(());
        }
        let batch = table.columns(&[Field::Id.name()])?;
        let ids = columns::texts(&batch, Field::Id.name())?;
        let name = name_in(&located.title).and_then(ActName::new);
        let may_matter = |row, json: &str| {
            ids.value(row) == located.id
                || json.contains(&located.id)
                || name.as_ref().is_some_and(|name| {
                    json.contains(&name.number) && json.contains(r#""target":null"#)
                })
        };
        let is_about_it = |link: &Reference| match (&link.target, &link.target_name) {
            (Some(target), _) => *target == located.id,
            (None, other) => {
                name.as_ref().zip(other.as_ref()).is_some_and(|(name, other)| name.is(other))
            }
        };
        stored_rows::each(
            (table, rows),
            Field::References,
            sink,
            may_matter,
            |sink, row, links: Vec<Reference>| {
                if ids.value(row) == located.id {
                    return sink
                        .note(vec![String::new(), reports::encode(&links)?.to_string()].into(), 1);
                }
                for link in links
                    .into_iter()
                    .filter(|it| !it.is_later && it.kind.is_change() && is_about_it(it))
                {
                    let heading = table.rows(&["date", "title"], &[row as u32])?.concat();
                    let title = heading[1].to_string();
                    let turned = Reference {
                        is_later: true,
                        target: Some(ids.value(row).to_owned()),
                        target_name: name_in(&title).map(str::to_owned),
                        ..link
                    };
                    let place = format!("{} {}", heading[0], ids.value(row));
                    sink.note(vec![place, reports::encode(&[turned])?.to_string()].into(), 1)?;
                }
                Ok(())
            },
        )
    }
}

/// The document's own links, and then the changes that it was downloaded too early to list.
fn related(notes: impl Iterator<Item = Value>) -> Result<Section> {
    let mut notes = Vec::from_iter(notes.map(Value::into_items));
    notes.sort_unstable();
    let (mut rows, mut listed) = (Vec::new(), HashSet::new());
    for note in &notes {
        let [place, json] = &note[..] else { continue };
        for link in reports::decode::<Reference>(json)? {
            if place.is_empty() && link.is_later && link.kind.is_change() {
                listed.insert(link.target.clone());
            }
            if place.is_empty() || !listed.contains(&link.target) {
                rows.push(link.values());
            }
        }
    }
    Ok(Section { name: "related".to_owned(), columns: Column::list(Reference::COLUMNS), rows })
}

impl Finder for DocumentFinder {
    fn layout(&self) -> RowLayout {
        let scope = Scope { publishable: self.show.publishable, ..Scope::default() };
        let sources = [Field::Xml, Field::Original, Field::Text].map(Field::name);
        let others = COLUMNS.iter().filter(|it| {
            !it.is_hidden() && !sources.contains(&it.name.as_str()) && scope.allows(&it.name)
        });
        let names =
            FIRST.into_iter().chain(others.map(|it| it.name.as_str())).chain([Field::Text.name()]);
        let sources = [Field::Xml.name(), CAME_WITH].into_iter().filter(|_| self.show.blocks);
        let shown = match self.show.original {
            true => vec![Field::Original.name().to_owned()],
            false => names.chain(sources).map(str::to_owned).collect(),
        };
        let own = [
            (PDF, ColumnType::Text),
            (CAME_WITH, ColumnType::Text),
            (Field::Original.name(), ColumnType::Bytes),
        ];
        RowLayout { own: Column::list(&own), shown, ..RowLayout::default() }
    }

    fn needs_text(&self) -> bool {
        false
    }

    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        let typed = self.located.as_ref().map_or(&self.show.id, |located| &located.id);
        let named = rows_named(typed, table, rows)?;
        for (&row, stored) in named.iter().zip(table.rows(&[Field::Id.name()], &named)?) {
            if self.located.is_none() || stored[0].as_text() == Some(typed) {
                let own = self.own_values(table, row)?;
                sink.hit(row as usize, 0, || own.clone())?;
            }
        }
        self.located.as_ref().map_or(Ok(()), |located| self.note_links(located, table, rows, sink))
    }

    fn conclude(
        &self,
        Found { mut answer, notes, .. }: Found,
        context: &Context,
    ) -> Result<Outcome> {
        if self.located.is_none() || self.show.original {
            return Ok(answer.into());
        }
        answer.sections.push(related(notes.into_pairs().map(|(note, _)| note))?);
        let mut rows = RowReader::new(std::mem::take(&mut answer.rows), context.blobs.as_ref());
        let mut row = rows.next().ok_or_else(|| Error::internal("the document is gone"))??;
        let mut row =
            Vec::from_iter(answer.slots.iter().map(|&slot| std::mem::take(&mut row[slot])));
        let mut columns = answer.columns.clone();
        if !self.show.blocks {
            answer.set_table(columns, vec![row], self.show.limit);
            return Ok(answer.into());
        }
        // The last three are the text, its source, and what came with that.
        columns.truncate(columns.len() - 3);
        let [text, source, origin] =
            <[Value; 3]>::try_from(row.split_off(columns.len())).unwrap_or_default();
        let [text, source] = [&text, &source].map(|it| it.as_text().unwrap_or_default());
        let document = Section { name: "document".to_owned(), columns, rows: vec![row] };
        let format = Format::of_column(document.cell(&document.rows[0], Field::Format.name()));
        let credit = gazettes::gazette_for(format, source).map(|gazette| gazette.credit());
        answer.facts.extend(credit.map(|credit| ("credit".to_owned(), credit.into())));
        let body = gazettes::blocks(format, source, text, &Origin::decode(&origin)?)?;
        answer.sections.insert(0, document);
        answer.set_table(blocks::columns(), blocks::rows(body), self.show.limit);
        Ok(answer.into())
    }
}
