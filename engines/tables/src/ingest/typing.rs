//! From what files hold to the table's schema, and to the rules that read each file into it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Int64Array, RecordBatch};
use crisol_messages::tables::is_same_name;
use crisol_messages::{ColumnType, Error, Reading, Result, Warning};
use crisol_store::columns::{ROW, distinct_names};
use serde::{Deserialize, Serialize};

use crate::cells::{self, Case, Evidence, Finishing, Habits, Rule, Spelling};
use crate::files::{COLUMNS_MAX, Format, Grid, GridColumn, Origin};
use crate::schema::{TableSchema, Type, is_long};

/// What a file, or a part of one, shows of its columns.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Survey(Vec<Seen>);

#[derive(Clone, Serialize, Deserialize)]
struct Seen {
    name: String,
    evidence: Evidence,
    /// Set if the file gives the type.
    given: Option<Type>,
    is_unnamed: bool,
    /// It has integers that a float would round.
    has_long: bool,
}

/// By a column's name in the file: its place in the table, and its rule.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ColumnRules(HashMap<String, (usize, Rule)>);

fn names(grid: &Grid) -> Vec<String> {
    distinct_names(grid.columns.iter().map(|column| column.name.clone()).collect(), &[ROW])
}

impl Survey {
    pub(super) fn of(grid: &Grid, spelling: &Spelling) -> Self {
        let seen = |(name, GridColumn { cells, origin, .. }): (String, &GridColumn)| {
            let given = (*origin == Origin::Typed).then(|| Type::of(cells.data_type()));
            let mut evidence = given
                .map_or_else(|| Evidence::of(cells.as_string(), spelling), |_| Evidence::default());
            let has_long = match cells.as_primitive_opt::<Int64Type>() {
                Some(integers) => integers.iter().flatten().any(is_long),
                None => evidence.has_long(),
            };
            if *origin == Origin::Quoted {
                evidence.rule_out_numbers();
            }
            Seen { name, evidence, given, is_unnamed: *origin == Origin::Unnamed, has_long }
        };
        Self(names(grid).into_iter().zip(&grid.columns).map(seen).collect())
    }

    /// With a later part of the same file.
    pub(super) fn extend(&mut self, later: &Self) {
        for (place, seen) in later.0.iter().enumerate() {
            let same_place =
                self.0.get(place).filter(|known| known.name == seen.name).map(|_| place);
            match same_place.or_else(|| self.0.iter().position(|known| known.name == seen.name)) {
                Some(place) => {
                    self.0[place].evidence.extend(&seen.evidence);
                    self.0[place].has_long |= seen.has_long;
                }
                None => self.0.push(seen.clone()),
            }
        }
    }

    pub(super) fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        self.0.iter().map(|seen| &seen.evidence)
    }

    fn kept(&self) -> impl Iterator<Item = &Seen> {
        self.0.iter().filter(|seen| !seen.is_unnamed || seen.evidence.has_values())
    }

    /// Widens the schema to hold the file. After an error, it is as it was.
    pub(super) fn join(
        &self,
        schema: &mut TableSchema,
        format: &Format,
        reading: &Reading,
        others: Habits,
    ) -> Result<ColumnRules> {
        let spelling = format.spelling(reading)?;
        let habits = Habits::of(self.evidence()).or(others);
        let is_named = |seen: &Seen, name: &String| name == "*" || is_same_name(&seen.name, name);
        if let Some(name) =
            reading.texts.iter().find(|name| !self.0.iter().any(|seen| is_named(seen, name)))
        {
            let names = Vec::from_iter(self.kept().map(|seen| seen.name.as_str()));
            return Err(Error::bad_input(format!("it has no column `{name}` for --text"))
                .hint(format!("choose among: {}", names.join(", "))));
        }
        let is_cluster = |seen: &&Seen| {
            schema.cluster.iter().any(|name| name.to_lowercase() == seen.name.to_lowercase())
        };
        if let Some(Seen { name, .. }) = self.kept().find(is_cluster) {
            return Err(Error::bad_input(format!(
                "its column `{name}` has the name of the table's clusters"
            ))
            .hint("remove that column, or rename the table's with `crisol cluster-rows --as`"));
        }
        let (mut wider, mut column_rules, mut shared) = (schema.clone(), ColumnRules::default(), 0);
        for seen in self.kept() {
            // Two columns of a file that differ only by case stay two.
            let is_free = |&place: &usize| {
                let known = &schema.columns[place].0;
                *known == seen.name
                    || !self.0.iter().any(|other| other.name == *known)
                        && !column_rules.0.values().any(|(taken, _)| *taken == place)
            };
            let place =
                schema.place(&seen.name).filter(is_free).inspect(|_| shared += 1).unwrap_or_else(
                    || {
                        wider.columns.push((seen.name.clone(), None));
                        wider.columns.len() - 1
                    },
                );
            let is_text = reading.texts.iter().any(|name| is_named(seen, name));
            let case = Case {
                name: &seen.name,
                cells: &seen.evidence,
                stored: wider.columns[place].1.map(|stored| stored.kind),
                spelling: &spelling,
                habits,
                delimiter: format.delimiter(),
            };
            let rule = match seen.given {
                _ if is_text => Rule::given(ColumnType::Text),
                Some(given) => Rule::given(given.kind),
                None => case.rule()?,
            };
            if let Some(own) = seen.given.filter(|_| !is_text).or(rule.kind.map(Type::from)) {
                let has_zone = (own.kind == ColumnType::Instant).then(|| {
                    reading.time_zone.is_some()
                        || own.has_zone.unwrap_or(seen.evidence.has_offset())
                });
                wider.widen(place, Type { is_long: seen.has_long, has_zone, ..own }, &rule.unit);
            }
            column_rules.0.insert(seen.name.clone(), (place, rule));
        }
        let strays_places =
            column_rules.with_strays().filter_map(|place| wider.strays_place(place));
        if let Some(taken) =
            strays_places.filter(|taken| column_rules.places().any(|it| it == *taken)).min()
        {
            return Err(Error::bad_input(format!(
                "its column `{}` has the name of one that holds the table's stray cells",
                wider.columns[taken].0
            ))
            .hint("rename that column"));
        }
        if wider.columns.len() - wider.strays.len() > COLUMNS_MAX {
            return Err(Error::bad_input(format!(
                "with it, the table would have over {COLUMNS_MAX} columns"
            ))
            .hint("give it a table of its own"));
        }
        if column_rules.0.is_empty() {
            return Err(Error::bad_input("it is empty").hint("a table needs at least one column"));
        }
        if shared == 0 && !schema.columns.is_empty() {
            let names =
                Vec::from_iter(schema.columns.iter().take(8).map(|(name, _)| name.as_str()));
            return Err(Error::bad_input(format!(
                "it has none of the table's columns, such as {}",
                names.join(", ")
            ))
            .hint("ingest it into a dataset of its own"));
        }
        *schema = wider;
        Ok(column_rules)
    }

    /// Once every file has joined.
    pub(super) fn finish(
        &self,
        column_rules: &mut ColumnRules,
        schema: &TableSchema,
        spelling: &Spelling,
    ) -> Vec<Warning> {
        let by_name: HashMap<&str, &Seen> =
            self.kept().map(|seen| (seen.name.as_str(), seen)).collect();
        let columns = column_rules.0.iter_mut().filter_map(|(name, (place, rule))| {
            Some(Finishing {
                name,
                cells: &by_name.get(name.as_str())?.evidence,
                rule,
                is_stored_as_text: schema.stored(*place).kind == ColumnType::Text,
                strays_column: schema.strays.get(&schema.columns[*place].0).map(String::as_str),
            })
        });
        cells::finish(columns.collect(), spelling)
    }

    /// Whether two sets of rules for one schema make the same rows of this part.
    pub(super) fn reads_alike(&self, one: &ColumnRules, other: &ColumnRules) -> bool {
        self.kept().all(|seen| match (one.0.get(&seen.name), other.0.get(&seen.name)) {
            (Some((place, rule)), Some((other_place, other))) => {
                place == other_place && rule.agrees(other, &seen.evidence)
            }
            _ => false,
        })
    }
}

impl ColumnRules {
    pub(super) fn places(&self) -> impl Iterator<Item = usize> {
        self.0.values().map(|(place, _)| *place)
    }

    fn with_strays(&self) -> impl Iterator<Item = usize> {
        self.0.values().filter(|(_, rule)| rule.strays > 0).map(|(place, _)| *place)
    }

    /// Once every file has joined, so that no file's own column can take such a name.
    pub(super) fn add_strays_columns(&self, schema: &mut TableSchema) {
        for place in BTreeSet::from_iter(self.with_strays()) {
            if schema.stored(place).kind != ColumnType::Text {
                schema.add_strays_column(place);
            }
        }
    }

    /// The first column that is numbers or dates in the file, and text in the table.
    pub(super) fn held_to_text(&self, schema: &TableSchema) -> Option<usize> {
        let is_held = |(place, rule): &&(usize, Rule)| {
            schema.stored(*place).kind == ColumnType::Text
                && rule.kind.is_some_and(|kind| kind != ColumnType::Text)
        };
        self.0.values().filter(is_held).map(|(place, _)| *place).min()
    }

    pub(super) fn read(
        &self,
        grid: Grid,
        schema: &TableSchema,
        spelling: &Spelling,
        first_row: i64,
    ) -> Result<RecordBatch> {
        let mut arrays = vec![None; schema.columns.len()];
        for (name, GridColumn { cells, origin, .. }) in names(&grid).into_iter().zip(grid.columns) {
            let Some(&(place, ref rule)) = self.0.get(&name) else { continue };
            let in_column = |cause: Error| Error {
                message: format!("in column `{name}`, {}", cause.message),
                ..cause
            };
            let values = match origin {
                Origin::Typed => spelling.in_zone(cells.clone()).map_err(in_column)?,
                _ => rule
                    .read(cells.as_string(), schema.stored(place).kind, spelling)
                    .map_err(in_column)?,
            };
            if rule.strays > 0 {
                let texts = schema.strays_place(place);
                let texts = texts.ok_or_else(|| Error::internal("stray cells have no column"))?;
                arrays[texts] = Some(spelling.strays(cells.as_string(), &values));
            }
            arrays[place] = Some(values);
        }
        let rows = Int64Array::from_iter_values(first_row..first_row + grid.rows as i64);
        schema.assemble(|place| arrays[place].clone(), Arc::new(rows))
    }
}
