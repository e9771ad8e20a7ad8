//! An event's own fields, as columns that are worked out from its `text` when a question names them.
//!
//! The text has a title, and then `Name: value` for each field. A line that starts with a tab goes on
//! with the value before it.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use crisol_fusion::Tally;
use crisol_messages::events::RULE_COLUMNS;
use crisol_messages::tables::is_same_name;
use crisol_messages::{Column, ColumnType, Result, Value, Warning};
use crisol_store::{Dataset, columns};

/// The column that has them all, as an object.
pub const ALL: &str = "fields";
/// Before a field's name, it tells the field from a column of that name.
pub const PREFIX: &str = "fields.";
/// What rules call some of an event's columns. As in rules, a field of its own goes first.
const SYSTEM: [(&str, &str); 5] = [
    ("EventID", "event_id"),
    ("EventRecordID", "record_id"),
    ("Provider_Name", "provider"),
    ("ComputerName", "computer"),
    ("TimeCreated", "time"),
];
const SEEN: &str = "has_field:";

/// Each field's name and value, in order.
pub fn each(text: &str) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
    let mut starts = memchr::memchr_iter(b'\n', text.as_bytes())
        .filter(|end| text.as_bytes().get(end + 1) != Some(&b'\t'))
        .peekable();
    std::iter::from_fn(move || {
        let line = &text[starts.next()? + 1..starts.peek().copied().unwrap_or(text.len())];
        let (name, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        let has_lines = value.as_bytes().contains(&b'\n');
        Some((name, if has_lines { value.replace("\n\t", "\n").into() } else { value.into() }))
    })
}

/// A field's values. Its name may be in any letter case, and stored names have no spaces.
pub fn named<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, Cow<'a, str>)> {
    let name = if name.contains(' ') { Cow::Owned(name.replace(' ', "")) } else { name.into() };
    each(text).filter(move |(own, _)| {
        own.len() == name.len()
            && (own.eq_ignore_ascii_case(&name) || !own.is_ascii() && is_same_name(own, &name))
    })
}

/// A field that an event has several times has its values on one line. Windows pads some values.
fn cell<'a>(text: &'a str, column: &'a str) -> Option<Cow<'a, str>> {
    if column == ALL {
        let Value::Object(json) = Value::object(each(text)) else { return None };
        return Some(json.into());
    }
    let trimmed = |(_, value): (&str, Cow<'a, str>)| match value {
        Cow::Borrowed(value) => Cow::Borrowed(value.trim_ascii()),
        Cow::Owned(value) => value.trim_ascii().to_owned().into(),
    };
    let values = named(text, column.strip_prefix(PREFIX).unwrap_or(column)).map(trimmed);
    values.reduce(|all, value| (all.into_owned() + "; " + &value).into())
}

/// The stored column that stands in where an event lacks the field.
pub(crate) fn system_column(column: &str) -> Option<&'static str> {
    let name = column.strip_prefix(PREFIX).unwrap_or(column);
    SYSTEM.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, column)| *column)
}

/// The batch has `text`, and any [`system_column`].
pub(crate) fn array(batch: &RecordBatch, column: &str) -> Result<ArrayRef> {
    let system = system_column(column).map(|name| columns::named(batch, name)).transpose()?;
    let of_row = |(row, text): (usize, Option<_>)| {
        let of_system =
            || Some(columns::value(system.filter(|it| it.is_valid(row))?, row).to_string().into());
        cell(text?, column).or_else(of_system)
    };
    Ok(Arc::new(StringArray::from_iter(
        columns::texts(batch, "text")?.iter().enumerate().map(of_row),
    )))
}

pub(crate) fn kind_of(column: &str) -> ColumnType {
    let of_rule = RULE_COLUMNS.iter().find(|(name, _)| *name == column).map(|(_, kind)| *kind);
    of_rule.unwrap_or(if column == ALL { ColumnType::Object } else { ColumnType::Text })
}

/// The columns for those of some typed names that are not `known`. One that is nearly a known name is
/// left out, and so refused as a slip.
pub fn columns<'a>(typed: impl Iterator<Item = &'a str>, known: &[Column]) -> Vec<Column> {
    let mut fields: Vec<Column> = Vec::new();
    for name in typed.map(str::trim) {
        // Sysmon has a `Description`, which is not the rule's.
        let is_meant = |own: &str| match RULE_COLUMNS.iter().any(|(it, _)| *it == own) {
            true => own == name,
            false => {
                is_same_name(own, name) || own.len() > 5 && strsim::osa_distance(own, name) < 2
            }
        };
        let mut own = known.iter().map(|it| &*it.name).chain(["year", "month"]);
        let is_column = system_column(name).is_none() && own.any(is_meant);
        let is_new = fields.iter().all(|field| !is_same_name(&field.name, name));
        if !name.is_empty() && !name.starts_with('_') && !is_column && is_new {
            let name = if name.eq_ignore_ascii_case(ALL) { ALL } else { name };
            fields.push(Column::new(name, kind_of(name)));
        }
    }
    fields
}

/// Whether any of a dataset's events has a field. It stops at the first that does.
pub fn is_in(dataset: &Dataset, name: &str) -> Result<bool> {
    if name == ALL || system_column(name).is_some() {
        return Ok(true);
    }
    for info in dataset.segments() {
        let batch = dataset.open_segment(info)?.read(&["text"], None)?;
        let mut texts = columns::texts(&batch, "text")?.iter().flatten();
        if texts.any(|text| named(text, name).next().is_some()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Notes which fields some rows have. `places` says where each is in a row.
pub fn note<'a>(
    places: impl Iterator<Item = (usize, &'a str)>,
    rows: &[Vec<Value>],
    tally: &mut Tally,
) {
    for (place, name) in places.filter(|_| !rows.is_empty()) {
        let is_seen = rows.iter().any(|row| row[place] != Value::Null);
        tally.count(&format!("{SEEN}{name}"), u64::from(is_seen));
    }
}

/// Turns those notes into a warning for each field that no row had, as it may be misspelt.
pub fn warn(tally: &mut Tally) {
    for (name, count) in tally.take_counters(SEEN) {
        if count == 0 {
            let message = format!(
                "`{name:.100}` is no column, and no event that was found has such a field; \
                 --with fields shows those that they have"
            );
            tally.warnings.insert(Warning::new("field_absent", message));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_found_by_their_whole_name() {
        let text = "PC 1\nUser: a: b  \nData: x\n\tUser: y\nData: \nNewValue: 7\nAño: z";
        let cell = |name| cell(text, name).map(Cow::into_owned);
        assert_eq!(cell("user").as_deref(), Some("a: b"));
        assert_eq!(cell("fields.Data").as_deref(), Some("x\nUser: y; "));
        assert_eq!(cell("New Value").as_deref(), Some("7"));
        assert_eq!(cell("AÑO").as_deref(), Some("z"));
        assert_eq!([cell("Value"), cell("PC 1")], [None, None]);
    }
}
