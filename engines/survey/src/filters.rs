//! `--filter COLUMN=VALUE`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crisol_messages::{
    Column, ColumnType, Error, ErrorCode, Filters, Period, Result, Value, Warning,
};
use crisol_store::columns;
use crisol_text::letters;
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::Table;
use super::answer_columns::{CountBy, counted_column};

const FILTERS_MAX: usize = 256;
const SIMILAR_VALUES_MAX: usize = 5;
/// A longer value is never suggested, and one that is looked for is cut to this in a message.
const SHOWN_BYTES_MAX: usize = 200;

#[derive(Default)]
pub struct ColumnFilters(Vec<ColumnFilter>);

struct ColumnFilter {
    name: String,
    by: CountBy,
    stored: Option<String>,
    wanted: Vec<Wanted>,
}

struct Wanted {
    /// Its place among all the filters.
    number: usize,
    typed: String,
    key: String,
}

/// By filter: nothing once a row has had its value, and until then the values that are like it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FilterUse {
    met: BTreeSet<usize>,
    similar: BTreeMap<usize, BTreeSet<String>>,
}

impl FilterUse {
    pub(super) fn fuse(&mut self, other: Self) {
        self.met.extend(other.met);
        for (number, values) in other.similar {
            values.into_iter().for_each(|value| self.note_similar(number, value));
        }
    }

    fn note_similar(&mut self, number: usize, value: String) {
        let values = self.similar.entry(number).or_default();
        values.insert(value);
        if values.len() > SIMILAR_VALUES_MAX {
            values.pop_last();
        }
    }
}

/// A final stop is no part of a value: titles have one, and people do not type it.
fn key_of(text: &str) -> String {
    let folded = letters::fold(&letters::normalize(text));
    Vec::from_iter(folded.split_whitespace()).join(" ").trim_end_matches('.').to_owned()
}

impl ColumnFilters {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn new(filters: &Filters, own: &[Column], stored: &[Column]) -> Result<Self> {
        if filters.filter.len() > FILTERS_MAX {
            let message = format!("there are over {FILTERS_MAX} filters");
            return Err(Error::new(ErrorCode::TooLarge, message).hint("use `crisol sql`"));
        }
        let mut all: Vec<ColumnFilter> = Vec::new();
        for (number, filter) in filters.filter.iter().enumerate() {
            let (name, typed) = filter.split_once('=').ok_or_else(|| {
                Error::bad_request(format!("--filter `{filter:.SHOWN_BYTES_MAX$}` has no `=`"))
                    .hint("write COLUMN=VALUE, as in --filter 'rank=Real Decreto'")
            })?;
            let (column, by, stored) = counted_column(name.trim(), own, stored, "--filter")?;
            let key = match Period::day(typed.trim()) {
                Some(day) if column.kind == ColumnType::Date => day.to_string(),
                _ => key_of(typed),
            };
            let wanted = Wanted { number, typed: typed.to_owned(), key };
            match all.iter_mut().find(|known| known.name == column.name) {
                Some(known) => known.wanted.push(wanted),
                None => {
                    all.push(ColumnFilter { name: column.name, by, stored, wanted: vec![wanted] })
                }
            }
        }
        Ok(Self(all))
    }

    /// Takes out the rows that fail a filter on a stored column.
    pub fn narrow(
        &self,
        table: &Table,
        rows: &mut FixedBitSet,
        used: &mut FilterUse,
    ) -> Result<()> {
        // Each filter sees every row, so that one is not blamed for what another ruled out.
        let all = rows.clone();
        for filter in &self.0 {
            let Some(name) = filter.stored.as_deref() else { continue };
            // The publisher's summaries, and so its readers, write section 2A as one word.
            let names = if name == "section" { &[name, "subsection"][..] } else { &[name] };
            let batch = table.columns(names)?;
            let arrays = names.iter().map(|name| columns::named(&batch, name));
            let arrays = arrays.collect::<Result<Vec<_>>>()?;
            let mut verdicts: HashMap<Vec<Value>, bool> = HashMap::new();
            for row in all.ones() {
                let values = Vec::from_iter(arrays.iter().map(|array| columns::value(array, row)));
                let is_kept = verdicts.entry(values).or_insert_with_key(|values| {
                    let mut keys = filter.by.keys(&[], values);
                    if let [section, subsection] = &values[..] {
                        keys.push(format!("{section}{subsection}").into());
                    }
                    filter.keeps(&keys, used)
                });
                if !*is_kept {
                    rows.remove(row);
                }
            }
        }
        Ok(())
    }

    pub(super) fn has_own(&self) -> bool {
        self.0.iter().any(|filter| filter.stored.is_none())
    }

    /// Whether a hit passes the filters on the finder's own columns.
    pub fn keep_own(&self, own: &[Value], used: &mut FilterUse) -> bool {
        let filters = self.0.iter().filter(|filter| filter.stored.is_none());
        filters.filter(|filter| !filter.keeps(&filter.by.keys(own, &[]), used)).count() == 0
    }

    /// For each value that nothing has. A misspelt one would otherwise just shorten the answer.
    pub(super) fn warnings(&self, used: &FilterUse) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for ColumnFilter { name, stored, wanted, .. } in &self.0 {
            for Wanted { number, typed, .. } in wanted {
                if used.met.contains(number) {
                    continue;
                }
                let what = if stored.is_some() { "document that was searched" } else { "row" };
                let mut message = format!("no {what} has the {name} `{typed:.SHOWN_BYTES_MAX$}`");
                if let Some(values) = used.similar.get(number) {
                    let values = Vec::from_iter(values.iter().map(String::as_str)).join("`, `");
                    message += &format!("; a filter takes a whole value, such as `{values}`");
                } else {
                    message += &format!("; --by {name} lists the values");
                }
                warnings.push(Warning::new("filter_value_absent", message));
            }
        }
        warnings
    }
}

impl ColumnFilter {
    fn keeps(&self, values: &[Value], used: &mut FilterUse) -> bool {
        let mut is_kept = false;
        for text in values.iter().map(Value::to_string) {
            let key = key_of(&text);
            for wanted in &self.wanted {
                if key == wanted.key {
                    used.met.insert(wanted.number);
                    is_kept = true;
                } else if !used.met.contains(&wanted.number) && is_similar(&key, &wanted.key) {
                    used.note_similar(wanted.number, text.clone());
                }
            }
        }
        is_kept
    }
}

fn is_similar(value: &str, wanted: &str) -> bool {
    const EDITS_MAX: usize = 2;
    let is_misspelt = || {
        value.len().abs_diff(wanted.len()) <= EDITS_MAX
            && strsim::osa_distance(value, wanted) <= EDITS_MAX
    };
    value.len() <= SHOWN_BYTES_MAX && wanted.len() > 3 && (value.contains(wanted) || is_misspelt())
}
