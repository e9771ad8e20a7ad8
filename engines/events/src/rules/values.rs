//! What one line of a selection asks of a field: its values, under its modifiers.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use ipnet::IpNet;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use rsigma_parser::Modifier::{self, *};
use rsigma_parser::{SigmaString, SigmaValue, SpecialChar, StringPart};

use super::Condition;
use super::check::{Check, Number, Place, Test};
use super::regexes::Regexes;
use crate::fields::fold;

/// With these bounds a wildcard pattern always compiles.
const WILDCARDS_MAX: usize = 256;
const VALUE_BYTES_MAX: usize = 16 << 10;
const DASHES: [char; 5] = ['-', '/', '–', '—', '―'];

pub(super) type Compiled = Result<Condition<Arc<Test>>, String>;

/// What is known of the file that a value is in, and what compiles its regexes.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub(super) respelt: &'a Respelt<'a>,
    pub(super) regexes: &'a Regexes,
}

/// The numbers of a file whose spelling YAML may have taken, as of `1.10`, `1e5` or `0x10`.
pub(super) struct Respelt<'a> {
    text: &'a str,
    /// As they print.
    numbers: OnceCell<HashSet<String>>,
}

impl<'a> Respelt<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, numbers: OnceCell::new() }
    }

    fn has(&self, number: &str) -> bool {
        let printed = |word: &str| {
            let number = yaml_serde::Value::Number(word.parse().ok()?);
            Some(SigmaValue::from_yaml(&number).to_string()).filter(|printed| printed != word)
        };
        let words = self.text.split(|it: char| it.is_whitespace() || "[]{},".contains(it));
        self.numbers.get_or_init(|| words.filter_map(printed).collect()).contains(number)
    }
}

pub(super) fn compile(
    field: Option<&str>,
    modifiers: &[Modifier],
    values: &[SigmaValue],
    setting: Setting,
) -> Compiled {
    let line = Line { field, modifiers, setting };
    line.check_modifiers()?;
    if values.is_empty() {
        return Ok(line.test(Check::Blank));
    }
    // One test for all its plain values, unless each must match.
    let mut literals = Vec::new();
    let mut parts = Vec::new();
    for value in values {
        let mut own = Vec::new();
        let mut choices = line.value(value, &mut own)?;
        if !line.has(All) {
            literals.append(&mut own);
        }
        choices.extend((!own.is_empty()).then(|| line.test(Check::Literals(own))));
        parts.push(Condition::any(choices));
    }
    parts.extend((!literals.is_empty()).then(|| line.test(Check::Literals(literals))));
    let matched = if line.has(All) { Condition::all(parts) } else { Condition::any(parts) };
    Ok(if line.has(Neq) {
        Condition::all(vec![line.test(Check::Exists), matched.negated()])
    } else {
        matched
    })
}

struct Line<'a> {
    field: Option<&'a str>,
    modifiers: &'a [Modifier],
    setting: Setting<'a>,
}

impl Line<'_> {
    fn has(&self, modifier: Modifier) -> bool {
        self.modifiers.contains(&modifier)
    }

    fn first_of(&self, these: &[Modifier]) -> Option<Modifier> {
        self.modifiers.iter().copied().find(|modifier| these.contains(modifier))
    }

    fn test(&self, check: Check) -> Condition<Arc<Test>> {
        Condition::Test(Arc::new(Test { field: self.field.map(str::to_owned), check }))
    }

    /// A modifier that would be ignored makes a rule mean something else.
    fn check_modifiers(&self) -> Result<(), String> {
        const PLACES: [Modifier; 3] = [Contains, StartsWith, EndsWith];
        const TIMES: [Modifier; 6] = [Minute, Hour, Day, Week, Month, Year];
        const ORDERS: [Modifier; 4] = [Gt, Gte, Lt, Lte];
        const WIDTHS: [Modifier; 3] = [Wide, Utf16, Utf16be];
        const ENCODINGS: [Modifier; 2] = [Base64, Base64Offset];
        if self.has(Expand) {
            return Err(
                "`expand` needs a value for each placeholder: write the values in".to_owned()
            );
        }
        let family: &[&[Modifier]] = match () {
            () if self.has(Re) => {
                &[&[Re], &[IgnoreCase], &[Multiline], &[DotAll], &PLACES, &[Cased]]
            }
            () if self.has(Cidr) => &[&[Cidr]],
            () if self.has(Exists) => &[&[Exists]],
            () if self.has(FieldRef) => &[&[FieldRef], &PLACES],
            () if self.first_of(&TIMES).or(self.first_of(&ORDERS)).is_some() => &[&TIMES, &ORDERS],
            () if self.first_of(&ENCODINGS).is_some() => &[&PLACES, &[Cased], &ENCODINGS, &WIDTHS],
            () => &[&PLACES, &[Cased], &[WindAsh]],
        };
        let used: usize =
            family.iter().map(|choice| usize::from(self.first_of(choice).is_some())).sum();
        if used + usize::from(self.has(All)) + usize::from(self.has(Neq)) < self.modifiers.len() {
            let names = format!("{:?}", self.modifiers).to_lowercase();
            return Err(format!("the modifiers {names} do not go together"));
        }
        Ok(())
    }

    fn place(&self) -> Place {
        match self.first_of(&[Contains, StartsWith, EndsWith]) {
            Some(StartsWith) => Place::Start,
            Some(EndsWith) => Place::End,
            None if self.field.is_some() => Place::Whole,
            _ => Place::Anywhere,
        }
    }

    /// The ways in which a value can match. Those that are plain text go to `literals`.
    fn value(
        &self,
        value: &SigmaValue,
        literals: &mut Vec<(Place, String)>,
    ) -> Result<Vec<Condition<Arc<Test>>>, String> {
        let text = value.to_string();
        if text.len() > VALUE_BYTES_MAX {
            return Err(format!("a value is over the limit of {} KiB", VALUE_BYTES_MAX >> 10));
        }
        let time_part = self.first_of(&[Minute, Hour, Day, Week, Month, Year]);
        let order = self.first_of(&[Gt, Gte, Lt, Lte]);
        let is_number = matches!(value, SigmaValue::Integer(_) | SigmaValue::Float(_))
            && self.place() == Place::Whole
            && self.first_of(&[Base64, Base64Offset]).is_none();
        let check = match value {
            SigmaValue::Bool(exists) if self.has(Exists) => {
                let test = self.test(Check::Exists);
                return Ok(vec![if *exists { test } else { test.negated() }]);
            }
            _ if self.has(Exists) => {
                return Err(format!("`exists` takes true or false, not `{text}`"));
            }
            SigmaValue::Null if self.field.is_none() => {
                return Err("a selection is empty".to_owned());
            }
            SigmaValue::Null => Check::Blank,
            SigmaValue::Integer(_) | SigmaValue::Float(_)
                if (self.has(Re) || (!is_number && time_part.or(order).is_none()))
                    && self.setting.respelt.has(&text) =>
            {
                return Err(format!(
                    "a value that is to be text reads as the number {text:.40}: quote it"
                ));
            }
            _ if self.has(Re) => Check::Regex(self.regex(&text)?),
            _ if self.has(Cidr) => {
                let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
                Check::Network(network.map_err(|_| format!("`{text}` is not a network"))?)
            }
            _ if self.has(FieldRef) => Check::Field(self.place(), text),
            _ if is_number || time_part.or(order).is_some() => Check::Number {
                number: match value {
                    // As a mask of 64 bits comes too, whose digits would print rounded.
                    SigmaValue::Float(real) => Number::Real(*real),
                    _ => Number::parse(&fold(&text)).ok_or(format!("`{text}` is not a number"))?,
                },
                orders: match order {
                    Some(Gt) => &[Ordering::Greater],
                    Some(Gte) => &[Ordering::Greater, Ordering::Equal],
                    Some(Lt) => &[Ordering::Less],
                    Some(Lte) => &[Ordering::Less, Ordering::Equal],
                    _ => &[Ordering::Equal],
                },
                time_part,
            },
            _ => {
                let given = match value {
                    SigmaValue::String(given) => given.clone(),
                    _ => SigmaString::from_raw(&text),
                };
                let (spellings, mut choices) = (self.spellings(given)?, Vec::new());
                for spelling in spellings {
                    choices.extend(self.pattern(&spelling.parts, literals)?);
                }
                return Ok(choices);
            }
        };
        Ok(vec![self.test(check)])
    }

    fn regex(&self, pattern: &str) -> Result<Regex, String> {
        let anchored = match self.first_of(&[StartsWith, EndsWith]) {
            Some(StartsWith) => format!(r"\A(?:{pattern})"),
            Some(_) => format!(r"(?:{pattern})\z"),
            None => pattern.to_owned(),
        };
        let flags = syntax::Config::new()
            .case_insensitive(self.has(IgnoreCase))
            .multi_line(self.has(Multiline))
            .dot_matches_new_line(self.has(DotAll));
        self.setting.regexes.compile(&anchored, flags)
    }

    fn spellings(&self, given: SigmaString) -> Result<Vec<SigmaString>, String> {
        let Some(encoding) = self.first_of(&[Base64, Base64Offset]) else {
            // Windows prints a GUID in braces, which some exports leave out.
            let bare = given.original.trim_matches(['{', '}']);
            let is_guid = bare.len() == 36 && bare.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
            return Ok(match is_guid && given.is_plain() && self.place() != Place::Anywhere {
                true => [bare, &format!("{{{bare}}}")].map(SigmaString::from_raw).to_vec(),
                false => vec![given],
            });
        };
        let plain =
            given.as_plain().ok_or("a value with wildcards cannot be turned into base64")?;
        let bytes: Vec<u8> = match self.first_of(&[Wide, Utf16, Utf16be]) {
            Some(Wide) => plain.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some(Utf16) => [0xfeff]
                .into_iter()
                .chain(plain.encode_utf16())
                .flat_map(u16::to_le_bytes)
                .collect(),
            Some(_) => plain.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            None => plain.into_bytes(),
        };
        if encoding == Base64 {
            return Ok(vec![SigmaString::from_raw(
                &base64::prelude::BASE64_STANDARD.encode(bytes),
            )]);
        }
        // Only the characters whose six bits all come from the value, wherever in three bytes it starts.
        let shifted = |shift: usize| {
            let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..shift], &bytes].concat());
            let known = encoded.get((shift * 8).div_ceil(6)..(shift + bytes.len()) * 8 / 6);
            SigmaString::from_raw(known.unwrap_or_default())
        };
        Ok((0..3).map(shifted).collect())
    }

    /// `None` if it is plain text, which goes to `literals`.
    fn pattern(
        &self,
        mut parts: &[StringPart],
        literals: &mut Vec<(Place, String)>,
    ) -> Result<Option<Condition<Arc<Test>>>, String> {
        const STAR: StringPart = StringPart::Special(SpecialChar::WildcardMulti);
        let (place, is_cased) = (self.place(), self.has(Cased));
        let mut is_open_start = matches!(place, Place::End | Place::Anywhere);
        let mut is_open_end = matches!(place, Place::Start | Place::Anywhere);
        while let [STAR, rest @ ..] = parts {
            (parts, is_open_start) = (rest, true);
        }
        while let [rest @ .., STAR] = parts {
            (parts, is_open_end) = (rest, true);
        }

        let (mut pattern, mut pieces) = (String::new(), vec![String::new()]);
        for part in parts {
            let text = match part {
                StringPart::Plain(text) => text,
                special => {
                    pattern += if *special == STAR { ".*" } else { "." };
                    pieces.push(String::new());
                    continue;
                }
            };
            let text = if is_cased { text.clone() } else { fold(text) };
            for (index, piece) in self.between_dashes(&text).into_iter().enumerate() {
                if index > 0 {
                    pattern.extend(["[", &String::from_iter(DASHES), "]"]);
                    pieces.push(String::new());
                }
                pattern += &regex::escape(piece);
                pieces.last_mut().into_iter().for_each(|last| last.push_str(&fold(piece)));
            }
        }
        if pieces.len() > WILDCARDS_MAX {
            return Err(format!("a value has over {WILDCARDS_MAX} wildcards"));
        }
        let place = match (is_open_start, is_open_end) {
            (false, false) => Place::Whole,
            (false, true) => Place::Start,
            (true, false) => Place::End,
            (true, true) => Place::Anywhere,
        };
        let trimmed =
            |piece: &str| if place == Place::Whole { piece.trim_ascii() } else { piece }.to_owned();
        match &pieces[..] {
            [piece] if trimmed(piece).is_empty() => {
                let exists = self.test(Check::Exists);
                return Ok(Some(match place {
                    Place::Whole => Condition::all(vec![exists, self.test(Check::Blank)]),
                    _ => exists,
                }));
            }
            [piece] if !is_cased => {
                literals.push((place, trimmed(piece)));
                return Ok(None);
            }
            _ => {}
        }
        let (start, end) = match place {
            Place::Whole => (r"\A[\t-\r ]*", r"[\t-\r ]*\z"),
            Place::Start => (r"\A", ""),
            Place::End => ("", r"\z"),
            Place::Anywhere => ("", ""),
        };
        let pattern = format!("(?s){start}{pattern}{end}");
        let exact = self.test(Check::Wildcards { pattern, is_cased, regex: OnceLock::new() });
        // Its longest piece lets the matcher pass it by.
        let longest = pieces.into_iter().max_by_key(String::len).filter(|piece| !piece.is_empty());
        let needed =
            longest.map(|piece| self.test(Check::Literals(vec![(Place::Anywhere, piece)])));
        Ok(Some(Condition::all(needed.into_iter().chain([exact]).collect())))
    }

    /// Under `windash`, a dash or a slash that starts a word stands for any of them.
    fn between_dashes<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let starts_word = |&(at, dash): &(usize, &str)| {
            self.has(WindAsh)
                && !text[..at].ends_with(is_word)
                && text[at + dash.len()..].starts_with(is_word)
        };
        let (mut pieces, mut start) = (Vec::new(), 0);
        for (at, dash) in text.match_indices(DASHES).filter(starts_word) {
            pieces.push(&text[start..at]);
            start = at + dash.len();
        }
        pieces.push(&text[start..]);
        pieces
    }
}
