//! Which of a file's first rows names its columns.

use crisol_messages::{Error, Result};

use super::lines::Line;
use super::one_column::{self, Verdict};
use crate::cells::{CellKind, Spelling};

fn median(mut sizes: Vec<usize>) -> usize {
    sizes.sort_unstable();
    sizes[sizes.len() / 2]
}

/// The place of the header among the lines, of which there is at least one.
pub(super) fn find(lines: &[Line], spelling: &Spelling, is_delimiter_sure: bool) -> Result<usize> {
    let found = below_titles(lines, spelling);
    match found {
        _ if lines[0].width() > 1 => found,
        Err(_) if one_column::splits_by_chance(lines) => Ok(0),
        Ok(header) if lines[header].width() > 1 => match one_column::judge(lines, header, spelling)
        {
            Verdict::OneColumn => Ok(0),
            Verdict::Unsure if !is_delimiter_sure => {
                let row = lines[header].row;
                Err(Error::bad_input(format!(
                    "nothing shows whether row {row} is a header under titles, or a value in a file of one column"
                ))
                .hint(format!("give --header-row {row}, or --delimiter none")))
            }
            _ => found,
        },
        _ => found,
    }
}

fn below_titles(lines: &[Line], spelling: &Spelling) -> Result<usize> {
    let body = &lines[lines.len() / 2..];
    let [width, filled] =
        [Line::width, Line::filled].map(|of| median(body.iter().map(of).collect()));
    let is_wide = |line: &Line| line.filled() * 2 > filled || (width <= 2 && line.width() >= width);
    let first_wide = lines.iter().position(is_wide).unwrap_or(0);

    // The columns that hold only numbers, or only dates, tell names from values.
    let cell_kind = |line: &Line, column| spelling.cell_kind(line.cell(column));
    let wide_body = Vec::from_iter(body.iter().filter(|line| is_wide(line)));
    let kind_of = |column| {
        let mut kinds = wide_body.iter().filter_map(|line| cell_kind(line, column));
        let kind = kinds.next().filter(|kind| *kind != CellKind::Text)?;
        kinds.all(|other| other == kind).then_some((column, kind))
    };
    let typed = Vec::from_iter((0..width).filter_map(kind_of));
    let is_values = |line: &Line| {
        let fits = |&(column, kind): &(usize, CellKind)| {
            cell_kind(line, column).is_none_or(|it| it == kind)
        };
        let is_value = |&(column, _): &(usize, CellKind)| {
            let names_a_year = line.has_year(column) && !body.iter().any(|it| it.has_year(column));
            cell_kind(line, column).is_some() && !names_a_year
        };
        is_wide(line) && typed.iter().all(fits) && typed.iter().any(is_value)
    };
    let is_names = |line: &Line| {
        (0..line.width()).all(|at| {
            line.has_year(at)
                || cell_kind(line, at)
                    .is_none_or(|it| matches!(it, CellKind::Text | CellKind::Amount))
        })
    };
    let values = lines.iter().position(is_values);
    // A line such as `Year,2031` above the header looks like values too.
    let values = match values {
        Some(first) if lines[first].width() < width => {
            lines.iter().position(|line| line.width() >= width && is_values(line)).or(values)
        }
        _ => values,
    };
    if values.is_some_and(|first| first <= first_wide) && lines.len() > 1 {
        let row = lines[first_wide].row;
        return Err(Error::bad_input(format!(
            "row {row} holds values like those below it, and no names"
        ))
        .hint(format!(
            "give --header-row 0 if there is no header, or --header-row {row} if that is it"
        )));
    }

    let mut header = first_wide;
    for (place, line) in
        lines.iter().enumerate().take(values.unwrap_or(lines.len() / 2 + 1)).skip(first_wide + 1)
    {
        let is_after_gap = line.row > lines[place - 1].row + 1;
        let is_wider = lines[header].cells.len().min(lines[header].width() + 1) < line.width()
            || lines[header].cells.len() < line.width();
        // A row of `NA` or `-` is one of values that are missing.
        let is_name = |&(column, _): &(usize, CellKind)| {
            cell_kind(line, column).is_some() && line.cell(column).contains(char::is_alphanumeric)
        };
        // Above the names, a row can name groups of columns, each at its first.
        let is_under_groups = !lines[header].cell(0).is_empty()
            && line.filled() > lines[header].filled()
            && typed.iter().all(is_name);
        let is_better = match values {
            Some(first) => {
                line.width() > lines[header].width()
                    || place + 1 == first && is_under_groups
                    || place + 1 == first
                        && (is_after_gap || typed.len() == width && width > 1)
                        && (line.filled() > lines[header].filled() || typed.iter().all(is_name))
            }
            None => is_wider && is_after_gap,
        };
        if is_better && is_names(line) && line.filled() >= lines[header].filled() {
            header = place;
        }
    }
    Ok(header)
}
