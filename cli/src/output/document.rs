//! A document for a person to read, from the answer of `show --blocks`.

use std::io::{self, Write};

use comfy_table::{ColumnConstraint, ContentArrangement, Width, presets};
use console::{measure_text_width, style};
use crisol_messages::json::Rows;
use crisol_messages::{Answer, Row, Section, Value};

use super::text::{printable, printable_except};

/// Longer lines are hard to read.
const TEXT_WIDTH_MAX: usize = 100;
const WORD_WIDTH_MAX: usize = 24;
const PADDING: u16 = 2;
const CELL_WIDTH_MAX: u16 = 200;
const INDENT_MAX: usize = 6;
const FACTS: [(&str, &str); 10] = [
    ("id", "Id"),
    ("date", "Published"),
    ("section", "Section"),
    ("department", "Department"),
    ("rank", "Rank"),
    ("in_force_on", "In force"),
    ("repealed_on", "Repealed"),
    ("annulled_on", "Annulled"),
    ("url", "Page"),
    ("pdf", "PDF"),
];

struct Writer<'a> {
    out: &'a mut dyn Write,
    /// The terminal's. With none, a paragraph is one line.
    width: Option<usize>,
}

pub(super) fn write(
    out: &mut dyn Write,
    answer: &Answer,
    rows: Rows,
    width: Option<usize>,
) -> io::Result<()> {
    let mut writer = Writer { out, width };
    if let Some(document) = answer.section("document") {
        document.rows.iter().try_for_each(|row| writer.write_heading(document, row))?;
    }
    writer.write_body(rows)?;
    if let Some(related) = answer.section("related") {
        writer.write_related(related, "earlier", "Earlier acts that this one changes or cites")?;
        writer.write_related(related, "later", "Later acts that change or cite this one")?;
    }
    answer.fact("credit").map_or(Ok(()), |credit| {
        writeln!(writer.out, "\n{}", style(printable(&credit.to_string())).dim())
    })
}

impl Writer<'_> {
    fn wrapped(&self, text: &str, indent: usize, hanging: usize) -> String {
        let text = printable(text);
        let margins = [indent, indent + hanging].map(|width| " ".repeat(width));
        let Some(width) = self.width else { return format!("{}{text}", margins[0]) };
        let options = textwrap::Options::new(width.min(TEXT_WIDTH_MAX))
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false)
            .initial_indent(&margins[0])
            .subsequent_indent(&margins[1]);
        textwrap::fill(&text, options)
    }

    fn write_heading(&mut self, document: &Section, row: &Row) -> io::Result<()> {
        let cell = |name| document.cell(row, name).to_string();
        writeln!(self.out, "{}\n", style(self.wrapped(&cell("title"), 0, 0)).bold())?;
        for (name, label) in FACTS {
            let value =
                if name == "section" { cell(name) + &cell("subsection") } else { cell(name) };
            if !value.is_empty() {
                writeln!(self.out, "{}{}", style(format!("{label:<12}")).dim(), printable(&value))?;
            }
        }
        if *document.cell(row, "withheld") == Value::Boolean(true) {
            writeln!(self.out, "\nThe publisher withholds this document from search engines.")?;
        }
        Ok(())
    }

    fn write_body(&mut self, rows: Rows) -> io::Result<()> {
        let mut rows = rows.peekable();
        if rows.peek().is_none() {
            return writeln!(self.out, "\nThis document has no text beyond its title.");
        }
        let mut follows_entry = false;
        while let Some(row) = rows.next() {
            let row = row?;
            let [kind, level, text, cells, ..] = &row[..] else { continue };
            let (kind, text) = (kind.to_string(), text.to_string());
            let depth = (level.as_integer().unwrap_or(0) as usize).min(INDENT_MAX);
            if !(std::mem::replace(&mut follows_entry, kind == "entry") && kind == "entry") {
                writeln!(self.out)?;
            }
            let block = match kind.as_str() {
                "heading" if depth <= 2 => {
                    style(self.wrapped(&text, 0, 0)).bold().underlined().to_string()
                }
                "heading" => style(self.wrapped(&text, 0, 0)).bold().to_string(),
                "paragraph" => self.wrapped(&text, 4 * depth, 0),
                "entry" => {
                    self.wrapped(cells.clone().into_items().join(" ").trim_end(), 4 * depth, 4)
                }
                "image" => style(format!("[image] {}", printable(&text))).dim().to_string(),
                _ => {
                    let is_of_table = |next: &io::Result<Row>| {
                        next.as_ref().is_ok_and(|next| {
                            next[1] == *level && next[0].to_string().starts_with("table")
                        })
                    };
                    let others =
                        Vec::from_iter(std::iter::from_fn(|| rows.next_if(is_of_table)).flatten());
                    self.table([&row].into_iter().chain(&others))
                }
            };
            writeln!(self.out, "{block}")?;
        }
        Ok(())
    }

    fn table<'a>(&self, rows: impl Iterator<Item = &'a Row>) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::UTF8_FULL);
        let mut rows = rows.peekable();
        while let Some(row) = rows.next() {
            let Value::List(cells) = &row[3] else { continue };
            let cells = cells
                .iter()
                .map(|cell| printable_except(cell.as_deref().unwrap_or_default(), Some('\n')));
            // The library draws only one header, so a taller one is rows like any other.
            let is_header = |row: &Row| row[0].as_text() == Some("table_header");
            if table.is_empty()
                && is_header(row)
                && rows.peek().is_some_and(|next| !is_header(next))
            {
                table.set_header(cells);
            } else {
                table.add_row(cells);
            }
        }
        // No word is broken. A table that is then too wide scrolls sideways in the pager.
        let least = Vec::from_iter((0..table.column_count()).map(|column| {
            let cells =
                table.column_cells_with_header_iter(column).flatten().map(|cell| cell.content());
            let longest = |text: String| text.split_whitespace().map(measure_text_width).max();
            cells.filter_map(longest).max().unwrap_or(0).clamp(1, WORD_WIDTH_MAX) as u16 + PADDING
        }));
        for (column, &least) in table.column_iter_mut().zip(&least) {
            let [lower, upper] = [least, CELL_WIDTH_MAX].map(Width::Fixed);
            column.set_constraint(ColumnConstraint::Boundaries { lower, upper });
        }
        let needed = least.iter().fold(1, |sum: u16, width| sum.saturating_add(width + 1));
        let room = self.width.and_then(|width| u16::try_from(width).ok()).unwrap_or(u16::MAX);
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(room.max(needed));
        table.to_string()
    }

    fn write_related(
        &mut self,
        related: &Section,
        direction: &str,
        heading: &str,
    ) -> io::Result<()> {
        let rows = related
            .rows
            .iter()
            .filter(|row| related.cell(row, "direction").as_text() == Some(direction));
        for (place, row) in rows.enumerate() {
            if place == 0 {
                writeln!(self.out, "\n{}\n", style(heading).bold().underlined())?;
            }
            let [kind, target, name, relation, note] =
                ["kind", "target", "target_name", "relation", "note"]
                    .map(|it| related.cell(row, it).to_string());
            let extent =
                if *related.cell(row, "in_part") == Value::Boolean(true) { " in part" } else { "" };
            let act = printable(format!("{target} {name}").trim()).into_owned();
            writeln!(
                self.out,
                "{}{extent}  {}",
                style(printable(&kind)).bold(),
                style(act).magenta()
            )?;
            writeln!(self.out, "{}", self.wrapped(format!("{relation} {note}").trim(), 4, 0))?;
        }
        Ok(())
    }
}
