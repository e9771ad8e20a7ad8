//! The columns of an event. Their names and types are a stored format: add, never change.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use arrow_array::builder::{BooleanBuilder, Int64Builder, StringBuilder};
use arrow_array::{ArrayRef, Date32Array, RecordBatch, TimestampMicrosecondArray};
use arrow_schema::SchemaRef;
use crisol_messages::ColumnType::{self, Boolean, Date, Instant, Integer, Text};
use crisol_messages::{Column, Error, Result};
use crisol_store::columns;
use jiff::Timestamp;
use jiff::tz::Offset;
use twox_hash::XxHash3_64;

use crate::fields;

/// Raised whenever the same file would give other rows.
pub(crate) const VERSION: u32 = 1;
/// Set if one of an event's own fields is named `EventID`, and so hides its id from rules.
pub(crate) const HAS_OWN_ID: &str = "_has_own_id";
const MICROS_A_DAY: i64 = 86_400_000_000;

/// What every event has room for, whatever its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Computer,
    Channel,
    Provider,
    EventId,
    RecordId,
    Level,
    Task,
    Opcode,
    Keywords,
    Version,
    UserId,
    ProcessId,
    ThreadId,
    ActivityId,
    /// It has a column of another sort, and so comes last.
    Time,
}

/// In the order of [`Slot`]: the column, and what rules call it.
pub(crate) const SYSTEM: [(&str, ColumnType, &str); Slot::Time as usize] = [
    ("computer", Text, "Computer"),
    ("channel", Text, "Channel"),
    ("provider", Text, "Provider_Name"),
    ("event_id", Integer, "EventID"),
    ("record_id", Integer, "EventRecordID"),
    ("event_level", Integer, "Level"),
    ("task", Text, "Task"),
    ("opcode", Text, "Opcode"),
    ("keywords", Text, "Keywords"),
    ("version", Integer, "Version"),
    ("user_id", Text, "Security_UserID"),
    ("process_id", Integer, "Execution_ProcessID"),
    ("thread_id", Integer, "Execution_ThreadID"),
    ("activity_id", Text, "Correlation_ActivityID"),
];

pub(crate) static COLUMNS: LazyLock<Vec<Column>> = LazyLock::new(|| {
    let first = [("id", Text), ("date", Date), ("time", Instant), ("title", Text)];
    let last = [("text", Text), ("source", Text), ("added_at", Instant), (HAS_OWN_ID, Boolean)];
    Column::list(&[&first[..], &SYSTEM.map(|(name, kind, _)| (name, kind)), &last].concat())
});

pub(crate) static SCHEMA: LazyLock<SchemaRef> =
    LazyLock::new(|| columns::schema(&COLUMNS, &["id", "date", "time", "text"]));

/// An event as a file spells it. Readers fill the same one again and again.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Draft {
    slots: [String; Slot::Time as usize + 1],
    fields: String,
    has_own_id: bool,
}

impl Draft {
    pub(crate) fn clear(&mut self) {
        self.slots.iter_mut().for_each(String::clear);
        self.fields.clear();
        self.has_own_id = false;
    }

    pub(crate) fn get(&self, slot: Slot) -> &str {
        &self.slots[slot as usize]
    }

    pub(crate) fn set(&mut self, slot: Slot, value: &str) {
        let value = value.trim_ascii();
        // Spreadsheets and data frames write whole numbers so.
        let is_number = matches!(SYSTEM.get(slot as usize), Some((_, Integer, _)));
        value
            .strip_suffix(".0")
            .filter(|_| is_number)
            .unwrap_or(value)
            .clone_into(&mut self.slots[slot as usize]);
    }

    pub(crate) fn push_field(&mut self, name: &str, value: &str) {
        let start = self.fields.len() + 1;
        fields::push(&mut self.fields, name, value);
        let line = &self.fields.as_bytes()[start..];
        self.has_own_id |= line.get(..8).is_some_and(|it| it.eq_ignore_ascii_case(b"eventid:"));
    }
}

enum SlotBuilder {
    Text(StringBuilder),
    Integer(Int64Builder),
}

/// Events on their way to a batch.
pub(crate) struct BatchBuilder {
    added_at: Option<Timestamp>,
    ids: StringBuilder,
    micros: Vec<i64>,
    titles: StringBuilder,
    system: [SlotBuilder; SYSTEM.len()],
    texts: StringBuilder,
    sources: StringBuilder,
    has_own_id: BooleanBuilder,
    /// How often the current file has had each event that has no record id.
    twins: HashMap<u64, u64>,
    scratch: String,
}

impl BatchBuilder {
    pub(crate) fn new(added_at: Option<Timestamp>) -> Self {
        let builder = |(_, kind, _)| match kind {
            Integer => SlotBuilder::Integer(Int64Builder::new()),
            _ => SlotBuilder::Text(StringBuilder::new()),
        };
        Self {
            added_at,
            ids: StringBuilder::new(),
            micros: Vec::new(),
            titles: StringBuilder::new(),
            system: SYSTEM.map(builder),
            texts: StringBuilder::new(),
            sources: StringBuilder::new(),
            has_own_id: BooleanBuilder::new(),
            twins: HashMap::new(),
            scratch: String::new(),
        }
    }

    pub(crate) fn start_file(&mut self) {
        self.twins.clear();
    }

    pub(crate) fn rows(&self) -> usize {
        self.micros.len()
    }

    pub(crate) fn text_bytes(&self) -> usize {
        self.texts.values_slice().len()
    }

    pub(crate) fn push(&mut self, draft: &Draft, time: Timestamp, source: &str) {
        self.push_id(draft, time);
        self.micros.push(time.as_nanosecond().div_euclid(1000) as i64);
        for (builder, value) in self.system.iter_mut().zip(&draft.slots) {
            match builder {
                SlotBuilder::Text(texts) => {
                    texts.append_option((!value.is_empty()).then_some(value))
                }
                SlotBuilder::Integer(numbers) => numbers.append_option(value.parse().ok()),
            }
        }
        let title = &mut self.scratch;
        title.clear();
        for slot in [Slot::Computer, Slot::Channel, Slot::Provider, Slot::EventId] {
            if !title.is_empty() && !draft.get(slot).is_empty() {
                title.push(' ');
            }
            title.push_str(draft.get(slot));
        }
        if title.contains('\n') {
            *title = title.replace('\n', " ");
        }
        self.titles.append_value(&title);
        let _ = self.texts.write_str(title);
        self.texts.append_value(&draft.fields);
        self.sources.append_value(source);
        self.has_own_id.append_value(draft.has_own_id);
    }

    /// Ids are a stored format, and decide what is the same event. Formats differ in how they spell
    /// values and in the digits of a second, so neither counts where a record id says which it is.
    fn push_id(&mut self, draft: &Draft, time: Timestamp) {
        let key = &mut self.scratch;
        key.clear();
        for slot in [Slot::Computer, Slot::Channel, Slot::EventId] {
            fields::push_folded(key, draft.get(slot));
            key.push('\0');
        }
        let record = draft.get(Slot::RecordId).parse::<u64>().ok();
        let is_named = record.is_some() && !draft.get(Slot::Computer).is_empty();
        if !is_named {
            let (nanos, provider) = (time.as_nanosecond(), draft.get(Slot::Provider));
            let _ = write!(key, "{nanos}\0{provider}\0");
            fields::push_folded(key, &draft.fields);
        }
        let mut hash = XxHash3_64::oneshot(key.as_bytes());
        if record.is_none() {
            let twins = self.twins.entry(hash).or_default();
            hash = hash.wrapping_add(*twins);
            *twins += 1;
        }
        let at = Offset::UTC.to_datetime(time);
        let pairs = |a: u64, b: i8, c: i8| a * 10_000 + b as u64 * 100 + c as u64;
        let record = record.unwrap_or(0);
        let record_digits = record.checked_ilog10().map_or(1, |log| log as usize + 1).max(10);
        key.clear();
        push_digits::<10>(key, pairs(at.year() as u64, at.month(), at.day()), 8);
        key.push('T');
        push_digits::<10>(key, pairs(at.hour() as u64, at.minute(), at.second()), 6);
        key.push('-');
        push_digits::<10>(key, record, record_digits);
        key.push('-');
        push_digits::<16>(key, hash, 16);
        self.ids.append_value(key);
    }

    /// In the order of their files. The builder is then empty.
    pub(crate) fn take(&mut self) -> Result<RecordBatch> {
        let days = self.micros.iter().map(|micros| micros.div_euclid(MICROS_A_DAY) as i32);
        let dates = Date32Array::from_iter_values(days);
        let added_at = added_at(self.added_at, self.rows());
        let times = TimestampMicrosecondArray::from(std::mem::take(&mut self.micros));
        let mut arrays: Vec<ArrayRef> = vec![
            finish(&mut self.ids),
            Arc::new(dates),
            Arc::new(times.with_timezone("UTC")),
            finish(&mut self.titles),
        ];
        arrays.extend(self.system.iter_mut().map(|builder| match builder {
            SlotBuilder::Text(texts) => finish(texts),
            SlotBuilder::Integer(numbers) => Arc::new(numbers.finish()),
        }));
        arrays.extend([
            finish(&mut self.texts),
            finish(&mut self.sources),
            added_at,
            Arc::new(self.has_own_id.finish()),
        ]);
        RecordBatch::try_new(SCHEMA.clone(), arrays).map_err(Error::internal)
    }
}

/// Leaves room for a batch like this one, which then need not be copied as it grows.
fn finish(texts: &mut StringBuilder) -> ArrayRef {
    const ROOM_BYTES_MAX: usize = 4 << 20;
    let (rows, bytes) = (texts.offsets_slice().len(), texts.values_slice().len());
    let roomy = StringBuilder::with_capacity(rows, (bytes + bytes / 4).min(ROOM_BYTES_MAX));
    Arc::new(std::mem::replace(texts, roomy).finish())
}

/// With leading zeros. `format!` pads a character at a time.
fn push_digits<const BASE: u64>(text: &mut String, mut number: u64, count: usize) {
    let mut digits = [0; 20];
    for digit in digits[..count].iter_mut().rev() {
        *digit = b"0123456789abcdef"[(number % BASE) as usize];
        number /= BASE;
    }
    text.push_str(str::from_utf8(&digits[..count]).unwrap_or_default());
}

pub(crate) fn added_at(at: Option<Timestamp>, rows: usize) -> ArrayRef {
    let array = match at {
        Some(at) => TimestampMicrosecondArray::from_value(at.as_microsecond(), rows),
        None => TimestampMicrosecondArray::new_null(rows),
    };
    Arc::new(array.with_timezone("UTC"))
}
