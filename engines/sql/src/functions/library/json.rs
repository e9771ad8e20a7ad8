//! Parts of JSON that a column holds as text.

use std::collections::HashMap;

use datafusion::common::{DataFusionError, Result};
use datafusion::logical_expr::Expr;
use serde_json::value::RawValue;

use crate::errors::refusal;
use crate::functions::binding::call::{As, Call, Function, function};
use crate::functions::kernel::{Kernel, Output};
use crate::functions::values::kinds::Kind;
use crate::functions::values::writing;

pub(super) const FUNCTIONS: &[Function] = &[
    function("json_extract json_extract_path", 2..=2, |call| at_path(call, |it| Some(compact(it)))),
    function("json_extract_string json_extract_path_text", 2..=2, |call| {
        at_path(call, |json| serde_json::from_str(json).unwrap_or_else(|_| Some(compact(json))))
    }),
    function("json_array_length", 1..=2, |call| {
        at_path(call, |json| Some(items(json).map_or(0, |items| items.len() as i64)))
    }),
    function("json_valid", 1..=1, |call| {
        call.each_row(&[As::Text], |row| Ok(serde_json::from_str::<&RawValue>(row.text(0)).is_ok()))
    }),
];

#[derive(Debug)]
enum Step {
    Key(String),
    /// From 0, or from the end if it is negative.
    Index(i64),
}

fn items(json: &str) -> Option<Vec<&RawValue>> {
    serde_json::from_str(json).ok()
}

impl Step {
    fn take<'a>(&self, json: &'a RawValue) -> Option<&'a RawValue> {
        let index = match self {
            Self::Key(key) if json.get().starts_with('{') => {
                return serde_json::from_str::<HashMap<String, _>>(json.get()).ok()?.remove(key);
            }
            Self::Key(key) => key.parse().ok()?,
            Self::Index(index) => *index,
        };
        let items = items(json.get())?;
        let place = if index < 0 { index + items.len() as i64 } else { index };
        items.get(usize::try_from(place).ok()?).copied()
    }
}

fn bad_path(path: &str) -> DataFusionError {
    refusal(
        format!("the JSON path `{path:.200}` is not supported"),
        r#"write keys and places, with no wildcard: '$.items[0]."unit price"'"#,
    )
}

/// `$.a[0]`, `/a/0`, or one key.
fn steps(path: &str) -> Option<Vec<Step>> {
    if let Some(pointer) = path.strip_prefix('/') {
        let key = |key: &str| Step::Key(key.replace("~1", "/").replace("~0", "~"));
        return Some(pointer.split('/').map(key).collect());
    }
    let Some(mut rest) = path.strip_prefix('$') else {
        return Some(vec![Step::Key(path.to_owned())]);
    };
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let part;
        if let Some(inside) = rest.strip_prefix('[') {
            (part, rest) = inside.split_once(']')?;
            steps.push(Step::Index(part.trim_start_matches('#').parse().ok()?));
        } else if let Some(quoted) = rest.strip_prefix(".\"") {
            (part, rest) = quoted.split_once('"')?;
            steps.push(Step::Key(part.to_owned()));
        } else {
            let bare = rest.strip_prefix('.')?;
            (part, rest) = bare.split_at(bare.find(['.', '[']).unwrap_or(bare.len()));
            if part.is_empty() || part.contains('*') {
                return None;
            }
            steps.push(Step::Key(part.to_owned()));
        }
    }
    Some(steps)
}

fn at_path<T: Output + 'static>(call: &Call, read: fn(&str) -> Option<T>) -> Result<Expr> {
    let steps = match call.kind(1) {
        _ if call.count() == 1 => Vec::new(),
        Kind::Integer => vec![Step::Index(call.constant_integer(1)?)],
        _ => call.constant_text(1).and_then(|path| steps(path).ok_or_else(|| bad_path(path)))?,
    };
    let kernel = Kernel::of_rows(format!("{}{steps:?}", call.name), move |row| {
        let whole: &RawValue = serde_json::from_str(row.text(0)).map_err(|cause| {
            refusal(
                format!("the text '{:.80}' is not JSON: {cause}", row.text(0)),
                "write: case when json_valid(x) then … end",
            )
        })?;
        let found = steps.iter().try_fold(whole, |json, step| step.take(json));
        Ok(found.and_then(|json| read(json.get())))
    });
    Ok(kernel.call([call.get(0, As::Text)?]))
}

/// Without the spaces between its parts.
fn compact(json: &str) -> String {
    if let Some(number) = json.parse::<f64>().ok().filter(|_| json.contains(['.', 'e', 'E'])) {
        return writing::float(number);
    }
    let mut is_quoted = false;
    let mut is_escaped = false;
    let is_kept = |&character: &char| {
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        is_quoted || !character.is_ascii_whitespace()
    };
    json.chars().filter(is_kept).collect()
}
