//! The values that a comparison compares.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, cast};

use super::operand::{Operand, common_type, unified};
use crate::functions::kernel::Kernel;
use crate::functions::values::calendar;
use crate::functions::values::kinds::{INTERVAL, Kind};

/// All in one type. Text beside another type is read as that type, and never compared as text.
pub(crate) fn comparable(mut operands: Vec<Operand>) -> Result<Vec<Expr>> {
    let is_text = |operand: &Operand| operand.kind() == Kind::Text;
    let other = operands.iter().find(|it| !is_text(it) && it.kind() != Kind::Null);
    if let Some(other) = other.filter(|other| other.kind() != Kind::Other) {
        let to = match other.kind() {
            // So that '2.4' is more than 2.
            Kind::Integer | Kind::Decimal => DataType::Decimal128(38, 12),
            _ => other.data_type.clone(),
        };
        for operand in operands.iter_mut().filter(|it| is_text(it) && it.quoted().is_none()) {
            *operand = Operand { expr: operand.to(&to)?, data_type: to.clone() };
        }
    }
    let values = unified(&operands)?;
    if common_type(&operands)?.is_none_or(|common| Kind::of(&common) != Kind::Interval) {
        return Ok(values);
    }
    Ok(values.into_iter().map(length).collect())
}

/// An interval in microseconds. Arrow would take 25 hours for less than a day.
pub(crate) fn length(interval: Expr) -> Expr {
    Kernel::of_rows("microseconds_in", |row| calendar::length(row.interval(0)))
        .call([cast(interval, INTERVAL)])
}
