//! Tells a table under its titles from a file of one column, where some values hold a delimiter.
//! To take the second for the first would lose the rows above such a value.

use super::lines::Line;
use crate::cells::{CellKind, Spelling};

/// So many lines in a row that split alike are a table, and no chance.
const TABLE_LINES_MIN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Table,
    OneColumn,
    Unsure,
}

/// Each of its delimiters has a space after it, as in a sentence.
fn is_prose(line: &Line) -> bool {
    line.width() > 1 && line.cells[1..line.width()].iter().all(|cell| cell.starts_with(' '))
}

/// Whether some lines have several cells, but only a few, or only as sentences do.
pub(super) fn splits_by_chance(lines: &[Line]) -> bool {
    let split = Vec::from_iter(lines.iter().filter(|line| line.width() > 1));
    let are_few = split.len() * 2 < lines.len() && !has_table(lines);
    !split.is_empty() && (are_few || split.into_iter().all(is_prose))
}

pub(super) fn has_table(lines: &[Line]) -> bool {
    let runs = lines.chunk_by(|one, other| one.width() == other.width());
    runs.filter(|run| run[0].width() > 1 && !run.iter().any(is_prose))
        .any(|run| run.len() >= TABLE_LINES_MIN)
}

/// For lines of which the first has one cell, and a later one would pass for the header.
pub(super) fn judge(lines: &[Line], header: usize, spelling: &Spelling) -> Verdict {
    let (names, below) = (&lines[header], &lines[header + 1..]);
    let split = Vec::from_iter(below.iter().filter(|line| line.width() > 1));
    let has_values = |column: usize| {
        let kinds = split.iter().filter_map(|line| spelling.cell_kind(line.cell(column)));
        let (values, words): (Vec<_>, Vec<_>) = kinds.partition(|kind| *kind != CellKind::Text);
        values.len() > words.len()
    };
    let is_typed = (0..names.width()).any(has_values);
    let is_after_gap = names.row > lines[header - 1].row + 1;
    // A spreadsheet pads its titles with delimiters.
    let is_padded = lines[0].cells.len() > 1;
    let is_mostly_split = split.len() * 2 > below.len();
    let is_half_split = !split.is_empty() && split.len() * 2 >= below.len();
    if is_prose(names) {
        let is_regular = split.len() == below.len() && split.len() > header;
        let is_table = is_typed && is_mostly_split || is_after_gap && is_regular;
        return if is_table { Verdict::Table } else { Verdict::OneColumn };
    }
    if is_typed || (is_after_gap || is_padded) && is_half_split {
        return Verdict::Table;
    }
    if is_after_gap && below.is_empty() {
        return Verdict::Unsure;
    }
    let in_a_row = below.iter().take_while(|line| line.width() > 1).count();
    if in_a_row == split.len() && in_a_row > header {
        Verdict::Table
    } else if is_mostly_split {
        Verdict::Unsure
    } else {
        Verdict::OneColumn
    }
}

/// Whether whole lines are values such as `1,5`, `$1,200` or `March 4, 2031`, under a name.
pub(super) fn has_whole_values(sample: &str, delimiters: &[u8], spelling: &Spelling) -> bool {
    let lines = sample.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let is_value =
        |line: &&str| spelling.cell_kind(line).is_some_and(|kind| kind != CellKind::Text);
    let (values, words): (Vec<_>, Vec<_>) = lines.clone().take(200).partition(is_value);
    let has_delimiter = |line: &&str| line.bytes().any(|byte| delimiters.contains(&byte));
    lines.take(1).all(|first| !has_delimiter(&first))
        && values.len() >= words.len()
        && !words.iter().any(has_delimiter)
}
