//! One event's fields, as rules see them. Each is looked for only when a rule asks for it.

use std::fmt::Write;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use crisol_core::columns;
use crisol_messages::Result;
use memchr::memmem::Finder;

use crate::event::SYSTEM;
use crate::fields;

/// How to find a field's values.
pub(super) struct Field {
    /// `None` for every value of the event's own.
    own: Option<Finder<'static>>,
    /// A place in [`SYSTEM`], or its length for the time. It counts if the event has no such field.
    system: Option<usize>,
}

fn column_of(system: usize) -> &'static str {
    SYSTEM.get(system).map_or("time", |(column, ..)| column)
}

impl Field {
    pub(super) fn new(name: Option<&str>) -> Self {
        let names = || SYSTEM.iter().map(|(.., name)| *name).chain(["TimeCreated"]);
        let system =
            name.and_then(|name| names().position(|known| known.eq_ignore_ascii_case(name)));
        Self { own: name.map(fields::finder), system }
    }

    pub(super) fn column(&self) -> Option<&'static str> {
        self.system.map(column_of)
    }

    pub(super) fn is_keyword(&self) -> bool {
        self.own.is_none()
    }
}

pub(super) struct Rows<'a> {
    texts: &'a StringArray,
    system: Vec<Option<&'a ArrayRef>>,
}

impl<'a> Rows<'a> {
    pub(super) fn new(batch: &'a RecordBatch) -> Result<Self> {
        let system =
            (0..=SYSTEM.len()).map(|place| batch.column_by_name(column_of(place))).collect();
        Ok(Self { texts: columns::texts(batch, "text")?, system })
    }
}

pub(super) struct View<'a> {
    rows: &'a Rows<'a>,
    row: usize,
    fields: &'a [Field],
    /// The event's text, and after it the values that are not in it as they are.
    raw: String,
    folded: String,
    /// `None` until the text is needed.
    text_bytes: Option<usize>,
    values: Vec<Range<usize>>,
    /// Each field's places in `values`, once they are known.
    found: Vec<Option<Range<usize>>>,
}

impl<'a> View<'a> {
    pub(super) fn new(rows: &'a Rows<'a>) -> Self {
        let (raw, folded, values, found) = Default::default();
        Self { rows, row: 0, fields: &[], raw, folded, text_bytes: None, values, found }
    }

    pub(super) fn show(&mut self, row: usize, fields: &'a [Field]) {
        (self.row, self.fields, self.text_bytes) = (row, fields, None);
        self.values.clear();
        self.found.clear();
        self.found.resize(fields.len(), None);
    }

    pub(super) fn folded_text(&mut self) -> &str {
        let bytes = *self.text_bytes.get_or_insert_with(|| {
            self.rows.texts.value(self.row).clone_into(&mut self.raw);
            self.folded.clear();
            fields::push_folded(&mut self.folded, &self.raw);
            self.raw.len()
        });
        &self.folded[..bytes]
    }

    /// Numbers for [`Self::value`].
    pub(super) fn values(&mut self, field: usize) -> Range<usize> {
        if let Some(found) = &self.found[field] {
            return found.clone();
        }
        let (first, text_bytes) = (self.values.len(), self.folded_text().len());
        let (Field { own, system }, mut from) = (&self.fields[field], 0);
        loop {
            let text = &self.folded.as_bytes()[..text_bytes];
            let start = match own {
                Some(line) => line.find(&text[from..]).map(|at| from + at + line.needle().len()),
                None => fields::next_value(text, from),
            };
            let Some((value, has_lines)) = start.map(|start| fields::value_at(text, start)) else {
                break;
            };
            from = value.end;
            match self.raw.get(value.clone()) {
                Some(lines) if has_lines => self.append(&fields::as_written(lines)),
                Some(_) => self.values.push(value),
                None => {}
            }
        }
        let column = system.and_then(|place| self.rows.system[place]);
        if let Some(column) =
            column.filter(|column| self.values.len() == first && column.is_valid(self.row))
        {
            match column.as_string_opt::<i32>() {
                Some(texts) => self.append(texts.value(self.row)),
                None => self.append(&columns::value(column, self.row)),
            }
        }
        self.found[field].insert(first..self.values.len()).clone()
    }

    fn append(&mut self, value: &(impl std::fmt::Display + ?Sized)) {
        let start = self.raw.len();
        let _ = write!(self.raw, "{value}");
        fields::push_folded(&mut self.folded, &self.raw[start..]);
        self.values.push(start..self.raw.len());
    }

    /// As it is, and folded.
    pub(super) fn value(&self, number: usize) -> (&str, &str) {
        let place = &self.values[number];
        (&self.raw[place.clone()], &self.folded[place.clone()])
    }

    pub(super) fn first_value(&mut self, field: usize) -> Option<String> {
        let number = self.values(field).next()?;
        Some(self.value(number).0.trim_ascii().to_owned()).filter(|value| !value.is_empty())
    }
}
