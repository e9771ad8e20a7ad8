//! The JSON forms. Programs rely on them: add keys, never rename or remove one.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::ser::Error as _;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;
use serde_json::ser::Formatter;
use serde_json::value::RawValue;

use crate::points::{is_on_earth, parse_coordinate};
use crate::tables::PointColumns;
use crate::terminal::{is_unsafe, may_be_unsafe};
use crate::{
    Answer, Changes, Column, ColumnType, DatasetKind, Error, Highlight, JobId, Row, Stats, Value,
    Warning,
};

/// An answer's rows as they are fetched. Each holds its values at the answer's `slots`.
pub type Rows<'a> = &'a mut dyn Iterator<Item = io::Result<Row>>;

/// What a program needs, beside the answer, to show it as the `crisol` command does. Columns go by
/// their places, from 0.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Display {
    /// What `searched` counts.
    pub kind: DatasetKind,
    /// The rows on all pages together.
    pub shown: Option<u64>,
    /// Whether the last column is a count.
    pub counted: bool,
    /// The marks are then an added last column.
    pub highlight: Option<Highlight>,
    /// Latitude and longitude.
    pub point: Option<(usize, usize)>,
}

impl Display {
    /// Adds to the answer the column that it needs.
    pub fn of(answer: &mut Answer, shown: u64) -> Self {
        if let Some(highlight) = answer.highlight {
            answer.columns.push(Column::new("_marks", ColumnType::Text));
            answer.slots.push(highlight.marks);
        }
        let place = |slot| answer.slots.iter().position(|&shown| shown == slot);
        let highlight = answer.highlight.and_then(|Highlight { context, marks }| {
            Some(Highlight { context: place(context)?, marks: place(marks)? })
        });
        let point = answer.point.and_then(|(lat, lon)| place(lat).zip(place(lon)));
        Self { kind: answer.kind, shown: Some(shown), counted: answer.counted, highlight, point }
    }
}

/// Rows are streamed, one to a line, since there can be more than fit in memory.
pub fn write_answer(
    out: &mut dyn Write,
    job: JobId,
    answer: &Answer,
    rows: Rows,
    shown: u64,
) -> io::Result<()> {
    write_opening(out, job, answer, shown)?;
    for (index, row) in rows.enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        write_row(out, answer, &row?)?;
    }
    write_closing(out, answer, None, None)
}

/// All that comes before the first row.
pub fn write_opening(
    out: &mut dyn Write,
    job: JobId,
    answer: &Answer,
    shown: u64,
) -> io::Result<()> {
    write!(out, r#"{{"job":"{job}","searched":{},"total":{}"#, answer.searched, answer.total)?;
    write_field(out, "truncated", &(shown < answer.total))?;
    write_field(out, "columns", &answer.columns)?;
    out.write_all(br#","rows":["#)
}

pub fn write_row(out: &mut dyn Write, answer: &Answer, row: &Row) -> io::Result<()> {
    write(out, &Object { columns: &answer.columns, slots: &answer.slots, row })
}

/// All that comes after the last row. `next` is the token of the page that follows.
pub fn write_closing(
    out: &mut dyn Write,
    answer: &Answer,
    next: Option<&str>,
    display: Option<&Display>,
) -> io::Result<()> {
    out.write_all(b"\n]")?;
    write_field(out, "next", &next)?;
    for (name, value) in &answer.facts {
        write_field(out, name, &Plain(value))?;
    }
    write_sections(out, answer)?;
    let refusals = answer
        .refused
        .iter()
        .map(|file| Warning::new("refused", format!("{}: {}", file.source, file.message)));
    write_field(out, "warnings", &Vec::from_iter(refusals.chain(answer.warnings.iter().cloned())))?;
    if !answer.refused.is_empty() {
        write_field(out, "refused", &answer.refused)?;
    }
    if let Some(failure) = &answer.failure {
        write_field(out, "error", &error_object(failure, display.is_some()))?;
    }
    if let Some(display) = display {
        write_field(out, "display", display)?;
    }
    write_field(out, "stats", &stats_object(&answer.stats))?;
    out.write_all(b"}\n")
}

pub fn write_lines(out: &mut dyn Write, answer: &Answer, rows: Rows) -> io::Result<()> {
    for row in rows {
        write_row(out, answer, &row?)?;
        out.write_all(b"\n")?;
    }
    Ok(())
}

/// The column of objects that holds each row's shape, in an answer that has shapes.
pub const GEOMETRY: &str = "geometry";

/// GeoJSON, as in RFC 7946. A row without a point has no geometry.
pub fn write_features(out: &mut dyn Write, answer: &Answer, rows: Rows) -> io::Result<()> {
    let has_shapes = answer.columns.last() == Some(&Column::new(GEOMETRY, ColumnType::Object));
    let columns = &answer.columns[..answer.columns.len() - usize::from(has_shapes)];
    let point = (!has_shapes).then(|| point_slots(answer)).transpose()?;
    out.write_all(br#"{"type":"FeatureCollection","features":["#)?;
    for (index, row) in rows.enumerate() {
        let row = row?;
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        out.write_all(br#"{"type":"Feature""#)?;
        match point {
            Some(slots) => {
                let degrees = |slot: usize| parse_coordinate(&row[slot].to_string());
                let at @ [lat, lon] = slots.map(|slot| degrees(slot).unwrap_or(f64::NAN));
                let point = || json!({"type": "Point", "coordinates": [lon, lat]});
                write_field(out, GEOMETRY, &is_on_earth(at).then(point))?;
            }
            None => write_field(out, GEOMETRY, &Plain(&row[answer.slots[columns.len()]]))?,
        }
        write_field(out, "properties", &Object { columns, slots: &answer.slots, row: &row })?;
        out.write_all(b"}")?;
    }
    out.write_all(b"\n]}\n")
}

fn point_slots(answer: &Answer) -> io::Result<[usize; 2]> {
    let usual = || {
        let point = PointColumns::usual(answer.columns.iter().map(|it| it.name.as_str()))?;
        answer.slot(&point.lat).zip(answer.slot(&point.lon))
    };
    answer.point.or_else(usual).map(Into::into).ok_or_else(|| {
        let error = Error::bad_request("the answer has no latitude and longitude for GeoJSON");
        io::Error::other(error.hint("give it columns of those names, or choose another --format"))
    })
}

pub fn write_changes(out: &mut dyn Write, answer: &Answer, changes: Changes) -> io::Result<()> {
    let Changes { added, replaced, unchanged } = changes;
    write!(out, r#"{{"added":{added},"replaced":{replaced},"unchanged":{unchanged}"#)?;
    write_field(out, "refused", &answer.refused)?;
    write_sections(out, answer)?;
    if !answer.warnings.is_empty() {
        write_field(out, "warnings", &answer.warnings)?;
    }
    out.write_all(b"}\n")
}

fn stats_object(stats: &Stats) -> serde_json::Value {
    let mut fields = json!({"elapsed_ms": stats.elapsed_ms, "tasks": stats.tasks, "groups": stats.groups, "cached": stats.cached});
    stats.counters.iter().for_each(|(name, &count)| fields[name] = count.into());
    if let Some(mode) = &stats.mode {
        fields["mode"] = mode.as_str().into();
    }
    if let Some(forecast) = stats.forecast {
        fields["predicted_ms"] = forecast.ms().into();
        fields["predicted_by"] = forecast.by.name().into();
    }
    if let Some(run_ms) = stats.run_ms {
        fields["run_ms"] = run_ms.into();
    }
    for (name, figure) in json!(stats.usage).as_object().into_iter().flatten() {
        fields[name] = figure.clone();
    }
    fields
}

fn write_sections(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    for section in &answer.sections {
        let (columns, slots) = (&section.columns, &Vec::from_iter(0..section.columns.len()));
        let rows = Vec::from_iter(section.rows.iter().map(|row| Object { columns, slots, row }));
        write_field(out, &section.name, &rows)?;
    }
    Ok(())
}

pub fn write_error(out: &mut dyn Write, error: &Error, with_hint: bool) -> io::Result<()> {
    write(out, &json!({"error": error_object(error, with_hint)}))?;
    out.write_all(b"\n")
}

fn error_object(error: &Error, with_hint: bool) -> serde_json::Value {
    let mut object = json!({"code": error.code, "message": error.to_string()});
    if let Some(hint) = error.hint.as_deref().filter(|_| with_hint) {
        object["hint"] = hint.into();
    }
    object
}

/// A field of an object that has one already.
fn write_field(out: &mut dyn Write, name: &str, value: &impl Serialize) -> io::Result<()> {
    out.write_all(b",")?;
    write(out, &name)?;
    out.write_all(b":")?;
    write(out, value)
}

fn write(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, TerminalSafe))?)
}

/// JSON allows some characters unescaped that a terminal would obey.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    /// In compact JSON, such characters can only be within strings.
    fn write_raw_fragment<W: Write + ?Sized>(&mut self, out: &mut W, json: &str) -> io::Result<()> {
        self.write_string_fragment(out, json)
    }

    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        if !may_be_unsafe(fragment) {
            return out.write_all(fragment.as_bytes());
        }
        let mut rest = fragment;
        while let Some((at, character)) =
            rest.char_indices().find(|&(_, character)| is_unsafe(character))
        {
            write!(out, "{}\\u{:04x}", &rest[..at], u32::from(character))?;
            rest = &rest[at + character.len_utf8()..];
        }
        out.write_all(rest.as_bytes())
    }
}

struct Object<'a> {
    columns: &'a [Column],
    slots: &'a [usize],
    row: &'a Row,
}

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.columns
                .iter()
                .zip(self.slots)
                .map(|(column, &slot)| (&column.name, Plain(&self.row[slot]))),
        )
    }
}

/// A value without the tag that it has between actors.
struct Plain<'a>(&'a Value);

impl Serialize for Plain<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null => serializer.serialize_none(),
            Value::Boolean(flag) => flag.serialize(serializer),
            Value::Integer(number) => number.serialize(serializer),
            Value::Text(text) => text.serialize(serializer),
            Value::List(items) => items.serialize(serializer),
            Value::Float(number) if number.get().is_finite() => number.get().serialize(serializer),
            Value::Decimal(json) | Value::Object(json) => {
                let raw: &RawValue = serde_json::from_str(json).map_err(S::Error::custom)?;
                raw.serialize(serializer)
            }
            Value::Date(_) | Value::Instant(_) | Value::Bytes(_) | Value::Float(_) => {
                serializer.collect_str(self.0)
            }
        }
    }
}
