//! Numbers, with either decimal mark and any grouping of thousands.

use crisol_messages::{Error, Result};
use serde::{Deserialize, Serialize};

/// Any integer of so many digits is exact as a float.
pub(super) const FLOAT_DIGITS: usize = 15;
/// With a plus sign and more, it is a telephone number.
const SIGNED_DIGITS_MAX: usize = 7;
const SIGNS: [char; 3] = ['-', '+', '−'];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Mark {
    #[default]
    Point,
    Comma,
}

impl Mark {
    pub(super) const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    pub(super) fn named(byte: u8) -> Result<Self> {
        match byte {
            b'.' => Ok(Self::Point),
            b',' => Ok(Self::Comma),
            _ => {
                Err(Error::bad_request("--decimal is neither `.` nor `,`").hint("give one of them"))
            }
        }
    }

    /// Itself, and the one that then groups thousands.
    fn bytes(self) -> [u8; 2] {
        if self == Self::Point { *b".," } else { *b",." }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Whole,
    /// Whole, and perhaps too long for a float to hold.
    Long,
    Fraction,
    /// Such as `12E3`, which is more often a code than a number.
    Power,
    /// Digits that a number would not keep: leading zeros, or too many.
    Code,
}

/// The commonest cell of all: a few digits, perhaps after a minus.
#[inline]
pub(super) fn short_integer(cell: &str) -> Option<i64> {
    let (sign, digits) = match cell.as_bytes() {
        [b'-', digits @ ..] => (-1, digits),
        digits => (1, digits),
    };
    if digits.len() > FLOAT_DIGITS || matches!(digits, [] | [b'0', _, ..]) {
        return None;
    }
    let add =
        |sum: i64, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'));
    digits.iter().try_fold(0, add).map(|number| sign * number)
}

fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

pub(super) fn is_infinity(cell: &str) -> bool {
    cell.ends_with(['f', 'y'])
        && matches!(cell.strip_prefix(SIGNS).unwrap_or(cell), "inf" | "Inf" | "Infinity")
}

pub(super) fn form(cell: &str, mark: Mark) -> Option<Form> {
    let ([decimal, thousands], unsigned) = (mark.bytes(), cell.strip_prefix(SIGNS).unwrap_or(cell));
    if is_infinity(cell) {
        return Some(Form::Fraction);
    }
    let text = unsigned.as_bytes();
    let mut whole = digits(text);
    let (mut rest, mut is_whole) = (&text[whole..], true);
    let has_leading_zero = whole > 1 && text[0] == b'0';
    if (1..=3).contains(&whole) && text[0] != b'0' && rest.first() != Some(&decimal) {
        let gaps = [&[thousands], &b" "[..], b"'", "\u{a0}".as_bytes(), "\u{202f}".as_bytes()];
        let gap = gaps.into_iter().find(|gap| rest.starts_with(gap));
        while let Some(group) = gap.and_then(|gap| rest.strip_prefix(gap)) {
            (whole, rest) = (whole + 3, (digits(group) == 3).then(|| &group[3..])?);
        }
    }
    let mut fraction = 0;
    if let Some(after) = rest.strip_prefix(&[decimal]) {
        fraction = digits(after);
        (rest, is_whole) = (&after[fraction..], false);
    }
    let is_power = is_whole
        && cell.len() == unsigned.len()
        && matches!(rest, [letter @ (b'e' | b'E'), b'0'..=b'9', ..] if *letter == b'E' || whole > 1);
    if let [b'e' | b'E', b'-' | b'+', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest
        && digits(exponent) > 0
        && (exponent.len() < 3 || float(cell, mark).is_some_and(f64::is_normal))
    {
        (rest, is_whole) = (&exponent[digits(exponent)..], false);
    }
    (rest.is_empty() && whole + fraction > 0).then(|| match whole {
        _ if has_leading_zero => Form::Code,
        _ if is_power => Form::Power,
        _ if !is_whole => Form::Fraction,
        _ if whole > SIGNED_DIGITS_MAX && cell.starts_with('+') => Form::Code,
        ..=FLOAT_DIGITS => Form::Whole,
        _ => integer(cell, mark).map_or(Form::Code, |_| Form::Long),
    })
}

/// Of a cell that has a [`form`].
pub(super) fn integer(cell: &str, mark: Mark) -> Option<i64> {
    short_integer(cell).or_else(|| plain(cell, mark).parse().ok())
}

/// Of a cell that has a [`form`].
pub(super) fn float(cell: &str, mark: Mark) -> Option<f64> {
    let quick = if mark == Mark::Point { cell.parse().ok() } else { None };
    quick.or_else(|| plain(cell, mark).parse().ok())
}

fn plain(cell: &str, mark: Mark) -> String {
    let kept = |character: char| match character {
        '-' | '−' => Some('-'),
        _ if character == char::from(mark.bytes()[0]) => Some('.'),
        _ => character.is_ascii_alphanumeric().then_some(character),
    };
    cell.chars().filter_map(kept).collect()
}

/// How many digits follow its decimal mark.
pub(super) fn decimals(cell: &str, mark: Mark) -> usize {
    cell.split_once(char::from(mark.bytes()[0])).map_or(0, |(_, rest)| digits(rest.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_reads_by_its_mark() {
        for (cell, expected) in [
            ("1.234", [Some(1.234), Some(1234.0)]),
            ("1.234,5", [None, Some(1234.5)]),
            ("−1 234.5", [Some(-1234.5), None]),
            ("0.123", [Some(0.123), None]),
            ("-.17", [Some(-0.17), None]),
            ("1,5e-3", [None, Some(0.0015)]),
            ("1.23.456", [None, None]),
            ("1e999", [None, None]),
            ("9E", [None, None]),
            ("-", [None, None]),
        ] {
            let read = |mark| form(cell, mark).and_then(|_| float(cell, mark));
            assert_eq!(Mark::BOTH.map(read), expected, "{cell}");
        }
    }

    #[test]
    fn digits_that_a_number_would_lose_are_a_code() {
        for code in ["007", "00.5", "+34600111222", "9223372036854775808"] {
            assert_eq!(form(code, Mark::Point), Some(Form::Code), "{code}");
        }
        assert_eq!(form("-9223372036854775808", Mark::Point), Some(Form::Long));
    }
}
