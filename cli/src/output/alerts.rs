//! Alerts on a terminal: a line for each, and then one for each rule, which credits its author.

use std::io::{self, Write};

use console::{Style, style};
use crisol_messages::events::ALERT_COLUMNS;
use crisol_messages::{Answer, Row, Section, Value};

use super::Rows;
use super::text::{counted, cut, grouped, printable};

const COMPUTERS_MAX: usize = 10;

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
        let matched = text(&cell(&row, "matched"));
        if !matched.is_empty() && !matched.starts_with("EventID:") {
            writeln!(out, "{}", cut(&format!("    {}", style(matched).dim()), width))?;
        }
        let asked = answer.columns.iter().zip(&answer.slots).skip(ALERT_COLUMNS.len());
        for (column, &slot) in asked.filter(|(_, slot)| row[**slot] != Value::Null) {
            let value = row[slot].to_string();
            if !value.contains('\n') {
                let name = style(format!("{}:", printable(&column.name))).dim();
                writeln!(out, "    {name} {}", printable(&value))?;
                continue;
            }
            writeln!(out, "    {}", style(format!("{}:", column.name)).dim())?;
            value.lines().try_for_each(|line| {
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

/// The alerts by level and by computer, and the times of the first and the last.
pub(super) fn write_overview(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    let time = |name| Some(answer.fact(name)?.as_instant()?.strftime("%F %TZ"));
    let Some((first, last)) = time("first_alert").zip(time("last_alert")) else { return Ok(()) };
    let counts = |name| {
        let rows = answer.section(name).map_or(&[][..], |section| &section.rows);
        let count = |row: &Row| {
            let name = if row[0] == Value::Null { "(none)".to_owned() } else { text(&row[0]) };
            format!("{name} {}", grouped(row[1].as_integer().unwrap_or(0) as u64))
        };
        let listed = Vec::from_iter(rows.iter().take(COMPUTERS_MAX).map(count)).join(", ");
        if rows.len() > COMPUTERS_MAX { listed + ", and others" } else { listed }
    };
    writeln!(out, "\n{}", style("Summary").underlined())?;
    writeln!(out, "By level     {}\nBy computer  {}", counts("levels"), counts("computers"))?;
    writeln!(out, "First alert  {first}\nLast alert   {last}")?;
    let advice = "For the events near an alert: crisol around SOURCE COMPUTER 'TIME'";
    writeln!(out, "{}", style(advice).dim())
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
