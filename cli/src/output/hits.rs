//! Hits on a terminal: each document as a heading, with its matches in their context.

use std::io::{self, Write};

use console::{measure_text_width, style};
use crisol_messages::json::Rows;
use crisol_messages::{Answer, Highlight, Row};

use super::text::{cut, printable};

/// The columns that have a place of their own.
const PLACED: [&str; 9] =
    ["dataset", "page", "id", "date", "title", "match", "context", "url", "match_id"];
/// Those of `find` and of `screen` that do too.
const FIND_COLUMNS: [&str; 2] = ["section", "department"];
const SCREEN_COLUMNS: [&str; 2] = ["name", "quality"];

pub(super) fn write(
    out: &mut dyn Write,
    answer: &Answer,
    rows: Rows,
    highlight: Highlight,
    width: usize,
) -> io::Result<()> {
    let cell = |row: &Row, name: &str| {
        printable(&answer.slot(name).map(|slot| row[slot].to_string()).unwrap_or_default())
            .into_owned()
    };
    let is_find = answer.fact("together").is_some() || answer.slot("match_id").is_some();
    let is_screen = answer.fact("names").is_some();
    let is_placed = |name: &str| {
        PLACED.contains(&name)
            || (is_find && FIND_COLUMNS.contains(&name))
            || (is_screen && SCREEN_COLUMNS.contains(&name))
    };
    let mut last: Option<[String; 2]> = None;
    for row in rows {
        let row = row?;
        let id = [cell(&row, "dataset"), cell(&row, "id")].join(" ").trim_start().to_owned();
        let name = if is_screen { cell(&row, "name") } else { String::new() };
        if last.as_ref().is_none_or(|[last_id, last_name]| *last_id != id || *last_name != name) {
            out.write_all(if last.is_some() { b"\n" } else { b"" })?;
            if is_screen && last.as_ref().is_none_or(|[_, last_name]| *last_name != name) {
                writeln!(out, "{}", style(&name).bold().underlined())?;
            }
            let is_variant = is_screen && cell(&row, "quality") == "variant";
            let variant =
                if is_variant { format!("{}  ", style("variant").yellow()) } else { String::new() };
            let (date, title) = (cell(&row, "date"), cell(&row, "title"));
            let heading = format!(
                "{}  {}  {variant}{title}",
                style(&id).magenta().bold(),
                style(date).green()
            );
            writeln!(out, "{}", cut(&heading, width.max(id.len() + 1)))?;
            let (section, department) = (cell(&row, "section"), cell(&row, "department"));
            if is_find && !department.is_empty() {
                let place = if section.is_empty() {
                    department
                } else {
                    format!("{department}, section {section}")
                };
                writeln!(out, "{}", style(cut(&place, width)).dim())?;
            }
            let url = cell(&row, "url");
            if !url.is_empty() {
                writeln!(out, "{}", style(url).dim())?;
            }
            last = Some([id, name]);
        }
        let page = Some(cell(&row, "page")).filter(|page| !page.is_empty());
        let page = page.map(|page| format!("p. {page}: ")).unwrap_or_default();
        let context = highlighted(&highlight.pieces(&row), width.saturating_sub(2 + page.len()));
        writeln!(out, "  {}{context}", style(page).dim())?;
        for column in answer.columns.iter().filter(|column| !is_placed(&column.name)) {
            writeln!(
                out,
                "    {} {}",
                style(format!("{}:", column.name)).dim(),
                cell(&row, &column.name)
            )?;
        }
    }
    Ok(())
}

/// From the first match to the last, with as many whole words on each side as fit in `width`.
fn highlighted(pieces: &[(&str, bool)], width: usize) -> String {
    let (before, middle, after) = match pieces {
        [(before, _), middle @ .., (after, _)] => (*before, middle, *after),
        _ => ("", &[][..], pieces.first().map_or("", |(text, _)| text)),
    };
    let styled = |&(text, is_match): &(&str, bool)| match is_match {
        true => style(printable(text)).red().bold().to_string(),
        false => printable(text).into_owned(),
    };
    let middle = String::from_iter(middle.iter().map(styled));
    let [before, after] = [before, after].map(printable);
    let room = width.saturating_sub(measure_text_width(&middle)).max(2);
    let room_before = room - measure_text_width(&after).min(room / 2);
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let before = reversed(&whole_words(&reversed(&before), room_before));
    let after = whole_words(&after, room - measure_text_width(&before));
    format!("{before}{middle}{after}")
}

/// The start of a text, cut between words if it has any.
fn whole_words(text: &str, width: usize) -> String {
    let short = cut(text, width);
    let kept = short.strip_suffix('…').filter(|_| short != text);
    match kept
        .filter(|kept| text.as_bytes().get(kept.len()) != Some(&b' '))
        .and_then(|it| it.rsplit_once(' '))
    {
        Some((words, _)) => format!("{words}…"),
        None => short.into_owned(),
    }
}
