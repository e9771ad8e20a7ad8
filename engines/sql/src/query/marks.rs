//! Turns SQL's special syntax into calls, since DataFusion lets only calls and operators be bound
//! with the types of their arguments. Names must have been folded.

use std::collections::HashSet;
use std::ops::ControlFlow;

use crisol_messages::Error;
use datafusion::sql::sqlparser::ast::{
    AccessExpr, CastKind, CeilFloorKind, DataType, DateTimeField, ExactNumberInfo, Expr, Function,
    FunctionArg, FunctionArgExpr, FunctionArgumentList, FunctionArguments, GroupByExpr, Ident,
    Interval, JoinOperator, LimitClause, NamedWindowExpr, ObjectName, OrderBySort, Query, Select,
    Subscript, TrimWhereField, UnaryOperator, Value, VisitMut, WindowFrameBound, WindowSpec,
    WindowType,
};

use crate::functions::{TYPED, is_aggregate};
use crate::query::walk::{Editor, edit};

/// A number with more digits is a double.
const DECIMAL_DIGITS_MAX: usize = 38;

pub(crate) fn mark(tree: &mut impl VisitMut) {
    let _ = edit(tree, &mut Marker::default());
}

pub(super) fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::Function(Function {
        name: ObjectName::from(vec![Ident::new(name)]),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList {
            duplicate_treatment: None,
            args: arguments.into_iter().map(argument).collect(),
            clauses: Vec::new(),
        }),
        within_group: Vec::new(),
        filter: None,
        null_treatment: None,
        over: None,
    })
}

fn argument(expr: Expr) -> FunctionArg {
    FunctionArg::Unnamed(FunctionArgExpr::Expr(expr))
}

pub(super) fn negated_if(is_negated: bool, expr: Expr) -> Expr {
    if is_negated { Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(expr) } } else { expr }
}

fn text(text: String) -> Expr {
    Expr::value(Value::SingleQuotedString(text))
}

fn number(number: &str) -> Expr {
    Expr::value(Value::Number(number.to_owned(), false))
}

fn cast(expr: Expr, data_type: DataType) -> Expr {
    call(
        TYPED,
        [Expr::Cast { kind: CastKind::Cast, expr: Box::new(expr), data_type, format: None }],
    )
}

#[derive(Default)]
struct Marker {
    /// The bounds of windows' frames, which DataFusion reads as they are written.
    bounds: HashSet<*const Expr>,
}

impl Marker {
    fn keep_bounds(&mut self, window: &mut WindowSpec) {
        let Some(frame) = &mut window.window_frame else { return };
        for bound in [&mut frame.start_bound].into_iter().chain(&mut frame.end_bound) {
            let (WindowFrameBound::Preceding(Some(bound))
            | WindowFrameBound::Following(Some(bound))) = bound
            else {
                continue;
            };
            if let Expr::Interval(Interval { value, .. }) = bound.as_mut()
                && matches!(value.as_ref(), Expr::Value(it) if matches!(it.value, Value::Number(..)))
            {
                **value = text(value.to_string());
            }
            self.bounds.insert(&raw const **bound);
        }
    }
}

impl Editor for Marker {
    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        let offset = match &query.limit_clause {
            None => None,
            Some(LimitClause::LimitOffset { limit: None, offset, .. }) => offset.clone(),
            Some(_) => return ControlFlow::Continue(()),
        };
        if let Some(fetch) = query.fetch.take_if(|fetch| !fetch.with_ties && !fetch.percent) {
            let limit = fetch.quantity.or_else(|| Some(number("1")));
            query.limit_clause =
                Some(LimitClause::LimitOffset { limit, offset, limit_by: Vec::new() });
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        for window in &mut select.named_window {
            if let NamedWindowExpr::WindowSpec(window) = &mut window.1 {
                self.keep_bounds(window);
            }
        }
        if let GroupByExpr::Expressions(keys, _) = &mut select.group_by {
            let parts = |key: Expr| match key {
                Expr::Tuple(parts) => parts,
                key => vec![key],
            };
            *keys = std::mem::take(keys).into_iter().flat_map(parts).collect();
        }
        for join in select.from.iter_mut().flat_map(|from| &mut from.joins) {
            match &join.join_operator {
                JoinOperator::Semi(on) => join.join_operator = JoinOperator::LeftSemi(on.clone()),
                JoinOperator::Anti(on) => join.join_operator = JoinOperator::LeftAnti(on.clone()),
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        if let Expr::Function(Function { over: Some(WindowType::WindowSpec(window)), .. }) = expr {
            self.keep_bounds(window);
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        if !self.bounds.remove(&(&raw const *expr)) {
            *expr = marked(std::mem::replace(expr, Expr::value(Value::Null)));
        }
        ControlFlow::Continue(())
    }
}

fn marked(expr: Expr) -> Expr {
    const WHOLE: CeilFloorKind = CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);
    match expr {
        Expr::Cast { .. }
        | Expr::TypedString(_)
        | Expr::Between { .. }
        | Expr::InList { .. }
        | Expr::InSubquery { .. }
        | Expr::IsDistinctFrom(..)
        | Expr::IsNotDistinctFrom(..)
        | Expr::Case { .. }
        | Expr::Like { .. }
        | Expr::ILike { .. } => call(TYPED, [expr]),
        Expr::Value(ref value)
            if let Value::Number(digits, _) = &value.value
                && (digits.contains(['e', 'E']) || digits.len() > DECIMAL_DIGITS_MAX) =>
        {
            cast(text(digits.clone()), DataType::Double(ExactNumberInfo::None))
        }
        Expr::Function(function) => marked_call(function),
        Expr::Interval(Interval { value, leading_field, last_field: None, .. }) => {
            match leading_field {
                Some(unit) => call(
                    &format!("to_{}s", unit.to_string().to_lowercase().trim_end_matches('s')),
                    [*value],
                ),
                None => cast(*value, DataType::Interval { fields: None, precision: None }),
            }
        }
        Expr::Extract { field, expr, .. } => {
            call("date_part", [text(field.to_string().replace(['\'', '"'], "")), *expr])
        }
        Expr::AtTimeZone { timestamp, time_zone } => call("timezone", [*time_zone, *timestamp]),
        Expr::Substring { expr, substring_from, substring_for, .. } => {
            let start = substring_from.map_or_else(|| number("1"), |start| *start);
            call("substr", [*expr, start].into_iter().chain(substring_for.map(|it| *it)))
        }
        Expr::Position { expr, r#in } => call("strpos", [*r#in, *expr]),
        Expr::Trim { expr, trim_where, trim_what, trim_characters } => {
            let name = match trim_where {
                Some(TrimWhereField::Leading) => "ltrim",
                Some(TrimWhereField::Trailing) => "rtrim",
                _ => "trim",
            };
            let characters =
                trim_what.map(|it| *it).into_iter().chain(trim_characters.into_iter().flatten());
            call(name, [*expr].into_iter().chain(characters))
        }
        Expr::Floor { expr, field } if field == WHOLE => call("floor", [*expr]),
        Expr::Ceil { expr, field } if field == WHOLE => call("ceil", [*expr]),
        Expr::SimilarTo { negated, expr, pattern, escape_char: None } => {
            negated_if(negated, call("regexp_full_match", [*expr, *pattern]))
        }
        Expr::CompoundFieldAccess { root, mut access_chain } => {
            let mut may_be_column = matches!(*root, Expr::Identifier(_));
            for access in &mut access_chain {
                may_be_column &= matches!(access, AccessExpr::Dot(_));
                if let AccessExpr::Dot(Expr::Identifier(field)) = access
                    && !may_be_column
                {
                    *access = AccessExpr::Dot(text(field.value.clone()));
                }
                if let AccessExpr::Subscript(Subscript::Slice {
                    lower_bound, upper_bound, ..
                }) = access
                {
                    lower_bound.get_or_insert_with(|| number("1"));
                    upper_bound.get_or_insert_with(|| number("-1"));
                }
            }
            Expr::CompoundFieldAccess { root, access_chain }
        }
        other => other,
    }
}

fn marked_call(mut function: Function) -> Expr {
    let name = function.name.to_string();
    let plain = match name.as_str() {
        "percentile_cont" | "quantile_cont" => "quantile_cont",
        "percentile_disc" | "quantile_disc" => "quantile_disc",
        "mode" => "mode",
        _ if function.over.is_some() || is_aggregate(&name) => {
            return call(TYPED, [Expr::Function(function)]);
        }
        _ => return Expr::Function(function),
    };
    // `percentile_cont(0.9) within group (order by x)` is `quantile_cont(x, 0.9)`.
    function.name = ObjectName::from(vec![Ident::new(plain)]);
    if let ([_], FunctionArguments::List(list)) = (&function.within_group[..], &mut function.args) {
        let key = function.within_group.remove(0);
        if let (Some(OrderBySort::Desc), [FunctionArg::Unnamed(FunctionArgExpr::Expr(fraction))]) =
            (key.options.sort, &mut list.args[..])
        {
            *fraction =
                Expr::UnaryOp { op: UnaryOperator::Minus, expr: Box::new(fraction.clone()) };
        }
        list.args.insert(0, argument(key.expr));
    }
    call(TYPED, [Expr::Function(function)])
}
