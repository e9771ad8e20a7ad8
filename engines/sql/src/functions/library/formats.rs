//! `printf('%.2f', x)` and `format('{:.2f}', x)`.

use std::sync::LazyLock;

use datafusion::common::{DataFusionError, Result};
use datafusion::logical_expr::Expr;
use regex::{Captures, Regex};

use crate::errors::refusal;
use crate::functions::binding::call::{As, Call, Function, MANY, function};
use crate::functions::binding::operand::Operand;
use crate::functions::kernel::{Kernel, Row};
use crate::functions::values::kinds::{HUGE_INTEGER, Kind};
use crate::functions::values::writing;

pub(super) const FUNCTIONS: &[Function] = &[
    function("printf", 1..=MANY, |call| bind(call, &PERCENT_FIELD, &["%"])),
    function("format", 1..=MANY, |call| bind(call, &BRACED_FIELD, &["{", "}"])),
];

/// A sign written twice, a field, or a sign that starts no field.
static PERCENT_FIELD: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r"%%|%(?<flags>[-+ 0,]*)(?<width>[0-9]{1,4})?(?:\.(?<precision>[0-9]{1,3}))?l{0,2}(?<style>[sdifFeEgGxXob])|%",
    )
});
static BRACED_FIELD: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"\{\{|\}\}|\{(?<place>[0-9]{1,3})?(?::(?:(?<fill>[^{}])?(?<align>[<>^]))?(?<flags>[+ 0,]*)",
        r"(?<width>[0-9]{1,4})?(?<commas>,)?(?:\.(?<precision>[0-9]{1,3}))?(?<style>[sdfFeEgGxXob])?)?\}|[{}]",
    ))
});

enum Piece {
    Text(String),
    Field(Field),
}

struct Field {
    /// Of its argument in the call.
    place: usize,
    kind: Kind,
    fill: char,
    align: char,
    flags: String,
    width: usize,
    precision: Option<usize>,
    style: Option<char>,
}

fn bad_format(format: &str) -> DataFusionError {
    refusal(
        format!("the format `{format:.200}` does not suit its values"),
        "give a value for each field, as in printf('%s: %,.2f', a, b) or format('{}: {:,.2f}', a, b)",
    )
}

fn bind(call: &Call, fields: &Result<Regex, regex::Error>, signs: &[&str]) -> Result<Expr> {
    let format = call.constant_text(0)?;
    let fields = fields.as_ref().map_err(|cause| DataFusionError::Internal(cause.to_string()))?;
    let mut pieces = Vec::new();
    let mut done = 0;
    let mut places = 1..;
    for found in fields.captures_iter(format) {
        let whole = found.get_match();
        pieces.push(Piece::Text(format[done..whole.start()].to_owned()));
        done = whole.end();
        pieces.push(match signs.iter().find(|sign| sign.repeat(2) == whole.as_str()) {
            Some(sign) => Piece::Text((*sign).to_owned()),
            None if whole.len() == 1 => return Err(bad_format(format)),
            None => Piece::Field(
                Field::new(&found, &mut places, call).ok_or_else(|| bad_format(format))?,
            ),
        });
    }
    pieces.push(Piece::Text(format[done..].to_owned()));
    let wanted = |place: usize| match kind_of(&call.arguments[place]) {
        Kind::Integer => As::Integer,
        Kind::Decimal | Kind::Float => As::Float,
        _ => As::Text,
    };
    let kernel = Kernel::of_rows(call.name, move |row| {
        let write = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Field(field) => field.write(row),
        };
        Ok(String::from_iter(pieces.iter().map(write)))
    });
    Ok(kernel.call(call.all(&Vec::from_iter((0..call.count()).map(wanted)))?))
}

/// A large sum of integers is a decimal, and is written as an integer.
fn kind_of(operand: &Operand) -> Kind {
    if operand.data_type == HUGE_INTEGER { Kind::Integer } else { operand.kind() }
}

impl Field {
    fn new(found: &Captures, places: &mut std::ops::RangeFrom<usize>, call: &Call) -> Option<Self> {
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        let place = part("place").parse().map(|it: usize| it + 1).ok().or_else(|| places.next())?;
        let kind = kind_of(call.arguments.get(place)?);
        let style = part("style").chars().next();
        let suits = match style {
            None | Some('s') => true,
            Some('d' | 'i' | 'x' | 'X' | 'o' | 'b') => matches!(kind, Kind::Integer | Kind::Null),
            Some(_) => kind.is_number() || kind == Kind::Null,
        };
        let flags = [part("flags"), part("commas")].concat();
        let is_left = flags.contains('-') || found[0].starts_with('{') && !kind.is_number();
        suits.then(|| Self {
            place,
            kind,
            fill: part("fill").chars().next().unwrap_or(' '),
            align: part("align").chars().next().unwrap_or(if is_left { '<' } else { '>' }),
            flags,
            width: part("width").parse().unwrap_or(0),
            precision: part("precision").parse().ok(),
            style,
        })
    }

    fn write(&self, row: Row) -> String {
        let text = match self.kind {
            Kind::Integer => self.signed(self.integer(row.integer(self.place))),
            Kind::Decimal | Kind::Float => self.signed(self.float(row.float(self.place))),
            _ => row.text(self.place).chars().take(self.precision.unwrap_or(usize::MAX)).collect(),
        };
        let room = self.width.saturating_sub(text.chars().count());
        let before = match self.align {
            '<' => 0,
            '^' => room / 2,
            _ => room,
        };
        let fill = |count| String::from(self.fill).repeat(count);
        fill(before) + &text + &fill(room - before)
    }

    fn integer(&self, number: i64) -> String {
        let sign = if number < 0 { "-" } else { "" };
        let size = number.unsigned_abs();
        match self.style {
            Some('x') => format!("{sign}{size:x}"),
            Some('X') => format!("{sign}{size:X}"),
            Some('o') => format!("{sign}{size:o}"),
            Some('b') => format!("{sign}{size:b}"),
            None | Some('d' | 'i' | 's') => {
                format!("{sign}{size:0digits$}", digits = self.precision.unwrap_or(0))
            }
            Some(_) => self.float(number as f64),
        }
    }

    fn float(&self, number: f64) -> String {
        let precision = self.precision.unwrap_or(6);
        let text = match self.style.map(|style| style.to_ascii_lowercase()) {
            _ if !number.is_finite() => writing::float(number),
            Some('f') => format!("{number:.precision$}"),
            Some('e') => writing::with_full_exponent(&format!("{number:.precision$e}")),
            None | Some('s') if self.precision.is_none() => writing::float(number),
            _ => significant(number, precision.max(1)),
        };
        if self.style.is_some_and(char::is_uppercase) { text.to_uppercase() } else { text }
    }

    /// With its sign, its commas and its leading zeros.
    fn signed(&self, number: String) -> String {
        let unsigned = number.trim_start_matches('-');
        let sign = match unsigned.len() < number.len() {
            true => "-",
            false => ["+", " "].into_iter().find(|sign| self.flags.contains(sign)).unwrap_or(""),
        };
        let mut digits = unsigned.to_owned();
        if self.flags.contains(',') {
            let whole = digits.bytes().take_while(u8::is_ascii_digit).count();
            (1..whole).rev().skip(2).step_by(3).for_each(|place| digits.insert(place, ','));
        }
        let has_zeros = self.flags.contains('0') && self.align == '>';
        let width = if has_zeros { self.width.saturating_sub(sign.len()) } else { 0 };
        format!("{sign}{digits:0>width$}")
    }
}

/// C's `%g`.
fn significant(number: f64, digits: usize) -> String {
    let scientific = format!("{number:.places$e}", places = digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i64 = exponent.parse().unwrap_or(0);
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    if exponent < -4 || exponent >= digits as i64 {
        return format!("{}e{exponent:+03}", trimmed(mantissa));
    }
    trimmed(&format!("{number:.places$}", places = (digits as i64 - 1 - exponent) as usize))
}
