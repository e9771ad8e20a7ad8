//! The columns that a survey adds to a finder's own: the page of a hit in a PDF, and the dataset of a
//! hit where there are several.

use arrow_array::RecordBatch;
use crisol_gazettes::document::Field;
use crisol_gazettes::pdf::page_at;
use crisol_messages::{Column, ColumnType, Result, Row};
use crisol_store::columns;

use super::{Opening, RowLayout, Table};

const PAGE: &str = "page";
pub(super) const DATASET: &str = "dataset";
const PAGE_STARTS: &str = Field::PageStarts.name();

#[derive(Clone, Copy)]
pub(super) struct AddedColumns {
    has_places: bool,
    has_page: bool,
    has_dataset: bool,
}

impl AddedColumns {
    /// A pattern's group may have taken either name.
    pub(super) fn add_to(layout: &mut RowLayout, opening: &Opening) -> Self {
        let is_free = |name| layout.own.iter().all(|column| column.name != name);
        let added = Self {
            has_places: layout.has_places,
            has_page: layout.has_places && is_free(PAGE),
            has_dataset: opening.has_several && is_free(DATASET),
        };
        layout.own.extend(added.has_page.then(|| Column::new(PAGE, ColumnType::Integer)));
        layout.own.extend(added.has_dataset.then(|| Column::new(DATASET, ColumnType::Text)));
        layout.shown.extend((added.has_page && opening.has_pdfs).then(|| PAGE.to_owned()));
        layout.shown.splice(..0, added.has_dataset.then(|| DATASET.to_owned()));
        added
    }

    /// `dataset` is the place and the name of the table's.
    pub(super) fn of<'a>(self, table: &Table, dataset: (u8, &'a str)) -> Result<AddedValues<'a>> {
        let may_have_pdfs = match table {
            Table::Stored(segment) => segment.info().keys.pdf_rows > 0,
            Table::Read(_) => true,
        };
        let starts = (self.has_page && may_have_pdfs).then(|| table.columns(&[PAGE_STARTS]));
        Ok(AddedValues { columns: self, page_starts: starts.transpose()?, dataset })
    }
}

pub(super) struct AddedValues<'a> {
    columns: AddedColumns,
    page_starts: Option<RecordBatch>,
    pub(super) dataset: (u8, &'a str),
}

impl AddedValues<'_> {
    pub(super) fn has_dataset(&self) -> bool {
        self.columns.has_dataset
    }

    /// Takes a finder's own values for a hit in a row.
    pub(super) fn complete(&self, mut own: Row, row: usize) -> Row {
        let place = self.columns.has_places.then(|| own.pop()).flatten();
        let page = || {
            let starts = columns::texts(self.page_starts.as_ref()?, PAGE_STARTS).ok()?;
            page_at(starts.value(row), place?.as_integer()? as usize)
        };
        own.extend(self.columns.has_page.then(|| page().into()));
        own.extend(self.columns.has_dataset.then(|| self.dataset.1.into()));
        own
    }
}
