//! Events as JSON: nested as their XML is, or with one level of names.

use std::borrow::Cow;

use crisol_messages::Result;
use serde_json::{Map, Value as Json};

use super::sink::{EventSink, LineCounter};
use super::{names, splunk};
use crate::event::{Draft, Slot};

const ATTRIBUTES: &str = "#attributes";

pub(super) fn recognises(start: &str) -> bool {
    let first = serde_json::Deserializer::from_str(start).into_iter::<Json>().next();
    // `--format json` has the rows within one object, which may go on past the start.
    let is_own = match first {
        Some(Ok(Json::Object(object))) if !object.contains_key("rows") => is_own_answer(&object),
        _ => {
            start.contains("\"rows\":")
                && names::is_own_answer(|it| start.contains(&format!("\"{it}\"")))
        }
    };
    let start = start.to_ascii_lowercase();
    let has_any = |names: &[&str]| names.iter().any(|name| start.contains(name));
    let is_of_splunk = has_any(&["\"_time\"", "\"_raw\""]) && has_any(&["eventcode", "eventid"]);
    !is_own && (is_of_splunk || has_any(&["\"eventid\"", "\"event_id\"", "\"timecreated\""]))
}

fn is_own_answer(object: &Map<String, Json>) -> bool {
    names::is_own_answer(|name| object.contains_key(name))
}

/// Objects, one after another or in a list. After a bad one, it goes on with the next line that
/// starts an object and is indented alike, or with the list's next object that starts as it does.
pub(super) fn read(text: &str, sink: &mut EventSink) -> Result<()> {
    let (mut lines, mut start) = (LineCounter::default(), 0);
    while let Some(gap) = text[start..].find(|it: char| !it.is_whitespace() && !"[],".contains(it))
    {
        let is_first = start == 0;
        start += gap;
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Json>();
        let (accepted, end) = match &values.next() {
            Some(Ok(Json::Object(object))) if is_first && is_own_answer(object) => {
                return Err(names::own_answer());
            }
            Some(Ok(Json::Object(object))) if let Some(rows) = splunk::rows(object) => {
                for row in rows {
                    let filled = splunk::fill(row, sink, take);
                    if let Err(cause) = if filled.is_ok() { sink.accept()? } else { filled } {
                        sink.lose(1, format_args!("line {}: {cause}", lines.at(text, start)));
                    }
                }
                (Ok(()), start + values.byte_offset())
            }
            Some(Ok(Json::Object(object))) => {
                take(sink, object);
                (sink.accept()?, start + values.byte_offset())
            }
            Some(Err(cause)) if cause.is_eof() => {
                (Err("it is cut short".to_owned()), next_object(text, start))
            }
            _ => (Err("it is not a JSON object".to_owned()), next_object(text, start)),
        };
        if let Err(cause) = accepted {
            sink.lose(1, format_args!("line {}: {cause}", lines.at(text, start)));
        }
        start = end;
    }
    Ok(())
}

fn take(sink: &mut EventSink, object: &Map<String, Json>) {
    sink.lacks_fields |= object.contains_key("Properties") && object.contains_key("Id");
    sink.draft.clear();
    fill(&mut sink.draft, object);
}

fn next_object(text: &str, start: usize) -> usize {
    let indent = &text[text[..start].trim_end_matches([' ', '\t']).len()..start];
    let (line_start, rest) = (format!("\n{indent}"), &text[start..]);
    let first_key = rest.strip_prefix("{\"").and_then(|key| Some(&rest[..key.find('"')? + 3]));
    let is_next = |&at: &usize| {
        let (before, object) = rest.split_at(at);
        before.ends_with(&line_start)
            || (first_key.is_some_and(|key| object.starts_with(key))
                && before.trim_end_matches(' ').ends_with("},"))
    };
    memchr::memchr_iter(b'{', rest.as_bytes()).find(is_next).map_or(text.len(), |at| start + at)
}

fn fill(draft: &mut Draft, object: &Map<String, Json>) {
    let event = object.get("Event").and_then(Json::as_object).unwrap_or(object);
    if let Some(Json::Object(system)) = event.get("System") {
        for (element, value) in system {
            fill_system(draft, element.trim_end_matches("_attributes"), "", value);
        }
        for section in ["EventData", "UserData"].iter().filter_map(|name| event.get(*name)) {
            push_fields(draft, "Data", section);
        }
        if let Some(message) = event.get("RenderingInfo").and_then(|info| info.get("Message")) {
            push_fields(draft, "Message", message);
        }
        return;
    }
    // Winlogbeat has the event under `winlog`, and its time and message beside that.
    let inner = event.get("winlog").and_then(Json::as_object);
    let is_kept = |name: &str| inner.is_none() || ["@timestamp", "message"].contains(&name);
    let outer = event.iter().filter(|(name, _)| is_kept(name));
    let mut entries = Vec::new();
    for (name, value) in inner.into_iter().flatten().chain(outer) {
        match (name.as_str(), value) {
            (_, Json::Null) => {}
            ("Properties", Json::Array(items)) => {
                items
                    .iter()
                    .for_each(|item| push_fields(draft, "Data", item.get("Value").unwrap_or(item)));
            }
            ("EventData" | "UserData" | "event_data" | "user_data", _) => {
                push_fields(draft, "Data", value)
            }
            (_, Json::Array(_) | Json::Object(_)) => push_nested(draft, name, value),
            _ => entries.push((name.as_str(), scalar(value))),
        }
    }
    let slots: Vec<Option<Slot>> = names::slots(entries.iter().map(|(name, _)| *name));
    entries
        .iter()
        .zip(slots)
        .for_each(|((name, value), slot)| names::put(draft, slot, name, value));
}

fn fill_system(draft: &mut Draft, element: &str, attribute: &str, value: &Json) {
    match value {
        Json::Object(parts) => parts.iter().for_each(|(name, part)| {
            let name = if name == "#text" { "" } else { name.trim_start_matches('@') };
            fill_system(draft, element, name, part);
        }),
        _ => names::in_system(element, attribute)
            .into_iter()
            .for_each(|slot| draft.set(slot, &scalar(value))),
    }
}

/// As the XML would give them: each leaf by its own name.
fn push_fields(draft: &mut Draft, name: &str, value: &Json) {
    match value {
        Json::Array(items) => items.iter().for_each(|item| push_fields(draft, name, item)),
        Json::Object(parts) => {
            let attributes = parts.get(ATTRIBUTES).and_then(|attributes| attributes.get("Name"));
            let given = attributes.or(parts.get("@Name")).and_then(Json::as_str);
            if let Some(given) = given.filter(|_| {
                name == "Data"
                    && parts.len() <= 2
                    && parts.keys().all(|key| key.starts_with(['#', '@']))
            }) {
                return push_fields(draft, given, parts.get("#text").unwrap_or(&Json::Null));
            }
            for (key, part) in parts {
                match (key.as_str(), key.strip_suffix("_attributes")) {
                    ("#text", _) => push_fields(draft, name, part),
                    (ATTRIBUTES, _) if name == "Data" => {}
                    (ATTRIBUTES, _) => push_nested(draft, name, part),
                    (_, Some(element)) => push_nested(draft, element, part),
                    _ => push_fields(draft, key, part),
                }
            }
        }
        _ => draft.push_field(name, &scalar(value)),
    }
}

/// Each leaf by its own name and its parent's.
fn push_nested(draft: &mut Draft, parent: &str, value: &Json) {
    match value {
        Json::Object(parts) => {
            for (key, part) in parts.iter().filter(|(key, _)| !key.starts_with("xmlns")) {
                push_fields(draft, &format!("{parent:.100}_{key}"), part);
            }
        }
        _ => push_fields(draft, parent, value),
    }
}

fn scalar(value: &Json) -> Cow<'_, str> {
    match value {
        Json::String(text) => text.into(),
        Json::Null => "".into(),
        other => other.to_string().into(),
    }
}
