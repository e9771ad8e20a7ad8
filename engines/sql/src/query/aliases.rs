//! Where a name may be a column or an alias. As in DuckDB, an alias can be used in `WHERE` and in the
//! items after it, and a column of that name goes first except as a whole key of `ORDER BY`.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use crisol_messages::{Error, Result};
use datafusion::sql::sqlparser::ast::{
    Expr, GroupByExpr, Ident, OrderBy, OrderByKind, Query, Select, SelectItem, SetExpr,
    TableFactor, VisitMut,
};

use super::limits::too_large;
use super::marks::call;
use super::{names, parser};
use crate::errors::unreadable;
use crate::functions::{COLUMN_OR, STORED, is_aggregate, is_random};
use crate::query::walk::{Editor, edit, visit_expressions};

/// Each alias may use the one before it twice.
const COPIED_PARTS_MAX: usize = 50_000;

/// Gives every item a name of its own, which DataFusion needs. An expression is named as it was typed.
pub(crate) fn name_items(query: &mut Query, twins: &[String]) {
    struct Namer<'a>(&'a [String]);

    impl Editor for Namer<'_> {
        fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
            let mut taken = HashSet::new();
            for item in &mut select.projection {
                let (expr, name) = match &*item {
                    SelectItem::ExprWithAlias { expr, alias } => (expr, alias.value.clone()),
                    SelectItem::UnnamedExpr(expr @ Expr::Identifier(name)) => {
                        (expr, name.value.clone())
                    }
                    // A struct's fields become several columns.
                    SelectItem::UnnamedExpr(Expr::Function(it))
                        if it.name.to_string().eq_ignore_ascii_case("unnest") =>
                    {
                        continue;
                    }
                    SelectItem::UnnamedExpr(expr) => (expr, expr.to_string()),
                    _ => continue,
                };
                let is_column = matches!(
                    item,
                    SelectItem::UnnamedExpr(Expr::Identifier(_) | Expr::CompoundIdentifier(_))
                );
                let mut free = name.clone();
                for number in 2.. {
                    if taken.insert(names::fold(&free, self.0)) {
                        break;
                    }
                    free = format!("{name}_{number}");
                }
                if !is_column || free != name {
                    *item = SelectItem::ExprWithAlias {
                        expr: expr.clone(),
                        alias: Ident::with_quote('"', free),
                    };
                }
            }
            ControlFlow::Continue(())
        }
    }

    let _ = edit(query, &mut Namer(twins));
}

/// Names must have been folded.
pub(crate) fn resolve(query: &mut Query) -> Result<()> {
    edit(query, &mut Resolver { copied: 0 }).break_value().map_or(Ok(()), Err)
}

fn is_aggregated(expr: &Expr) -> bool {
    matches!(expr, Expr::Function(it) if it.over.is_none() && is_aggregate(&it.name.to_string()))
}

fn has(expr: &Expr, test: impl Fn(&Expr) -> bool) -> bool {
    visit_expressions(expr, |part| {
        if test(part) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
    .is_break()
}

/// Replaces bare names, but for those of subqueries. The closure is told whether one is inside an aggregate.
pub(super) fn replace_names(
    tree: &mut impl VisitMut,
    replace: impl FnMut(&Ident, bool) -> Option<Expr>,
) {
    struct Replacer<F> {
        replace: F,
        queries: usize,
        aggregates: usize,
    }

    impl<F: FnMut(&Ident, bool) -> Option<Expr>> Editor for Replacer<F> {
        fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
            self.queries += 1;
            ControlFlow::Continue(())
        }

        fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
            self.queries -= 1;
            ControlFlow::Continue(())
        }

        fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
            self.aggregates += usize::from(is_aggregated(expr));
            ControlFlow::Continue(())
        }

        fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
            self.aggregates -= usize::from(is_aggregated(expr));
            if let (0, Expr::Identifier(name)) = (self.queries, &*expr)
                && let Some(other) = (self.replace)(name, self.aggregates > 0)
            {
                *expr = other;
            }
            ControlFlow::Continue(())
        }
    }

    let _ = edit(tree, &mut Replacer { replace, queries: 0, aggregates: 0 });
}

fn aliases(select: &Select) -> impl Iterator<Item = (&Ident, &Expr)> {
    select.projection.iter().filter_map(|item| match item {
        SelectItem::ExprWithAlias { expr, alias } => Some((alias, expr)),
        _ => None,
    })
}

/// DataFusion would take an alias before a column. Beside aggregates it may, as the column is out of reach.
struct ColumnsFirst {
    aliases: HashSet<String>,
    is_grouped: bool,
}

impl ColumnsFirst {
    fn of(select: &Select) -> Self {
        let has_keys =
            !matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty());
        Self {
            aliases: aliases(select).map(|(alias, _)| alias.value.clone()).collect(),
            is_grouped: has_keys || aliases(select).any(|(_, expr)| has(expr, is_aggregated)),
        }
    }

    fn apply(&self, tree: &mut impl VisitMut) {
        replace_names(tree, |name, is_in_aggregate| {
            (self.aliases.contains(&name.value) && (is_in_aggregate || !self.is_grouped))
                .then(|| call(STORED, [Expr::Identifier(name.clone())]))
        });
    }
}

fn resolve_order(query: &mut Query) -> Result<()> {
    let (SetExpr::Select(select), Some(OrderBy { kind: OrderByKind::Expressions(keys), .. })) =
        (query.body.as_mut(), &mut query.order_by)
    else {
        return Ok(());
    };
    let columns_first = ColumnsFirst::of(select);
    let is_alias = |expr: &Expr| matches!(expr, Expr::Identifier(it) if columns_first.aliases.contains(&it.value));
    let mut is_ambiguous = false;
    for key in
        keys.iter_mut().filter(|key| !matches!(key.expr, Expr::Identifier(_) | Expr::Value(_)))
    {
        match aliases(select).find(|(_, expr)| **expr == key.expr) {
            Some((alias, _)) => key.expr = Expr::Identifier(alias.clone()),
            None if columns_first.is_grouped => columns_first.apply(&mut key.expr),
            None => is_ambiguous |= has(&key.expr, is_alias),
        }
    }
    if !is_ambiguous || select.distinct.is_some() {
        return Ok(());
    }
    // DataFusion cannot sort by a column beside an alias of its name, so the keys become items.
    let mut hidden = Vec::new();
    for key in
        keys.iter_mut().filter(|key| !is_alias(&key.expr) && !matches!(key.expr, Expr::Value(_)))
    {
        let alias = Ident::new(format!("_key_{}", hidden.len()));
        hidden.push(alias.value.clone());
        let expr = std::mem::replace(&mut key.expr, Expr::Identifier(alias.clone()));
        select.projection.push(SelectItem::ExprWithAlias { expr, alias });
    }
    let outer = format!("select * exclude ({}) from (select 1)", hidden.join(", "));
    let mut outer = parser(&outer, &Default::default())?.parse_select().map_err(unreadable)?;
    if let TableFactor::Derived { subquery, .. } = &mut outer.from[0].relation {
        std::mem::swap(&mut subquery.body, &mut query.body);
    }
    *query.body = SetExpr::Select(Box::new(outer));
    Ok(())
}

struct Resolver {
    copied: usize,
}

impl Resolver {
    fn expand(&mut self, tree: &mut impl VisitMut, aliased: &HashMap<String, Expr>) {
        replace_names(tree, |name, _| {
            let value = aliased.get(&name.value).filter(|_| self.copied <= COPIED_PARTS_MAX)?;
            let _ = visit_expressions(value, |_| {
                self.copied += 1;
                ControlFlow::<()>::Continue(())
            });
            Some(call(COLUMN_OR, [Expr::Identifier(name.clone()), value.clone()]))
        });
    }
}

impl Editor for Resolver {
    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        resolve_order(query).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        let columns_first = ColumnsFirst::of(select);
        let mut having = select.having.take();
        columns_first.apply(&mut having);
        // In `sum(x) as x … having x > 5`, the column is out of reach.
        replace_names(&mut having, |name, is_in_aggregate| {
            let (_, value) = aliases(select).find(|(alias, _)| alias.value == name.value)?;
            let is_key = matches!(&select.group_by, GroupByExpr::Expressions(keys, _)
                if keys.iter().any(|key| matches!(key, Expr::Identifier(key) if key.value == name.value)));
            let is_total = has(value, is_aggregated) && !is_in_aggregate && !is_key;
            is_total.then(|| {
                let mut value = value.clone();
                columns_first.apply(&mut value);
                value
            })
        });
        select.having = having;
        columns_first.apply(&mut select.qualify);
        ColumnsFirst { is_grouped: false, ..columns_first }.apply(&mut select.group_by);

        let mut aliased = HashMap::new();
        for item in &mut select.projection {
            self.expand(item, &aliased);
            // Each copy of `random()` would have a value of its own.
            let varies =
                |part: &Expr| matches!(part, Expr::Function(it) if is_random(&it.name.to_string()));
            if let SelectItem::ExprWithAlias { expr, alias } = item
                && !has(expr, varies)
            {
                aliased.insert(alias.value.clone(), expr.clone());
            }
        }
        let is_window = |part: &Expr| matches!(part, Expr::Function(it) if it.over.is_some());
        aliased.retain(|_, expr| !has(expr, is_window));
        self.expand(&mut select.selection, &aliased);
        if self.copied > COPIED_PARTS_MAX {
            return ControlFlow::Break(too_large(format!(
                "has over {COPIED_PARTS_MAX} parts once its aliases are written out"
            )));
        }
        ControlFlow::Continue(())
    }
}
