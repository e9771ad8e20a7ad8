//! Functions of text. Places count characters, from 1.

use std::collections::HashSet;
use std::fmt::Write;

use datafusion::common::Result;
use datafusion::logical_expr::{Expr, lit};
use md5::{Digest, Md5};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha2::Sha256;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

use super::patterns::sought;
use super::places::{characters, index};
use crate::errors::refusal;
use crate::functions::binding::call::As::{Integer, Text};
use crate::functions::binding::call::{Call, Function, MANY, function, native};
use crate::functions::kernel::{Row, check_length};
use crate::functions::values::kinds::Kind;

/// Unicode's spaces. A tab or a line break is none.
const SPACES: &str = " \u{a0}\u{1680}\u{2000}\u{2001}\u{2002}\u{2003}\u{2004}\u{2005}\u{2006}\
                      \u{2007}\u{2008}\u{2009}\u{200a}\u{202f}\u{205f}\u{3000}";

pub(super) const FUNCTIONS: &[Function] = &[
    function("length len char_length character_length", 1..=1, |call| match call.kind(0) {
        Kind::List => call.scope.bind("array_length", call.exprs()),
        _ => call.each_row(&[Text], |row| Ok(row.text(0).chars().count() as i64)),
    }),
    function("strlen", 1..=1, |call| call.each_row(&[Text], |row| Ok(row.text(0).len() as i64))),
    function("lower lcase", 1..=1, |call| map(call, lower)),
    function("upper ucase", 1..=1, |call| map(call, upper)),
    function("strip_accents", 1..=1, |call| {
        map(call, |text| text.nfd().filter(|&c| !is_combining_mark(c)).nfc().collect())
    }),
    function("nfc_normalize", 1..=1, |call| map(call, |text| text.nfc().collect())),
    function("reverse", 1..=1, |call| map(call, |text| text.graphemes(true).rev().collect())),
    function("trim btrim", 1..=2, |call| trim(call, true, true)),
    function("ltrim", 1..=2, |call| trim(call, true, false)),
    function("rtrim", 1..=2, |call| trim(call, false, true)),
    function("substr substring", 2..=3, |call| call.each_row(&[Text, Integer, Integer], substring)),
    function("left", 2..=2, |call| call.native("left", &[Text, Integer])),
    function("right", 2..=2, |call| call.native("right", &[Text, Integer])),
    function("lpad", 2..=3, |call| call.native("lpad", &[Text, Integer, Text])),
    function("rpad", 2..=3, |call| call.native("rpad", &[Text, Integer, Text])),
    function("repeat", 2..=2, |call| call.native("repeat", &[Text, Integer])),
    function("replace", 3..=3, |call| {
        call.each_row(&[Text; 3], |row| {
            let [text, old, new] = [0, 1, 2].map(|place| row.text(place));
            if old.is_empty() {
                return Ok(text.to_owned());
            }
            if new.len() > old.len() {
                check_length(text.matches(old).count().saturating_mul(new.len()))?;
            }
            Ok(text.replace(old, new))
        })
    }),
    function("concat", 1..=MANY, |call| match call.kind(0) {
        Kind::List => call.scope.bind("list_concat", call.exprs()),
        _ => call.native("concat", &vec![Text; call.count()]),
    }),
    function("concat_ws", 2..=MANY, |call| call.native("concat_ws", &vec![Text; call.count()])),
    function("contains", 2..=2, |call| match call.kind(0) {
        Kind::List => call.scope.bind("list_contains", call.exprs()),
        _ => seek(call, "contains"),
    }),
    function("starts_with prefix", 2..=2, |call| seek(call, "starts_with")),
    function("ends_with suffix", 2..=2, |call| seek(call, "ends_with")),
    function("strpos instr position", 2..=2, |call| seek(call, "strpos")),
    function("string_split str_split split string_to_array string_to_list", 2..=3, |call| {
        if call.count() == 3 {
            return call.native("string_to_array", &[Text; 3]);
        }
        call.each_row(&[Text; 2], |row| {
            Ok(Vec::from_iter(split(row).into_iter().map(|part| Some(part.to_owned()))))
        })
    }),
    function("split_part", 3..=3, |call| {
        call.each_row(&[Text, Text, Integer], |row| {
            let parts = split(row);
            let place = index(row.integer(2), parts.len());
            Ok(place.map_or("", |place| parts[place]).to_owned())
        })
    }),
    function("unicode ord", 1..=1, |call| {
        call.each_row(&[Text], |row| Ok(row.text(0).chars().next().map_or(-1, |c| c as i64)))
    }),
    function("hex to_hex", 1..=1, |call| match call.kind(0) {
        Kind::Text => map(call, |text| hex(text.as_bytes()).to_uppercase()),
        _ => call.each_row(&[Integer], |row| Ok(format!("{:X}", row.integer(0)))),
    }),
    function("bin", 1..=1, |call| {
        call.each_row(&[Integer], |row| Ok(format!("{:b}", row.integer(0))))
    }),
    function("md5", 1..=1, |call| map(call, |text| hex(&Md5::digest(text)))),
    function("sha256", 1..=1, |call| map(call, |text| hex(&Sha256::digest(text)))),
    function("url_encode", 1..=1, |call| {
        const ESCAPED: &percent_encoding::AsciiSet =
            &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
        map(call, |text| utf8_percent_encode(text, ESCAPED).to_string())
    }),
    function("url_decode", 1..=1, |call| {
        call.each_row(&[Text], |row| {
            let text = percent_decode_str(row.text(0)).decode_utf8().map(String::from);
            text.map_err(|_| refusal("an address does not decode to UTF-8", "leave it encoded"))
        })
    }),
    function("levenshtein editdist3", 2..=2, |call| call.native("levenshtein", &[Text; 2])),
    function("damerau_levenshtein", 2..=2, |call| {
        call.each_row(&[Text; 2], |row| {
            // It holds a table of one text's characters by the other's.
            check_length(row.text(0).len().saturating_mul(row.text(1).len()).saturating_mul(8))?;
            Ok(strsim::damerau_levenshtein(row.text(0), row.text(1)) as i64)
        })
    }),
    function("hamming mismatches", 2..=2, |call| {
        call.each_row(&[Text; 2], |row| {
            let count = strsim::hamming(row.text(0), row.text(1)).map(|count| count as i64);
            count.map_err(|_| refusal("`hamming` takes texts of one length", "use levenshtein"))
        })
    }),
    function("jaro_similarity", 2..=2, |call| similarity(call, strsim::jaro)),
    function("jaro_winkler_similarity", 2..=2, |call| similarity(call, strsim::jaro_winkler)),
    function("jaccard", 2..=2, |call| {
        similarity(call, |first, second| {
            let [first, second] = [first, second].map(|it| HashSet::<char>::from_iter(it.chars()));
            first.intersection(&second).count() as f64 / first.union(&second).count() as f64
        })
    }),
];

fn map(call: &Call, function: fn(&str) -> String) -> Result<Expr> {
    call.each_row(&[Text], move |row| Ok(function(row.text(0))))
}

fn similarity(call: &Call, measure: fn(&str, &str) -> f64) -> Result<Expr> {
    call.each_row(&[Text; 2], move |row| Ok(measure(row.text(0), row.text(1))))
}

fn seek(call: &Call, name: &str) -> Result<Expr> {
    native(name, [call.get(0, Text)?, sought(call)?])
}

/// A letter for a letter, so that the length stays.
fn lower(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().map(|letter| letter.to_lowercase().next().unwrap_or(letter)).collect()
}

fn upper(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_uppercase();
    }
    let capital = |letter: char| match letter.to_uppercase() {
        _ if letter == 'ß' => 'ẞ',
        mut capitals if capitals.len() == 1 => capitals.next().unwrap_or(letter),
        _ => letter,
    };
    text.chars().map(capital).collect()
}

fn trim(call: &Call, from_start: bool, from_end: bool) -> Result<Expr> {
    let characters = if call.count() == 2 { call.get(1, Text)? } else { lit(SPACES) };
    let name = match (from_start, from_end) {
        (true, true) => "btrim",
        (true, false) => "ltrim",
        _ => "rtrim",
    };
    native(name, [call.get(0, Text)?, characters])
}

/// A negative start counts from the end, and a negative length takes what comes before the start.
fn substring(row: Row) -> Result<String> {
    let text = row.text(0);
    let start = match row.integer(1) {
        start @ ..0 => start.saturating_add(text.chars().count() as i64),
        start => start - 1,
    };
    let end = if row.count() == 3 { start.saturating_add(row.integer(2)) } else { i64::MAX };
    let [start, end] = [start.min(end), start.max(end)].map(|place| place.max(0) as usize);
    Ok(characters(text, start..end).to_owned())
}

/// With no separator, each character is a part.
fn split(row: Row<'_>) -> Vec<&str> {
    match (row.text(0), row.text(1)) {
        ("", _) => vec![""],
        (text, "") => text.split_inclusive(|_: char| true).collect(),
        (text, separator) => text.split(separator).collect(),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}
