//! Functions of lists. Places count from 1, or from the end if they are negative.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, ListArray, UInt64Array, new_empty_array};
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{Expr, cast, lit};

use super::places::{characters, span};
use super::summaries::{Summary, comparable_rows};
use crate::errors::refusal;
use crate::functions::binding::call::As::{Integer, List, Text};
use crate::functions::binding::call::{Call, Function, MANY, function, native};
use crate::functions::binding::operand::{Operand, common_type, unified};
use crate::functions::kernel::Kernel;
use crate::functions::values::kinds::{self, Kind};

pub(super) const FUNCTIONS: &[Function] = &[
    function("list_value list_pack make_array make_list", 0..=MANY, |call| {
        native("make_array", unified(&call.arguments)?)
    }),
    function("array_length list_length", 1..=2, |call| {
        Ok(cast(call.native("array_length", &[List, Integer])?, DataType::Int64))
    }),
    function("list_extract list_element array_extract array_element", 2..=2, |call| {
        match call.kind(0) {
            Kind::Text => call.scope.bind("list_slice", [call.expr(0), call.expr(1), call.expr(1)]),
            _ => call.native("array_element", &[List, Integer]),
        }
    }),
    function("list_first", 1..=1, |call| native("array_element", [call.get(0, List)?, lit(1i64)])),
    function("list_last", 1..=1, |call| native("array_element", [call.get(0, List)?, lit(-1i64)])),
    function("list_slice array_slice", 3..=4, slice),
    function("list_contains list_has array_contains array_has", 2..=2, |call| {
        native("array_has", with_item(call, 0, 1)?)
    }),
    function("list_position list_indexof array_position array_indexof", 2..=3, |call| {
        let start = call.exprs().into_iter().skip(2);
        let arguments = Vec::from_iter(with_item(call, 0, 1)?.into_iter().chain(start));
        Ok(cast(native("array_position", arguments)?, DataType::Int64))
    }),
    function("list_append array_append array_push_back list_push_back", 2..=2, |call| {
        native("array_append", with_item(call, 0, 1)?)
    }),
    function("list_prepend array_prepend", 2..=2, |call| {
        let [list, item] = with_item(call, 1, 0)?;
        native("array_prepend", [item, list])
    }),
    // DataFusion's takes the item first.
    function("array_push_front", 2..=2, |call| {
        let (list, item) = if call.kind(0) == Kind::List { (0, 1) } else { (1, 0) };
        call.scope.bind("list_prepend", [call.expr(item), call.expr(list)])
    }),
    function("list_concat list_cat array_concat array_cat", 1..=MANY, |call| {
        native("array_concat", unified(&call.arguments)?)
    }),
    function("list_has_any array_has_any", 2..=2, |call| of_two_sets(call, "array_has_any")),
    function("list_has_all array_has_all", 2..=2, |call| of_two_sets(call, "array_has_all")),
    function("list_intersect array_intersect", 2..=2, |call| of_two_sets(call, "array_intersect")),
    function("list_distinct array_distinct", 1..=1, distinct),
    function("list_unique array_unique", 1..=1, |call| call.scope.bind("len", [distinct(call)?])),
    function("list_count", 1..=1, |call| {
        call.scope.bind("len", [call.native("array_compact", &[List])?])
    }),
    function("list_sort array_sort", 1..=3, |call| {
        let order = if call.count() > 1 { call.expr(1) } else { lit("ASC") };
        let nulls = if call.count() > 2 { call.expr(2) } else { lit("NULLS LAST") };
        native("array_sort", [call.get(0, List)?, order, nulls])
    }),
    function("list_reverse_sort array_reverse_sort", 1..=1, |call| {
        native("array_sort", [call.get(0, List)?, lit("DESC"), lit("NULLS LAST")])
    }),
    function("array_to_string list_to_string array_join list_join", 2..=3, |call| {
        let mut arguments = call.all(&[List, Text, Text])?;
        arguments[0] = call.arguments[0].to(&DataType::new_list(DataType::Utf8, true))?;
        native("array_to_string", arguments)
    }),
    function("list_dot_product array_dot_product list_inner_product", 2..=2, |call| {
        native("inner_product", call.exprs())
    }),
    function("list_min", 1..=1, |call| call.native("array_min", &[List])),
    function("list_sum", 1..=1, |call| summarized(call, Summary::Sum)),
    function("list_avg", 1..=1, |call| summarized(call, Summary::Mean)),
    function("list_median", 1..=1, |call| summarized(call, Summary::Between(0.5f64.to_bits()))),
    function("list_mode", 1..=1, |call| summarized(call, Summary::Mode)),
    function("list_aggregate list_aggr array_aggregate array_aggr", 2..=2, |call| {
        match call.constant_text(1)?.to_lowercase().as_str() {
            "max" => call.native("array_max", &[List]),
            "string_agg" => call.scope.bind("array_to_string", [call.expr(0), lit(",")]),
            name @ ("min" | "sum" | "avg" | "median" | "mode" | "count" | "first" | "last") => {
                call.scope.bind(&format!("list_{name}"), [call.expr(0)])
            }
            name => Err(refusal(
                format!("`{name}` cannot be taken of a list"),
                "unnest the list in a subquery, and aggregate its rows",
            )),
        }
    }),
];

/// A list of the same type, of the items that a closure picks by their places in each row's list.
fn picked(
    lists: &ArrayRef,
    mut pick: impl FnMut(usize, Range<usize>) -> Option<Vec<usize>>,
) -> Result<ArrayRef> {
    let (item, offsets, items, _) = lists.as_list::<i32>().clone().into_parts();
    let places = |row: usize| offsets[row] as usize..offsets[row + 1] as usize;
    let rows = (0..lists.len()).map(|row| lists.is_valid(row).then(|| pick(row, places(row)))?);
    let rows = Vec::from_iter(rows);
    let taken = UInt64Array::from_iter_values(rows.iter().flatten().flatten().map(|&it| it as u64));
    let offsets =
        OffsetBuffer::from_lengths(rows.iter().map(|row| row.as_ref().map_or(0, Vec::len)));
    let nulls = NullBuffer::from_iter(rows.iter().map(Option::is_some));
    Ok(Arc::new(ListArray::try_new(item, offsets, take(&items, &taken, None)?, Some(nulls))?))
}

fn slice(call: &Call) -> Result<Expr> {
    if call.count() == 4 && call.constant_integer(3)? != 1 {
        return Err(refusal(
            "a slice with a step is not supported",
            "write list_reverse(x), or x[a:b]",
        ));
    }
    if call.kind(0) == Kind::Text {
        return call.each_row(&[Text, Integer, Integer], |row| {
            let places = span(row.integer(1), row.integer(2), row.text(0).chars().count());
            Ok(characters(row.text(0), places).to_owned())
        });
    }
    let returns = call.scope.operand(call.get(0, List)?)?.data_type;
    let kernel = Kernel::of_arrays(call.name, returns, |arrays| {
        let [first, last] = [1, 2].map(|place| arrays[place].as_primitive::<Int64Type>());
        picked(&arrays[0], |row, items| {
            let is_known = first.is_valid(row) && last.is_valid(row);
            let span = span(first.value(row), last.value(row), items.len());
            is_known.then(|| span.map(|place| items.start + place).collect())
        })
    });
    Ok(kernel.call(call.all(&[List, Integer, Integer])?))
}

/// Without nulls, and in the order in which they first come.
fn distinct(call: &Call) -> Result<Expr> {
    let list = call.scope.operand(call.native("array_compact", &[List])?)?;
    let kernel = Kernel::of_arrays("list_distinct", list.data_type, |arrays| {
        let rows = comparable_rows(arrays[0].as_list::<i32>().values())?;
        picked(&arrays[0], |_, items| {
            let mut seen = HashSet::new();
            Some(items.filter(|&item| seen.insert(rows.row(item))).collect())
        })
    });
    Ok(kernel.call([list.expr]))
}

/// A list and an item, in one type.
fn with_item(call: &Call, list: usize, item: usize) -> Result<[Expr; 2]> {
    let list = call.scope.operand(call.get(list, List)?)?;
    let own = kinds::item_of(&list.data_type).cloned().unwrap_or(DataType::Null);
    let item = &call.arguments[item];
    match common_type(&[Operand { expr: list.expr.clone(), data_type: own }, item.clone()])? {
        Some(common) => {
            Ok([list.to(&DataType::new_list(common.clone(), true))?, item.to(&common)?])
        }
        None => Ok([list.expr, item.expr.clone()]),
    }
}

/// Nulls are no items of either.
fn of_two_sets(call: &Call, name: &str) -> Result<Expr> {
    let sets = unified(&call.arguments)?.into_iter().map(|list| native("array_compact", [list]));
    native(name, sets.collect::<Result<Vec<_>>>()?)
}

fn summarized(call: &Call, summary: Summary) -> Result<Expr> {
    let item = kinds::item_of(&call.arguments[0].data_type).ok_or_else(|| call.mistyped())?;
    let item = match (summary, Kind::of(item)) {
        (Summary::Mode, _) => item.clone(),
        (Summary::Sum, Kind::Integer) => DataType::Int64,
        (_, kind) if kind.is_number() || kind == Kind::Null => DataType::Float64,
        _ => return Err(call.mistyped()),
    };
    let lists = call.arguments[0].to(&DataType::new_list(item.clone(), true))?;
    let kernel = Kernel::of_arrays(call.name, item.clone(), move |arrays| {
        if arrays[0].is_empty() {
            return Ok(new_empty_array(&item));
        }
        let value = |list: Option<ArrayRef>| match list {
            Some(items) => summary.of(&items, &item),
            None => ScalarValue::try_from(&item),
        };
        let values = arrays[0].as_list::<i32>().iter().map(value);
        ScalarValue::iter_to_array(values.collect::<Result<Vec<_>>>()?)
    });
    Ok(kernel.call([lists]))
}
