//! `strftime` and `strptime`, with DuckDB's codes.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, lit};
use jiff::fmt::strtime::{self, BrokenDownTime};

use crate::errors::refusal;
use crate::functions::binding::call::{As, Call, Function, function, native};
use crate::functions::kernel::Kernel;
use crate::functions::values::calendar::{self, SECOND};
use crate::functions::values::casts::Misfit;
use crate::functions::values::kinds::{self, Kind, TIMESTAMP};

pub(super) const FUNCTIONS: &[Function] = &[
    function("strftime", 2..=2, |call| {
        let is_format_first = call.kind(0) == Kind::Text && call.kind(1) != Kind::Text;
        let (time, format) = if is_format_first { (1, 0) } else { (0, 1) };
        write(call, time, call.constant_text(format)?)
    }),
    function("monthname", 1..=1, |call| write(call, 0, "%B")),
    function("dayname", 1..=1, |call| write(call, 0, "%A")),
    function("strptime", 2..=2, |call| read(call, Misfit::Error)),
    function("try_strptime", 2..=2, |call| read(call, Misfit::Null)),
    function("to_char date_format", 2..=2, |call| {
        // Any other format would come back as it is, as if it were the date.
        if call.arguments[1].quoted().is_some_and(|format| !format.contains('%')) {
            return Err(refusal(
                "the format of `to_char` has no % code",
                "write to_char(day, '%Y-%m')",
            ));
        }
        native("to_char", call.exprs())
    }),
];

/// In jiff's codes. The closure gives those that differ between reading and writing.
fn translated(format: &str, special: impl Fn(char) -> Option<&'static str>) -> Result<String> {
    let mut translated = String::new();
    let mut characters = format.chars().peekable();
    while let Some(character) = characters.next() {
        if character != '%' {
            translated.push(character);
            continue;
        }
        let unpadded = characters.next_if_eq(&'-');
        let code = characters.next().unwrap_or(' ');
        match code {
            _ if let Some(special) = special(code) => translated += special,
            'c' => translated += "%Y-%m-%d %H:%M:%S",
            'x' => translated += "%Y-%m-%d",
            'X' => translated += "%H:%M:%S",
            _ if "aAbBhdeFGHIjmMpSTuUVwWyY%".contains(code) => {
                translated.extend(['%'].into_iter().chain(unpadded).chain([code]));
            }
            _ => {
                return Err(refusal(
                    format!("`%{code}` is no code for a part of a date"),
                    "a format is like '%Y-%m-%d %H:%M:%S'",
                ));
            }
        }
    }
    Ok(translated)
}

fn write(call: &Call, time: usize, format: &str) -> Result<Expr> {
    let is_zoned = super::dates::has_zone(call, time) == Some(true);
    let format = translated(format, |code| match code {
        'f' => Some("%6f"),
        'g' => Some("%3f"),
        'n' => Some("%9f"),
        'z' => Some("+00"),
        'Z' => Some(if is_zoned { "UTC" } else { "" }),
        _ => None,
    })?;
    let kernel = Kernel::of_rows("strftime", |row| {
        strtime::format(row.text(1), calendar::civil(row.integer(0))?).map_err(|cause| {
            refusal(format!("a date cannot be written: {cause}"), "use %Y for the year")
        })
    });
    Ok(kernel.call([call.get(time, As::Timestamp)?, lit(format)]))
}

/// The second argument is a format, or a list of formats to try in turn.
fn read(call: &Call, misfit: Misfit) -> Result<Expr> {
    let given = match call.expr(1) {
        Expr::ScalarFunction(list) if list.name() == "make_array" => list.args,
        format => vec![format],
    };
    let given = call.scope.call(call.name, given)?;
    let given = (0..given.count()).map(|place| given.constant_text(place).map(str::to_owned));
    let given = given.collect::<Result<Vec<_>>>()?;
    let mut formats = Vec::new();
    for format in &given {
        let offsets: &[&'static str] = if format.contains("%z") { &["%z", "%:::z"] } else { &[""] };
        for &offset in offsets {
            formats.push(translated(format, |code| match code {
                'f' | 'g' | 'n' => Some("%f"),
                'z' => Some(offset),
                _ => None,
            })?);
        }
    }
    let returns: DataType = if formats.len() > given.len() { kinds::zoned() } else { TIMESTAMP };
    let kernel = Kernel::of_rows_as(format!("{}{given:?}", call.name), returns, move |row| {
        let text = row.text(0).trim_ascii();
        match formats.iter().find_map(|format| instant(&strtime::parse(format, text).ok()?)) {
            None if misfit == Misfit::Error => Err(refusal(
                format!("the text '{text:.80}' is not in the format '{}'", given.join("' or '")),
                "try_strptime gives null for such a value",
            )),
            instant => Ok(instant),
        }
    });
    Ok(kernel.call([call.get(0, As::Text)?]))
}

/// What the format leaves out is as at the start of 1900.
fn instant(parts: &BrokenDownTime) -> Option<i64> {
    let has_other_parts = parts.day_of_year().is_some()
        || [parts.iso_week(), parts.sunday_based_week(), parts.monday_based_week()] != [None; 3];
    let date = match has_other_parts {
        true => parts.to_date().ok()?,
        false => calendar::date(
            parts.year().map_or(1900, i64::from),
            parts.month().map_or(1, i64::from),
            parts.day().map_or(1, i64::from),
        )?,
    };
    let hour = if parts.hour().is_some() { parts.to_time().ok()?.hour() } else { 0 };
    let minutes = i64::from(hour) * 60 + parts.minute().map_or(0, i64::from);
    let seconds = minutes * 60 + parts.second().map_or(0, i64::from)
        - parts.offset().map_or(0, |offset| i64::from(offset.seconds()));
    let micros = parts.subsec_nanosecond().map_or(0, i64::from) / 1000;
    Some(calendar::micros_of(date) + seconds * SECOND + micros)
}
