//! A table's columns, and how they grow to hold a new file.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use crisol_messages::ColumnType::{self, Date, Decimal, Float, Instant, Integer, Text};
use crisol_messages::tables::{PointColumns, is_same_name};
use crisol_messages::{Error, ErrorCode, Result};
use crisol_store::columns::ROW;
use crisol_store::{Manifest, columns};
use serde::{Deserialize, Serialize};

use crate::cells::PERCENT;

const DECIMAL_DIGITS_MAX: u8 = 38;
const INTEGER_DIGITS: u8 = 19;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Type {
    pub(crate) kind: ColumnType,
    /// A decimal's precision and scale.
    pub(crate) digits: Option<(u8, i8)>,
    /// It has integers that a float would round.
    pub(crate) is_long: bool,
    /// Whether its instants were written with a zone, if all its files agree.
    pub(crate) has_zone: Option<bool>,
}

pub(crate) fn is_long(integer: i64) -> bool {
    integer.unsigned_abs() > 1 << f64::MANTISSA_DIGITS
}

impl From<ColumnType> for Type {
    fn from(kind: ColumnType) -> Self {
        Self { kind, digits: None, is_long: false, has_zone: None }
    }
}

impl Type {
    pub(crate) fn of(stored: &DataType) -> Self {
        let digits = if let DataType::Decimal128(precision, scale) = stored {
            Some((*precision, *scale))
        } else {
            None
        };
        let has_zone = match stored {
            DataType::Timestamp(_, zone) => Some(zone.is_some()),
            _ => None,
        };
        Self { digits, has_zone, ..columns::nearest(stored).0.into() }
    }

    fn data_type(self) -> DataType {
        self.digits.map_or_else(
            || columns::data_type(self.kind),
            |(all, scale)| DataType::Decimal128(all, scale),
        )
    }

    /// The narrowest that holds the values of both.
    pub(crate) fn with(self, other: Self) -> Self {
        let is_long = self.is_long || other.is_long;
        let has_zone = self.has_zone.filter(|_| self.has_zone == other.has_zone);
        match (self.kind, other.kind) {
            _ if (self.kind, self.digits) == (other.kind, other.digits) => {
                Self { is_long, has_zone, ..self }
            }
            (Integer | Decimal, Integer | Decimal) => {
                let [(a, a_scale), (b, b_scale)] =
                    [self, other].map(|it| it.digits.unwrap_or((INTEGER_DIGITS, 0)));
                let scale = a_scale.max(b_scale);
                let all = (a - a_scale as u8).max(b - b_scale as u8) + scale as u8;
                Self {
                    kind: Decimal,
                    digits: Some((all.min(DECIMAL_DIGITS_MAX), scale)),
                    is_long,
                    has_zone,
                }
            }
            (a, b) if a.is_number() && b.is_number() && !is_long => Float.into(),
            (Date | Instant, Date | Instant) => {
                Self { has_zone: self.has_zone.or(other.has_zone), ..Instant.into() }
            }
            _ => Text.into(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TableSchema {
    /// One with no value yet has no type, and is stored as text.
    pub(crate) columns: Vec<(String, Option<Type>)>,
    pub(crate) point: Option<PointColumns>,
    /// The name of the column of clusters. It is derived, and so not among `columns`.
    pub(crate) cluster: Option<String>,
    /// By column: the unit that its numbers were written with.
    pub(crate) units: BTreeMap<String, String>,
    /// By column of numbers or dates: the text column that holds its stray cells.
    pub(crate) strays: BTreeMap<String, String>,
}

impl TableSchema {
    pub(crate) fn of(manifest: &Manifest) -> Self {
        let table = manifest.table.clone().unwrap_or_default();
        let column = |column: &crisol_messages::Column| {
            let facts = table.columns.get(&column.name).filter(|facts| facts.has_values);
            (
                column.name.clone(),
                facts.map(|facts| Type {
                    kind: column.kind,
                    digits: facts.digits,
                    has_zone: facts.has_zone,
                    is_long: column.kind == Integer
                        && facts
                            .range
                            .as_ref()
                            .is_some_and(|it| is_long(it.min) || is_long(it.max)),
                }),
            )
        };
        let own = manifest.columns.iter().filter(|it| table.cluster.as_ref() != Some(&it.name));
        Self {
            columns: own.map(column).collect(),
            point: table.point.clone(),
            cluster: table.cluster.clone(),
            units: table.units.clone(),
            strays: table.strays.clone(),
        }
    }

    /// Whether its rows are laid out in tiles.
    pub(crate) fn has_curve(&self) -> bool {
        self.point.is_some() || self.cluster.is_some()
    }

    pub(crate) fn stored(&self, place: usize) -> Type {
        self.columns[place].1.unwrap_or(Text.into())
    }

    /// Of a segment, whose last column is `_row`, but without its clusters.
    pub(crate) fn arrow_schema(&self) -> SchemaRef {
        let field =
            |place: usize| Field::new(&self.columns[place].0, self.stored(place).data_type(), true);
        let fields =
            (0..self.columns.len()).map(field).chain([Field::new(ROW, DataType::Int64, false)]);
        Arc::new(Schema::new(Vec::from_iter(fields)))
    }

    /// Whether a segment of one is a segment of the other.
    pub(crate) fn stores_as(&self, other: &Self) -> bool {
        self.point == other.point && self.arrow_schema() == other.arrow_schema()
    }

    /// The column of that name, or else the only one that differs from it by case or spaces.
    pub(crate) fn place(&self, name: &str) -> Option<usize> {
        let names = || self.columns.iter().map(|(known, _)| known).enumerate();
        let exact = names().find(|(_, known)| *known == name);
        let alike = || {
            let mut alike = names().filter(|(_, known)| is_same_name(known, name));
            alike.next().filter(|_| alike.next().is_none())
        };
        exact.or_else(alike).map(|(place, _)| place)
    }

    /// Widens a column to hold a file's values, whose unit may be empty.
    pub(crate) fn widen(&mut self, place: usize, own: Type, unit: &str) {
        let (name, stored) = &mut self.columns[place];
        let known = self.units.get(name).map_or("", String::as_str);
        // A plain number can be in any unit, but 12 beside 12% may be 12 or 0.12.
        let goes_with_plain = |one: &str, other: &str| one.is_empty() && other != PERCENT;
        let is_one_unit =
            known == unit || goes_with_plain(known, unit) || goes_with_plain(unit, known);
        let wider = match *stored {
            None => own,
            Some(stored) if is_one_unit => own.with(stored),
            Some(_) => Text.into(),
        };
        *stored = Some(wider);
        if wider.kind == Text {
            self.units.remove(name.as_str());
            self.strays.remove(name.as_str());
        } else if !unit.is_empty() {
            self.units.insert(name.clone(), unit.to_owned());
        }
    }

    pub(crate) fn holds_strays(&self, name: &str) -> bool {
        self.strays.values().any(|texts| texts == name)
    }

    /// The column for another's stray cells, if it has one.
    pub(crate) fn strays_place(&self, of: usize) -> Option<usize> {
        self.place(self.strays.get(&self.columns[of].0)?)
    }

    pub(crate) fn add_strays_column(&mut self, of: usize) {
        if self.strays_place(of).is_some() {
            return;
        }
        let name = self.columns[of].0.clone();
        let mut texts = format!("{name}_text");
        for number in 2.. {
            let mut taken = self.columns.iter().map(|(known, _)| known).chain(&self.cluster);
            if !taken.any(|known| is_same_name(known, &texts)) {
                break;
            }
            texts = format!("{name}_text_{number}");
        }
        self.columns.push((texts.clone(), Some(Text.into())));
        self.strays.insert(name, texts);
    }

    /// Keeps the point that it has, unless the user names another.
    pub(crate) fn find_point(&mut self, named: Option<&PointColumns>) -> Result<()> {
        let resolve = |name: &str, option: &str| {
            self.place(name).map(|place| self.columns[place].0.clone()).ok_or_else(|| {
                let names = Vec::from_iter(self.columns.iter().map(|(name, _)| name.as_str()));
                Error::new(
                    ErrorCode::UnknownColumn,
                    format!("{option} cannot use a column `{name}`"),
                )
                .hint(format!("choose one of: {}", names.join(", ")))
            })
        };
        self.point = match named {
            Some(named) => Some(PointColumns {
                lat: resolve(&named.lat, "--lat")?,
                lon: resolve(&named.lon, "--lon")?,
            }),
            None if self.point.is_some() => return Ok(()),
            None => PointColumns::usual(self.columns.iter().map(|(name, _)| name.as_str())),
        };
        match &self.point {
            Some(point) if point.lat == point.lon => {
                Err(Error::bad_request("--lat and --lon name the same column").hint("name two"))
            }
            _ => Ok(()),
        }
    }

    /// A segment's rows, from whichever of its columns there are.
    pub(crate) fn assemble(
        &self,
        column: impl Fn(usize) -> Option<ArrayRef>,
        rows: ArrayRef,
    ) -> Result<RecordBatch> {
        let schema = self.arrow_schema();
        let array = |place: usize| {
            let (name, to) = (schema.field(place).name(), schema.field(place).data_type());
            match column(place).filter(|found| found.logical_null_count() < found.len()) {
                Some(found) => crisol_store::cast(&found, to).map_err(|cause| {
                    Error::bad_input(format!("column `{name}` cannot be stored: {cause}"))
                }),
                None => Ok(new_null_array(to, rows.len())),
            }
        };
        let arrays =
            (0..self.columns.len()).map(array).chain([Ok(rows.clone())]).collect::<Result<_>>()?;
        RecordBatch::try_new(schema.clone(), arrays).map_err(Error::internal)
    }
}
