//! The reports that have several rows for a document.

use std::marker::PhantomData;

use crisol_fusion::Counts;
use crisol_gazettes::document::Field;
use crisol_gazettes::names::unordered_person_key;
use crisol_gazettes::reports::{Appointment, Award, Doubt, Reference, name_of};
use crisol_messages::ColumnType::{self, Boolean, Date, Decimal, Integer, Text};
use crisol_messages::schedule::Profile;
use crisol_messages::{Column, Result, Row, Value};
use crisol_survey::{Finder, RowLayout, Sink, Table};
use fixedbitset::FixedBitSet;
use serde::de::DeserializeOwned;

use super::spellings::join_spellings;
use crate::stored_rows;

pub(crate) trait ReportRow: DeserializeOwned + Send + Sync {
    const FIELD: Field;
    const COLUMNS: &[(&str, ColumnType)];
    /// The stored columns that are shown after those.
    const ALSO_SHOWN: &[&str];
    const NEEDS_TEXT: bool;

    fn values(&self) -> Row;
}

impl ReportRow for Appointment {
    const FIELD: Field = Field::Appointments;
    const COLUMNS: &[(&str, ColumnType)] = &[("action", Text), ("person", Text), ("post", Text)];
    const ALSO_SHOWN: &[&str] = &["department"];
    const NEEDS_TEXT: bool = true;

    fn values(&self) -> Row {
        [self.action.map(name_of), self.person.clone(), self.post.clone()].map(Value::from).into()
    }
}

pub(super) fn euros(cents: i128) -> Value {
    Value::Decimal(format!("{}.{:02}", cents / 100, cents % 100))
}

impl ReportRow for Award {
    const FIELD: Field = Field::Awards;
    const COLUMNS: &[(&str, ColumnType)] = &[
        ("buyer", Text),
        ("winner", Text),
        ("amount", Decimal),
        ("doubt", Text),
        ("subject", Text),
        ("lot", Text),
        ("winner_nif", Text),
        ("file_number", Text),
        ("awarded_on", Date),
        ("procedure", Text),
        ("bids", Integer),
    ];
    const ALSO_SHOWN: &[&str] = &["url"];
    const NEEDS_TEXT: bool = true;

    fn values(&self) -> Row {
        vec![
            self.buyer.clone().into(),
            self.winner.clone().into(),
            self.amount.map(|cents| euros(cents.into())).into(),
            self.doubt.map(Doubt::name).into(),
            self.subject.clone().into(),
            self.lot.clone().into(),
            self.winner_nif.clone().into(),
            self.file_number.clone().into(),
            self.awarded_on.into(),
            self.procedure.clone().into(),
            self.bids.map(u64::from).into(),
        ]
    }
}

impl ReportRow for Reference {
    const FIELD: Field = Field::References;
    const COLUMNS: &[(&str, ColumnType)] = &[
        ("relation", Text),
        ("kind", Text),
        ("in_part", Boolean),
        ("target", Text),
        ("target_name", Text),
        ("direction", Text),
        ("note", Text),
    ];
    const ALSO_SHOWN: &[&str] = &[];
    const NEEDS_TEXT: bool = false;

    fn values(&self) -> Row {
        vec![
            self.relation.clone().into(),
            name_of(self.kind).into(),
            self.in_part.map(Value::Boolean).into(),
            self.target.clone().into(),
            self.target_name.clone().into(),
            if self.is_later { "later" } else { "earlier" }.into(),
            self.note.as_str().into(),
        ]
    }
}

pub(super) struct RowFinder<T>(pub(super) PhantomData<T>);

impl<T: ReportRow> Finder for RowFinder<T> {
    fn layout(&self) -> RowLayout {
        let own = T::COLUMNS.iter().map(|(name, _)| name);
        let shown = ["id", "date"].iter().chain(own).chain(T::ALSO_SHOWN);
        let shown = shown.map(|&name| name.to_owned()).collect();
        RowLayout { own: Column::list(T::COLUMNS), shown, ..RowLayout::default() }
    }

    fn describe(&self, profile: &mut Profile) {
        profile.mode = name_of(T::FIELD);
    }

    fn needs_text(&self) -> bool {
        T::NEEDS_TEXT
    }

    fn regroup(&self, column: &str, counts: Counts) -> Result<Counts> {
        if column == "person" { join_spellings(counts, unordered_person_key) } else { Ok(counts) }
    }

    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        let list = |sink: &mut Sink, row, found: Vec<T>| {
            (found.iter().enumerate())
                .try_for_each(|(place, it)| sink.hit(row, place, || it.values()))
        };
        stored_rows::each((table, rows), T::FIELD, sink, |_, _| true, list)
    }
}
