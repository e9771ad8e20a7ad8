//! What exports with one level of names, as CSV and some JSON have, call each part of an event.

use crisol_messages::Error;
use crisol_text::letters;

use crate::event::{Draft, Slot};

/// Folded, and best first. They come from Event Viewer in English and Spanish, `Get-WinEvent`,
/// `Get-EventLog`, Winlogbeat and NXLog.
const NAMES: [(Slot, &[&str]); 10] = [
    (
        Slot::Time,
        &[
            "timecreated",
            "systemtime",
            "timecreatedsystemtime",
            "dateandtime",
            "fechayhora",
            "timegenerated",
            "eventtime",
            "timestamp",
            "time",
            "utctime",
        ],
    ),
    (Slot::EventId, &["eventid", "iddelevento", "id"]),
    (Slot::Computer, &["computer", "computername", "machinename", "hostname", "equipo"]),
    (Slot::Channel, &["channel", "logname", "log", "registro"]),
    (Slot::Provider, &["providername", "provider", "sourcename", "source", "origen"]),
    (Slot::RecordId, &["eventrecordid", "recordid", "recordnumber", "index"]),
    (Slot::Level, &["eventlevel", "level", "leveldisplayname", "entrytype", "nivel"]),
    (Slot::Task, &["task", "taskcategory", "categoriadelatarea"]),
    (Slot::Opcode, &["opcode"]),
    (Slot::Keywords, &["keywords", "palabrasclave"]),
];

/// Each is followed by its number.
const LEVELS: [(&[&str], &str); 6] = [
    (&["logalways", "successaudit", "failureaudit"], "0"),
    (&["critical", "critico"], "1"),
    (&["error"], "2"),
    (&["warning", "advertencia"], "3"),
    (&["information", "informacion"], "4"),
    (&["verbose", "detallado"], "5"),
];

fn key(name: &str) -> String {
    let name = if name.is_ascii() { name.to_ascii_lowercase() } else { letters::fold(name) };
    name.chars().filter(|letter| letter.is_alphanumeric()).collect()
}

/// The slot of each name. One with none is a field of the event's own.
pub(super) fn slots<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Option<Slot>> {
    let keys = Vec::from_iter(names.map(key));
    let mut slots = vec![None; keys.len()];
    for (slot, known) in NAMES {
        if let Some(place) = known.iter().find_map(|name| keys.iter().position(|key| key == name)) {
            slots[place] = Some(slot);
        }
    }
    slots
}

/// Whether these are the columns of Crisol's own answer about events: alerts, or a search's hits.
/// Read as events, its rows would take the ids of the real ones.
pub(super) fn is_own_answer(has: impl Fn(&str) -> bool) -> bool {
    [["rule", "rule_id", "author"], ["id", "date", "title"]]
        .iter()
        .any(|names| names.iter().all(|name| has(name)))
}

pub(super) fn own_answer() -> Error {
    Error::bad_input("it is one of Crisol's own answers, such as a list of alerts, and not a log")
        .hint("ingest it by itself, as a table")
}

pub(super) fn put(draft: &mut Draft, slot: Option<Slot>, name: &str, value: &str) {
    match slot {
        Some(Slot::Level) if !value.is_empty() && !is_small_number(value) => {
            let key = key(value);
            match LEVELS.iter().find(|(names, _)| names.contains(&key.as_str())) {
                Some((_, number)) => draft.set(Slot::Level, number),
                None => draft.push_field("LevelDisplayName", value),
            }
        }
        // PowerShell gives the mask as a signed number.
        Some(Slot::Keywords) if let Ok(mask) = value.parse::<i64>() => {
            draft.set(Slot::Keywords, &format!("{mask:#x}"));
        }
        Some(slot) => draft.set(slot, value),
        None => draft.push_field(name, value),
    }
}

/// Also as a data frame writes one, in a column that has gaps.
fn is_small_number(value: &str) -> bool {
    value.trim().trim_end_matches(".0").parse::<u8>().is_ok()
}

/// Where the schema of Windows' events has each slot: an element of `System`, and its attribute.
pub(super) fn in_system(element: &str, attribute: &str) -> Option<Slot> {
    Some(match (element, attribute) {
        ("Provider", "Name") => Slot::Provider,
        ("EventID", "") => Slot::EventId,
        ("Version", "") => Slot::Version,
        ("Level", "") => Slot::Level,
        ("Task", "") => Slot::Task,
        ("Opcode", "") => Slot::Opcode,
        ("Keywords", "") => Slot::Keywords,
        ("TimeCreated", "SystemTime" | "") => Slot::Time,
        ("EventRecordID", "") => Slot::RecordId,
        ("Correlation", "ActivityID") => Slot::ActivityId,
        ("Execution", "ProcessID") => Slot::ProcessId,
        ("Execution", "ThreadID") => Slot::ThreadId,
        ("Channel", "") => Slot::Channel,
        ("Computer", "") => Slot::Computer,
        ("Security", "UserID") => Slot::UserId,
        _ => return None,
    })
}
