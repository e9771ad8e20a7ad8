//! `LIKE` and regular expressions.

use std::borrow::Cow;
use std::collections::HashMap;

use crisol_text::letters::plain_form;
use crisol_text::patterns::{normalized_regex, normalized_text};
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, Like, Operator, binary_expr, lit};
use regex::{Captures, Regex};

use crate::errors::refusal;
use crate::functions::binding::call::As::{Integer, Text};
use crate::functions::binding::call::{Call, Function, Scope, function, native};
use crate::functions::kernel::{Kernel, Output, Row, check_length, map_rows};
use crate::functions::values::kinds::Kind;

/// For a batch whose rows have patterns of their own.
const COMPILED_MAX: usize = 64;

pub(super) const FUNCTIONS: &[Function] = &[
    function("regexp_matches", 2..=3, |call| is_match(call, options(call, 2)?)),
    function("regexp_full_match", 2..=3, |call| {
        let pattern = pattern(call, options(call, 2)?, true)?;
        Ok(binary_expr(call.get(0, Text)?, Operator::RegexMatch, pattern))
    }),
    function("regexp_extract", 2..=4, |call| {
        with_regex(call, group_and_options(call)?, |regex, row| {
            let found = match group(row)? {
                0 => regex.find(row.text(0)),
                group => regex.captures(row.text(0)).and_then(|found| found.get(group)),
            };
            Ok(found.map_or("", |found| found.as_str()).to_owned())
        })
    }),
    function("regexp_extract_all", 2..=4, |call| {
        with_regex(call, group_and_options(call)?, |regex, row| {
            let group = group(row)?;
            let part = |found: Captures| found.get(group).map(|it| it.as_str().to_owned());
            Ok(Vec::from_iter(regex.captures_iter(row.text(0)).map(part)))
        })
    }),
    function("regexp_replace", 3..=4, |call| {
        let options = options(call, 3)?;
        let limit = lit(i64::from(!options.contains('g')));
        with_regex(call, (vec![call.get(2, Text)?, limit], options), replace)
    }),
    function("regexp_split_to_array string_split_regex str_split_regex", 2..=3, |call| {
        with_regex(call, (Vec::new(), options(call, 2)?), |regex, row| {
            Ok(split(regex, row.text(0)))
        })
    }),
    function("regexp_like", 2..=3, native_regex),
    function("regexp_match", 2..=3, native_regex),
    function("regexp_count", 2..=4, native_regex),
    function("regexp_instr", 2..=7, native_regex),
];

/// Whether it is a column `text`, or a part of one in any case.
fn is_text(expr: &Expr) -> bool {
    const KEEPING: [&str; 7] =
        ["lower", "upper", "strip_accents", "left", "right", "substr", "btrim"];
    match expr {
        Expr::Column(column) | Expr::OuterReferenceColumn(_, column) => column.name == "text",
        Expr::ScalarFunction(call) => KEEPING.contains(&call.name()) && is_text(&call.args[0]),
        _ => false,
    }
}

/// The second argument, as it must be spelt to be found in the first. Documents' `text` is stored
/// normalized, so what is sought there is normalized too, as a search does it.
fn normalized(call: &Call, name: &str, normalize: fn(&str) -> String) -> Result<Expr> {
    let sought = call.get(1, Text)?;
    if !(call.scope.binder.reads_documents && is_text(&call.arguments[0].expr)) {
        return Ok(sought);
    }
    edited(sought, name.to_owned(), move |typed| {
        let letters = typed.trim_matches('%');
        if !letters.is_empty() && letters.chars().all(|letter| plain_form(letter) == Some("")) {
            return Err(refusal(
                "the pattern asks for an invisible character, and the text keeps none",
                "look in the column `xml`, which is as it was published",
            ));
        }
        Ok(normalize(typed))
    })
}

pub(super) fn sought(call: &Call) -> Result<Expr> {
    normalized(call, "normalized_text", normalized_text)
}

fn sought_regex(call: &Call) -> Result<Expr> {
    normalized(call, "normalized_regex", normalized_regex)
}

/// A literal stays one, as the search index needs.
fn edited(
    text: Expr,
    name: String,
    edit: impl Fn(&str) -> Result<String> + Send + Sync + 'static,
) -> Result<Expr> {
    match text.as_literal().and_then(|value| value.try_as_str()?) {
        Some(text) => edit(text).map(lit),
        None => Ok(Kernel::of_rows(name, move |row| edit(row.text(0))).call([text])),
    }
}

/// Only `ESCAPE` gives a pattern an escape character. Arrow's is always the backslash.
pub(crate) fn like(like: Like, scope: Scope) -> Result<Expr> {
    let escape = like.escape_char;
    let call = scope.call("like", [*like.expr, *like.pattern])?;
    let pattern = edited(sought(&call)?, format!("like_pattern_{escape:?}"), move |pattern| {
        let mut characters = pattern.chars();
        let mut edited = String::new();
        while let Some(mut character) = characters.next() {
            let is_escape = Some(character) == escape;
            if is_escape {
                character = characters.next().ok_or_else(|| {
                    refusal("a LIKE pattern ends with its escape character", "write it twice")
                })?;
            }
            if character == '\\' || is_escape && "%_".contains(character) {
                edited.push('\\');
            }
            edited.push(character);
        }
        Ok(edited)
    })?;
    let subject = Box::new(call.get(0, Text)?);
    Ok(Expr::Like(Like::new(like.negated, subject, Box::new(pattern), None, like.case_insensitive)))
}

pub(crate) fn is_match(call: &Call, options: &str) -> Result<Expr> {
    Ok(binary_expr(call.get(0, Text)?, Operator::RegexMatch, pattern(call, options, false)?))
}

/// DuckDB has none of these.
fn native_regex(call: &Call) -> Result<Expr> {
    let mut arguments = call.exprs();
    arguments[1] = sought_regex(call)?;
    native(call.name, arguments)
}

fn options<'a>(call: &'a Call, place: usize) -> Result<&'a str> {
    let options = if place < call.count() { call.constant_text(place)? } else { "" };
    match options.chars().find(|option| !"cilmnpsg".contains(*option)) {
        Some(option) => Err(refusal(
            format!("`{option}` is no option of `{}`", call.name),
            "they are i (any case), s (. takes a line break), l (literal) and g (replace all)",
        )),
        None => Ok(options),
    }
}

fn group_and_options<'a>(call: &'a Call) -> Result<(Vec<Expr>, &'a str)> {
    match call.kind(2) {
        Kind::Text => Ok((vec![lit(0i64)], options(call, 2)?)),
        _ if call.count() == 2 => Ok((vec![lit(0i64)], "")),
        _ => Ok((vec![call.get(2, Integer)?], options(call, 3)?)),
    }
}

fn group(row: Row) -> Result<usize> {
    usize::try_from(row.integer(2))
        .map_err(|_| refusal("a group's number is negative", "0 is the whole match"))
}

/// With its options written into it.
fn pattern(call: &Call, options: &str, is_whole: bool) -> Result<Expr> {
    let knows_accents = call.scope.binder.reads_documents;
    let is_literal = options.contains('l');
    let flags = String::from_iter("is".chars().filter(|flag| options.contains(*flag)));
    let typed = if is_literal { sought(call)? } else { sought_regex(call)? };
    edited(typed, format!("pattern_{options}_{is_whole}"), move |pattern| {
        let pattern = match is_literal {
            true => regex::escape(pattern).into(),
            false if knows_accents || pattern.starts_with("(?u)") => pattern.into(),
            false => as_in_duckdb(pattern),
        };
        compile(&pattern)?;
        let flags = if flags.is_empty() { String::new() } else { format!("(?{flags})") };
        Ok(if is_whole {
            format!(r"{flags}\A(?:{pattern})\z")
        } else {
            format!("{flags}{pattern}")
        })
    })
}

/// In DuckDB, `\w`, `\d`, `\s` and `\b` know only ASCII, and a class has no operators such as `&&`.
fn as_in_duckdb(pattern: &str) -> Cow<'_, str> {
    let mut characters = pattern.chars();
    let mut edited = String::new();
    // Where the items of the open class start.
    let mut class = None;
    while let Some(character) = characters.next() {
        if character != '\\' {
            match (class, character) {
                (None, '[') => {
                    class =
                        Some(edited.len() + 1 + usize::from(characters.as_str().starts_with('^')))
                }
                (Some(_), '[') if characters.as_str().starts_with(':') => {
                    edited.push('[');
                    edited.extend(characters.by_ref().take_while(|&it| it != ']'));
                    edited.push(']');
                    continue;
                }
                (Some(start), ']') if edited.len() > start => class = None,
                (Some(_), '[' | '&' | '~') => edited.push('\\'),
                (Some(_), '-') if edited.ends_with('-') && !edited.ends_with("\\-") => {
                    edited.push('\\')
                }
                _ => {}
            }
            edited.push(character);
            continue;
        }
        match characters.next() {
            Some('w') => edited += "[0-9A-Za-z_]",
            Some('W') => edited += "[^0-9A-Za-z_]",
            Some('d') => edited += "[0-9]",
            Some('D') => edited += "[^0-9]",
            Some('s') => edited += r"[\t\n\f\r ]",
            Some('S') => edited += r"[^\t\n\f\r ]",
            Some('b') => edited += r"(?-u:\b)",
            Some('B') => edited += r"(?-u:\B)",
            Some(bracket @ ('<' | '>')) => edited.push(bracket),
            other => edited.extend(['\\'].into_iter().chain(other)),
        }
    }
    edited.into()
}

fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|cause| {
        let cause = cause.to_string();
        let cause = cause.rsplit("error: ").next().unwrap_or_default();
        refusal(
            format!("the pattern `{pattern:.200}` cannot be read: {cause}"),
            r"put \ before a sign that stands for itself",
        )
    })
}

/// The closure's row has the text, the pattern, and the other arguments.
fn with_regex<T: Output + 'static>(
    call: &Call,
    (others, options): (Vec<Expr>, &str),
    run: fn(&Regex, Row) -> Result<T>,
) -> Result<Expr> {
    let kernel = Kernel::of_columns(call.name, T::data_type(), move |columns, rows| {
        let mut compiled: HashMap<String, Regex> = HashMap::new();
        map_rows(columns, rows, |row| {
            if let Some(regex) = compiled.get(row.text(1)) {
                return run(regex, row);
            }
            if compiled.len() == COMPILED_MAX {
                compiled.clear();
            }
            let regex = compile(row.text(1))?;
            run(compiled.entry(row.text(1).to_owned()).or_insert(regex), row)
        })
    });
    Ok(kernel.call([vec![call.get(0, Text)?, pattern(call, options, false)?], others].concat()))
}

/// In the replacement, `\1` is a group and `\\` a backslash.
fn replace(regex: &Regex, row: Row) -> Result<String> {
    let text = row.text(0);
    let limit = if row.integer(3) == 0 { usize::MAX } else { 1 };
    let mut replaced = String::new();
    let mut done = 0;
    for found in regex.captures_iter(text).take(limit) {
        let whole = found.get_match();
        replaced += &text[done..whole.start()];
        done = whole.end();
        let mut characters = row.text(2).chars();
        while let Some(character) = characters.next() {
            if character != '\\' {
                replaced.push(character);
                continue;
            }
            let next = characters.next();
            match next.and_then(|digit| digit.to_digit(10)).map(|group| group as usize) {
                Some(group) if group < found.len() => {
                    replaced += found.get(group).map_or("", |it| it.as_str());
                }
                None if next == Some('\\') => replaced.push('\\'),
                _ => {
                    return Err(refusal(
                        format!(
                            "the replacement `{:.80}` names no group of the pattern",
                            row.text(2)
                        ),
                        r"\1 is the first group, and \\ is a backslash",
                    ));
                }
            }
            check_length(replaced.len())?;
        }
        check_length(replaced.len())?;
    }
    Ok(replaced + &text[done..])
}

/// A match of nothing splits after one character.
fn split(regex: &Regex, mut rest: &str) -> Vec<Option<String>> {
    let mut parts = Vec::new();
    while let Some(found) = regex.find(rest).filter(|_| !rest.is_empty()) {
        let first = rest.ceil_char_boundary(1);
        let (end, next) =
            if found.end() == 0 { (first, first) } else { (found.start(), found.end()) };
        if found.is_empty() && next == rest.len() {
            break;
        }
        parts.push(Some(rest[..end].to_owned()));
        rest = &rest[next..];
    }
    parts.push(Some(rest.to_owned()));
    parts
}
