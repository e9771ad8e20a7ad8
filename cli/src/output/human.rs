//! The `table` format: an answer for a person to read.

use std::io::{self, Write};

use console::{measure_text_width, style};
use crisol_messages::json::Rows;
use crisol_messages::schedule::{Estimator, Forecast};
use crisol_messages::{Answer, DatasetKind, Highlight, Row, RowKind, Value};

use super::alerts;
use super::table::{Table, write_pairs};
use super::text::{counted, cut, cut_notice, grouped, printable};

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
        if !answer.facts.is_empty() && !matches!(self.row_kind, RowKind::Clusters | RowKind::Alerts)
        {
            let facts = answer
                .facts
                .iter()
                .map(|(name, value)| (name.as_str(), printable(&value.to_string()).into_owned()));
            write_pairs(out, &Vec::from_iter(facts))?;
            writeln!(out, "\n{}", style("Columns").underlined())?;
        }
        match answer.highlight.zip(width) {
            Some((highlight, width)) => self.write_hits(out, rows, highlight, width)?,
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
        self.write_summary(out)
    }

    fn alerts_width(&self) -> Option<usize> {
        self.width.filter(|_| matches!(self.row_kind, RowKind::Alerts | RowKind::NewAlerts))
    }

    fn write_sections(&self, out: &mut dyn Write) -> io::Result<()> {
        for section in self.answer.sections.iter().filter(|section| !section.rows.is_empty()) {
            if self.row_kind == RowKind::NewAlerts && section.name == "files" {
                out.write_all(if self.shown > 0 { b"\n" } else { b"" })?;
                alerts::write_files(out, section)?;
                continue;
            }
            let (initial, rest) = section.name.split_at(1);
            writeln!(out, "\n{}", style(initial.to_uppercase() + rest).underlined())?;
            if self.alerts_width().is_some() {
                alerts::write_rules(out, section)?;
                continue;
            }
            let slots = &Vec::from_iter(0..section.columns.len());
            Table { columns: &section.columns, slots, width: self.width, counted: false }
                .write(out, &mut section.rows.iter().cloned().map(Ok))?;
        }
        Ok(())
    }

    /// Each hit as a heading, its context, and its other columns.
    fn write_hits(
        &self,
        out: &mut dyn Write,
        rows: Rows,
        highlight: Highlight,
        width: usize,
    ) -> io::Result<()> {
        let named = || {
            self.answer.columns.iter().map(|column| column.name.as_str()).zip(&self.answer.slots)
        };
        let cell = |row: &Row, wanted: &str| {
            let value =
                named().find(|(name, _)| *name == wanted).map(|(_, &slot)| row[slot].to_string());
            printable(&value.unwrap_or_default()).into_owned()
        };
        let mut last_id = None;
        for row in rows {
            let row = row?;
            let id = cell(&row, "id");
            if last_id.as_ref() != Some(&id) {
                let gap = if last_id.is_some() { "\n" } else { "" };
                let (date, title) = (cell(&row, "date"), cell(&row, "title"));
                let heading =
                    format!("{}  {}  {title}", style(&id).magenta().bold(), style(date).green());
                writeln!(out, "{gap}{}", cut(&heading, width.max(id.len() + 1)))?;
                let url = cell(&row, "url");
                if !url.is_empty() {
                    writeln!(out, "{}", style(url).dim())?;
                }
                last_id = Some(id);
            }
            writeln!(out, "  {}", highlighted(&row, highlight, width.saturating_sub(2)))?;
            for (name, _) in named().filter(|(name, _)| {
                !["id", "date", "title", "match", "context", "url"].contains(name)
            }) {
                writeln!(out, "    {} {}", style(format!("{name}:")).dim(), cell(&row, name))?;
            }
        }
        Ok(())
    }

    fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        let answer = self.answer;
        let hits = answer.stats.counters.get("hits").copied().unwrap_or(answer.total);
        let items = answer.kind.items();
        let documents = counted(answer.searched, items.trim_end_matches('s'), items);
        let found = match self.row_kind {
            RowKind::Hits | RowKind::Documents => Some(format!("{} of {documents}", grouped(hits))),
            RowKind::Matches => {
                Some(format!("{} in {documents}", counted(hits, "match", "matches")))
            }
            RowKind::Alerts if answer.kind == DatasetKind::Events => {
                Some(alerts::found(hits, answer))
            }
            RowKind::Alerts => Some(format!("{} of {documents}", grouped(hits))),
            RowKind::Datasets if answer.total == 0 => {
                Some("no datasets yet; `crisol crawl` or `crisol ingest` makes one".to_owned())
            }
            RowKind::Jobs if answer.total == 0 => Some("no job is running".to_owned()),
            RowKind::Queries if answer.total == 0 => {
                Some("no continuous queries; `crisol stream add` makes one".to_owned())
            }
            RowKind::Rows if answer.total == 0 => Some("no rows".to_owned()),
            // A query that starts with EXPLAIN has a plan for its rows, and has not run.
            RowKind::Plan | RowKind::Rows if answer.stats.run_ms.is_none() => {
                answer.stats.forecast.map(prediction)
            }
            RowKind::Clusters => skipping(answer),
            RowKind::Rows
            | RowKind::Plan
            | RowKind::Datasets
            | RowKind::Jobs
            | RowKind::Queries
            | RowKind::NewAlerts
            | RowKind::Other => None,
        };
        let notice = (self.shown < answer.total).then(|| cut_notice(self.shown, answer.total));
        let summary = found.into_iter().chain(notice).collect::<Vec<_>>().join(", ");
        if summary.is_empty() {
            return Ok(());
        }
        writeln!(out, "{}{}", if self.shown > 0 { "\n" } else { "" }, style(summary).bold())
    }
}

fn prediction(forecast: Forecast) -> String {
    let source = match forecast.by {
        Estimator::Size => "from the size of its data",
        Estimator::Network => "by the network",
    };
    format!("predicted time: {} ms, {source}", grouped(forecast.ms().ceil() as u64))
}

fn skipping(answer: &Answer) -> Option<String> {
    let fact =
        |wanted: &str| answer.facts.iter().find(|(name, _)| name == wanted).map(|(_, value)| value);
    let percent = |name| match fact(name)? {
        Value::Float(share) => Some(share.get() * 100.0),
        _ => None,
    };
    let (before, after) = (percent("skipped_before")?, percent("skipped_after")?);
    Some(match fact("row_groups")?.as_integer()? {
        ..=1 => "the table fits in one row group, so filters skip none".to_owned(),
        groups => format!(
            "sample filters on the clustered columns skip {after:.0}% of {} row groups; before, they skipped {before:.0}%",
            grouped(groups as u64)
        ),
    })
}

/// The match, whole, with as much of its context as fits in `width`.
fn highlighted(row: &Row, highlight: Highlight, width: usize) -> String {
    let [context, matched] =
        [highlight.context, highlight.matched].map(|slot| row[slot].as_text().unwrap_or_default());
    let start = row[highlight.offset].as_integer().unwrap_or(0) as usize;
    let [before, after] =
        [context.get(..start), context.get(start + matched.len()..)].map(Option::unwrap_or_default);
    let [before, matched, after] = [before, matched, after].map(printable);
    let room = width.saturating_sub(measure_text_width(&matched)).max(2);
    let room_before = room - measure_text_width(&after).min(room / 2);
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let before = reversed(&cut(&reversed(&before), room_before));
    let after = cut(&after, room - measure_text_width(&before));
    format!("{before}{}{after}", style(matched).red().bold())
}
