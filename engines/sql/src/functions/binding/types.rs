//! The names of types that mean one thing in DuckDB and another, or nothing, in DataFusion.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::sql::sqlparser::ast::{DataType as Named, ExactNumberInfo, TimezoneInfo};

use crate::functions::values::kinds::{self, HUGE_INTEGER, TIME, TIMESTAMP};

#[derive(Debug)]
pub(crate) struct TypeNames;

impl TypePlanner for TypeNames {
    fn plan_type_field(&self, named: &Named) -> Result<Option<FieldRef>> {
        let data_type = match named {
            Named::Timestamp(None, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone) => kinds::zoned(),
            Named::Timestamp(None, _) | Named::Datetime(None) => TIMESTAMP,
            Named::Time(None, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) => TIME,
            Named::Decimal(ExactNumberInfo::None) | Named::Numeric(ExactNumberInfo::None) => {
                DataType::Decimal128(18, 3)
            }
            Named::Float(ExactNumberInfo::Precision(25..)) => DataType::Float64,
            Named::HugeInt | Named::Int128 => HUGE_INTEGER,
            Named::Int64 => DataType::Int64,
            Named::Int32 => DataType::Int32,
            Named::JSON => DataType::Utf8,
            Named::Custom(name, _) if name.to_string() == "long" => DataType::Int64,
            _ => return Ok(None),
        };
        Ok(Some(Arc::new(Field::new("", data_type, true))))
    }
}
