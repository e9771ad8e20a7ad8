//! Alerts on a terminal: a line for each, and then one for each rule, which credits its author.

use std::io::{self, Write};

use console::{Style, style};
use crisol_messages::{Answer, Row, Section, Value};

use super::Rows;
use super::text::{counted, cut, grouped, printable};

/// The columns that every alert has. Any other was asked for.
const USUAL_COLUMNS: usize = 11;

fn level(value: &Value) -> String {
    let colour = match value.as_text() {
        Some("critical") => Style::new().red().bold(),
        Some("high") => Style::new().red(),
        Some("medium") => Style::new().yellow(),
        _ => Style::new().dim(),
    };
    let name = value.as_text().unwrap_or_default().replace("informational", "info");
    colour.apply_to(format!("{:8}", printable(&name))).to_string()
}

fn text(value: &Value) -> String {
    printable(&value.to_string()).into_owned()
}

pub(super) fn write_alerts(
    out: &mut dyn Write,
    answer: &Answer,
    rows: Rows,
    width: usize,
) -> io::Result<()> {
    let cell =
        |row: &Row, name: &str| answer.slot(name).map_or(Value::Null, |slot| row[slot].clone());
    for row in rows {
        let row = row?;
        let time = cell(&row, "time").as_instant().unwrap_or_default().strftime("%F %TZ");
        let named =
            [("", "computer"), ("event ", "event_id"), ("record ", "record_id"), ("", "group")];
        let known = named.map(|(label, name)| (label, text(&cell(&row, name))));
        let place =
            known.iter().filter(|(_, it)| !it.is_empty()).map(|(label, it)| format!("{label}{it}"));
        let (level, rule, place) = (
            level(&cell(&row, "level")),
            text(&cell(&row, "rule")),
            Vec::from_iter(place).join(", "),
        );
        writeln!(
            out,
            "{}",
            cut(&format!("{time}  {level}  {rule}  {}", style(place).dim()), width)
        )?;
        for (column, &slot) in answer.columns.iter().zip(&answer.slots).skip(USUAL_COLUMNS) {
            writeln!(out, "    {}", style(format!("{}:", column.name)).dim())?;
            row[slot].to_string().lines().try_for_each(|line| {
                writeln!(out, "      {}", printable(&line.replace('\t', " ")))
            })?;
        }
    }
    Ok(())
}

pub(super) fn write_rules(out: &mut dyn Write, rules: &Section) -> io::Result<()> {
    for [rank, count, rule, author] in rules.rows.iter().filter_map(|row| row.first_chunk()) {
        let count = grouped(count.as_integer().unwrap_or(0) as u64);
        let credit = author.as_text().map(|_| format!("  by {}", text(author))).unwrap_or_default();
        writeln!(out, "{}  {count:>7}  {}{}", level(rank), text(rule), style(credit).dim())?;
    }
    Ok(())
}

/// What `detect` ends with.
pub(super) fn found(alerts: u64, answer: &Answer) -> String {
    let counter = |name: &str| answer.stats.counters.get(name).copied().unwrap_or(0);
    let mut summary = found_as("alert", alerts, answer.searched);
    if counter("rules_run") > 0 && counter("events_without_rules") == answer.searched.max(1) {
        summary += "; no rule was for these logs";
    }
    if let not_run @ 1.. = counter("rules_not_run") {
        summary += &format!("; {} not run", counted(not_run, "rule was", "rules were"));
    }
    summary
}

fn found_as(noun: &str, alerts: u64, events: u64) -> String {
    let count = if alerts == 0 { "no".to_owned() } else { grouped(alerts) };
    let plural = if alerts == 1 { "" } else { "s" };
    format!("{count} {noun}{plural} in {}", counted(events, "event", "events"))
}

pub(super) fn write_files(out: &mut dyn Write, files: &Section) -> io::Result<()> {
    for [file, _, _, events, alerts, _, has_rules] in
        files.rows.iter().filter_map(|row| row.first_chunk())
    {
        let [events, alerts] = [events, alerts].map(|count| count.as_integer().unwrap_or(0) as u64);
        let mut summary = found_as("new alert", alerts, events);
        if events > 0 && *has_rules == Value::Boolean(false) {
            summary += "; no rule was for this log";
        }
        writeln!(out, "{}: {}", text(file), style(summary).bold())?;
    }
    Ok(())
}
