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

/// Where the pages of a table's PDFs start.
pub struct PageStarts(Option<RecordBatch>);

impl PageStarts {
    pub fn of(table: &Table) -> Result<Self> {
        let may_have_pdfs = match table {
            Table::Stored(segment) => segment.info().keys.pdf_rows > 0,
            Table::Read(_) => true,
        };
        may_have_pdfs.then(|| table.columns(&[PAGE_STARTS])).transpose().map(Self)
    }

    /// `place` is in the row's `text`.
    pub fn page_at(&self, row: usize, place: usize) -> Option<u64> {
        page_at(columns::texts(self.0.as_ref()?, PAGE_STARTS).ok()?.value(row), place)
    }
}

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
        let page_starts = if self.has_page { PageStarts::of(table)? } else { PageStarts(None) };
        Ok(AddedValues { columns: self, page_starts, dataset })
    }
}

pub(super) struct AddedValues<'a> {
    columns: AddedColumns,
    page_starts: PageStarts,
    pub(super) dataset: (u8, &'a str),
}

impl AddedValues<'_> {
    pub(super) fn has_dataset(&self) -> bool {
        self.columns.has_dataset
    }

    /// Takes a finder's own values for a hit in a row.
    pub(super) fn complete(&self, mut own: Row, row: usize) -> Row {
        let place = self.columns.has_places.then(|| own.pop()).flatten();
        let page = || self.page_starts.page_at(row, place?.as_integer()? as usize);
        own.extend(self.columns.has_page.then(|| page().into()));
        own.extend(self.columns.has_dataset.then(|| self.dataset.1.into()));
        own
    }
}
