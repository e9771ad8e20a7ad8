//! One event's fields, as rules see them. Each is looked for only when a rule asks for it.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use crisol_messages::Result;
use crisol_store::columns;
use crisol_survey::event_fields;
use memchr::memmem::Finder;

use crate::event::SYSTEM;
use crate::fields;
use crate::rules::{Renamed, Respelling};

/// How to find a field's values.
pub(super) struct Field {
    /// What an event may call it, best first. A keyword has none.
    names: Vec<String>,
    /// `None` for every value of the event's own.
    own: Option<Finder<'static>>,
    /// What the Security log calls it. It goes before `own`.
    renamed: Option<Finder<'static>>,
    /// With its companion.
    respelling: Option<(Respelling, Finder<'static>)>,
    /// A place in [`SYSTEM`], or its length for the time. It counts if the event has no such field.
    system: Option<usize>,
}

fn column_of(system: usize) -> &'static str {
    SYSTEM.get(system).map_or("time", |(column, ..)| column)
}

impl Field {
    pub(super) fn new(name: Option<&str>, renamed: Option<Renamed>) -> Self {
        // The examples in Sigma's specification have `ComputerName`.
        let in_system = name
            .map(|name| if name.eq_ignore_ascii_case("ComputerName") { "Computer" } else { name });
        let names = || SYSTEM.iter().map(|(.., name)| *name).chain(["TimeCreated"]);
        let respelling = renamed.and_then(|renamed| renamed.respelling);
        Self {
            names: renamed.map(|it| it.name).into_iter().chain(name).map(str::to_owned).collect(),
            own: name.map(fields::finder),
            renamed: renamed.map(|renamed| fields::finder(renamed.name)),
            respelling: respelling.map(|it| (it, fields::finder(it.companion()))),
            system: in_system.and_then(|name| names().position(|it| it.eq_ignore_ascii_case(name))),
        }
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
    text: &'a str,
    /// The values that are not in the text as they are. Their places count on from its end.
    appended: String,
    /// Both of those, folded. It is empty until it is needed.
    folded: String,
    values: Vec<Range<usize>>,
    /// Each field's places in `values`, once they are known.
    found: Vec<Option<Range<usize>>>,
}

impl<'a> View<'a> {
    pub(super) fn new(rows: &'a Rows<'a>) -> Self {
        let (appended, folded, values, found) = Default::default();
        Self { rows, row: 0, fields: &[], text: "", appended, folded, values, found }
    }

    pub(super) fn show(&mut self, row: usize, fields: &'a [Field]) {
        (self.row, self.fields, self.text) = (row, fields, self.rows.texts.value(row));
        self.appended.clear();
        self.folded.clear();
        self.values.clear();
        self.found.clear();
        self.found.resize(fields.len(), None);
    }

    pub(super) fn folded_text(&mut self) -> &str {
        if self.folded.is_empty() {
            fields::push_folded(&mut self.folded, self.text);
        }
        &self.folded[..self.text.len()]
    }

    /// Numbers for [`Self::value`].
    pub(super) fn values(&mut self, field: usize) -> Range<usize> {
        if let Some(found) = &self.found[field] {
            return found.clone();
        }
        let first = self.values.len();
        let Field { own, renamed, respelling, system, .. } = &self.fields[field];
        if renamed.is_some() {
            self.find(renamed.as_ref());
        }
        match respelling {
            _ if self.values.len() == first => self.find(own.as_ref()),
            Some((respelling, companion)) => self.respell(first, *respelling, companion),
            None => {}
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

    /// Adds the values of one of the event's own fields, or of all.
    fn find(&mut self, name: Option<&Finder>) {
        let text_bytes = self.folded_text().len();
        let mut from = 0;
        loop {
            let text = &self.folded.as_bytes()[..text_bytes];
            let start = match name {
                Some(line) => line.find(&text[from..]).map(|at| from + at + line.needle().len()),
                None => fields::next_value(text, from),
            };
            let Some((value, has_lines)) = start.map(|start| fields::value_at(text, start)) else {
                break;
            };
            from = value.end;
            match self.text.get(value.clone()) {
                Some(lines) if has_lines => self.append(&fields::as_written(lines)),
                Some(_) => self.values.push(value),
                None => {}
            }
        }
    }

    /// Adds the other spelling of a value.
    fn respell(&mut self, number: usize, respelling: Respelling, companion: &Finder) {
        let end = self.values.len();
        self.find(Some(companion));
        let companion = (self.values.len() > end).then(|| self.value(end).0);
        let other = respelling.apply(self.value(number).0, companion);
        self.values.truncate(end);
        if let Some(other) = other {
            self.append(&other);
        }
    }

    fn append(&mut self, value: &(impl std::fmt::Display + ?Sized)) {
        let start = self.folded.len();
        let _ = write!(self.appended, "{value}");
        fields::push_folded(&mut self.folded, &self.appended[start - self.text.len()..]);
        self.values.push(start..self.folded.len());
    }

    /// As it is, and folded.
    pub(super) fn value(&self, number: usize) -> (&str, &str) {
        let place = &self.values[number];
        let raw = match place.start.checked_sub(self.text.len()) {
            Some(start) => &self.appended[start..start + place.len()],
            None => &self.text[place.clone()],
        };
        (raw, &self.folded[place.clone()])
    }

    /// A field's values under the event's own name for it. For a keyword, all the event's fields.
    pub(super) fn as_written(&mut self, field: usize) -> Vec<(&'a str, Cow<'a, str>)> {
        let (text, fields) = (self.text, self.fields);
        let names = &fields[field].names;
        let Some(of_rule) = names.last() else { return event_fields::each(text).collect() };
        let mut own = names.iter().map(|name| Vec::from_iter(event_fields::named(text, name)));
        own.find(|found| !found.is_empty()).unwrap_or_else(|| {
            Vec::from_iter(self.first_value(field).map(|value| (of_rule.as_str(), value.into())))
        })
    }

    pub(super) fn first_value(&mut self, field: usize) -> Option<String> {
        let number = self.values(field).next()?;
        Some(self.value(number).0.trim_ascii().to_owned())
    }
}
