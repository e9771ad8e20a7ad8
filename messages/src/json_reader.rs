//! Reading back the public JSON that [`crate::json`] writes.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Result, from_str};

use crate::effort::UsageFigures;
use crate::json::Display;
use crate::object::Entries;
use crate::schedule::{Estimator, Forecast};
use crate::{
    Answer, Changes, Column, ColumnType, Error, ErrorCode, JobId, Row, Section, Stats, Value,
};

/// One page of an answer.
pub struct Page {
    /// The answer to a write has none.
    pub job: Option<JobId>,
    /// With this page's rows inline.
    pub answer: Answer,
    /// The rows on all pages together.
    pub shown: u64,
    pub next: Option<String>,
}

pub fn read_page(json: &[u8]) -> Result<Page> {
    let Entries::<String>(entries) = serde_json::from_slice(json)?;
    let mut page = Page { job: None, answer: Answer::default(), shown: 0, next: None };
    let mut display = Display::default();
    let answer = &mut page.answer;
    let is_write = entries.first().is_some_and(|(key, _)| key == "added");
    if is_write {
        answer.changes = Some(serde_json::from_slice::<Changes>(json)?);
    }
    for (key, raw) in entries {
        let json = raw.get();
        match key.as_str() {
            "added" | "replaced" | "unchanged" if is_write => {}
            "truncated" => {}
            "job" => page.job = from_str(json)?,
            "searched" => answer.searched = from_str(json)?,
            "total" => answer.total = from_str(json)?,
            "columns" => answer.columns = from_str(json)?,
            "rows" => answer.rows.inline = read_rows(json, &answer.columns)?,
            "next" => page.next = from_str(json)?,
            "warnings" => answer.warnings = from_str(json)?,
            "refused" => answer.refused = from_str(json)?,
            "error" => answer.failure = Some(from_str::<Cause>(json)?.into()),
            "stats" => answer.stats = from_str::<StatsObject>(json)?.into(),
            "display" => display = from_str(json)?,
            _ if json == "[]" || json.starts_with("[{") => {
                answer.sections.push(read_section(key, json)?);
            }
            _ => answer.facts.push((key, read_value(raw, type_of(raw))?)),
        }
    }
    // They repeat `refused`.
    answer.warnings.retain(|warning| warning.code != "refused");
    if display.highlight.is_some() {
        answer.columns.pop();
    }
    answer.slots = (0..answer.columns.len()).collect();
    answer.kind = display.kind;
    answer.counted = display.counted;
    answer.highlight = display.highlight;
    answer.point = display.point;
    page.shown = display.shown.unwrap_or(answer.total);
    Ok(page)
}

/// The reply to a request that failed.
pub fn read_error(json: &[u8]) -> Result<Error> {
    #[derive(Deserialize)]
    struct Failure {
        error: Cause,
    }
    serde_json::from_slice(json).map(|Failure { error }| error.into())
}

#[derive(Deserialize)]
struct Cause {
    code: ErrorCode,
    message: String,
    hint: Option<String>,
}

impl From<Cause> for Error {
    fn from(Cause { code, mut message, hint }: Cause) -> Self {
        let start = hint.as_ref().and_then(|hint| message.strip_suffix(&format!("; {hint}")));
        message.truncate(start.map_or(message.len(), str::len));
        Self { code, message, hint }
    }
}

/// `json` is a list of objects, whose keys are in the order of `columns`.
pub fn read_rows(json: &str, columns: &[Column]) -> Result<Vec<Row>> {
    let row = |Entries(cells): Entries<serde::de::IgnoredAny>| {
        if cells.len() != columns.len() {
            return Err(serde::de::Error::custom("a row does not have the answer's columns"));
        }
        cells.iter().zip(columns).map(|((_, raw), column)| read_value(raw, column.kind)).collect()
    };
    from_str::<Vec<_>>(json)?.into_iter().map(row).collect()
}

/// A section does not list its columns, so its values tell their types.
fn read_section(name: String, json: &str) -> Result<Section> {
    let rows: Vec<Entries<String>> = from_str(json)?;
    let column = |(place, (name, _)): (usize, &(String, _))| {
        let mut cells = rows.iter().filter_map(|row| Some(row.0.get(place)?.1));
        Column::new(name, cells.find(|raw| raw.get() != "null").map_or(ColumnType::Text, type_of))
    };
    let columns =
        Vec::from_iter(rows.iter().take(1).flat_map(|row| &row.0).enumerate().map(column));
    Ok(Section { rows: read_rows(json, &columns)?, name, columns })
}

fn type_of(raw: &RawValue) -> ColumnType {
    match raw.get() {
        json if json.parse::<i64>().is_ok() => ColumnType::Integer,
        json if json.parse::<f64>().is_ok() => ColumnType::Float,
        "true" | "false" => ColumnType::Boolean,
        json if json.starts_with('[') => ColumnType::List,
        _ => ColumnType::Text,
    }
}

/// A value that its column's type cannot hold, such as a day after 9999, stays as it is written.
fn read_value(raw: &RawValue, kind: ColumnType) -> Result<Value> {
    let json = raw.get();
    Ok(match json.as_bytes().first() {
        Some(b'n') => Value::Null,
        Some(b't' | b'f') => Value::Boolean(json == "true"),
        Some(b'{') => Value::Object(json.to_owned()),
        Some(b'[') => Value::List(from_str(json)?),
        Some(b'"') => {
            let text: String = from_str(json)?;
            let typed = match kind {
                ColumnType::Date => text.parse().ok().map(Value::Date),
                ColumnType::Instant => text.parse().ok().map(Value::Instant),
                ColumnType::Bytes if let Ok(bytes) = hex::decode(&text) => {
                    return Ok(Value::Bytes(bytes));
                }
                ColumnType::Float => text.parse::<f64>().ok().map(Value::from),
                _ => None,
            };
            typed.filter(|value| value.to_string() == text).unwrap_or(Value::Text(text))
        }
        _ => match json.parse() {
            Ok(integer) if kind != ColumnType::Decimal => Value::Integer(integer),
            Err(_) if kind == ColumnType::Float => from_str::<f64>(json)?.into(),
            _ => Value::Decimal(json.to_owned()),
        },
    })
}

#[derive(Deserialize)]
struct StatsObject {
    elapsed_ms: f64,
    tasks: u64,
    groups: u64,
    cached: bool,
    mode: Option<String>,
    predicted_ms: Option<f64>,
    predicted_by: Option<Estimator>,
    run_ms: Option<f64>,
    #[serde(flatten)]
    usage: Option<UsageFigures>,
    #[serde(flatten)]
    counters: BTreeMap<String, u64>,
}

impl From<StatsObject> for Stats {
    fn from(object: StatsObject) -> Self {
        let StatsObject {
            elapsed_ms, tasks, groups, cached, mode, run_ms, usage, counters, ..
        } = object;
        let forecast = object.predicted_ms.zip(object.predicted_by).map(|(ms, by)| Forecast {
            time: Duration::from_micros((ms * 1000.0).round() as u64),
            by,
        });
        Self { elapsed_ms, tasks, groups, cached, mode, forecast, run_ms, usage, counters }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use proptest::prelude::*;

    use super::*;
    use crate::json::write_answer;

    fn cell() -> impl Strategy<Value = (ColumnType, Value)> {
        let instant = |micros| Timestamp::from_microsecond(micros).unwrap();
        let items = prop::collection::vec(prop::option::of(".*"), 0..3);
        prop_oneof![
            any::<i64>().prop_map(|it| (ColumnType::Integer, Value::Integer(it))),
            (prop::num::f64::ANY.prop_filter("one NaN stands for all", |it| !it.is_nan()))
                .prop_map(|it| (ColumnType::Float, it.into())),
            Just((ColumnType::Float, f64::NAN.into())),
            "-?[1-9][0-9]{0,30}(\\.[0-9]{1,6})?"
                .prop_map(|it| (ColumnType::Decimal, Value::Decimal(it))),
            (0..1_i64 << 55).prop_map(move |it| (ColumnType::Instant, instant(it).into())),
            Just((ColumnType::Date, jiff::civil::date(1661, 1, 31).into())),
            Just((ColumnType::Date, "10000-01-01".into())),
            "(?s).*|2015-03-14|null|12".prop_map(|it| (ColumnType::Text, it.into())),
            items.prop_map(|it| (ColumnType::List, Value::List(it))),
            "[ -~]*".prop_map(|it| (ColumnType::Object, Value::object([("a", it)]))),
            Just((ColumnType::Boolean, Value::Null)),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_value_comes_back_from_the_public_json(cells in prop::collection::vec(cell(), 0..6)) {
            let columns = cells.iter().map(|(kind, _)| Column::new("same", *kind)).collect();
            let row = Vec::from_iter(cells.into_iter().map(|(_, value)| value));
            let answer = Answer::table(columns, vec![row.clone()]);
            let mut json = Vec::new();
            write_answer(&mut json, JobId::generate(), &answer, &mut [Ok(row)].into_iter(), 1).unwrap();
            let read = read_page(&json).unwrap().answer;
            prop_assert_eq!((read.columns, read.rows.inline), (answer.columns, answer.rows.inline));
        }
    }
}
