//! A table's columns, and how they grow to hold a new file.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use crisol_core::columns::{self, ROW};
use crisol_messages::ColumnType::{self, Date, Decimal, Float, Instant, Integer, Text};
use crisol_messages::tables::PointColumns;
use crisol_messages::{Error, ErrorCode, Result};
use crisol_store::Manifest;
use serde::{Deserialize, Serialize};

const DECIMAL_DIGITS_MAX: u8 = 38;
const INTEGER_DIGITS: u8 = 19;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Type {
    pub(crate) kind: ColumnType,
    /// A decimal's precision and scale.
    pub(crate) digits: Option<(u8, i8)>,
    /// It has integers that a float would round.
    pub(crate) is_long: bool,
}

pub(crate) fn is_long(integer: i64) -> bool {
    integer.unsigned_abs() > 1 << f64::MANTISSA_DIGITS
}

impl From<ColumnType> for Type {
    fn from(kind: ColumnType) -> Self {
        Self { kind, digits: None, is_long: false }
    }
}

impl Type {
    pub(crate) fn of(stored: &DataType) -> Self {
        let digits = if let DataType::Decimal128(precision, scale) = stored {
            Some((*precision, *scale))
        } else {
            None
        };
        Self { kind: columns::nearest(stored).0, digits, is_long: false }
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
        match (self.kind, other.kind) {
            _ if (self.kind, self.digits) == (other.kind, other.digits) => Self { is_long, ..self },
            (Integer | Decimal, Integer | Decimal) => {
                let [(a, a_scale), (b, b_scale)] =
                    [self, other].map(|it| it.digits.unwrap_or((INTEGER_DIGITS, 0)));
                let scale = a_scale.max(b_scale);
                let all = (a - a_scale as u8).max(b - b_scale as u8) + scale as u8;
                Self { kind: Decimal, digits: Some((all.min(DECIMAL_DIGITS_MAX), scale)), is_long }
            }
            (a, b) if a.is_number() && b.is_number() && !is_long => Float.into(),
            (Date | Instant, Date | Instant) => Instant.into(),
            _ => Text.into(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shape {
    /// One with no value yet has no type, and is stored as text.
    pub(crate) columns: Vec<(String, Option<Type>)>,
    pub(crate) point: Option<PointColumns>,
    /// The name of the column of clusters. It is derived, and so not among `columns`.
    pub(crate) cluster: Option<String>,
}

impl Shape {
    pub(crate) fn of(manifest: &Manifest) -> Self {
        let table = manifest.table.clone().unwrap_or_default();
        let column = |column: &crisol_messages::Column| {
            let facts = table.columns.get(&column.name).filter(|facts| facts.has_values);
            (
                column.name.clone(),
                facts.map(|facts| Type {
                    kind: column.kind,
                    digits: facts.digits,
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
    pub(crate) fn schema(&self) -> SchemaRef {
        let field =
            |place: usize| Field::new(&self.columns[place].0, self.stored(place).data_type(), true);
        let fields =
            (0..self.columns.len()).map(field).chain([Field::new(ROW, DataType::Int64, false)]);
        Arc::new(Schema::new(Vec::from_iter(fields)))
    }

    /// Whether a segment of one is a segment of the other.
    pub(crate) fn stores_as(&self, other: &Self) -> bool {
        self.point == other.point && self.schema() == other.schema()
    }

    /// The column of that name, or else the only one that differs from it by case.
    pub(crate) fn place(&self, name: &str) -> Option<usize> {
        let names = || self.columns.iter().map(|(known, _)| known).enumerate();
        let exact = names().find(|(_, known)| *known == name);
        let alike = || {
            let name = name.to_lowercase();
            let mut alike = names().filter(move |(_, known)| known.to_lowercase() == name);
            alike.next().filter(|_| alike.next().is_none())
        };
        exact.or_else(alike).map(|(place, _)| place)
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
        let schema = self.schema();
        let array = |place: usize| {
            let (name, to) = (schema.field(place).name(), schema.field(place).data_type());
            match column(place).filter(|found| found.logical_null_count() < found.len()) {
                Some(found) => columns::cast(&found, to).map_err(|cause| {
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
