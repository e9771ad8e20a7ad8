//! The shared column of `JOIN … USING`.
//!
//! In SQL it has the value of whichever side has a row. DataFusion takes one side's, which an outer
//! join may have filled with nulls. So each use of the bare name is spelt out here.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crisol_messages::{Error, Result};
use datafusion::sql::sqlparser::ast::{
    ExcludeSelectItem, Expr, Ident, JoinConstraint, JoinOperator, ObjectName, Query,
    ReplaceSelectElement, ReplaceSelectItem, Select, SelectItem, SelectItemQualifiedWildcardKind,
    SetExpr, TableFactor, TableWithJoins, WildcardAdditionalOptions,
};

use super::aliases::replace_names;
use super::marks::call;
use crate::query::walk::{Editor, edit};

/// Names must have been folded.
pub(crate) fn spell_out(query: &mut Query) -> Result<()> {
    edit(query, &mut Speller).break_value().map_or(Ok(()), Err)
}

struct Shared {
    name: Ident,
    /// Its value is the first of these that is not null.
    sides: Vec<Expr>,
    is_outer: bool,
}

type SharedColumns = BTreeMap<String, Shared>;

impl Shared {
    fn value(&self) -> Expr {
        if let [only] = &self.sides[..] {
            return only.clone();
        }
        call("coalesce", self.sides.clone())
    }
}

fn unsupported(what: &str) -> Error {
    Error::bad_request(format!("{what} is not supported"))
        .hint("join with ON, and select coalesce(a.key, b.key) for the key")
}

fn name_of(table: &TableFactor) -> Option<&Ident> {
    match table {
        TableFactor::Table { alias: Some(alias), .. }
        | TableFactor::Derived { alias: Some(alias), .. } => Some(&alias.name),
        TableFactor::Table { name, .. } => name.0.last()?.as_ident(),
        _ => None,
    }
}

fn column_of(table: &TableFactor, column: &Ident) -> Option<Expr> {
    Some(Expr::CompoundIdentifier(vec![name_of(table)?.clone(), column.clone()]))
}

fn add_shared(from: &TableWithJoins, shared: &mut SharedColumns) -> Result<()> {
    for table in from.joins.iter().map(|join| &join.relation).chain([&from.relation]) {
        if let TableFactor::NestedJoin { table_with_joins, .. } = table {
            let mut nested = SharedColumns::new();
            add_shared(table_with_joins, &mut nested)?;
            if nested.values().any(|column| column.is_outer) {
                return Err(unsupported("an outer join with USING inside brackets"));
            }
        }
    }
    for (place, join) in from.joins.iter().enumerate() {
        let (constraint, is_outer, keeps_right) = match &join.join_operator {
            JoinOperator::Join(on) | JoinOperator::Inner(on) => (on, false, false),
            JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (on, true, false),
            JoinOperator::Right(on)
            | JoinOperator::RightOuter(on)
            | JoinOperator::FullOuter(on) => (on, true, true),
            _ => continue,
        };
        let names = match constraint {
            JoinConstraint::Using(names) => &names[..],
            JoinConstraint::Natural if is_outer || shared.values().any(|it| it.is_outer) => {
                return Err(unsupported("NATURAL with an outer join"));
            }
            _ => &[],
        };
        for name in names.iter().filter_map(|name| name.0.last()?.as_ident()) {
            let column = shared.entry(name.value.clone()).or_insert_with(|| {
                // The bare name is the leftmost table's that has it.
                let left = column_of(&from.relation, name).filter(|_| place == 0);
                let sides = vec![left.unwrap_or_else(|| Expr::Identifier(name.clone()))];
                Shared { name: name.clone(), sides, is_outer: false }
            });
            if column.sides.len() > 1 {
                return Err(unsupported("USING on the key of an earlier RIGHT or FULL join"));
            }
            column.is_outer |= is_outer;
            if keeps_right {
                let right = column_of(&join.relation, name);
                column
                    .sides
                    .push(right.ok_or_else(|| unsupported("USING on a table with no name"))?);
            }
        }
    }
    Ok(())
}

fn shared_in(select: &Select) -> Result<SharedColumns> {
    let mut shared = SharedColumns::new();
    select.from.iter().try_for_each(|from| add_shared(from, &mut shared))?;
    Ok(shared)
}

fn values(shared: &SharedColumns) -> BTreeMap<String, Expr> {
    shared.iter().map(|(name, column)| (name.clone(), column.value())).collect()
}

/// `*` as each table's own columns, so that a key stands where the first table has it. DataFusion
/// would keep it in the table whose name sorts first.
fn wildcards(select: &Select, shared: &SharedColumns) -> Option<Vec<SelectItem>> {
    use JoinOperator::{FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
    let [from] = &select.from[..] else { return None };
    if shared.is_empty() {
        return None;
    }
    let all_of = |table: &TableFactor, options: WildcardAdditionalOptions| {
        let name = ObjectName::from(vec![name_of(table)?.clone()]);
        Some(SelectItem::QualifiedWildcard(
            SelectItemQualifiedWildcardKind::ObjectName(name),
            options,
        ))
    };
    let mut merged = Vec::new();
    for column in shared.values().filter(|column| column.sides.len() > 1) {
        // Only the first join's key is known to be in the first table.
        if !matches!(column.sides[0], Expr::CompoundIdentifier(_)) {
            return None;
        }
        let column_name = column.name.clone();
        merged.push(Box::new(ReplaceSelectElement {
            expr: column.value(),
            column_name,
            as_keyword: true,
        }));
    }
    let opt_replace = (!merged.is_empty()).then_some(ReplaceSelectItem { items: merged });
    let mut items = vec![all_of(
        &from.relation,
        WildcardAdditionalOptions { opt_replace, ..Default::default() },
    )?];
    for join in &from.joins {
        let (Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on)
        | FullOuter(on)) = &join.join_operator
        else {
            return None;
        };
        let opt_exclude = match on {
            JoinConstraint::Using(keys) => Some(ExcludeSelectItem::Multiple(keys.clone())),
            JoinConstraint::On(_) => None,
            _ => return None,
        };
        items.push(all_of(
            &join.relation,
            WildcardAdditionalOptions { opt_exclude, ..Default::default() },
        )?);
    }
    Some(items)
}

fn spell_select(select: &mut Select) -> Result<()> {
    let shared = shared_in(select)?;
    let values = values(&shared);
    for item in &mut select.projection {
        if let SelectItem::UnnamedExpr(Expr::Identifier(name)) = item
            && shared.get(&name.value).is_some_and(|column| column.sides.len() > 1)
        {
            *item = SelectItem::ExprWithAlias {
                expr: Expr::Identifier(name.clone()),
                alias: name.clone(),
            };
        }
    }
    replace_names(select, |name, _| values.get(&name.value).cloned());
    if let Some(tables) = wildcards(select, &shared) {
        let spelt = |item: SelectItem| match &item {
            SelectItem::Wildcard(options) if options.to_string().is_empty() => tables.clone(),
            _ => vec![item],
        };
        select.projection =
            std::mem::take(&mut select.projection).into_iter().flat_map(spelt).collect();
    }
    for item in &mut select.projection {
        let SelectItem::Wildcard(options) = item else { continue };
        for Shared { name, .. } in shared.values().filter(|column| column.is_outer) {
            let items = &mut options
                .opt_replace
                .get_or_insert(ReplaceSelectItem { items: Vec::new() })
                .items;
            if items.iter().all(|item| item.column_name.value != name.value) {
                let (expr, column_name) = (values[&name.value].clone(), name.clone());
                items.push(Box::new(ReplaceSelectElement { expr, column_name, as_keyword: true }));
            }
        }
    }
    Ok(())
}

/// In `ORDER BY`, a column of the answer goes before one of the tables.
fn spell_order(query: &mut Query) -> Result<()> {
    let SetExpr::Select(select) = query.body.as_ref() else { return Ok(()) };
    let mut values = values(&shared_in(select)?);
    for item in &select.projection {
        match item {
            SelectItem::UnnamedExpr(Expr::Identifier(name))
            | SelectItem::ExprWithAlias { alias: name, .. } => _ = values.remove(&name.value),
            SelectItem::Wildcard(options)
                if options.opt_exclude.is_none() && options.opt_except.is_none() =>
            {
                values.clear();
            }
            _ => {}
        }
    }
    replace_names(&mut query.order_by, |name, _| values.get(&name.value).cloned());
    Ok(())
}

struct Speller;

impl Editor for Speller {
    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        spell_order(query).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        spell_select(select).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }
}
