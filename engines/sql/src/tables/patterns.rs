//! Conditions on `text` as the patterns of a search that finds exactly the same documents.

use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator};

fn is_text(expr: &Expr) -> bool {
    matches!(expr, Expr::Column(column) if column.name == "text")
}

fn literal(expr: &Expr) -> Option<&str> {
    expr.as_literal()?.try_as_str()?
}

/// In a search, `^` and `$` are at the ends of lines, and in SQL at those of the text.
fn regex(pattern: &str, flags: &str) -> Option<String> {
    // One that is not whole could close the group around it, and a comment could swallow its end.
    let is_whole = regex::Regex::new(pattern).is_ok() && !pattern.contains('#');
    let unset = if flags.contains('m') { "" } else { "-m" };
    (is_whole && flags.chars().all(|flag| "ims".contains(flag)))
        .then(|| format!("(?{flags}{unset}:{pattern})"))
}

fn like(pattern: &str) -> Option<String> {
    let (mut characters, mut parts) = (pattern.chars(), vec![r"\A".to_owned()]);
    while let Some(character) = characters.next() {
        parts.push(match character {
            '%' => ".*".to_owned(),
            '_' => ".".to_owned(),
            '\\' => regex::escape(&characters.next()?.to_string()),
            other => regex::escape(&other.to_string()),
        });
    }
    parts.push(r"\z".to_owned());
    parts.dedup_by(|a, b| a == ".*" && b == ".*");
    let is_open = |place: usize| parts[place] == ".*";
    let start = if is_open(1) { 2 } else { 0 };
    let end = parts.len() - if is_open(parts.len() - 2) { 2 } else { 0 };
    Some(parts[start.min(end)..end].concat())
}

pub(super) fn of(filter: &Expr) -> Option<String> {
    match filter {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Operator::Or => Some(format!("{}|{}", of(left)?, of(right)?)),
            Operator::RegexMatch if is_text(left) => regex(literal(right)?, ""),
            Operator::RegexIMatch if is_text(left) => regex(literal(right)?, "i"),
            _ => None,
        },
        Expr::Like(Like {
            negated: false,
            expr,
            pattern,
            escape_char: None | Some('\\'),
            case_insensitive,
        }) if is_text(expr) => Some(format!(
            "(?s{}:{})",
            if *case_insensitive { "i" } else { "" },
            like(literal(pattern)?)?
        )),
        Expr::ScalarFunction(call) => match (call.name(), &call.args[..]) {
            ("contains", [text, part]) if is_text(text) => {
                regex(&regex::escape(literal(part)?), "")
            }
            ("regexp_like", [text, pattern]) if is_text(text) => regex(literal(pattern)?, ""),
            ("regexp_like", [text, pattern, flags]) if is_text(text) => {
                regex(literal(pattern)?, literal(flags)?)
            }
            _ => None,
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::array::StringArray;
    use datafusion::arrow::compute::kernels::comparison::{ilike, like};
    use datafusion::logical_expr::{col, lit};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), cases: 2000, ..Default::default() })]

        #[test]
        fn a_like_finds_what_arrow_finds(pattern in r"([aÑ.\n%_]|\\[%_\\]){0,4}", text in r"[aAñÑ.\n%_\\]{0,4}", any_case: bool) {
            let filter = if any_case { col("text").ilike(lit(&pattern)) } else { col("text").like(lit(&pattern)) };
            let search = regex::Regex::new(&format!("(?m){}", super::of(&filter).unwrap())).unwrap();
            let kernel = if any_case { ilike } else { like };
            let expected = kernel(&StringArray::from(vec![text.as_str()]), &StringArray::new_scalar(&pattern)).unwrap();
            prop_assert_eq!(search.is_match(&text), expected.value(0));
        }
    }
}
