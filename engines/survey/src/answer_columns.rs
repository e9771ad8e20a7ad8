//! Which columns an answer has, and where their values come from.

use crisol_fusion::{CountOrder, Counts, SortedRows};
use crisol_messages::tables::is_same_name;
use crisol_messages::{
    Answer, Column, ColumnType, Error, ErrorCode, Highlight, Listing, Period, Result, Row, Value,
};
use jiff::ToSpan;
use jiff::civil::Date;

use super::order::{Order, SORT_VALUES};

/// A listed row starts with its sort key: date, id, and position within the document. The finder's
/// own values follow, and then the other stored ones. With an [`Order`], its values go before all that.
pub(super) const KEY_COLUMNS: [&str; 2] = ["date", "id"];
const FIRST_OWN_SLOT: usize = KEY_COLUMNS.len() + 1;

/// What a finder's rows look like.
#[derive(Default)]
pub struct RowLayout {
    /// The values that it gives with each hit. They hide stored columns of the same name.
    pub own: Vec<Column>,
    /// The answer's columns, own or stored.
    pub shown: Vec<String>,
    /// In positions of `own`.
    pub highlight: Option<Highlight>,
    /// Set by a finder that gives its hits to [`crate::Sink::rank`].
    pub order: Option<Order>,
    /// Whether those hits are also counted by year, section, department and rank.
    pub has_facets: bool,
    /// Whether each hit is [noted](crate::Sink::note) under its rank.
    pub notes_ranks: bool,
    /// Whether each hit has one more value after its own: where it is in `text`, if it is there.
    pub has_places: bool,
}

pub(super) struct AnswerColumns {
    pub(super) limit: Option<u64>,
    pub(super) by: Option<CountBy>,
    pub(super) order: Option<Order>,
    pub(super) has_facets: bool,
    pub(super) notes_ranks: bool,
    /// The stored columns that each hit needs.
    pub(super) stored: Vec<String>,
    /// Those of them that are an event's own fields.
    pub(super) fields: Vec<Column>,
    columns: Vec<Column>,
    slots: Vec<usize>,
    highlight: Option<Highlight>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CountBy {
    Own(usize),
    Stored,
    Year,
    Month,
}

impl CountBy {
    /// The values that a hit counts under. A list counts under each of its items.
    pub fn keys(self, own: &[Value], stored: &[Value]) -> Vec<Value> {
        let value = match self {
            Self::Own(position) => own[position].clone(),
            Self::Stored => stored[0].clone(),
            Self::Year => {
                stored[0].as_date().map_or(Value::Null, |d| Value::Integer(d.year().into()))
            }
            Self::Month => {
                stored[0].as_date().map(|d| format!("{:04}-{:02}", d.year(), d.month())).into()
            }
        };
        match value {
            Value::List(items) if items.is_empty() => vec![Value::Null],
            Value::List(mut items) => {
                items.sort_unstable();
                items.dedup();
                items.into_iter().map(Value::from).collect()
            }
            single => vec![single],
        }
    }

    /// The answer's rows. Years and months come in order, with the empty ones between.
    pub fn rows(self, counts: Counts) -> Vec<Row> {
        if !matches!(self, Self::Year | Self::Month) {
            return counts.finish(CountOrder::LargestFirst);
        }
        let step = if self == Self::Year { 1.year() } else { 1.month() };
        let first_day = |row: &Row| match &row[0] {
            Value::Integer(year) => Date::new((*year).try_into().ok()?, 1, 1).ok(),
            month => Some(month.as_text()?.parse::<Period>().ok()?.first),
        };
        let mut rows: Vec<Row> = Vec::new();
        for row in counts.finish(CountOrder::ByValue) {
            if let Some((last, next)) = rows.last().and_then(first_day).zip(first_day(&row)) {
                let between = last.series(step).skip(1).take_while(|day| *day < next);
                let keys = between.flat_map(|day| self.keys(&[], &[day.into()]));
                rows.extend(keys.map(|key| vec![key, Value::Integer(0)]));
            }
            rows.push(row);
        }
        rows
    }
}

/// The position of the column that a user named, in any letter case.
pub fn find_column(columns: &[Column], name: &str, option: &str) -> Result<usize> {
    let visible = || columns.iter().enumerate().filter(|(_, column)| !column.is_hidden());
    let found = (visible().find(|(_, column)| column.name == name))
        .or_else(|| visible().find(|(_, column)| is_same_name(&column.name, name)));
    found.map(|(position, _)| position).ok_or_else(|| {
        let mut names: Vec<&str> = visible().map(|(_, column)| column.name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        Error::new(ErrorCode::UnknownColumn, format!("{option} cannot use a column `{name}`"))
            .hint(format!("choose one of: {}", names.join(", ")))
    })
}

/// A column, a year or a month that a user named, with the stored column that it needs.
pub(super) fn counted_column(
    name: &str,
    own: &[Column],
    stored: &[Column],
    option: &str,
) -> Result<(Column, CountBy, Option<String>)> {
    let periods = Column::list(&[("year", ColumnType::Integer), ("month", ColumnType::Text)]);
    let mut known = [own, stored, &periods].concat();
    let position = find_column(&known, name, option)?;
    let column = known.swap_remove(position);
    let year = own.len() + stored.len();
    let (by, stored) = match position {
        _ if position < own.len() => (CountBy::Own(position), None),
        _ if position < year => (CountBy::Stored, Some(column.name.clone())),
        _ if position == year => (CountBy::Year, Some("date".to_owned())),
        _ => (CountBy::Month, Some("date".to_owned())),
    };
    Ok((column, by, stored))
}

impl AnswerColumns {
    pub(super) fn new(layout: RowLayout, listing: &Listing, stored: &[Column]) -> Result<Self> {
        let known = [&layout.own, stored].concat();
        let mut output = Self {
            limit: listing.limit,
            by: None,
            order: layout.order.clone(),
            has_facets: layout.has_facets,
            notes_ranks: layout.notes_ranks,
            stored: Vec::new(),
            fields: Vec::new(),
            columns: Vec::new(),
            slots: Vec::new(),
            highlight: None,
        };
        match &listing.by {
            Some(by) => output.count_by(by, &layout.own, stored)?,
            None => output.list(layout, &listing.with, &known)?,
        }
        Ok(output)
    }

    fn count_by(&mut self, name: &str, own: &[Column], stored: &[Column]) -> Result<()> {
        let (mut column, by, stored) = counted_column(name, own, stored, "--by")?;
        if column.name == "count" {
            return Err(
                Error::bad_request("--by cannot use a group named `count`").hint("rename it")
            );
        }
        if column.kind == ColumnType::List {
            column.kind = ColumnType::Text;
        }
        self.by = Some(by);
        self.stored.extend(stored);
        self.columns = vec![column, Column::new("count", ColumnType::Integer)];
        Ok(())
    }

    fn list(&mut self, layout: RowLayout, extra: &[String], known: &[Column]) -> Result<()> {
        self.stored = KEY_COLUMNS.map(str::to_owned).to_vec();
        let first_slot = if self.order.is_some() { SORT_VALUES } else { 0 };
        for name in layout.shown.iter().chain(extra) {
            let position = find_column(known, name, "--with")?;
            let column = &known[position];
            if self.columns.contains(column) {
                continue;
            }
            let slot = if position < layout.own.len() {
                FIRST_OWN_SLOT + position
            } else if let Some(key) = KEY_COLUMNS.iter().position(|key| *key == column.name) {
                key
            } else {
                self.stored.push(column.name.clone());
                layout.own.len() + self.stored.len()
            };
            self.columns.push(column.clone());
            self.slots.push(first_slot + slot);
        }
        self.highlight = layout.highlight.map(|own| Highlight {
            context: first_slot + FIRST_OWN_SLOT + own.context,
            marks: first_slot + FIRST_OWN_SLOT + own.marks,
        });
        Ok(())
    }

    /// The finder's own column that is counted by, if it is one.
    pub(super) fn own_counted_column(&self) -> Option<&str> {
        matches!(self.by, Some(CountBy::Own(_))).then(|| self.columns[0].name.as_str())
    }

    pub(super) fn answer(&self, hits: u64, rows: SortedRows, counts: Counts) -> Answer {
        let columns = self.columns.clone();
        let Some(by) = self.by else {
            let (slots, highlight) = (self.slots.clone(), self.highlight);
            return Answer {
                total: hits,
                columns,
                slots,
                rows: rows.finish(),
                highlight,
                ..Answer::default()
            };
        };
        let mut answer = Answer { counted: true, ..Answer::table(columns, by.rows(counts)) };
        answer.rows.inline.truncate(self.limit.map_or(usize::MAX, |limit| limit as usize));
        answer
    }
}
