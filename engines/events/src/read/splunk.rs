//! A row of Splunk's JSON export, which has an event's fields beside Splunk's own.

use jiff::Timestamp;
use serde_json::{Map, Value as Json};

use super::sink::EventSink;
use super::xml::{Walker, next_event};
use crate::event::Slot;

type Object = Map<String, Json>;

/// What Splunk adds to every event, beside the names that start with `_`, `date_` or `tag:`.
const OWN_FIELDS: [&str; 13] = [
    "eventtype",
    "host",
    "index",
    "linecount",
    "punct",
    "source",
    "sourcetype",
    "splunk_server",
    "splunk_server_group",
    "tag",
    "timeendpos",
    "timestamp",
    "timestartpos",
];

/// The rows in one object of an export, or `None` if it is no such object. A preview's rows come again.
pub(super) fn rows(object: &Object) -> Option<Vec<&Object>> {
    let rows = match (object.get("result"), object.get("results"), object.get("preview")) {
        (Some(Json::Object(row)), ..) if row.contains_key("_time") || row.contains_key("_raw") => {
            vec![row]
        }
        (_, Some(Json::Array(rows)), _) => rows.iter().filter_map(Json::as_object).collect(),
        // The last line may only say that it is the last.
        (None, None, Some(Json::Bool(_))) if object.contains_key("lastrow") => Vec::new(),
        _ => return None,
    };
    Some(if object.get("preview") == Some(&Json::Bool(true)) { Vec::new() } else { rows })
}

/// Fills the draft. `fill` reads an event that is an object of any other shape.
pub(super) fn fill(
    row: &Object,
    sink: &mut EventSink,
    fill: impl Fn(&mut EventSink, &Object),
) -> Result<(), String> {
    let text = |name| {
        let value = row.get(name)?;
        value.as_str().or_else(|| value.get(0)?.as_str())
    };
    let raw = text("_raw").unwrap_or_default().trim_start();
    if next_event(raw, 0) == Some(0) {
        Walker::default().fill(raw, &mut sink.draft)?;
    } else if let Ok(event) = serde_json::from_str(raw) {
        fill(sink, &event);
    } else {
        sink.lacks_fields |= raw.contains("\nMessage=");
        fill(sink, &flat(row, raw));
        if row.contains_key("_time") {
            sink.draft.set(Slot::Time, "");
        }
    }
    // As in `XmlWinEventLog:Security`.
    let log = text("source").and_then(|source| Some(source.split_once("WinEventLog:")?.1));
    let time = row.get("_time").map(time);
    for (slot, value) in
        [(Slot::Time, time.as_deref()), (Slot::Computer, text("host")), (Slot::Channel, log)]
    {
        if let Some(value) = value.filter(|_| sink.draft.get(slot).is_empty()) {
            sink.draft.set(slot, value);
        }
    }
    Ok(())
}

/// The fields that Splunk extracted, and any others of the `Name=value` lines of its classic format.
fn flat(row: &Object, raw: &str) -> Object {
    let is_own = |name: &str| {
        OWN_FIELDS.contains(&name) || ["_", "date_", "tag:"].iter().any(|it| name.starts_with(it))
    };
    let extracted = row.iter().filter(|(name, _)| !is_own(name));
    let mut event = Object::from_iter(extracted.map(|(name, value)| (name.clone(), value.clone())));
    let (head, message) = raw.split_once("\nMessage=").unzip();
    let lines = head.unwrap_or(raw).lines().filter_map(|line| line.split_once('='));
    for (name, value) in lines.chain(message.map(|it| ("Message", it))) {
        event.entry(name).or_insert_with(|| value.into());
    }
    if let Some(code) = event.remove("EventCode") {
        event.entry("EventID").or_insert(code);
    }
    event
}

/// `_time` is seconds since 1970, or a date that may end with the name of a zone. Only UTC's is sure.
fn time(value: &Json) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let micros = text.parse().ok().map(|seconds: f64| (seconds * 1e6).round() as i64);
    match (micros.and_then(|it| Timestamp::from_microsecond(it).ok()), text.rsplit_once(' ')) {
        (Some(time), _) => time.to_string(),
        (_, Some((time, "UTC" | "GMT"))) => format!("{time}Z"),
        (_, Some((time, zone))) if zone.bytes().all(|it| it.is_ascii_uppercase()) => {
            time.to_owned()
        }
        _ => text,
    }
}
