//! What a question wants of each alert: its columns, the condition on it, and what it counts under.

use std::slice::from_ref;

use crisol_core::{Registry, RowFilter};
use crisol_fusion::Tally;
use crisol_messages::ColumnType::{Integer, List, Text};
use crisol_messages::events::ALERT_COLUMNS;
use crisol_messages::{Column, Error, ErrorCode, Result, Row, Value};
use crisol_store::columns;
use crisol_survey::{CountBy, event_fields, find_column};
use jiff::Timestamp;
use jiff::tz::Offset;

use super::{COLUMNS, FIRST, TIME, is_of_rule};
use crate::request::AlertListing;

/// Each item of a list is counted by itself, so its column can be named in the singular.
const ITEMS: [&str; 3] = ["tactic", "technique", "tag"];
const BY_MAX: usize = 8;

pub(crate) struct AlertOutput {
    /// What an alert's row holds.
    pub(super) held: Vec<Column>,
    pub(super) shown: Vec<usize>,
    pub(super) by: Vec<(CountBy, Column)>,
    pub(super) limit: Option<u64>,
    /// The slots of the event's own fields.
    fields: Vec<usize>,
    /// With the slots that it reads.
    filter: Option<(Box<dyn RowFilter>, Vec<usize>)>,
}

impl AlertOutput {
    pub(crate) fn new(listing: &AlertListing, registry: &Registry, now: Timestamp) -> Result<Self> {
        if listing.by.len() > BY_MAX {
            let message = format!("--by takes at most {BY_MAX} columns");
            return Err(Error::new(ErrorCode::TooLarge, message).hint("use `crisol sql`"));
        }
        let condition = listing.condition.as_deref();
        let tested = condition.map(|it| registry.filters()?.names(it)).transpose()?;
        let item_of = |name: &str| ITEMS.into_iter().find(|item| item.eq_ignore_ascii_case(name));
        if let Some(item) = tested.iter().flatten().find_map(|name| item_of(name)) {
            return Err(Error::bad_request(format!(
                "an alert has a list of {item}s, and no one `{item}`"
            ))
            .hint(format!("write 'NAME' in {item}s")));
        }
        let counted = listing.by.iter().filter(|name| item_of(name).is_none());
        // In SQL a name has no letter case, so a column always goes before a field.
        let is_column = |name: &&String| find_column(&COLUMNS, name, "").is_ok();
        let tested = tested.iter().flatten().filter(|name| !is_column(name));
        let typed = listing.with.iter().chain(counted).chain(tested).map(String::as_str);
        let known = [&COLUMNS[..], &event_fields::columns(typed, &COLUMNS)].concat();

        let mut held = COLUMNS[..FIRST.len()].to_vec();
        let mut slot = |column: &Column| {
            held.iter().position(|it| it == column).unwrap_or_else(|| {
                held.push(column.clone());
                held.len() - 1
            })
        };
        let mut shown = Vec::new();
        for name in ALERT_COLUMNS.into_iter().chain(listing.with.iter().map(String::as_str)) {
            let slot = slot(&known[find_column(&known, name, "--with")?]);
            shown.extend((!shown.contains(&slot)).then_some(slot));
        }
        let countable = [&known[..], &Column::list(&[("year", Integer), ("month", Text)])].concat();
        let mut by: Vec<(CountBy, Column)> = Vec::new();
        for name in &listing.by {
            let list = item_of(name).map(|item| format!("{item}s"));
            let place = find_column(&countable, list.as_ref().unwrap_or(name), "--by")?;
            let how = match place.checked_sub(known.len()) {
                None => CountBy::Own(slot(&known[place])),
                Some(0) => CountBy::Year,
                Some(_) => CountBy::Month,
            };
            let Column { name: own, kind } = &countable[place];
            let kind = if *kind == List { Text } else { *kind };
            if by.iter().all(|(known, _)| *known != how) {
                by.push((how, Column::new(item_of(name).unwrap_or(own), kind)));
            }
        }
        let mut filter = None;
        if let Some(condition) = condition {
            let compiled = registry.filters()?.compile_for(
                condition,
                &known,
                now.try_into().map_err(Error::internal)?,
            )?;
            let read = known.iter().filter(|column| compiled.columns().contains(&column.name));
            // A batch needs a column to have rows.
            let slots = [TIME].into_iter().chain(read.map(&mut slot)).collect();
            filter = Some((compiled, slots));
        }
        let fields = (0..held.len()).filter(|&slot| !COLUMNS.contains(&held[slot])).collect();
        Ok(Self { held, shown, by, limit: listing.limit, fields, filter })
    }

    /// With every column of a stored alert.
    pub(crate) fn whole() -> Result<Self> {
        let usual = Self::new(&AlertListing::default(), &Registry::default(), Timestamp::MIN)?;
        Ok(Self { held: COLUMNS.clone(), ..usual })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.held.iter().map(|column| column.name.as_str())
    }

    pub(crate) fn event_names(&self) -> Vec<&str> {
        let of_event = self.names().enumerate().filter(|(slot, _)| !is_of_rule(*slot));
        of_event.map(|(_, name)| name).collect()
    }

    /// Those that pass `--where`.
    pub(super) fn passing(&self, mut alerts: Vec<Row>, tally: &mut Tally) -> Result<Vec<Row>> {
        let fields = self.fields.iter().map(|&slot| (slot, self.held[slot].name.as_str()));
        event_fields::note(fields, &alerts, tally);
        let Some((filter, slots)) = &self.filter else { return Ok(alerts) };
        let read = Vec::from_iter(slots.iter().map(|&slot| self.held[slot].clone()));
        let cells = |alert: &Row| Row::from_iter(slots.iter().map(|&slot| alert[slot].clone()));
        let rows = Vec::from_iter(alerts.iter().map(cells));
        let verdicts =
            filter.passes(&columns::batch(&columns::schema(&read, &[]), &read, &rows)?)?;
        let mut verdicts = verdicts.iter();
        alerts.retain(|_| verdicts.next() == Some(Some(true)));
        Ok(alerts)
    }

    /// Every combination of values that an alert counts under.
    pub(super) fn keys(&self, alert: &Row) -> Vec<Row> {
        let date = alert[TIME].as_instant().map(|time| Offset::UTC.to_datetime(time).date());
        let extend = |keys: Vec<Row>, (by, _): &(CountBy, Column)| {
            let values = by.keys(alert, &[Value::from(date)]);
            let longer = |key: Row| values.iter().map(move |it| [&key[..], from_ref(it)].concat());
            keys.into_iter().flat_map(longer).collect()
        };
        self.by.iter().fold(vec![Row::new()], extend)
    }
}
