//! Rows in aligned columns.

use std::io::{self, Write};

use console::{Alignment, measure_text_width, pad_str, style};
use crisol_messages::{Column, Row};

use super::Rows;
use super::text::{cut, printable};

/// Widths are taken from this many rows. A wider cell further on only breaks the alignment.
const MEASURED_ROWS: usize = 1000;
/// A column cut narrower than this says nothing, so each row is then shown as a block of lines.
const CUT_WIDTH_MIN: usize = 32;
/// One very long cell must not pad every other row to its length.
const PADDED_WIDTH_MAX: usize = 200;
const GAP: &str = "  ";

pub(super) struct Table<'a> {
    pub(super) columns: &'a [Column],
    pub(super) slots: &'a [usize],
    /// The terminal's width. Nothing is cut when there is none.
    pub(super) width: Option<usize>,
    /// The last column is a count, and a terminal gets it as a bar too.
    pub(super) counted: bool,
}

impl Table<'_> {
    pub(super) fn write(&self, out: &mut dyn Write, rows: Rows) -> io::Result<()> {
        let first: Vec<Row> = rows.take(MEASURED_ROWS).collect::<io::Result<_>>()?;
        if first.is_empty() {
            return Ok(());
        }
        let names = Vec::from_iter(self.columns.iter().map(|it| printable(&it.name).into_owned()));
        let mut widths = Vec::from_iter(names.iter().map(|name| measure_text_width(name)));
        for cells in first.iter().map(|row| self.cells(row)) {
            widths
                .iter_mut()
                .zip(cells)
                .for_each(|(width, cell)| *width = measure_text_width(&cell).max(*width));
        }
        let count = |row: &Row| row.last().and_then(|count| count.as_integer()).unwrap_or(0);
        let largest = first.iter().map(count).max().unwrap_or(0).max(1);
        let rows = first.into_iter().map(Ok).chain(rows);

        let bar_width = self.width.filter(|_| self.counted).map_or(0, |width| (width / 3).min(40));
        let Some(widths) = self.fit(widths, bar_width) else { return self.write_blocks(out, rows) };
        writeln!(out, "{}", style(self.line(&names, &widths)).bold())?;
        for row in rows {
            let row = row?;
            out.write_all(self.line(&self.cells(&row), &widths).as_bytes())?;
            if bar_width > 0 && count(&row) > 0 {
                write!(
                    out,
                    "{GAP}{}",
                    style(bar((count(&row) as f64 / largest as f64).min(1.0), bar_width)).cyan()
                )?;
            }
            writeln!(out)?;
        }
        Ok(())
    }

    fn cells(&self, row: &Row) -> Vec<String> {
        let cell = |&slot: &usize| match printable(&row[slot].to_string()).into_owned() {
            text if text.is_empty() && self.counted => "(none)".to_owned(),
            text => text,
        };
        self.slots.iter().map(cell).collect()
    }

    /// Narrows the widest columns until the row fits.
    fn fit(&self, widths: Vec<usize>, bar_width: usize) -> Option<Vec<usize>> {
        let capped = |cap: usize| widths.iter().map(|&width| width.min(cap)).collect::<Vec<_>>();
        let Some(terminal) = self.width else { return Some(capped(PADDED_WIDTH_MAX)) };
        let gaps = GAP.len() * (widths.len() - usize::from(bar_width == 0));
        let fits =
            |widths: &Vec<usize>| widths.iter().sum::<usize>() + gaps + bar_width <= terminal;
        (CUT_WIDTH_MIN..=terminal).rev().map(capped).find(fits)
    }

    fn line(&self, cells: &[String], widths: &[usize]) -> String {
        let padded = cells.iter().zip(widths).zip(self.columns).map(|((cell, &width), column)| {
            let side = if column.kind.is_number() { Alignment::Right } else { Alignment::Left };
            let cell = if self.width.is_some() { cut(cell, width) } else { cell.into() };
            pad_str(&cell, width, side, None).into_owned()
        });
        padded.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
    }

    fn write_blocks(
        &self,
        out: &mut dyn Write,
        rows: impl Iterator<Item = io::Result<Row>>,
    ) -> io::Result<()> {
        for (index, row) in rows.enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            let names = self.columns.iter().map(|column| column.name.as_str());
            write_pairs(out, &Vec::from_iter(names.zip(self.cells(&row?))))?;
        }
        Ok(())
    }
}

/// A line for each name and its value, which must be printable already.
pub(super) fn write_pairs(out: &mut dyn Write, pairs: &[(&str, String)]) -> io::Result<()> {
    let width =
        pairs.iter().map(|(name, _)| measure_text_width(&printable(name))).max().unwrap_or(0);
    pairs.iter().try_for_each(|(name, value)| {
        let name = printable(name);
        writeln!(out, "{}{GAP}{value}", style(pad_str(&name, width, Alignment::Left, None)).bold())
    })
}

fn bar(share: f64, width: usize) -> String {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = ((share * (width * 8) as f64).round() as usize).max(1);
    "█".repeat(eighths / 8) + PARTS[eighths % 8]
}
