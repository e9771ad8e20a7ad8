//! Names in any letter case, and with any run of spaces for one.
//!
//! DataFusion sees every name in lowercase, but for those of columns that differ only in that way.
//! The answer gets the spelling back.

use std::collections::HashMap;
use std::ops::ControlFlow;

use crisol_messages::Error;
use datafusion::sql::sqlparser::ast::{Expr, Ident, Query, SelectItem, SetExpr, VisitMut};

use crate::query::walk::{Editor, edit};

struct EachName<F>(F);

impl<F: FnMut(&mut Ident)> Editor for EachName<F> {
    fn pre_visit_ident(&mut self, name: &mut Ident) -> ControlFlow<Error> {
        self.0(name);
        ControlFlow::Continue(())
    }
}

/// The same for every way to type a name.
pub(crate) fn key(name: &str) -> String {
    Vec::from_iter(name.split_whitespace()).join(" ").to_lowercase()
}

/// The names that have a twin in their own table.
pub(crate) fn twins<'a>(tables: impl Iterator<Item = Vec<&'a str>>) -> Vec<String> {
    let mut twins = Vec::new();
    for names in tables {
        let mut alike: HashMap<String, Vec<&str>> = HashMap::new();
        names.into_iter().for_each(|name| alike.entry(key(name)).or_default().push(name));
        twins.extend(
            alike.into_values().filter(|names| names.len() > 1).flatten().map(str::to_owned),
        );
    }
    twins
}

pub(crate) fn fold(name: &str, twins: &[String]) -> String {
    if twins.iter().any(|twin| twin == name) { name.to_owned() } else { key(name) }
}

pub(crate) fn folded<T: VisitMut>(mut tree: T, twins: &[String]) -> T {
    let _ = edit(
        &mut tree,
        &mut EachName(|name: &mut Ident| {
            name.value = fold(&name.value, twins);
            if twins.contains(&name.value) {
                name.quote_style = Some('"');
            }
        }),
    );
    tree
}

/// Every name in it, by its key, as first typed.
pub(crate) fn typed(mut tree: impl VisitMut) -> HashMap<String, String> {
    let mut typed = HashMap::new();
    let _ = edit(
        &mut tree,
        &mut EachName(|name: &mut Ident| {
            typed.entry(key(&name.value)).or_insert_with(|| name.value.clone());
        }),
    );
    typed
}

/// For each item of the outermost SELECT, up to any `*`: its alias, or the expression as typed. A
/// plain column has none.
pub(crate) fn headings(query: &Query) -> Vec<Option<String>> {
    let mut body = query.body.as_ref();
    let select = loop {
        match body {
            SetExpr::Select(select) => break select,
            SetExpr::SetOperation { left, .. } => body = left,
            SetExpr::Query(inner) => body = &inner.body,
            _ => return Vec::new(),
        }
    };
    let heading = |item: &SelectItem| match item {
        SelectItem::UnnamedExpr(Expr::Identifier(_) | Expr::CompoundIdentifier(_)) => Some(None),
        SelectItem::UnnamedExpr(expr) => Some(Some(expr.to_string())),
        SelectItem::ExprWithAlias { alias, .. } => Some(Some(alias.value.clone())),
        _ => None,
    };
    select.projection.iter().map_while(heading).collect()
}
