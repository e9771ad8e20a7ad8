//! An answer's rows as a table.

use askama::Template;
use crisol_messages::{Answer, Column, ColumnType, Highlight, Row, Value};

use crate::language::Texts;

/// A download has the whole value.
const CELL_CHARS_MAX: usize = 600;
/// Text that is longer gets a wide column.
const SHORT_CHARS_MAX: usize = 28;
/// Their values are Crisol's own words.
pub(crate) const TRANSLATED: [&str; 6] =
    ["action", "quality", "doubt", "direction", "kind", "level"];
/// Whole numbers that count something, and so get separators.
const QUANTITIES: [&str; 4] = ["count", "doubtful", "elapsed_ms", "efficiency"];

/// A text in pieces, each with whether it is a match.
#[derive(Template, Default)]
#[template(
    source = "{% for (text, is_match) in self.0 %}{% if is_match %}<mark>{{ text }}</mark>{% else %}{{ text }}{% endif %}{% endfor %}",
    ext = "html"
)]
pub(crate) struct Marked(pub(crate) Vec<(String, bool)>);

impl Marked {
    pub(crate) fn context(highlight: Highlight, row: &Row) -> Self {
        Self(
            highlight
                .pieces(row)
                .into_iter()
                .map(|(text, is_match)| (text.to_owned(), is_match))
                .collect(),
        )
    }
}

pub(crate) struct Cell {
    pub(crate) text: Marked,
    pub(crate) link: Option<String>,
    pub(crate) class: &'static str,
}

#[derive(Template)]
#[template(path = "parts/table.html")]
pub(crate) struct Table {
    label: String,
    /// Each with its class.
    headers: Vec<(String, &'static str)>,
    pub(crate) rows: Vec<Vec<Cell>>,
}

fn class_of(column: &Column) -> &'static str {
    if column.kind.is_number() { "number" } else { "short" }
}

impl Table {
    /// With the names and values that a user chose, as they are. Only web addresses are links.
    pub(crate) fn plain(t: &'static Texts, label: &str, answer: &Answer, rows: &[Row]) -> Self {
        let link = |_: &str, value: &Value, _: &Row| {
            value
                .as_text()
                .filter(|it| it.starts_with("https://") && !it.contains(' '))
                .map(str::to_owned)
        };
        Self::build(t, label, (answer, rows), false, &[], link)
    }

    /// With Crisol's own columns, in the reader's language. `link` gets a column's name, its value and the row.
    pub(crate) fn translated(
        t: &'static Texts,
        label: &str,
        rows: (&Answer, &[Row]),
        hidden: &[&str],
        link: impl Fn(&str, &Value, &Row) -> Option<String>,
    ) -> Self {
        Self::build(t, label, rows, true, hidden, link)
    }

    fn build(
        t: &'static Texts,
        label: &str,
        (answer, rows): (&Answer, &[Row]),
        is_own: bool,
        hidden: &[&str],
        link: impl Fn(&str, &Value, &Row) -> Option<String>,
    ) -> Self {
        let columns = answer.columns.iter().zip(answer.slots.iter().copied());
        let columns =
            Vec::from_iter(columns.filter(|(column, _)| !hidden.contains(&column.name.as_str())));
        let cell = |row: &Row, &(column, slot): &(&Column, usize)| {
            let (name, value) = (column.name.as_str(), &row[slot]);
            if let Some(highlight) = answer.highlight.filter(|it| it.context == slot) {
                return Cell { text: Marked::context(highlight, row), link: None, class: "long" };
            }
            let mut text = t.value(value, QUANTITIES.contains(&name) || name.starts_with("count"));
            if is_own && TRANSLATED.contains(&name) {
                text = t.term(&text);
            }
            if let Some((end, _)) = text.char_indices().nth(CELL_CHARS_MAX) {
                text.replace_range(end.., "…");
            }
            let is_long =
                matches!(column.kind, ColumnType::Text | ColumnType::List | ColumnType::Object)
                    && text.chars().count() > SHORT_CHARS_MAX;
            let link = (!text.is_empty()).then(|| link(name, value, row)).flatten();
            Cell {
                text: Marked(vec![(text, false)]),
                link,
                class: if is_long { "long" } else { class_of(column) },
            }
        };
        let header = |(column, _): &(&Column, usize)| {
            (if is_own { t.term(&column.name) } else { column.name.clone() }, class_of(column))
        };
        Self {
            label: label.to_owned(),
            headers: columns.iter().map(header).collect(),
            rows: rows
                .iter()
                .map(|row| columns.iter().map(|column| cell(row, column)).collect())
                .collect(),
        }
    }
}
