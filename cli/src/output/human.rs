//! The `table` format: an answer for a person to read.

use std::io::{self, Write};

use console::style;
use crisol_messages::json::Rows;
use crisol_messages::{Answer, RowKind};

use super::table::{Table, write_pairs};
use super::text::{grouped, printable};
use super::{alerts, document, hits, summary};

pub(super) struct Page<'a> {
    pub(super) answer: &'a Answer,
    pub(super) row_kind: RowKind,
    pub(super) shown: u64,
    /// The terminal's width, if stdout is one.
    pub(super) width: Option<usize>,
}

impl Page<'_> {
    pub(super) fn write(&self, out: &mut dyn Write, rows: Rows) -> io::Result<()> {
        let Self { answer, width, .. } = *self;
        if let Some(changes) = answer.changes {
            let counts =
                [changes.added, changes.replaced, changes.unchanged, answer.refused.len() as u64];
            let [added, replaced, unchanged, refused] = counts.map(grouped);
            writeln!(
                out,
                "{added} added, {replaced} replaced, {unchanged} unchanged, {refused} refused"
            )?;
            return self.write_sections(out);
        }
        if self.row_kind == RowKind::Blocks {
            document::write(out, answer, rows, width)?;
            return self.write_summary(out);
        }
        // The others' facts are for programs, or are in their summary.
        if !answer.facts.is_empty()
            && matches!(self.row_kind, RowKind::Other | RowKind::Rows | RowKind::NewAlerts)
        {
            let facts = answer
                .facts
                .iter()
                .map(|(name, value)| (name.as_str(), printable(&value.to_string()).into_owned()));
            write_pairs(out, &Vec::from_iter(facts))?;
            writeln!(out, "\n{}", style("Columns").underlined())?;
        }
        match answer.highlight.zip(width) {
            Some((highlight, width)) => hits::write(out, answer, rows, highlight, width)?,
            None if let Some(width) = self.alerts_width().filter(|_| !answer.counted) => {
                alerts::write_alerts(out, answer, rows, width)?;
            }
            None => Table {
                columns: &answer.columns,
                slots: &answer.slots,
                width,
                counted: answer.counted,
            }
            .write(out, rows)?,
        }
        self.write_sections(out)?;
        if self.alerts_width().is_some() {
            alerts::write_overview(out, answer)?;
        }
        self.write_summary(out)
    }

    fn alerts_width(&self) -> Option<usize> {
        self.width.filter(|_| matches!(self.row_kind, RowKind::Alerts | RowKind::NewAlerts))
    }

    fn write_sections(&self, out: &mut dyn Write) -> io::Result<()> {
        for section in self
            .answer
            .sections
            .iter()
            .filter(|section| !section.rows.is_empty() && !section.is_for_programs())
        {
            if self.row_kind == RowKind::NewAlerts && section.name == "files" {
                out.write_all(if self.shown > 0 { b"\n" } else { b"" })?;
                alerts::write_files(out, section)?;
                continue;
            }
            let name = section.name.replace('_', " ");
            let (initial, rest) = name.split_at(1);
            writeln!(out, "\n{}", style(initial.to_uppercase() + rest).underlined())?;
            if self.alerts_width().is_some() {
                alerts::write_rules(out, section)?;
                continue;
            }
            let slots = &Vec::from_iter(0..section.columns.len());
            let counted = section.name.starts_with("by_");
            Table { columns: &section.columns, slots, width: self.width, counted }
                .write(out, &mut section.rows.iter().cloned().map(Ok))?;
        }
        Ok(())
    }

    fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        let lines = summary::lines(self.answer, self.row_kind, self.shown);
        if self.shown > 0 && !lines.is_empty() {
            writeln!(out)?;
        }
        lines.iter().try_for_each(|line| writeln!(out, "{}", style(printable(line)).bold()))
    }
}
