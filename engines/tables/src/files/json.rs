//! JSON: an object to a line, an array of objects, or GeoJSON's features.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, StringBuilder};
use crisol_inputs::InputFile;
use crisol_messages::points::check_crs;
use crisol_messages::{Error, Result};
use serde::de::{DeserializeSeed, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::cut::{Cut, Cutter, Text};
use super::grid::{Grid, GridColumn, Origin};
use super::json_keys;
use super::limits::{COLUMNS_MAX, unreadable};
use crate::cells::is_number_or_boolean;

const COLLECTION: &str = r#""type":"FeatureCollection""#;

/// Whatever form the file has, it is first written out as lines.
pub(super) fn cut(file: &InputFile, cutter: &Cutter) -> Result<Cut> {
    let no_room = |cause| Error::io("write to", &std::env::temp_dir(), &cause);
    let mut lines = std::io::BufWriter::new(tempfile::tempfile().map_err(no_room)?);
    let mut geography = Geography::default();
    let mut text = BufReader::new(cutter.decoded(file)?);
    while skip_spaces(&mut text)? {
        let mut json = serde_json::Deserializer::from_reader(text.by_ref());
        json.deserialize_any(Rows(&mut lines, &mut geography)).map_err(|cause| {
            Error::bad_input(format!("it is not a table in JSON: {cause}"))
                .hint("give an object to a line, an array of objects, or GeoJSON")
        })?;
    }
    if geography.has_points {
        check_crs(&geography.crs)?;
    }
    let mut lines = lines.into_inner().map_err(|failed| no_room(failed.into_error()))?;
    lines.rewind().map_err(no_room)?;
    let keys = json_keys::count(&lines)?;
    lines.rewind().map_err(no_room)?;
    cutter.json_lines(Text::new(lines), keys)
}

/// False at the end of the text.
fn skip_spaces(text: &mut impl BufRead) -> Result<bool> {
    while text.fill_buf().map_err(unreadable)?.first().is_some_and(u8::is_ascii_whitespace) {
        text.consume(1);
    }
    Ok(!text.fill_buf().map_err(unreadable)?.is_empty())
}

/// What a GeoJSON file says of its coordinates. It may say so after its features.
#[derive(Default)]
struct Geography {
    crs: serde_json::Value,
    has_points: bool,
}

/// Writes each row of a value as it is parsed, so that a large array is never held.
struct Rows<'a>(&'a mut dyn Write, &'a mut Geography);

impl Rows<'_> {
    fn write<E: serde::de::Error>(&mut self, json: &str) -> Result<(), E> {
        self.1.has_points = self.1.has_points || json.contains(r#""Point""#);
        writeln!(self.0, "{}", json.replace(['\n', '\r'], " ")).map_err(E::custom)
    }
}

impl<'de> DeserializeSeed<'de> for Rows<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Rows<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> Result<(), A::Error> {
        while let Some(row) = rows.next_element::<Box<RawValue>>()? {
            self.write(row.get())?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<(), A::Error> {
        let (mut fields, mut is_collection) = (Vec::new(), false);
        while let Some(key) = object.next_key::<String>()? {
            // `type` may come later, as it does where keys are sorted.
            let is_a_collections =
                |it: &String| ["\"crs\":", "\"bbox\":"].iter().any(|key| it.starts_with(key));
            if key == "features"
                && (fields.iter().any(|it| it == COLLECTION) || fields.iter().all(is_a_collections))
            {
                object.next_value_seed(Rows(self.0, self.1))?;
                is_collection = true;
            } else {
                let key = serde_json::to_string(&key).map_err(A::Error::custom)?;
                fields.push(format!("{key}:{}", object.next_value::<Box<RawValue>>()?));
            }
        }
        let crs =
            fields.iter().filter(|_| is_collection).find_map(|it| it.strip_prefix("\"crs\":"));
        if let Some(crs) = crs {
            self.1.crs = serde_json::from_str(crs).map_err(A::Error::custom)?;
        }
        match (is_collection, fields.iter().any(|field| field == COLLECTION)) {
            (true, true) => Ok(()),
            (true, false) => Err(A::Error::custom(
                "it has `features` and is no FeatureCollection; if it is lines of JSON, name it .jsonl",
            )),
            _ => self.write(&format!("{{{}}}", fields.join(","))),
        }
    }
}

/// An object's keys in their order, with the values as written.
#[derive(Default)]
struct Fields<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some((Borrowed(key), value)) = object.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}

impl<'a> Fields<'a> {
    fn parse(text: &'a str) -> serde_json::Result<Self> {
        let mut json = serde_json::Deserializer::from_str(text);
        let fields = json.deserialize_map(Self::default())?;
        json.end().map(|()| fields)
    }

    fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.0
            .iter()
            .find(|(name, value)| name == key && value.get() != "null")
            .map(|(_, value)| *value)
    }

    fn is_a(&self, kind: &str) -> bool {
        self.get("type").is_some_and(|it| it.get().trim_matches('"') == kind)
    }

    /// A feature's row: its id, its properties and its point. Another geometry is kept as text.
    fn flattened(self) -> serde_json::Result<Self> {
        if !self.is_a("Feature") || !self.0.iter().any(|(key, _)| key == "geometry") {
            return Ok(self);
        }
        let object =
            |key| self.get(key).map_or_else(|| Ok(Self::default()), |it| Self::parse(it.get()));
        let (mut row, geometry) = (object("properties")?, object("geometry")?);
        if let (Some(id), None) = (self.get("id"), row.get("id")) {
            row.0.insert(0, ("id".into(), id));
        }
        let position = geometry.get("coordinates").filter(|_| geometry.is_a("Point"));
        match position
            .map(|it| serde_json::from_str::<Vec<&RawValue>>(it.get()))
            .transpose()?
            .as_deref()
        {
            Some(&[lon, lat, ref rest @ ..]) => {
                for (name, degrees) in [("latitude", lat), ("longitude", lon)] {
                    let number =
                        |value: &RawValue| value.get().trim_matches('"').parse::<f64>().ok();
                    row.0.retain(|(key, value)| key != name || number(value) != number(degrees));
                    let namesakes = row.0.iter_mut().filter(|(key, _)| key == name);
                    namesakes.for_each(|(key, _)| *key = format!("{name}_property").into());
                    row.0.push((name.into(), degrees));
                }
                row.0.extend(
                    rest.first()
                        .filter(|_| row.get("altitude").is_none())
                        .map(|&it| ("altitude".into(), it)),
                );
            }
            _ => row.0.extend(self.get("geometry").map(|shape| ("geometry".into(), shape))),
        }
        Ok(row)
    }
}

pub(super) fn read(text: &str, first_line: u64) -> Result<Grid> {
    let mut places: HashMap<Cow<str>, usize> = HashMap::new();
    let (mut columns, mut rows): (Vec<(String, StringBuilder, Origin)>, _) = (Vec::new(), 0);
    for (number, line) in
        (first_line..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
    {
        let refuse = |cause: &dyn fmt::Display| {
            let cause = cause.to_string().replace("line 1 ", "");
            Error::bad_input(format!("line or item {number} is not an object of JSON: {cause}"))
                .hint("mend it or remove it")
        };
        for (key, value) in
            Fields::parse(line).and_then(Fields::flattened).map_err(|cause| refuse(&cause))?.0
        {
            let place = *places.entry(key).or_insert_with_key(|key| {
                let name = if key.is_empty() {
                    format!("column_{}", columns.len() + 1)
                } else {
                    key.to_string()
                };
                columns.push((name, StringBuilder::new(), Origin::Written));
                columns.len() - 1
            });
            if columns.len() > COLUMNS_MAX {
                return Err(Error::bad_input(format!(
                    "by line {number}, its objects have over {COLUMNS_MAX} different keys, which is the limit"
                ))
                .hint("give each kind of object a file of its own"));
            }
            let (name, cells, origin) = &mut columns[place];
            if cells.len() > rows {
                return Err(refuse(&format_args!("it has `{name}` twice")));
            }
            cells.append_nulls(rows - cells.len());
            match value.get() {
                "null" => cells.append_null(),
                text if text.starts_with('"') => {
                    let Borrowed(text) =
                        serde_json::from_str(text).map_err(|cause| refuse(&cause))?;
                    if *origin != Origin::Quoted && is_number_or_boolean(&text) {
                        *origin = Origin::Quoted;
                    }
                    cells.append_value(text);
                }
                other => cells.append_value(other),
            }
        }
        rows += 1;
    }
    let column = |(name, mut cells, origin): (String, StringBuilder, Origin)| {
        cells.append_nulls(rows - cells.len());
        GridColumn { name, cells: Arc::new(cells.finish()), origin }
    };
    Ok(Grid { columns: columns.into_iter().map(column).collect(), rows })
}
